"""Evidence that what moves is a limb, and not a machine. GOLD needs every sign; lacking one rejects nothing.

The points are low-passed to about 3.5 Hz, where voluntary movement lies, and every fourth is kept. With a and
ω the slow acceleration and angular rate, and u the direction of the mean acceleration, which is up:

    tilt          = RMS(u × ω), about the mean     vehicles and turntables turn only about the vertical
    sideways      = RMS(u × a), about the mean     however a drone tilts, it feels its thrust along one axis
    vibration     = RMS(steps of the points' acceleration) / sideways     rotors and engines shake
    off_axis      = √(λ₁λ₂ + λ₁λ₃ + λ₂λ₃) / (λ₁ + λ₂ + λ₃), with λ the eigenvalues of ω's covariance.
                    For a small wobble it is the wobble's share of the turning. A hinge has none
    speed_change  = Σ |ω| |α| / √(Σ |ω|² · Σ |α|²), with α the change of ω. A muscle is always speeding a limb
                    up or slowing it down: one minimum-jerk move gives 0.7. A servo ramps up and then cruises

None depends on how the sensor is mounted. Each divisor has a floor, so that noise is no sign of anything.

Papers: Morasso, "Spatial control of arm movements" (1981), found the bell-shaped speed of a reach, and Flash
and Hogan, "The coordination of arm movements" (1985), explained it. Martin and Salaün, "The true role of
accelerometer feedback in quadrotor control" (2010), show that a drone feels only drag across its thrust.

Departures: the five measurements are our own. A window need not hold one whole movement, so no profile is
fitted. A machine that moves several joints as smoothly as a person does shows every sign.

On the board: `s2s/laws/limb.py`.
"""

import math

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._laws.lawset import Condition, Sign
from s2s_host._laws.maths import Values, centred, length, rms
from s2s_host._laws.v1.limits import RIGID
from s2s_host._laws.v2.amendment import Amendment

SLOW_TAPS = (1, 2, 3, 4, 4, 3, 2, 1)
SLOW_STRIDE = 4
LEAST_UP_MM_S2 = 1000  # a tumbling sensor's mean force may be too slight to have a direction
TURN_FLOOR_MRAD_S = 4  # a gyro's noise
SIDEWAYS_FLOOR_MM_S2 = 50
SIDEWAYS_LEAK_SHARE = 32  # this fraction of the slow acceleration joins that floor

# No machine had a say in these. Each sign shows in 99 % of people's moving windows, among those that pass
# the other laws: see benchmarks/laws/limb.py.
SIGNS = (
    Sign("tilt", RIGID, (Condition("tilt_mrad_s", least=172),)),
    Sign("sideways", RIGID, (Condition("sideways_mm_s2", least=608),)),
    Sign("off_axis", RIGID, (Condition("off_axis_permille", least=72),)),
    Sign("speed_change", RIGID, (Condition("speed_change_permille", least=607),)),
    Sign("quiet", RIGID, (Condition("vibration_percent", most=106),)),
    # Footfalls shake a body as hard as rotors would, but in its own band, as the resonance law has it.
    Sign("quiet", RIGID, (Condition("tremor_permille", least=700),)),
)


def measure(points: Floats) -> Values:
    """`points` is (6, n) near 50 Hz, and lasts a second or more."""
    means = points.mean(1, keepdims=True)
    up = means[:3] / max(rms(means[:3]), LEAST_UP_MM_S2 / 1000)
    slow = _slow(centred(points))
    accel, rate = slow[:3], slow[3:]
    sideways = _across(up, accel)
    floor = SIDEWAYS_FLOOR_MM_S2 / 1000 + rms(accel) / SIDEWAYS_LEAK_SHARE
    return {
        "tilt_mrad_s": 1000 * _across(up, rate),
        "sideways_mm_s2": 1000 * sideways,
        "vibration_percent": 100 * rms(points[:3, 1:] - points[:3, :-1]) / (sideways + floor),
        "off_axis_permille": 1000 * _off_axis(rate),
        "speed_change_permille": 1000 * _speed_change(rate + means[3:]),
    }


def _slow(rows: Floats) -> Floats:
    count = (rows.shape[1] - len(SLOW_TAPS)) // SLOW_STRIDE + 1
    spans = SLOW_STRIDE * np.arange(count)[:, None] + np.arange(len(SLOW_TAPS))
    return np.asarray(rows[:, spans] @ np.array(SLOW_TAPS, float) / sum(SLOW_TAPS))


def _across(up: Floats, rows: Floats) -> float:
    """RMS(u × v), by |u × v|² = |u|² |v|² - (u · v)²."""
    return math.sqrt(max(0, (rms(up) * rms(rows)) ** 2 - rms(up.T @ rows) ** 2))


def _off_axis(rate: Floats) -> float:
    covariance = rate @ rate.T / rate.shape[1]
    # λ₁λ₂ + λ₁λ₃ + λ₂λ₃ = ((Σ λ)² - Σ λ²) / 2
    pairs = (covariance.trace() ** 2 - np.vdot(covariance, covariance)) / 2
    return math.sqrt(max(0, pairs)) / (rms(rate) + TURN_FLOOR_MRAD_S / 1000) ** 2


def _speed_change(rate: Floats) -> float:
    # Twice |ω|, and its change, midway between each two slow points.
    speed, change = length(rate[:, 1:] + rate[:, :-1]), length(rate[:, 1:] - rate[:, :-1])
    floor = TURN_FLOOR_MRAD_S / 1000
    return float(speed @ change) / len(speed) / ((rms(speed) + floor) * (rms(change) + floor))


AMENDMENT = Amendment(
    own=("tilt_mrad_s", "sideways_mm_s2", "vibration_percent", "off_axis_permille", "speed_change_permille"),
    signs=SIGNS,
    allowances={
        "tilt_mrad_s": (10, 0.01),
        "sideways_mm_s2": (100, 0.01),
        "vibration_percent": (4, 0.02),
        "off_axis_permille": (4, 0.01),
        "speed_change_permille": (6, 0.01),
    },
)
