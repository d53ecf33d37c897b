"""How well version 2 of the laws tells sound EMG channels from noise, copies and other faults.

Data: every EMG source of the corpus, the six `plux` files of its `partial` folder, and the datasets
`electrode_shift`, `emg_3dc`, `emg_hum` and `hugadb`, cut into windows of 2.56 s. Every channel is taken as
sound, rest included, except for the hum that version 1 also finds.

Two limits lean on real data. Each is set by its rule on the other sources, and scored on the one left out:

- level: the lowest half step at which every source keeps 97 % of its channels, each judged alone;
- copy: half the least distance between two real channels, rounded down to a thousandth.

The other limits of noise follow from the statistics of white noise alone.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy import signal

from benchmarks.evidence.gestures import folder_of, table
from s2s_host._core.signals import Emg, Floats, Signals
from s2s_host._laws import emg_alone
from s2s_host._laws.v2 import emg
from s2s_host._laws.versions import laws_of
from s2s_host._laws.window import EmgBlock
from s2s_host._sim import faults
from support.corpus import corpus_dir

_WINDOW_S = 2.56
_MYO_HZ = 200  # its timestamps are times of arrival
_LEVELS_TENTHS = range(0, 105, 5)
_KEPT_ALONE = 0.97
_MOST_FAULTED = 120  # windows of each source
_DRAWS = 200
_Sources = dict[str, list[EmgBlock]]


def main() -> None:
    sources: _Sources = {}
    for name, samples, rate_hz in _recordings():
        size = min(round(_WINDOW_S * rate_hz), len(samples))
        sources.setdefault(name, []).extend(
            EmgBlock(np.ascontiguousarray(samples[first : first + size].T), rate_hz, "raw", 0, None)
            for first in range(0, len(samples) - size + 1, size)
        )
    print(_held_out(sources), _noise(), _faults(sources), sep="\n\n")


def _recordings() -> Iterator[tuple[str, Floats, float]]:
    def read(path: Path, header_lines: int = 0) -> Floats:
        return np.loadtxt(path, delimiter=",", skiprows=header_lines)

    for path in sorted(corpus_dir().glob("*/*.emg.csv")):
        rows, name = read(path, 1), path.parent.name
        yield name, rows[:, 1:], _MYO_HZ if name.startswith("myo") else 1 / np.diff(rows[:, 0]).mean()
    for path in sorted(corpus_dir().glob("partial/plux_*.csv")):
        yield "plux", read(path, 1)[:, 1:3], 1000
    for name, pattern, rate_hz in (
        ("electrode_shift", "*/*/*.csv", _MYO_HZ),
        ("emg_3dc", "*/*.txt", 1000),
        ("emg_hum", "*/*.csv", 1000),
    ):
        yield from ((name, read(path), rate_hz) for path in sorted(folder_of(name).glob(pattern)))
    for path in sorted(folder_of("hugadb").glob("*.txt")):
        yield "hugadb", np.loadtxt(path, skiprows=4, usecols=(36, 37)), 58.82


def _statuses(block: EmgBlock) -> list[str]:
    channels = emg_alone.judge(laws_of(2), _timed(block), "forearm").channels
    return list(channels.values())


def _timed(block: EmgBlock) -> Emg:
    return Emg(np.arange(block.values.shape[1]) / block.rate_hz, block.values.T, block.kind)


def _featureless_levels(block: EmgBlock) -> Floats:
    """The level of each channel that, judged alone, shows no sign of muscle. It is 0 for the others."""
    if block.values.shape[1] < emg.NOISE_LEAST_SAMPLES:
        return np.zeros(len(block.values))
    steady = emg.modulation_percent(block) < emg.NOISE_MODULATION_PERCENT
    white = emg.colour_tenths(block.values) < emg.NOISE_COLOUR_TENTHS
    return np.where(steady & white, emg.level_tenths(block.values), 0)


def _held_out(sources: _Sources) -> str:
    levels = {name: np.concatenate([*map(_featureless_levels, own)]) for name, own in sources.items()}
    closest = {name: min(emg.apart_ppm(one.values).min() for one in own) for name, own in sources.items()}

    def limits(left_out: str | None) -> tuple[int, int]:
        others = [name for name in sources if name != left_out]
        level = next(
            level
            for level in _LEVELS_TENTHS
            if all((levels[name] <= level).mean() >= _KEPT_ALONE for name in others)
        )
        return level, int(min(closest[name] for name in others) / 2000) * 1000

    rows = []
    for name, blocks in sources.items():
        level, copy_ppm = limits(name)
        with patch.multiple(emg, NOISE_RAW_TENTHS=level, COPY_RAW_PPM=copy_ppm):
            windows = [_statuses(block) for block in blocks]
        counts = Counter(status for window in windows for status in window)
        rows.append(
            [
                name,
                str(counts.total()),
                f"{level / 10}, {1 - copy_ppm / 1e6:.3f}",
                _percent(counts["sound"] / (counts.total() - counts["hum"])),
                _percent((levels[name] <= level).mean()),
                _percent(np.mean(["sound" in window for window in windows])),
                ", ".join(f"{count} {status}" for status, count in counts.items() if status != "sound"),
            ]
        )
    headings = [
        "Held out",
        "Channels",
        "Level, likeness",
        "Sound, %",
        "Alone, not noise, %",
        "Windows kept, %",
    ]
    shipped = emg.NOISE_RAW_TENTHS, emg.COPY_RAW_PPM
    return f"{table([*headings, 'Others'], rows)}\n\nOn all sources: {limits(None)}. Shipped: {shipped}."


def _noise() -> str:
    rng = np.random.default_rng(0)

    def level() -> float:
        return float(10 ** rng.uniform(-6, 6))

    def band_limited(shape: tuple[int, int], rate_hz: int) -> Floats:
        band = signal.butter(4, (20, min(450, 0.45 * rate_hz)), "band", fs=rate_hz, output="sos")
        return np.asarray(signal.sosfilt(band, rng.normal(size=shape)))

    def pink(shape: tuple[int, int], _rate_hz: int) -> Floats:
        spectrum = np.fft.rfft(rng.normal(size=shape))
        return np.asarray(np.fft.irfft(spectrum / np.sqrt(1 + np.arange(spectrum.shape[1]))))

    kinds: dict[str, Callable[[tuple[int, int], int], Floats]] = {
        "Gaussian, any level": lambda shape, _: level() * rng.normal(size=shape),
        "Uniform, any level": lambda shape, _: level() * rng.uniform(size=shape),
        "Laplace, any level": lambda shape, _: level() * rng.laplace(size=shape),
        "Whole counts, RMS 3 to 1,000": lambda shape, _: rng.normal(
            0, 3 * 333 ** rng.random(), shape
        ).round(),
        "Whole counts, RMS 2": lambda shape, _: rng.normal(0, 2, shape).round(),
        "Band-limited, from 20 Hz": band_limited,
        "Pink": pink,
    }
    boards = ((200, 1, "raw"), (200, 8, "raw"), (1000, 1, "raw"), (1000, 8, "raw"), (200, 1, "envelope"))
    rows = [[name] for name in kinds]
    for row, draw in zip(rows, kinds.values(), strict=True):
        for rate_hz, width, kind in boards:
            shape = width, round(_WINDOW_S * rate_hz)
            blocks = (EmgBlock(draw(shape, rate_hz), rate_hz, kind, 0, None) for _ in range(_DRAWS))
            row.append(_percent(np.mean(["sound" not in _statuses(block) for block in blocks])))
    return table(["Windows rejected, %", *(f"{n} {kind} at {hz} Hz" for hz, n, kind in boards)], rows)


def _faults(sources: _Sources) -> str:
    """Faults laid over every channel, which must reject the window, and then over one or two channels."""
    rng, names = np.random.default_rng(0), ("emg-flat", "emg-saturated", "emg-hum")
    rows = []
    for source, blocks in sources.items():
        blocks = blocks[:: -(-len(blocks) // _MOST_FAULTED)]
        row = [source]
        for name in names:
            clean = [Signals.emg_alone(_timed(block)) for block in blocks]
            broken = [faults.inject(name, one, rng, one).emg for one in clean]
            verdicts = ([emg_alone.judge(laws_of(n), one, "forearm") for one in broken] for n in (1, 2))
            row.append(", ".join(_percent(np.mean([v.tier == "REJECTED" for v in own])) for own in verdicts))
        noisy, copied = [], []
        for block in blocks:
            values = block.values.copy()
            values[0] = rng.normal(0, values[0].std(), values.shape[1])
            noisy.append(_statuses(replace(block, values=values))[0] == "noise")
            twice = np.vstack((-0.7 * block.values[0], block.values))
            copied.append("sound" not in _statuses(replace(block, values=twice))[:2])
        rows.append([*row, _percent(np.mean(noisy)), _percent(np.mean(copied))])
    headings = [f"{name}: versions 1, 2" for name in names]
    return table(["Caught, %", *headings, "One channel noise", "One channel copied"], rows)


def _percent(share: float) -> str:
    return f"{100 * share:.1f}"


if __name__ == "__main__":
    main()
