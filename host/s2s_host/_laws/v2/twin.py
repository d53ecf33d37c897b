"""Calls the compiled twin in host/twin, which takes the costliest measurements about twenty times as fast.

Each function here stands in for one of the reference's, and `tests/laws/test_twin.py` holds them together.
Installing compiles the twin if there is a C compiler. Without it, the reference gives the same verdicts.
"""

import ctypes
from functools import lru_cache
from pathlib import Path

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._laws.lawset import Measured
from s2s_host._laws.maths import Values
from s2s_host._laws.v1 import emg, integrity, limits, spectrum
from s2s_host._laws.v2 import axes, wiring
from s2s_host._laws.window import EmgBlock, EvenSamples

# The twin keeps its rows on the stack and counts in 32 bits, so it takes only windows of a usual size.
_POINTS = range(24, 257)
_SAMPLES = range(16, 100_000)
_MOST_EMG_HZ = 20_000
_BINS, _LAGS = 128, 2 * limits.LEAD_POINTS + 1

_ROWS, _INT, _FLOAT, _BOOL = ctypes.c_char_p, ctypes.c_int, ctypes.c_double, ctypes.c_bool
# The last argument of each, which is left out here, receives the results.
_ARGUMENTS = {
    "imu": (_ROWS, _INT, _INT, _ROWS, _INT, _FLOAT, _BOOL, _INT, _INT),
    "moving": (_ROWS, _INT, _FLOAT, _FLOAT),
    "envelope": (_ROWS, _INT),
    "soundness": (_ROWS, _INT, _INT, _BOOL, _ROWS, _INT),
    "curves": (_ROWS, _INT, _INT, _BOOL, _ROWS, _ROWS, _INT, _BOOL),
}


class Twin:
    """Raises OSError if the library is absent, or is for another kind of computer."""

    def __init__(self, path: Path) -> None:
        self._library = library = ctypes.CDLL(str(path))
        for name, types in _ARGUMENTS.items():
            function = getattr(library, name)
            function.argtypes, function.restype = (*types, ctypes.c_void_p), None
        library.names.restype = ctypes.c_char_p
        self._always, self._in_motion = (part.split() for part in library.names().decode().split("|"))

    def takes(self, window: EvenSamples) -> bool:
        if window.emg and (window.emg.values.shape[1] >= _SAMPLES.stop or window.emg.rate_hz > _MOST_EMG_HZ):
            return False
        return window.points in _POINTS and window.points % 2 == 0 and window.imu.shape[1] in _SAMPLES

    def always(self, window: EvenSamples, points: Floats) -> Measured:
        count, board, uneven = window.imu.shape[1], window.board, window.uneven
        scales = (board.accel_scale, board.gyro_scale) if board else (0, 0)
        arguments = _rows(window.imu), count, window.stride, _rows(points), window.points, window.point_hz
        found = self._call("imu", len(self._always) + 1 + _BINS, *arguments, window.has_gyro, *scales)
        *numbers, is_plain = found[:-_BINS].tolist()
        values = dict(zip(self._always, numbers, strict=True))
        # A filled gap has steps that the sensor never took, which only the reference allows for.
        if is_plain and not (uneven and len(uneven.t) != count):
            values |= integrity.of_the_clock(window) | axes.all_sound(window.has_gyro)
            if uneven:
                by_fit = 1000 * integrity.uneven_impurity(uneven.t, uneven.accel.T)
                values["impurity_permille"] = min(values["impurity_permille"], by_fit)
        else:
            values |= axes.measure(window)
        spectral, choices = spectrum.of_power(found[-_BINS:], window, values["accel_rms_mm_s2"])
        return Measured(values | spectral, choices)

    def in_motion(self, window: EvenSamples, points: Floats, accel_rms_mm_s2: float) -> tuple[Values, Floats]:
        names, arguments = self._in_motion, (_rows(points), window.points, window.point_hz, accel_rms_mm_s2)
        found = self._call("moving", len(names) + len(wiring.RIVALS), *arguments)
        values = dict(zip(names, found[: len(names)].tolist(), strict=True))
        return values, wiring.weighed(found[len(names) :], window.rate_hz)

    def envelope(self, points: Floats) -> Floats:
        return self._call("envelope", points.shape[1], _rows(points), points.shape[1])

    def soundness(self, block: EmgBlock) -> Floats:
        size = emg.hum_block_size(block)
        arguments = *_channels(block), _tones(block.rate_hz, size), size
        return self._call("soundness", 4 * len(block.values), *arguments).reshape(-1, 4)

    def curves(self, block: EmgBlock, edges: Floats, points: Floats, has_gyro: bool) -> tuple[Floats, Floats]:
        arguments = *_channels(block), _rows(edges), _rows(points), points.shape[1], has_gyro
        found = self._call("curves", 5 * _LAGS, *arguments).reshape(5, _LAGS)
        return found[:2], found[2:]

    def _call(self, name: str, size: int, *arguments: object) -> Floats:
        results = (ctypes.c_double * size)()
        getattr(self._library, name)(*arguments, results)
        return np.frombuffer(memoryview(results))


def installed() -> Twin | None:
    try:
        return Twin(Path(__file__).with_name("twin.lib"))
    except OSError:
        return None


def _rows(values: Floats) -> bytes:
    """A copy, which is quicker to make than the address of an array is to find."""
    return np.asarray(values, np.float64).tobytes()


def _channels(block: EmgBlock) -> tuple[bytes, int, int, bool]:
    channels, count = block.values.shape
    return _rows(block.values), channels, count, block.kind == "envelope"


@lru_cache(maxsize=16)
def _tones(rate_hz: float, size: int) -> bytes:
    return _rows(np.swapaxes(emg.tones(rate_hz, size), 1, 2))
