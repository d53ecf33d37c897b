"""Was the sensor on a machine? The measurements are those of `_laws.v2.limb`.

A person who moves gently lacks the signs of a limb too, so their absence proves nothing here. A window counts
only if it has a trait that bodies lack, and a recording only if most of its motion does.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from s2s_host._audit.stretches import Stretch
from s2s_host._core.recording import Finding, Span, merged
from s2s_host._core.signals import Floats
from s2s_host._laws.lawset import Condition, holds
from s2s_host._laws.maths import Values, centred, resample, rms
from s2s_host._laws.v1 import limits, spectrum
from s2s_host._laws.v2 import limb

NOT_HUMAN = "not-human"
_LEAST_WINDOWS = 3
_LEAST_SHARE = 0.6  # of the moving windows, with a trait
_MOST_LIMB_SHARE = 0.25  # of them, with every sign of a limb
_LEAST_FIRM_SHARE = 0.2  # of those with a trait, with one that no fault of the gyro could give a person
_BRIDGE_S = 0.3
_CORNERING_POINTS = 8  # to a window, which leaves out bumps and footsteps


@dataclass(frozen=True)
class _Trait:
    words: str
    when: tuple[Condition, ...]
    firm: bool = True


# Placed by eye, in the gap between machines and people. benchmarks/laws/limb.py counts the false alarms.
_TRAITS = (
    _Trait(
        "turns about one fixed axis, as a hinge does",
        (Condition("gyro_rms_mrad_s", least=250), Condition("off_axis_permille", most=40)),
    ),
    _Trait(
        "turns at steady speeds, as a servo does",
        (
            Condition("gyro_rms_mrad_s", least=100),
            Condition("speed_change_permille", most=500),
            Condition("unbiased_speed_change_permille", most=600),
        ),
    ),
    _Trait(
        "steers without tilting, as wheels do",
        (
            Condition("gyro_rms_mrad_s", least=300),
            Condition("tilt_mrad_s", most=250),
            Condition("tilt_percent", most=33),
            Condition("sideways_mm_s2", most=500),
        ),
    ),
    _Trait(
        "buzzes, as rotors and engines do",
        (
            Condition("motion_permille", least=250),
            Condition("accel_rms_mm_s2", least=400),
            Condition("vibration_percent", least=110),
            Condition("tremor_permille", most=690),
            Condition("sideways_mm_s2", most=2000),  # a foot that strikes the ground swings far more
        ),
    ),
    _Trait(
        "corners at speed, as a car does",
        (
            Condition("tilt_mrad_s", most=120),
            Condition("steering_mrad_s", least=40),
            Condition("cornering_permille", least=850),
            Condition("sideways_mm_s2", least=300),
        ),
    ),
    # So is a person whose gyro reads too little.
    _Trait(
        "is shaken without tilting, as a vehicle is",
        (
            Condition("accel_rms_mm_s2", least=700),
            Condition("tilt_mrad_s", most=120),
            Condition("shaking_m_s", least=8),
        ),
        firm=False,
    ),
)


def not_human_findings(stretches: list[Stretch]) -> list[Finding]:
    shown: list[tuple[Span, list[_Trait]]] = []
    moving = limbs = 0
    for stretch in stretches:
        if stretch.window.has_gyro:  # without one, too little is known
            values = _measured(stretch)
            if traits := [trait for trait in _TRAITS if holds(trait.when, values)]:
                shown.append((stretch.span, traits))
            if traits or holds(limits.MOVING[1:], values):
                moving += 1
                limbs += _shows_a_limb(values)
    if len(shown) < max(_LEAST_WINDOWS, _LEAST_SHARE * moving) or limbs > _MOST_LIMB_SHARE * moving:
        return []
    if sum(any(trait.firm for trait in traits) for _, traits in shown) < _LEAST_FIRM_SHARE * len(shown):
        return []
    counts = Counter(trait.words for _, traits in shown for trait in traits)
    evidence = "; ".join(f"in {count} it {words}" for words, count in counts.most_common(2))
    message = f"the sensor seems to be on a machine in {len(shown)} of {moving} moving windows: {evidence}"
    advice = "Check that this is the right file, and that a person wore the sensor, outside any vehicle."
    spans = tuple(merged((span for span, _ in shown), _BRIDGE_S))
    return [Finding(NOT_HUMAN, message, advice, "review", spans=spans)]


def _measured(stretch: Stretch) -> Values:
    values = stretch.values | limb.measure(stretch.points)
    accel_rms, tilt = values["accel_rms_mm_s2"], values["tilt_mrad_s"]
    values |= _cornering(stretch.points)
    return values | {
        "tremor_permille": spectrum.measure(stretch.window, accel_rms)[0]["tremor_permille"],
        "tilt_percent": 100 * tilt / (values["gyro_rms_mrad_s"] + 1),
        "shaking_m_s": accel_rms / (tilt + 1),  # m/s² for each rad/s
        # A gyro's bias makes a pause look like a steady turn.
        "unbiased_speed_change_permille": limb.measure(centred(stretch.points))["speed_change_permille"],
    }


def _cornering(points: Floats) -> Values:
    """How much the rate of turn ω about the vertical varies, and how much of the level force goes with it.

    A vehicle at a speed v feels v · ω from the side. A limb's force goes with α, or with ω².
    """
    up = points[:3].mean(1)
    up /= np.linalg.norm(up) + 1e-9
    slow = centred(resample(points, _CORNERING_POINTS))
    steering, level = up @ slow[3:], slow[:3] - np.outer(up, up @ slow[:3])
    together = np.linalg.norm(level @ steering) / (np.linalg.norm(level) * np.linalg.norm(steering) + 1e-9)
    return {"steering_mrad_s": 1000 * rms(steering), "cornering_permille": 1000 * float(together)}


def _shows_a_limb(values: Values) -> bool:
    return {sign.code for sign in limb.SIGNS if holds(sign.when, values)} == {s.code for s in limb.SIGNS}
