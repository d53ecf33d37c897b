"""Joins consecutive pieces of one recording."""

from collections.abc import Sequence

import numpy as np

from s2s_host._signals import Emg, Signals


def join(pieces: Sequence[Signals]) -> Signals:
    gyros = [piece.gyro for piece in pieces if piece.gyro is not None]
    emgs = [piece.emg for piece in pieces if piece.emg is not None]
    emg = None
    if emgs:
        emg = Emg(
            np.concatenate([e.t for e in emgs]), np.concatenate([e.channels for e in emgs]), emgs[0].kind
        )
    t, accel = np.concatenate([p.t for p in pieces]), np.concatenate([p.accel for p in pieces])
    return Signals(t, accel, np.concatenate(gyros) if gyros else None, emg)
