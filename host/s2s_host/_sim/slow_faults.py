"""Faults that grow over a whole take, so that each window passes and only the recording shows them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from s2s_host._signals import Signals
from s2s_host._sim.mount_slip import mount_slip

_FINAL_BIAS_RAD_S = np.array((0.12, -0.16, 0.10))
_WARM_UP_S = 90.0


def gyro_drift(piece: Signals) -> Signals:
    """gyro bias grows over the take, by 6 °/s in the first minute"""
    if piece.gyro is None:
        raise ValueError("the fault gyro-drift needs gyro data, and this recording has none")
    grown = 1 - np.exp(-np.maximum(piece.t, 0) / _WARM_UP_S)
    return replace(piece, gyro=piece.gyro + grown[:, None] * _FINAL_BIAS_RAD_S)


# Each takes any piece of a take whose clock starts at zero. Its docstring is its line in the demo's help.
SLOW_FAULTS: dict[str, Callable[[Signals], Signals]] = {
    "gyro-drift": gyro_drift,
    "mount-slip": mount_slip,
}


def slow_fault(name: str, seconds: float) -> Callable[[Signals], Signals]:
    """The fault, for a take of this length."""
    return partial(mount_slip, at_s=seconds / 2) if name == "mount-slip" else SLOW_FAULTS[name]
