"""The three judges. Each says of every case whether it is accepted."""

import tempfile
from pathlib import Path

import numpy as np

import s2s_host
from s2s_host._core.raw import write
from s2s_host._core.verdict import SIGNED_TIERS
from s2s_host._sim.board import digitise
from support.judging import on_micropython
from support.micropython import runtime
from support.windows import Run

ACCEPTED = ("BRONZE", "SILVER", "GOLD")


def certify(case, version=None):
    return s2s_host.certify(*write(case.signals), case.segment, laws_version=version)


def reference(cases, version=None):
    return np.array([certify(case, version)["tier"] in ACCEPTED for case in cases])


def firmware(cases):
    """On 32-bit MicroPython. The cases come from `cases.for_boards`."""
    runs = [Run("", case.setup, [digitise(case.signals, case.setup)]) for case in cases]
    with tempfile.TemporaryDirectory() as folder:
        verdicts = on_micropython(runtime("i386"), runs, Path(folder))
    return np.array([SIGNED_TIERS[verdict.tier] in ACCEPTED for (verdict,) in verdicts])


def as_lists(signals):
    return [raw and {key: np.asarray(value).tolist() for key, value in raw.items()} for raw in write(signals)]


def peer_certify(imu_raw, emg_raw, segment):
    from s2s_standard_v1_3 import PhysicsEngine

    return PhysicsEngine().certify(imu_raw=imu_raw, emg_raw=emg_raw, segment=segment)


def peer(cases):
    with np.errstate(all="ignore"):
        return np.array([peer_certify(*as_lists(c.signals), c.segment)["tier"] in ACCEPTED for c in cases])
