"""Tremor and machine vibration, from the spectrum of acceleration near 100 Hz."""

from micropython import const

from s2s.dsp.fft import PLACES, SINES, SIZE, add_neighbours, add_power, hann, silence, transform
from s2s.dsp.samples import gather
from s2s.dsp.scalar import muldiv, root
from s2s.dsp.vector import ROW, UNIT, centre, clear, largest, norm, normalise, total
from s2s.laws.workspace import ACCEL_ONE, Workspace, rms_milli, root_of
from s2s.limits import MACHINE_FROM_HZ, SPECTRUM_FLOOR_MM_S2, TREMOR_HZ

# Places in `limits.MEASUREMENTS`.
_ACCEL_RMS_MM_S2 = const(12)
_LINE_MM_S2 = const(26)
_LINE_PERMILLE = const(27)
_LINE_DHZ = const(28)
_TREMOR_PERMILLE = const(29)
_TREMOR_DHZ = const(30)


class Spectrum:
    """The scratch holds two complex signals, x + iy and z, and then the power at each frequency."""

    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._count = min(SIZE, space.setup.imu_samples // space.stride)
        self._plan = space.plans(space.stride, space.stride, self._count)[0]
        self._root = root_of(self._count * 3 // 8)  # a Hann window keeps 3/8 of the power

    def measure(self) -> None:
        space = self._space
        low, high = self._bin(TREMOR_HZ[0]), self._bin(TREMOR_HZ[1])
        machine = self._bin(MACHINE_FROM_HZ)
        rms = rms_milli(self._power_from(low), ACCEL_ONE >> 4, self._root)  # Q4 mm/s²
        whole = rms + (SPECTRUM_FLOOR_MM_S2 << 4) + (space.values[_ACCEL_RMS_MM_S2] >> 1)
        power = space.rows[8]
        space.values[_TREMOR_PERMILLE] = muldiv(muldiv(rms, root(total(power, high)), UNIT), 1000, whole)
        lines = power
        add_neighbours(lines)
        space.values[_TREMOR_DHZ] = self._dhz(largest(lines, low, high - 1) + 1)
        peak = largest(lines, machine - 1, ROW - 2)
        line = muldiv(rms, root(lines[peak]), UNIT)
        space.values[_LINE_DHZ] = self._dhz(peak + 1)
        space.values[_LINE_MM_S2] = (line + 8) >> 4
        space.values[_LINE_PERMILLE] = muldiv(line, 1000, whole)

    def _bin(self, hertz: int) -> int:
        return hertz * 1000 * SIZE * self._space.stride // self._space.rate_mhz

    def _dhz(self, frequency_bin: int) -> int:
        return int(muldiv(frequency_bin, self._space.rate_mhz, 100 * SIZE * self._space.stride))

    def _power_from(self, low: int) -> int:
        """Leave each frequency's share of UNIT² in row 8, and return their length as a tapered signal."""
        space, count = self._space, self._count
        signals, rows = space.scratch, space.rows
        clear(signals, 0, ROW, 9)
        for axis in range(3):
            gather(rows[2 * axis], space.samples, axis, self._plan)
            centre(rows[2 * axis], rows[2 * axis], count)
        length = self._normalise(3 * SIZE)
        for axis in range(3):
            hann(rows[2 * axis], count, SINES)
        length = muldiv(length, self._normalise(3 * SIZE), 16 * UNIT)
        for first in (0, 4):
            space.pause()
            transform(rows[first], SINES)
        space.pause()
        silence(signals, PLACES, low)
        length = muldiv(length, self._normalise(4 * SIZE), UNIT)
        space.pause()
        add_power(rows[8], rows[0], PLACES, low)
        add_power(rows[8], rows[4], PLACES, low)
        return int(length)

    def _normalise(self, count: int) -> int:
        length = int(norm(self._space.scratch, count)) + 1
        normalise(self._space.scratch, self._space.scratch, count, length)
        return length
