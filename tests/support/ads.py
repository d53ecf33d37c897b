"""What the modelled EMG chips are fed, and what a board must make of it."""

import json
from dataclasses import asdict, dataclass

import numpy as np
from scipy.signal import lfilter

from s2s_host._core.signals import LOST
from s2s_host._device.ads import SpiPins
from s2s_host._sim.body import simulate

SYNC = 0xC00000
VOLTS_PER_CODE = {"ads1298": 2.4 / 6 / 2**23, "ads1299": 4.5 / 12 / 2**23}  # at the gains that flash picks
OFFSETS_V = np.array([0.3, -0.3, 0, 0.001, -0.02, 0.15, -0.11, 0.07])  # of the electrodes


@dataclass(frozen=True)
class Feed:
    rows: np.ndarray  # a status word and eight codes. It starts again at its end
    rate_hz: int
    true_rate_hz: float

    def expected(self, count):
        """The first rows, through the documented high-pass in floats, as if it had run for ever."""
        a, warm = 31.25 / self.rate_hz, len(self.rows)
        codes = self.rows[np.arange(-warm, count) % warm, 1:].astype(float)
        return (lfilter([1 - a / 2, a / 2 - 1], [1, a - 1], codes, axis=0)[warm:] / 8).clip(-32767, 32767)

    def place(self, received, near):
        """The number of the row, among those `near`, from which every received sample follows to one count.

        The half second after a start or a loss is passed over, as the board's filter then starts afresh.
        """
        expected = self.expected(max(near) + len(received))[:, : received.shape[1]]
        lost = np.append(True, received[1:, 0] == LOST)
        settled = np.convolve(lost, np.ones(self.rate_hz // 2))[: len(lost)] == 0
        probe = np.flatnonzero(settled)[:20]
        first = min(near, key=lambda row: np.abs(expected[row + probe] - received[probe]).max())
        errors = np.abs(expected[first : first + len(received)] - received)[settled]
        assert errors.max() <= 1, f"{np.count_nonzero(errors > 1)} of {errors.size} samples were not fed"
        return first


def muscle_feed(chip, rate_hz, clock_ppm=0, seconds=8):
    muscle_v = simulate(seconds, 3, emg_rate_hz=rate_hz, emg_channels=8).emg.channels / 1000
    codes = np.rint((muscle_v + OFFSETS_V) / VOLTS_PER_CODE[chip])
    rows = np.column_stack((np.full(len(codes), SYNC), codes)).astype("<i4")
    return Feed(rows, rate_hz, rate_hz * (1 + clock_ppm / 1e6))


def write_muscle_feed(folder, chip, feed):
    """For the emulated Pico, beside the IMU's feed."""
    feed.rows.tofile(folder / "ads.bin")
    settings = {
        "chip": chip,
        "rate_hz": feed.rate_hz,
        "true_rate_hz": feed.true_rate_hz,
        "spi": asdict(SpiPins()),
    }
    (folder / "ads.json").write_text(json.dumps(settings))
