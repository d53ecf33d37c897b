"""Measures each EMG channel in each window, and sums the windows up as a table of the channels.

Paper: McCool, Fraser, Chan, Petropoulakis and Soraghan, "Identification of contaminant type in surface
electromyography (EMG) signals" (2014), tell hum, motion artefact, saturation and white noise apart with a
trained classifier. Here each has a measurement of its own.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from s2s_host._core.signals import Emg, Floats
from s2s_host._laws.window import even_slots

MAINS_HZ = (50, 60)
LEAST_RAW_RATE_HZ = 130  # below this, neither the mains nor the muscle's band is in the samples
_BLOCK_S = 0.2
_LEAST_BLOCKS = 3
_LARGEST = 1e100  # beyond this, squares would overflow
_LAGS = 5
_SLOW_HZ = 10  # an electrode that moves on the skin shows below this, and muscle above
_LINE_HZ, _BESIDE_HZ = 1.5, 8  # the half widths of the mains' line, and of what it is compared with
_LEAST_PROMINENCE = 3  # of that line's mean power, over the median beside it
_QUIET, _LOUD = 0.1, 0.9  # quantiles of the blocks


@dataclass(frozen=True)
class Measures:
    """Of one window. An array has an entry for each channel, which is NaN if it could not be measured."""

    samples: int
    levels: Floats  # (blocks, channels): the RMS of each 200 ms
    power: Floats
    hum: Floats  # (2, channels): the power in the line at each of `MAINS_HZ`
    slow: Floats  # the power below 10 Hz
    colour: Floats  # Ljung and Box's Q = n Σ r(lag)² over five lags, which is near 5 for white noise
    modulation: Floats  # the spread of log level, over that of steady Gaussian noise with this spectrum
    shared: Floats  # the largest correlation with another channel, in standard errors
    twin: NDArray[np.intp]  # the channel whose steps are most like this one's
    likeness: Floats  # the correlation of those steps
    resolution: Floats  # the smallest step
    lowest: Floats


@dataclass(frozen=True)
class ChannelQuality:
    """One row of the table. Amplitudes are RMS, in the file's unit. None is what could not be measured."""

    channel: str
    noise: float | None  # in the quietest tenth of the recording
    hum_share: float | None  # of the power
    snr_db: float | None  # the loudest tenth against the quietest
    faults: tuple[str, ...]  # the codes of the findings that name it

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"faults": list(self.faults)}

    def cells(self) -> tuple[str, ...]:
        """For people, under `HEADINGS`."""
        return (
            self.channel,
            "-" if self.noise is None else f"{self.noise:.3g}",
            "-" if self.hum_share is None else f"{100 * self.hum_share:.0f} %",
            "-" if self.snr_db is None else f"{self.snr_db:.1f} dB",
            ", ".join(code.removeprefix("emg-") for code in self.faults) or "none",
        )


HEADINGS = ("Channel", "Noise", "Hum", "SNR", "Faults")


