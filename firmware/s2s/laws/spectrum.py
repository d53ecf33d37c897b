"""Tremor and machine vibration, from the spectrum of acceleration near 100 Hz.

power[k] = Σ over the axes of |FFT(Hann · a)[k]|², from the foot of the tremor band up
whole    = √(Σ power) + a floor + RMS(a) / 32
tremor   = √(Σ power in the tremor band) / whole
line     = √(the most power in three adjacent bins, at a machine's frequencies) / whole
"""

from micropython import const

from s2s.dsp.fft import HANN_GAIN, PLACES, SINES, SIZE, add_power, hann, high_pass, line_power, transform
from s2s.dsp.samples import gather, gather_plan
from s2s.dsp.scalar import muldiv, root
from s2s.dsp.vector import ROW, UNIT, centre, clear, largest, norm, normalise, total
from s2s.laws.workspace import ACCEL_ONE, Workspace, rms_milli, root_of
from s2s.limits import MACHINE_FROM_HZ, SPECTRUM_FLOOR_MM_S2, TREMOR_HZ, Measurement

_RMS_ONE = const(16)  # 1 mm/s² in Q4
_LEAK_SHARE = const(32)  # this fraction of the whole motion is allowed for, as leaking into the band

# Rows of the scratch. Two complex signals, x + iy and z, take two rows for each of their four parts.
_PART_ROWS = const(2)
_XY_ROW = const(0)
_Z_ROW = const(4)
_POWER_ROW = const(8)


class Spectrum:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._count = min(SIZE, space.setup.imu_samples // space.stride)
        self._plan = gather_plan(space.setup.accel_scale, ACCEL_ONE, space.stride, space.stride, self._count)
        self._root_count = root_of(self._count * 3 // 8)  # a Hann taper keeps 3/8 of the power

    def measure(self) -> None:
        space, values = self._space, self._space.values
        low, high = self._bin(TREMOR_HZ[0]), self._bin(TREMOR_HZ[1])
        rms = self._power(low)
        leak = values[Measurement.accel_rms_mm_s2] * _RMS_ONE // _LEAK_SHARE
        whole = rms + SPECTRUM_FLOOR_MM_S2 * _RMS_ONE + leak
        power = space.rows[_POWER_ROW]
        tremor = muldiv(rms, root(total(power, high)), UNIT)
        values[Measurement.tremor_permille] = muldiv(tremor, 1000, whole)

        line_power(power)  # item k now stands for a line at bin k + 1
        values[Measurement.tremor_dhz] = self._dhz(largest(power, low, high - 1) + 1)
        peak = largest(power, self._bin(MACHINE_FROM_HZ) - 1, SIZE // 2 - 2)
        line = muldiv(rms, root(power[peak]), UNIT)
        values[Measurement.line_dhz] = self._dhz(peak + 1)
        values[Measurement.line_mm_s2] = (line + _RMS_ONE // 2) // _RMS_ONE
        values[Measurement.line_permille] = muldiv(line, 1000, whole)

    def _bin(self, hertz: int) -> int:
        return hertz * 1000 * SIZE * self._space.stride // self._space.rate_mhz

    def _dhz(self, frequency_bin: int) -> int:
        return muldiv(frequency_bin, self._space.rate_mhz, 100 * SIZE * self._space.stride)

    def _power(self, low: int) -> int:
        """Fill the power's row with each bin's share of UNIT², from `low` up. Return the RMS, in Q4 mm/s²."""
        space, count = self._space, self._count
        signals, rows = space.scratch, space.rows
        clear(signals, 0, ROW, _POWER_ROW + 1)
        for axis in range(3):
            part = rows[_PART_ROWS * axis]
            gather(part, space.samples, axis, self._plan)
            centre(part, part, count)
        # The signals are normalised before each step, and `length` follows what UNIT stands for.
        length = self._normalise(3 * SIZE)
        for axis in range(3):
            hann(rows[_PART_ROWS * axis], count, SINES)
        length = muldiv(length, self._normalise(3 * SIZE), HANN_GAIN * UNIT)
        for first in (_XY_ROW, _Z_ROW):
            space.pause()
            transform(rows[first], SINES)
        space.pause()
        high_pass(signals, PLACES, low)
        length = muldiv(length, self._normalise(4 * SIZE), UNIT)
        space.pause()
        for first in (_XY_ROW, _Z_ROW):
            add_power(rows[_POWER_ROW], rows[first], PLACES, low)
        return rms_milli(length, ACCEL_ONE // _RMS_ONE, self._root_count)

    def _normalise(self, count: int) -> int:
        length = norm(self._space.scratch, count) + 1
        normalise(self._space.scratch, self._space.scratch, count, length)
        return length
