"""Finds the still moments in a signal, and fits a sensor's gain, offset and gyro bias to them.

At rest an accelerometer must read 1 g whichever way it lies, so the fit minimises
Σ w (|gain * (a - offset)| - g)² and assumes no direction (Lötters et al. 1998, Sensors and Actuators A 68).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from s2s_host._core.signals import GRAVITY, Floats, Signals
from s2s_host._device.calibration import terms_fit_a_board

MG = GRAVITY / 1000
POSES = ("+z", "-z", "+x", "-x", "+y", "-y")  # the axis that points up, in the order they are asked for
HOLD_S = 2.0

_MOMENT_S = 1.0
_FEWEST_SAMPLES = 5
_STILL_ACCEL = 0.1  # m/s², each axis's deviation: over twice a cheap sensor's noise
_STILL_GYRO = 0.03  # rad/s, likewise; also how far a moment's mean may lie from the bias
_GRAVITY_BAND = 0.35  # of 1 g; wider than the worst sensor that a board can correct
_WIDEST_TILT_RAD = math.radians(30)
_WORST_RESIDUAL_MG = 5.0
_WORST_BIAS_WANDER = 0.01  # rad/s RMS


class Refused(Exception):
    """The data cannot give a calibration to rely on."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class Still:
    """The means over about a second without movement."""

    seconds: float
    accel: Floats
    gyro: Floats  # zeros without a gyro
    temperature_cdeg: int | None = None

    @property
    def pose(self) -> str | None:
        axis = int(np.abs(self.accel).argmax())
        if abs(self.accel[axis]) < math.cos(_WIDEST_TILT_RAD) * np.linalg.norm(self.accel):
            return None
        return ("+" if self.accel[axis] > 0 else "-") + "xyz"[axis]


@dataclass(frozen=True)
class Fit:
    terms: tuple[int, ...]  # as BoardSetup.calibration
    residual_mg: float  # RMS distance of the corrected still moments from 1 g
    temperature_cdeg: int | None


def still_moments(signals: Signals, temperature_cdeg: int | None = None) -> list[Still]:
    if len(signals.t) < _FEWEST_SAMPLES:
        return []
    period_s = float(np.median(np.diff(signals.t)))
    if not period_s > 0:
        return []
    imu = np.hstack((signals.accel, np.zeros_like(signals.accel) if signals.gyro is None else signals.gyro))
    count = len(imu) // max(round(_MOMENT_S / period_s), _FEWEST_SAMPLES)
    stills = []
    for rows in np.array_split(imu, count) if count else []:
        with np.errstate(all="ignore"):  # a moment with absurd or absent values is simply not still
            mean, deviation = rows.mean(axis=0), rows.std(axis=0)
            steady = (deviation < np.repeat((_STILL_ACCEL, _STILL_GYRO), 3)).all()
        if steady and abs(math.hypot(*mean[:3]) / GRAVITY - 1) < _GRAVITY_BAND:
            stills.append(Still(len(rows) * period_s, mean[:3], mean[3:], temperature_cdeg))
    return stills


def missing_poses(stills: Sequence[Still]) -> list[str]:
    held_s = dict.fromkeys((*POSES, None), 0.0)
    for still in _not_turning(stills):
        held_s[still.pose] += still.seconds
    return [pose for pose in POSES if round(held_s[pose], 1) < HOLD_S]


def fit(stills: Sequence[Still]) -> Fit:
    """Raises Refused."""
    if missing := missing_poses(stills):
        raise Refused(
            "poor-coverage",
            f"poor coverage: {len(missing)} of the 6 poses {'is' if len(missing) == 1 else 'are'} missing "
            f"({', '.join(f'{pose} up' for pose in missing)}). Rest the sensor for {HOLD_S:g} s in each, "
            f"within {math.degrees(_WIDEST_TILT_RAD):.0f} degrees, on something that does not shake",
        )
    stills = _not_turning(stills)
    accel, poses = np.array([still.accel for still in stills]), [still.pose for still in stills]
    # Each pose counts alike, or an hour on the desk would drown the other five.
    _, group, sizes = np.unique([pose or "" for pose in poses], return_inverse=True, return_counts=True)
    weights = 1 / (sizes[group] * len(sizes))
    gain, offset = _fit_sphere(accel, weights)
    bias = _steady_bias(stills)
    scaled = np.concatenate((gain * 1e6, offset * 1e3, bias * 1e3))
    terms = tuple(round(float(term)) for term in np.nan_to_num(scaled))
    if not terms_fit_a_board(terms):
        raise Refused(
            "out-of-range",
            f"the sensor is off by {np.abs(gain - 1).max():.1%} in scale, {np.abs(offset).max() / MG:.0f} mg "
            f"in offset and {np.abs(bias).max():.2f} rad/s in gyro bias, and a calibration corrects at most "
            f"10%, {2 / MG:.0f} mg and 0.5 rad/s. Check its range setting and units, or replace it",
        )
    errors = np.linalg.norm((accel - np.array(terms[3:6]) / 1e3) * terms[:3] / 1e6, axis=1) - GRAVITY
    residual_mg = math.sqrt(weights @ errors**2) / MG
    if residual_mg > _WORST_RESIDUAL_MG:
        raise Refused(
            "poor-fit",
            f"the still moments disagree by {residual_mg:.1f} mg, and {_WORST_RESIDUAL_MG:g} mg is the most "
            "allowed. Let the sensor warm up, rest it on something firm, and try again",
        )
    temperatures = [still.temperature_cdeg for still in stills if still.temperature_cdeg is not None]
    return Fit(terms, round(residual_mg, 2), round(float(np.mean(temperatures))) if temperatures else None)


def _steady_bias(stills: Sequence[Still]) -> Floats:
    rates = np.array([still.gyro for still in stills])
    if (wander := rates.std(axis=0).max()) > _WORST_BIAS_WANDER:
        raise Refused(
            "poor-fit",
            f"the gyro's bias moved by {wander * 1e3:.0f} mrad/s, and {_WORST_BIAS_WANDER * 1e3:g} is the "
            "most allowed. Let the sensor warm up, rest it on something firm, and try again",
        )
    return np.asarray(rates.mean(axis=0))


def _not_turning(stills: Sequence[Still]) -> list[Still]:
    """A steady turn about the vertical looks still to each sensor alone, and would pass for gyro bias."""
    if not stills:
        return []
    rates = np.array([still.gyro for still in stills])
    calm = np.abs(rates - np.median(rates, axis=0)).max(axis=1) < _STILL_GYRO
    return [still for still, keep in zip(stills, calm, strict=True) if keep]


def _fit_sphere(accel: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The gain and offset that make every reading 1 g long."""

    def residuals(terms: Floats) -> Floats:
        lengths = np.linalg.norm((accel - terms[3:]) * terms[:3], axis=1)
        return np.asarray(np.sqrt(weights) * (lengths - GRAVITY))

    gain, offset = least_squares(residuals, (1, 1, 1, 0, 0, 0), method="lm").x.reshape(2, 3)
    return gain, offset
