"""Did the accelerometer and the gyro feel the same fine detail at the same instant?

Every small jolt of a limb both shifts and turns it. So the high-passed acceleration is in part a linear
function of the high-passed angular rate and acceleration: now, but not a fifth of a second from now.
"""

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._laws.maths import Values, fine_detail
from s2s_host._laws.v1 import limits


def whitened_detail(points: Floats) -> tuple[Floats, Floats]:
    """The three rows of acceleration and the six of rotation, each set made uncorrelated."""
    detail = fine_detail(points)
    rows = np.concatenate((detail[:, 1:-2], detail[3:, 2:-1] - detail[3:, :-3]))
    gram = rows @ rows.T
    gram[:3, 3:] = gram[3:, :3] = 0
    power = gram.diagonal().tolist()
    # The floors, of 4 mm/s² and 1 mrad/s, keep rounding noise from being whitened into a signal.
    accel_floor = sum(power[:3]) / limits.COUPLING_RIDGE + rows.shape[1] / 2**16
    gyro_floor = sum(power[3:]) / limits.COUPLING_RIDGE + rows.shape[1] / 2**20
    gram.ravel()[::10] += 3 * [accel_floor] + 6 * [gyro_floor]
    white = np.linalg.inv(np.linalg.cholesky(gram)) @ rows
    return white[:3], white[3:]


def coupling_at(accel: Floats, gyro: Floats, lag: int) -> float:
    """The mean squared canonical correlation, with the gyro read `lag` points later."""
    count = accel.shape[1] - abs(lag)
    cross = accel[:, :count] @ gyro[:, lag:].T if lag >= 0 else accel[:, -lag:] @ gyro[:, :count].T
    return float(np.vdot(cross, cross)) / 3


def measure(points: Floats) -> Values:
    accel, gyro = whitened_detail(points)
    now = 1000 * coupling_at(accel, gyro, 0)
    others = [coupling_at(accel, gyro, side * lag) for lag in limits.COUPLING_LAGS for side in (1, -1)]
    chance = 1000 * sum(others) / len(others) + limits.CHANCE_FLOOR_PERMILLE
    return {"coupling_permille": now, "synchrony_percent": 100 * now / chance}
