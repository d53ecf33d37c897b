"""The tier and score of many windows at once, each judged on its own.

It reads the same tables as `grading`, but with an array for each measurement, and it puts nothing into words.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from s2s_host._core.blocks import chunks
from s2s_host._core.names import DOMAINS, SEGMENTS
from s2s_host._core.signals import Floats, Signals
from s2s_host._laws import sequence
from s2s_host._laws.lawset import Condition, LawSet, Varying, limit_for
from s2s_host._laws.window import from_signals

Whole = NDArray[np.int64]
Flags = NDArray[np.bool_]
Tiers = NDArray[np.str_]

_SAMPLES_AT_ONCE = 2**17  # so that an array which is mapped from a file need not fit in memory


def judge(
    laws: LawSet, t: Floats, imu: NDArray[Any], segment: str, domain: str | None
) -> tuple[Tiers, Whole]:
    """`imu` is (windows, samples, 3 or 6), and each window's samples are at the times `t`."""
    tiers, scores = np.full(len(imu), "UNVERIFIED"), np.zeros(len(imu), np.int64)
    for chunk in chunks(len(imu), rows_each=1 + _SAMPLES_AT_ONCE // (len(t) + 1)):
        windows = np.asarray(imu[chunk], np.float64)
        is_usual = (np.abs(windows) < sequence.LARGEST_IMU).all(axis=(1, 2)) & sequence.is_one_window(t)
        if is_usual.any():
            values = _measured(laws, t, windows[is_usual])
            tiers[chunk][is_usual], scores[chunk][is_usual] = grade(laws, values, segment, domain)
        for place in np.flatnonzero(~is_usual):
            verdict = sequence.Sequence(laws).judge(_signals(t, windows[place]), segment, domain)
            tiers[chunk][place], scores[chunk][place] = verdict.tier, verdict.score
    return tiers, scores


def _signals(t: Floats, rows: Floats) -> Signals:
    return Signals(t, rows[:, :3], rows[:, 3:] if rows.shape[1] == 6 else None)


def _measured(laws: LawSet, t: Floats, windows: Floats) -> dict[str, Whole]:
    """The windows share one even clock, so all but their samples is worked out once."""
    first = from_signals(_signals(t, windows[0]))
    rows = np.zeros((len(windows), 6, len(t)))
    rows[:, : windows.shape[2]] = windows.swapaxes(1, 2)
    in_order = itemgetter(*laws.measurements)
    found = [in_order(laws.rounded(laws.measure(replace(first, imu=own), (), None)[0])) for own in rows]
    return dict(zip(laws.measurements, np.array(found, np.int64).T, strict=True))


def grade(laws: LawSet, values: Mapping[str, Whole], segment: str, domain: str | None) -> tuple[Tiers, Whole]:
    """What `grading.judge` gives for each window."""
    domains = np.asarray(DOMAINS.index(domain)) if domain else _domains(laws, values, segment)

    def limits(limit: int | Varying) -> Whole:
        return np.array([limit_for(limit, segment, one) for one in DOMAINS], np.int64)[domains]

    failures, strains = [], []
    for check in laws.checks:
        value, limit, applies = values[check.measurement], limits(check.limit), _hold(check.when, values)
        failures.append(applies & np.where(limit > check.ideal, value > limit, value < limit))
        strains.append(applies * (1000 * np.minimum(value - check.ideal, 1_000_000) // (limit - check.ideal)))
    passed = {law: np.zeros(len(failures[0]), bool) for law in laws.laws}
    for law, when, floor in laws.evidence:
        passed[law] |= _hold(when, values) & (values[floor[0]] >= limits(floor[1]) if floor else True)
    signs = [
        np.any([_hold(sign.when, values) for sign in laws.signs if sign.code == code], axis=0)
        for code in {sign.code for sign in laws.signs}
    ]
    is_gold = np.all([*(passed[law] for law in laws.gold_needs_all), *signs], axis=0)
    is_silver = np.any([passed[law] for law in laws.silver_needs_any], axis=0)
    tiers = np.select(
        [np.any(failures, axis=0), is_gold, is_silver], ["REJECTED", "GOLD", "SILVER"], "BRONZE"
    )
    strain = np.max(strains, axis=0, initial=0)
    bottom, top = np.array([laws.score_bands[tier] for tier in tiers.tolist()]).T
    in_band = top - (top - bottom) * strain // 1000
    return tiers, np.where(tiers == "REJECTED", top * 1000 // np.maximum(strain, 1000), in_band)


def _domains(laws: LawSet, values: Mapping[str, Whole], segment: str) -> Whole:
    bounce = values["bounce_mm_s2"] * 100 // laws.bounce_percent[SEGMENTS.index(segment)]
    scaled = {**values, "bounce_mm_s2": bounce}
    places: Sequence[int] = [DOMAINS.index(rule.domain) for rule in laws.domain_rules]
    return np.select([_hold(rule.when, scaled) for rule in laws.domain_rules], places, places[-1])


def _hold(conditions: Iterable[Condition], values: Mapping[str, Whole]) -> Flags:
    holding = np.ones(len(values["rate_hz"]), bool)
    for name, least, most in conditions:
        holding &= (least <= values[name]) & (values[name] <= most)
    return holding
