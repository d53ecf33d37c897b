"""When each of the IMU's samples was taken. The chip has its own clock, and shows only a count."""

from micropython import const

from s2s.dsp.scalar import muldiv

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

_SURVEY_US = const(200_000)


class Timeline:
    """An even grid, on the ticks_us clock, that is kept in step with the FIFO's count."""

    def __init__(self, rate_mhz: int, clock: Any) -> None:
        self._clock = clock
        self._nominal = self._period = int(muldiv(256_000, 1_000_000, rate_mhz))  # in 1/256 µs
        self._fraction = 0
        self._moved_us = 0  # since the last `retune`
        self.next_us = 0  # when the first sample that has no row yet was, or will be, taken

    def span_us(self, samples: int) -> int:
        return samples * (self._period >> 8) + (samples * (self._period & 255) >> 8)

    def rate_mhz(self) -> int:
        return int(muldiv(256_000, 1_000_000, self._period))

    def survey(self, imu: Any) -> bool:
        """Time two arrivals in a FIFO that has just started, so that the first window's rate is right."""
        clock = self._clock
        first = self._await_sample(imu)
        first_us = clock.ticks_us()
        if first <= 0:
            return False
        clock.sleep_ms(min(_SURVEY_US, self.span_us(imu.capacity // 2)) // 1000)
        last = self._await_sample(imu)
        if last <= first:
            return False
        self._set_period((clock.ticks_diff(clock.ticks_us(), first_us) << 8) // (last - first))
        self.next_us = clock.ticks_add(first_us, -self.span_us(first - 1))
        return True

    def advance(self, samples: int) -> None:
        period = self._period
        fraction = self._fraction + samples * (period & 255)
        self._fraction = fraction & 255
        self.next_us = self._clock.ticks_add(self.next_us, samples * (period >> 8) + (fraction >> 8))

    def due(self, now_us: int) -> int:
        """How many samples without a row the chip should have made by now."""
        elapsed_us = self._clock.ticks_diff(now_us, self.next_us)
        if elapsed_us < 0:
            return 0
        nearest = int(muldiv(elapsed_us, 256, self._period))
        return nearest + (self.span_us(nearest) <= elapsed_us)

    def observe(self, waiting: int, before_us: int, after_us: int) -> None:
        """The FIFO held `waiting` samples between two times. Move the grid as little as agrees."""
        clock = self._clock
        move_us = clock.ticks_diff(before_us, self.next_us) - self.span_us(waiting)
        if move_us <= 0:
            move_us = clock.ticks_diff(after_us, self.next_us) - self.span_us(waiting - 1)
            if move_us >= 0:
                return
        self.next_us = clock.ticks_add(self.next_us, move_us)
        self._moved_us += move_us

    def aim_ms(self, sleep_ms: int, dither: int) -> int:
        """What to add to a sleep, to wake at a phase of the grid that `dither` (0 to 127) picks.

        Most phases lie close to a sample's arrival, where a look at the count tells most.
        """
        clock, period_us = self._clock, self._period >> 8
        dither -= 64
        phase_us = dither * (dither if dither > 0 else -dither) * period_us >> 13
        ahead_us: int = clock.ticks_diff(self.next_us, clock.ticks_us()) - 1000 * sleep_ms
        return (ahead_us + phase_us + 300) % period_us // 1000

    def await_midway(self) -> None:
        """Sleep until half way between two samples, where a small error of the grid cannot change `due`."""
        clock, period_us = self._clock, self._period >> 8
        clock.sleep_us((clock.ticks_diff(self.next_us, clock.ticks_us()) + period_us // 2) % period_us)

    def retune(self, samples: int, unbroken: bool) -> None:
        """Fold into the period what the grid had to move over the last `samples`."""
        moved_us, self._moved_us = self._moved_us, 0
        if unbroken:
            # Up to a period of movement may be the count's coarseness, and not a change of rate.
            gain = 256 if abs(moved_us) > self.span_us(2) else 64
            self._set_period(self._period + (moved_us * gain + samples // 2) // samples)

    def _set_period(self, period: int) -> None:
        nominal = self._nominal
        self._period = min(max(period, nominal - nominal // 11), nominal + nominal // 9)

    def _await_sample(self, imu: Any) -> int:
        """Return the FIFO's count as soon as it changes, or -1."""
        clock = self._clock
        started_us = clock.ticks_us()
        before = imu.waiting()
        while before >= 0 and clock.ticks_diff(clock.ticks_us(), started_us) < _SURVEY_US:
            waiting = imu.waiting()
            if waiting != before:
                return waiting
        return -1
