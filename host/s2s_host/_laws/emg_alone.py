"""Judges a window of EMG that has no IMU beside it.

Only the EMG's own integrity can be checked. Nothing shows a moving body, so the best tier is BRONZE.
"""

import numpy as np

from s2s_host._core.signals import Emg
from s2s_host._core.verdict import Verdict
from s2s_host._laws import grading
from s2s_host._laws.lawset import LawSet, Measured
from s2s_host._laws.v1 import emg as worst_channel
from s2s_host._laws.v2 import emg as each_channel
from s2s_host._laws.window import EmgBlock, even_slots

_LEAST_SAMPLES = 16
_LARGEST = 1e100  # beyond this, squares would overflow


def judge(laws: LawSet, emg: Emg, segment: str) -> Verdict:
    t = emg.t
    if count := int((~(np.abs(t) < 1e12)).sum() + (~(np.abs(emg.channels) < _LARGEST)).sum()):
        return grading.unusable(laws, "bad_values", count, segment)
    if len(t) < _LEAST_SAMPLES:
        return grading.unverified(laws, f"a window needs {_LEAST_SAMPLES} samples", segment)
    if count := int(np.count_nonzero(t[1:] < t[:-1]) or t[0] == t[-1]):
        return grading.unusable(laws, "clock", count, segment)
    slots, lost = even_slots(t)
    block = EmgBlock(np.ascontiguousarray(emg.channels.T), slots[-1] / (t[-1] - t[0]), emg.kind, lost, None)
    measured = Measured(worst_channel.measure(block)) if laws.version == 1 else each_channel.measure(block)[0]
    return grading.judge_in_part(laws, measured.rounded, "it needs an IMU", segment)
