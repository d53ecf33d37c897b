"""Mends simulated recordings through the public functions."""

import numpy as np

import s2s_host
from support.auditing import save


def fixed(folder, signals, **options):
    """The account of the one recording, and its copy as `load` reads it."""
    result = s2s_host.fix(save(folder / "arm.csv", signals), out=folder / "out", **options)
    (one,) = result.to_dict()["recordings"]
    return one, s2s_host.load(*one["files"])


def checked(*paths):
    (one,) = s2s_host.audit(*paths).to_dict()["recordings"]
    return one["state"], {finding["code"]: finding for finding in one["findings"]}


def error_share(copy, clean):
    """The larger of the two sensors' RMS errors, as a share of the clean signal's RMS."""
    rows = np.searchsorted(clean.t, copy.signals.t + copy.origin_ns / 1e9 - 1e-6)
    pairs = ((copy.signals.accel, clean.accel[rows]), (copy.signals.gyro, clean.gyro[rows]))
    return max(np.linalg.norm(ours - true) / np.linalg.norm(true) for ours, true in pairs)
