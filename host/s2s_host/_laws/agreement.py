"""Judges a board's samples again, and says whether the verdict that it signed is the one they earn."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from s2s_host._core.names import limits
from s2s_host._core.signals import LOST, BoardSetup, BoardVerdict, BoardWindow
from s2s_host._laws import explain, verdict
from s2s_host._laws.v1 import tolerances
from s2s_host._laws.v1.measure import Measured, Trace, measure
from s2s_host._laws.window import from_board
from s2s_host._sim.runtime import load

REMEMBERED = frozenset(limits.MEASUREMENTS[-limits.REMEMBERED :])


class UnknownLaws(ValueError):
    pass


@dataclass(frozen=True)
class Agreement:
    state: Literal["agrees", "disagrees", "unchecked"]
    reason: str
    result: dict[str, Any]  # in the shape that `certify` returns


def differences(signed: Mapping[str, int], measured: Measured) -> Iterator[tuple[str, float, float]]:
    """Each measurement's name, its distance from the reference, and the distance allowed."""
    for name, value in signed.items():
        if choice := measured.choices.get(name):
            near = choice.scores[np.abs(choice.candidates - value) <= 0.51]
            distance = float(choice.scores.max() - near.max()) if len(near) else float("inf")
            yield name, distance, tolerances.CHOICES[name]
        elif name in measured.values:
            expected = min(measured.values[name], limits.ANY)
            yield name, abs(value - expected), tolerances.allowance(name, measured.values)
        else:
            yield name, abs(value), 0


class Rejudge:
    """Follows one stream."""

    def __init__(self, laws_version: int, setup: BoardSetup) -> None:
        if laws_version != limits.LAWS_VERSION:
            raise UnknownLaws(
                f"the board used version {laws_version} of the laws, and this s2s-host knows only "
                f"version {limits.LAWS_VERSION}: upgrade s2s-host"
            )
        load("s2s.window").Setup(**asdict(setup)).check()
        self._setup = setup
        self._traces: deque[Trace] = deque(maxlen=limits.MEMORY_WINDOWS)
        self._next = -1

    def check(self, sequence: int, window: BoardWindow, signed: BoardVerdict) -> Agreement:
        setup = self._setup
        if sequence != self._next:
            self._traces.clear()
        self._next = sequence + 1
        if problem := _malformed(setup, sequence, window, signed):
            self._traces.clear()
            return Agreement("disagrees", problem, explain.unverified(problem, setup.segment))

        values = dict(zip(limits.MEASUREMENTS, signed.measurements, strict=True))
        remembers = signed.memory <= len(self._traces)
        earlier = list(self._traces)[len(self._traces) - signed.memory :] if remembers else []
        measured, trace = measure(from_board(setup, window), earlier, values)
        self._traces.append(trace)

        for name, distance, allowed in differences(values, measured):
            if not distance <= allowed and (remembers or name not in REMEMBERED):
                ours = measured.rounded()
                return self._disagree(
                    f"it signed {name} = {values[name]}, and the samples give {ours[name]}", ours
                )
        earned = verdict.judge(values, setup.segment, setup.domain)
        if problem := _unearned(signed, earned):
            return self._disagree(problem, measured.rounded())
        result = explain.result([(earned, values)], setup.segment)
        if not remembers:
            return Agreement("unchecked", "it draws on earlier windows that were not received", result)
        return Agreement("agrees", "", result)

    def _disagree(self, reason: str, ours: dict[str, int]) -> Agreement:
        """The signed verdict cannot be relied on, so the result is the reference's own."""
        judged = verdict.judge(ours, self._setup.segment, self._setup.domain)
        return Agreement("disagrees", reason, explain.result([(judged, ours)], self._setup.segment))


def _malformed(setup: BoardSetup, sequence: int, window: BoardWindow, signed: BoardVerdict) -> str | None:
    if len(signed.measurements) != len(limits.MEASUREMENTS) or len(signed.outcomes) != len(limits.LAWS):
        return "its verdict does not have the fields of the laws that its header names"
    if window.imu.shape != (setup.imu_samples, 6) or (
        window.emg.size and window.emg.shape[1] != setup.emg_channels
    ):
        return "its samples do not have the shape that its header names"
    if not 0 <= signed.memory <= min(sequence, limits.MEMORY_WINDOWS):
        return f"it claims to draw on {signed.memory} earlier windows, which it cannot have"
    emg_lost = int(np.count_nonzero(window.emg[:, 0] == LOST)) if window.emg.size else 0
    if (window.imu_lost, window.emg_lost) != (int(np.count_nonzero(window.imu[:, 0] == LOST)), emg_lost):
        return "its counts of lost samples are not those of its samples"
    return None


def _unearned(signed: BoardVerdict, earned: verdict.Verdict) -> str | None:
    if signed.tier != earned.tier:
        claimed = limits.TIERS[signed.tier] if 0 <= signed.tier < len(limits.TIERS) else signed.tier
        return f"it signed the tier {claimed}, and its measurements earn {limits.TIERS[earned.tier]}"
    if signed.score != earned.score:
        return f"it signed the score {signed.score}, and its measurements earn {earned.score}"
    if (signed.domain, tuple(signed.outcomes)) != (earned.domain, earned.outcomes):
        return "the domain or the outcomes that it signed do not follow from its measurements"
    return None