def measure(emg: Emg) -> Measures | None:
    """None if the window is too short, or its clock is unusable."""
    t, count = emg.t, len(emg.t)
    if count < 32 or not (t[-1] > t[0] and (np.diff(t) >= 0).all()):
        return None
    rate_hz = float(even_slots(t)[0][-1] / (t[-1] - t[0]))
    if count < _LEAST_BLOCKS * (size := max(4, round(_BLOCK_S * rate_hz))):
        return None
    values = np.ascontiguousarray(emg.channels.T)
    values = np.where((np.abs(values) < _LARGEST).all(1, keepdims=True), values, np.nan)
    is_raw = emg.kind == "raw"
    with np.errstate(all="ignore"):  # a flat or masked channel gives NaN
        centred = values - values.mean(1, keepdims=True)
        blocks = values[:, : count // size * size].reshape(len(values), -1, size)
        levels = blocks.std(2) if is_raw else np.sqrt((blocks**2).mean(2))
        spectrum = np.abs(np.fft.rfft(centred)) ** 2 * (2 / count**2)  # it sums to the variance
        hertz, power = np.fft.rfftfreq(count, 1 / rate_hz).astype(float), centred.var(1)
        lagged = np.array([(centred[:, lag:] * centred[:, :-lag]).mean(1) for lag in range(1, _LAGS + 1)])
        persistence = ((lagged / power) ** 2).sum(0)
        # Neighbouring samples of coloured noise repeat each other: Σ r² over all lags says how often.
        repeats = 1 + 2 * persistence
        steps = np.diff(values)
        likeness = _correlations(steps)
        has_band = is_raw and rate_hz >= LEAST_RAW_RATE_HZ
        return Measures(
            samples=count,
            levels=levels.T,
            power=power,
            hum=np.array([_line(spectrum, hertz, hz) if has_band else power * np.nan for hz in MAINS_HZ]),
            slow=spectrum[:, hertz < _SLOW_HZ].sum(1) if has_band else power * np.nan,
            colour=count * persistence,
            modulation=np.log(levels).std(1) * np.sqrt(2 * size / repeats),
            shared=_correlations(centred).max(1) * np.sqrt(count / repeats),
            twin=likeness.argmax(1),
            likeness=likeness.max(1),
            resolution=np.where(steps != 0, np.abs(steps), np.inf).min(1),
            lowest=values.min(1),
        )


def _correlations(rows: Floats) -> Floats:
    """The size of each pair's. It is 0 on the diagonal, and for a flat or masked row."""
    centred = rows - rows.mean(1, keepdims=True)
    unit = np.nan_to_num(centred / np.linalg.norm(centred, axis=1, keepdims=True), posinf=0, neginf=0)
    return np.asarray(np.abs(unit @ unit.T) * (1 - np.eye(len(rows))))


def _line(spectrum: Floats, hertz: Floats, mains_hz: float) -> Floats:
    """The power at the mains' frequency, less that of the muscle under it."""
    apart = np.abs(hertz - mains_hz)
    line, beside = spectrum[:, apart <= _LINE_HZ], spectrum[:, (apart > _LINE_HZ) & (apart <= _BESIDE_HZ)]
    under = np.median(beside, axis=1) * line.shape[1]
    # The median of a periodogram is ln 2 times its mean.
    return np.asarray((line.sum(1) - under / np.log(2)) * (line.sum(1) > _LEAST_PROMINENCE * under))


def quantile(values: Floats, share: float) -> Floats:
    """Of each column's finite values. It is NaN for a column that has none."""
    columns = (column[np.isfinite(column)] for column in values.T)
    return np.array([np.quantile(column, share) if len(column) else np.nan for column in columns])


def noise_floor(measures: Sequence[Measures]) -> Floats:
    return quantile(np.concatenate([one.levels for one in measures]), _QUIET)


def table(measures: Sequence[Measures], faults: Sequence[tuple[str, ...]]) -> tuple[ChannelQuality, ...]:
    """`faults` has an entry for each channel."""
    noise = hum = snr_db = np.full(len(faults), np.nan)
    if measures:
        noise, loud = noise_floor(measures), quantile(np.concatenate([one.levels for one in measures]), _LOUD)
        lines = np.array([one.hum for one in measures])
        power = np.nansum([one.power * np.isfinite(one.hum[0]) for one in measures], axis=0)
        with np.errstate(all="ignore"):
            hum, snr_db = np.nansum(lines, axis=0).max(0) / power, 20 * np.log10(loud / noise)
    return tuple(
        ChannelQuality(f"emg{at}", _figure(noise[at]), _figure(hum[at]), _figure(snr_db[at]), codes)
        for at, codes in enumerate(faults)
    )


def _figure(value: float) -> float | None:
    return float(f"{value:.4g}") if np.isfinite(value) else None
