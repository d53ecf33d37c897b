"""Surface EMG, in millivolts, from the muscles that drive the simulated arm."""

import numpy as np

from s2s_host._core.signals import EmgKind, Floats
from s2s_host._sim import movement

MUSCLES = ("biceps", "triceps", "deltoid")
# The first electrodes lie on those muscles. Each further one lies between them, and hears these shares.
_SHARES = np.array(
    [*np.eye(3), (0.7, 0.3, 0), (0.2, 0.6, 0), (0.4, 0, 0.5), (0, 0.4, 0.4), (0.3, 0.2, 0.2)], float
)
ELECTRODES = len(_SHARES)
_TONE_MV = 0.015
_BURST_MV = 0.6
_BURST_ACCEL = 6.0  # m/s² at which a burst has three quarters of its largest size
_AMPLIFIER_NOISE_MV = 0.003


def activation_mv(joints: Floats) -> Floats:
    """(n, 3): the RMS of each muscle's EMG, given the intended movement that it is about to cause."""
    acceleration = joints[:, 2]
    elbow = 0.25 * acceleration[movement.ELBOW]  # each scaled by its lever arm, to m/s² at the wrist
    twist = 0.05 * acceleration[movement.TWIST]
    shoulder = 0.4 * np.linalg.norm(acceleration[movement.SHOULDER_TURN : movement.ELBOW], axis=0)
    # The agonist starts a move and the antagonist brakes it, while the other one stiffens the joint.
    flexing = np.where(elbow > 0, 1.0, 0.6)
    drives = [(elbow * flexing, twist, shoulder / 2), (elbow * (1.6 - flexing), twist, shoulder / 2)]
    drives.append((elbow / 2, twist / 2, shoulder))
    return np.asarray(_TONE_MV + _BURST_MV * np.tanh(np.linalg.norm(drives, axis=1).T / _BURST_ACCEL))


class Electrodes:
    """Turns activation into what a sensor puts out. Successive calls join without a seam."""

    def __init__(self, rng: np.random.Generator, rate_hz: float, channels: int, kind: EmgKind) -> None:
        self._rng, self._kind = rng, kind
        low_hz, high_hz = (20.0, 250.0) if kind == "raw" else (0.0, 15.0)
        high_hz = min(high_hz, 0.45 * rate_hz)
        # A windowed-sinc band-pass, written out because importing scipy.signal would delay every demo.
        lags = np.arange(-round(0.05 * rate_hz), round(0.05 * rate_hz) + 1) / rate_hz
        band = high_hz * np.sinc(2 * high_hz * lags) - low_hz * np.sinc(2 * low_hz * lags)
        taps = band * np.hamming(len(lags))
        self._taps = taps / np.linalg.norm(taps)
        self._history = rng.normal(size=(len(taps) - 1, channels))

    def record(self, activation: Floats) -> Floats:
        count, channels = len(activation), self._history.shape[1]
        white = np.concatenate((self._history, self._rng.normal(size=(count, channels))))
        self._history = white[count:]
        texture = np.column_stack([np.convolve(column, self._taps, "valid") for column in white.T])
        noise = self._rng.normal(0, _AMPLIFIER_NOISE_MV, texture.shape)
        if activation.shape[1] == len(MUSCLES) < channels:
            activation = activation @ _SHARES.T
        if self._kind == "raw":
            return np.asarray(activation[:, :channels] * texture + noise)
        return np.asarray(np.abs(activation[:, :channels] * np.exp(0.15 * texture) + noise))
