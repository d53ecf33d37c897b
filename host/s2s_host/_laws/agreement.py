"""Judges a board's samples again, and says whether the verdict that it signed is the one they earn."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from s2s_host._core.names import DOMAINS
from s2s_host._core.provenance import Status
from s2s_host._core.signals import LOST, BoardSetup, BoardVerdict, BoardWindow
from s2s_host._core.verdict import OUTCOMES, SIGNED_TIERS, Verdict
from s2s_host._laws import grading
from s2s_host._laws.lawset import ANY, LawSet, Measured, Trace
from s2s_host._laws.window import from_board


@dataclass(frozen=True)
class Agreement:
    status: Status  # verified, unchecked or disagreeing
    reason: str
    verdict: Verdict  # the signed one, or the reference's own if they disagree


def differences(
    laws: LawSet, signed: Mapping[str, int], measured: Measured
) -> Iterator[tuple[str, float, float]]:
    """Each measurement's name, its distance from the reference, and the distance allowed.

    The choices come first, since other measurements follow from them.
    """
    for name, value in sorted(signed.items(), key=lambda item: item[0] not in measured.choices):
        if choice := measured.choices.get(name):
            near = choice.scores[np.abs(choice.candidates - value) <= 0.51]
            distance = float(choice.scores.max() - near.max()) if len(near) else float("inf")
            yield name, distance, laws.choice_allowances[name]
        elif name in measured.values:
            expected = min(measured.values[name], ANY)
            yield name, abs(value - expected), laws.allowance(name, measured.values)
        else:
            yield name, abs(value), 0


class Rejudge:
    """Follows one stream. Raises ValueError for a set-up that the laws are not made for."""

    def __init__(self, laws: LawSet, setup: BoardSetup) -> None:
        laws.check_setup(setup)
        self._laws, self._setup = laws, setup
        self._traces: deque[Trace] = deque(maxlen=laws.memory_windows)
        self._next = -1

    def check(self, sequence: int, window: BoardWindow, signed: BoardVerdict) -> Agreement:
        laws, setup = self._laws, self._setup
        if sequence != self._next:
            self._traces.clear()
        self._next = sequence + 1
        if problem := _malformed(laws, setup, sequence, window, signed):
            self._traces.clear()
            return Agreement(Status.DISAGREEING, problem, grading.unverified(laws, problem, setup.segment))

        values = dict(zip(laws.measurements, signed.measurements, strict=True))
        held = len(self._traces)
        # A board that could drop its state at will could shed the evidence against its own sensor.
        memory = max(signed.memory, held) if laws.carried else signed.memory
        remembers = memory <= held
        earlier = list(self._traces)[held - memory :] if remembers else []
        measured, trace = laws.measure(from_board(setup, window), earlier, values)
        self._traces.append(trace)

        if memory != signed.memory:
            return self._disagree("it dropped the state that it signed with the window before", measured)
        # Most are the reference's own value, rounded, which every allowance admits.
        ours = laws.rounded(measured)
        doubted = {name: value for name, value in values.items() if value != ours[name]}
        for name, distance, allowed in differences(laws, doubted, measured):
            if not distance <= allowed and (remembers or name not in laws.remembered):
                return self._disagree(
                    f"it signed {name} = {values[name]}, and the samples give {ours[name]}", measured
                )
        earned = grading.judge(laws, values, setup.segment, setup.domain)
        if problem := _unearned(signed, earned):
            return self._disagree(problem, measured)
        if not remembers:
            return Agreement(Status.UNCHECKED, "it draws on earlier windows that were not received", earned)
        return Agreement(Status.VERIFIED, "", earned)

    def _disagree(self, reason: str, measured: Measured) -> Agreement:
        ours = grading.judge(
            self._laws, self._laws.rounded(measured), self._setup.segment, self._setup.domain
        )
        return Agreement(Status.DISAGREEING, reason, ours)


def _malformed(
    laws: LawSet, setup: BoardSetup, sequence: int, window: BoardWindow, signed: BoardVerdict
) -> str | None:
    if len(signed.measurements) != len(laws.measurements) or len(signed.outcomes) != len(laws.laws):
        return "its verdict does not have the fields of the laws that its header names"
    if window.imu.shape != (setup.imu_samples, 6) or (
        window.emg.size and window.emg.shape[1] != setup.emg_channels
    ):
        return "its samples do not have the shape that its header names"
    if not 0 <= signed.memory <= min(sequence, laws.memory_windows):
        return f"it claims to draw on {signed.memory} earlier windows, which it cannot have"
    emg_lost = int(np.count_nonzero(window.emg[:, 0] == LOST)) if window.emg.size else 0
    if (window.imu_lost, window.emg_lost) != (int(np.count_nonzero(window.imu[:, 0] == LOST)), emg_lost):
        return "its counts of lost samples are not those of its samples"
    return None


def as_signed(verdict: Verdict) -> tuple[int, int, int, tuple[int, ...]]:
    """Its tier, score, domain and outcomes, as the numbers that a board signs."""
    outcomes = tuple(OUTCOMES.index(law.outcome) for law in verdict.laws.values())
    return SIGNED_TIERS.index(verdict.tier), verdict.score, DOMAINS.index(str(verdict.domain)), outcomes


def _unearned(signed: BoardVerdict, earned: Verdict) -> str | None:
    tier, score, domain, outcomes = as_signed(earned)
    if signed.tier != tier:
        claimed = SIGNED_TIERS[signed.tier] if 0 <= signed.tier < len(SIGNED_TIERS) else signed.tier
        return f"it signed the tier {claimed}, and its measurements earn {earned.tier}"
    if signed.score != score:
        return f"it signed the score {signed.score}, and its measurements earn {score}"
    if (signed.domain, tuple(signed.outcomes)) != (domain, outcomes):
        return "the domain or the outcomes that it signed do not follow from its measurements"
    return None
