"""Did the accelerometer and the gyro feel the same fine detail at the same instant?

Every small jolt of a limb both shifts and turns it. So the high-passed acceleration is in part a linear
function of the high-passed angular rate and angular acceleration: now, but not a fifth of a second from now.
Let A be the three rows of the first, and W the six rows of the other two:

    correlations(lag) = La⁻¹ · A W(lag)ᵀ · Lw⁻ᵀ,  where La Laᵀ = A Aᵀ + ridge · I, and likewise Lw
    coupling          = Σ correlations(0)² / 3
    synchrony         = coupling / (its mean at the other lags + a floor)

Papers: the coupling is the mean squared canonical correlation of Hotelling, "Relations between two sets of
variates" (1936), with the ridge of Vinod, "Canonical ridge and econometrics of joint production" (1976).

Departures: the rows are high-passed in place of being centred. Samples of motion are not independent, so
chance is measured at other lags, and not taken from a distribution.

On the board: `s2s/laws/coupling.py`.
"""

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._laws.maths import Values, fine_detail
from s2s_host._laws.v1 import limits

# These keep rounding noise from being whitened into a signal.
_ACCEL_FLOOR_M_S2 = 1 / 256
_GYRO_FLOOR_RAD_S = 1 / 1024


def measure(points: Floats) -> Values:
    accel, gyro = whitened_detail(points)
    coupling = 1000 * _coupling_at(accel, gyro, 0)
    others = [_coupling_at(accel, gyro, side * lag) for lag in limits.COUPLING_LAGS for side in (1, -1)]
    chance = 1000 * sum(others) / len(others) + limits.CHANCE_FLOOR_PERMILLE
    return {"coupling_permille": coupling, "synchrony_percent": 100 * coupling / chance}


def whitened_detail(points: Floats) -> tuple[Floats, Floats]:
    """La⁻¹ A and Lw⁻¹ W."""
    # The last point of the detail is left out, as it is on the board.
    detail = fine_detail(points)[:, :-1]
    accel, rate = detail[:3], detail[3:]
    # α[i] = ω[i + 1] - ω[i - 1], which leaves out the first point and the last.
    angular_accel = rate[:, 2:] - rate[:, :-2]
    gyro = np.concatenate((rate[:, 1:-1], angular_accel))
    return _whitened(accel[:, 1:-1], _ACCEL_FLOOR_M_S2), _whitened(gyro, _GYRO_FLOOR_RAD_S)


def _whitened(rows: Floats, floor: float) -> Floats:
    """Mixtures of the rows that are uncorrelated, and of length 1 unless they are slight."""
    gram = rows @ rows.T
    ridge = gram.trace() / limits.COUPLING_RIDGE + rows.shape[1] * floor**2
    # L Lᵀ = rows rowsᵀ + ridge · I
    factor = np.linalg.cholesky(gram + ridge * np.eye(len(rows)))
    return np.asarray(np.linalg.inv(factor) @ rows)


def _coupling_at(accel: Floats, gyro: Floats, lag: int) -> float:
    """Σ correlations(lag)² / 3, with the gyro read `lag` points later."""
    count = accel.shape[1] - abs(lag)
    correlations = accel[:, :count] @ gyro[:, lag:].T if lag >= 0 else accel[:, -lag:] @ gyro[:, :count].T
    return float(np.vdot(correlations, correlations)) / len(accel)
