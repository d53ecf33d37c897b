"""Fills windows from the IMU's FIFO and the EMG ring. One window fills while the other is worked on."""

import micropython
from micropython import const

from s2s.sensors import BURST, SensorError
from s2s.sensors.bus import open_bus
from s2s.sensors.find import find_imu
from s2s.sensors.timeline import Timeline
from s2s.window import LOST, Setup, Window

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

    from s2s.button import Button
    from s2s.sensors.emg_ring import EmgRing

_DRAIN_US = const(40_000)  # to twice this, between two looks at the FIFO
_NAP_MS = const(128)  # on rp2, where waking is the main cost. It is also the LED's slot
_LONG_NAP_MS = const(256)  # until `hurry`, if the FIFO and the EMG's ring each outlast three
_ESP32_NAP_MS = const(37)  # it spins through the last 10 ms of any sleep, and idles only before that
_TICKS_MASK = const(0x3FFFFFFF)
_SILENT_US = const(500_000)
_RETRY_MS = const(1000)
_BYTE_US = const(23)  # on the bus, at 400 kHz

_FLOWING = const(0)
_RESTARTED = const(1)  # the FIFO runs, after a gap whose length its first samples will show
_BROKEN = const(2)


class Capture:
    """The App's `Sensors`. Raises SensorError if there is no IMU, and ValueError for an impossible set-up."""

    def __init__(self, config: dict, clock: Any) -> None:
        self.sequence = -1
        self.fault: str | None = None
        self.previous: Window | None = None  # the window just before the one that is filling, if it was kept
        self.button: Button | None = None
        self._clock = clock
        self._imu_config = config["imu"]
        self._imu = imu = find_imu(open_bus(self._imu_config), self._imu_config)
        self.setup = setup = _setup(config, imu)
        self._timeline = Timeline(imu.rate_mhz, clock)
        # This loads the last machine code. An ESP32 keeps that in the memory that its heap grows into.
        self._emg = _open_emg(config, clock)
        self._window = Window(setup)
        self._spare = Window(setup)
        self.description = {"imu": {"chip": imu.chip, "id": imu.chip_id}}
        on_rp2 = config["chip"].startswith("rp2")
        self._burst = imu.capacity
        if setup.emg_scale:
            self.description["emg"] = {
                "capture": "pio",
                "chip": config["emg"]["chip"],
                "gain": config["emg"]["gain"],
            }
        elif self._emg:
            self.description["emg"] = {"capture": "dma" if on_rp2 else "timer", "pins": config["emg"]["pins"]}
            if not on_rp2:  # a transfer holds up the timer, so keep it under half an EMG period
                self._burst = max(1, (500_000 // setup.emg_rate_hz // _BYTE_US - 4) // imu.record_bytes)
        self._drain_us = min(_DRAIN_US, self._timeline.span_us(imu.capacity) // 6)
        self._nap_ms = _LONG_NAP_MS if on_rp2 else 0
        if self._emg and self._emg.span_us < 3000 * _LONG_NAP_MS:
            self.hurry()
        while 3000 * self._nap_ms > self._timeline.span_us(imu.capacity):
            self._nap_ms //= 2
        self._ticks_us = clock.ticks_us
        self._state = _RESTARTED
        self._running = False
        self._row = 0
        self._filling = 0  # the sequence number of `_window`
        self._finished = -1  # and of `_spare`, while it waits to be taken
        self._taken = False
        self._dither = 0
        self._drained_us = self._wait_us = self._heard_us = self._opened_us = self._retry_ms = 0
        self.time_s = self._time_us = 0  # device time at `_opened_us`
        self._temperature_cdeg = 0
        self._temperature_due = True

    def start(self) -> None:
        """Takes about a quarter of a second, to time the IMU's clock. The samples of that time are kept."""
        clock, timeline, emg = self._clock, self._timeline, self._emg
        if emg:
            emg.start()
        clock.sleep_ms(self._imu.delay_us // 1000 + 1)  # the first IMU row tells of a moment that long ago
        self.time_s, milliseconds = divmod(clock.ticks_ms(), 1000)
        self._time_us = 1000 * milliseconds
        self._opened_us = self._drained_us = self._heard_us = timeline.next_us = clock.ticks_us()
        try:
            self._imu.start()
            if timeline.survey(self._imu):
                self._state = _FLOWING
        except OSError:
            self._break("the IMU stopped answering on I2C: check its wires")
        if emg:
            emg.update()
            emg.skip(self._emg_rows_behind(emg))
        self._open_window()
        self._running = True

    def stop(self) -> None:
        self._running = False
        if self._emg:
            self._emg.stop()
        if self._imu.dma:
            self._imu.dma.close()

    def poll(self) -> None:
        if (self._ticks_us() - self._drained_us) & _TICKS_MASK >= self._wait_us and self._running:
            self._drain()

    def read_by_dma(self, chip: str) -> None:
        """For an rp2, which then sleeps through each burst."""
        from s2s.sensors.i2c_dma import DmaReads

        imu = self._imu
        imu.dma = DmaReads(self._imu_config["bus"], chip, BURST * imu.record_bytes, self._clock)

    def hurry(self) -> None:
        """From now on, someone waits for each sample or verdict, and that is worth waking more often."""
        self._nap_ms = min(self._nap_ms, _NAP_MS)

    def idle_ms(self, is_flashing: bool = False) -> int:
        """How long a loop with nothing to do may sleep."""
        nap_ms = _NAP_MS if is_flashing and self._nap_ms > _NAP_MS else self._nap_ms
        if not nap_ms:  # odd, so that polls do not fall in step with the samples
            return min(_ESP32_NAP_MS, self._drain_us // 1000) | 1
        nap_ms -= self._clock.ticks_ms() & (nap_ms - 1)
        return nap_ms + self._timeline.aim_ms(nap_ms, self._dither)

    def past_us(self, ticks_us: int) -> int:
        return self._time_us + self._clock.ticks_diff(ticks_us, self._opened_us)

    def take(self) -> Window | None:
        if self._finished < 0:
            return None
        self.sequence, self._finished, self._taken = self._finished, -1, True
        return self._spare

    def release(self) -> None:
        self._taken = False

    def behind(self) -> bool:
        return self._finished >= 0

    def filling(self) -> Window:
        return self._window

    def filled(self) -> int:
        return self._row

    def _drain(self) -> None:
        if self._state == _RESTARTED:
            self._timeline.await_midway()
        self._drained_us = self._ticks_us()
        # Uneven waits look at the FIFO at every phase of the IMU's clock, which is what pins the timeline.
        self._dither = dither = (self._dither + 79) & 127
        self._wait_us = 700 * self._nap_ms or self._drain_us + (self._drain_us * dither >> 7)
        if self._state == _BROKEN:
            self._lose(self._timeline.due(self._drained_us) - 1)
            self._recover()
        else:
            try:
                self._read_fifo()
            except OSError:
                self._break("the IMU stopped answering on I2C: check its wires")
        emg, window = self._emg, self._window
        if emg:
            # Stay behind the IMU's rows, as only they can tell where the window ends.
            emg.update()
            self.fault = self.fault or emg.fault
            span_us = emg.own_us(self._timeline.span_us(self._row - 2) - window.emg_offset_us)
            emg.append_to(window, span_us // 100 * self.setup.emg_rate_hz // 10_000 - window.emg_count)

    def _read_fifo(self) -> None:
        imu, timeline, before_us = self._imu, self._timeline, self._drained_us
        waiting = imu.waiting()
        after_us = self._ticks_us()
        if waiting > 0:
            if self._state == _RESTARTED:
                self._lose(timeline.due(after_us) - waiting)
            timeline.observe(waiting, before_us, after_us)
            self._state = _FLOWING
            if self._read_rows(waiting):
                self._heard_us, self.fault = after_us, None
                if self._temperature_due:
                    self._temperature_cdeg, self._temperature_due = imu.temperature_cdeg(), False
                return
        if waiting:  # it overflowed or lost its alignment, so nothing in it can be trusted
            imu.start()
            self._state = _RESTARTED
            self._lose(timeline.due(before_us) - 1)
            self._heard_us = after_us
        elif self._clock.ticks_diff(after_us, self._heard_us) > _SILENT_US:
            self._break("the IMU answers but makes no samples: check its power")

    def _read_rows(self, count: int) -> bool:
        while count > 0:
            room = self._room()
            rows = self._imu.read(self._window.imu, self._row, min(count, room, self._burst))
            if rows < 0:
                return False
            if not rows:
                break
            self._row += rows
            self._timeline.advance(rows)
            count -= rows
        return True

    def _lose(self, count: int) -> None:
        while count > 0:
            rows = min(count, self._room())
            samples = self._window.imu
            for at in range(6 * self._row, 6 * (self._row + rows)):
                samples[at] = LOST
            self._row += rows
            self._timeline.advance(rows)
            count -= rows

    def _break(self, words: str) -> None:
        self._state, self.fault = _BROKEN, words
        self._retry_ms = self._clock.ticks_ms()

    def _recover(self) -> None:
        clock = self._clock
        if clock.ticks_diff(clock.ticks_ms(), self._retry_ms) < 0:
            return
        try:
            self._imu.recover(open_bus(self._imu_config))
            self._imu.start()
            self._state, self._heard_us = _RESTARTED, clock.ticks_us()
        except SensorError as error:
            self.fault = error.args[0]
        except OSError:
            pass  # `fault` says so already
        self._retry_ms = clock.ticks_add(clock.ticks_ms(), _RETRY_MS)

    def _room(self) -> int:
        """A full window closes only when the next row is due, since its EMG runs up to that moment."""
        if self._row == self.setup.imu_samples:
            self._close_window()
            self._open_window()
        return self.setup.imu_samples - self._row

    def _close_window(self) -> None:
        window, emg = self._window, self._emg
        window.imu_lost = _lost_rows(window.imu, len(window.imu))
        self._timeline.retune(self._row, not window.imu_lost)
        window.imu_rate_mhz = self._timeline.rate_mhz()
        window.temperature_cdeg = self._temperature_cdeg
        self._temperature_due = True
        if self.button:
            window.button = self.button.take(self._opened_us, self._next_row_us())
        if emg:
            emg.update()
            emg.append_to(window, self._emg_rows_behind(emg))
            if window.emg_count == self.setup.emg_capacity:  # the IMU's clock is over a tenth slow
                emg.skip(self._emg_rows_behind(emg))
        if not self._taken:  # if it is, this window is dropped; if it still waits, the older one is
            self._window, self._spare, self._finished = self._spare, window, self._filling
        self.previous = None if self._taken else window
        self._filling += 1

    def _open_window(self) -> None:
        clock, window = self._clock, self._window
        start_us = self._next_row_us()
        microseconds = self.past_us(start_us)
        self._opened_us = start_us
        window.start_s = self.time_s = self.time_s + microseconds // 1_000_000
        window.start_us = self._time_us = microseconds % 1_000_000
        self._row = window.emg_count = window.emg_lost = window.emg_late = 0
        window.lead_off = window.lead_off_lately = 0
        if self._emg:
            window.emg_offset_us = clock.ticks_diff(self._emg.next_row_us(), start_us)

    def _next_row_us(self) -> int:
        """When the movement in the next IMU row happened: earlier than its sample, by the filter's delay."""
        return self._clock.ticks_add(self._timeline.next_us, -self._imu.delay_us)

    def _emg_rows_behind(self, emg: EmgRing) -> int:
        """How many unread EMG rows come before the next IMU row."""
        behind_us = emg.own_us(self._clock.ticks_diff(self._next_row_us(), emg.next_row_us()))
        return -(-behind_us * (self.setup.emg_rate_hz // 10) // 100_000)


@micropython.viper
def _lost_rows(samples: ptr16, items: int) -> int:
    count = 0
    at = 0
    while at < items:
        if samples[at] == 0x8000:
            count += 1
        at += 6
    return count


def _setup(config: dict, imu: Any) -> Setup:
    emg = config["emg"] or {"pins": (), "rate_hz": 1000, "kind": "raw"}
    setup = Setup(
        imu.rate_mhz, imu.accel_scale, imu.gyro_scale,
        emg.get("channels") or len(emg["pins"]), emg["rate_hz"], emg["kind"],
        config["segment"], config["domain"],
        config["calibration"]["terms"] if config.get("calibration") else None,
    )  # fmt: skip
    if "chip" in emg:
        from s2s.sensors.ads import scale_pv

        setup.emg_scale = scale_pv(emg["chip"], emg["gain"])
        setup.trailer = ("lead_off",)
    setup.check()
    return setup


def _open_emg(config: dict, clock: Any) -> EmgRing | None:
    emg = config["emg"]
    if not emg:
        return None
    if "chip" in emg:
        from s2s.sensors.ads.stream import AdsEmg

        return AdsEmg(emg, clock)
    if config["chip"].startswith("rp2"):
        from s2s.sensors.emg_dma import DmaEmg

        return DmaEmg(emg["pins"], emg["rate_hz"], config["chip"], clock)
    from s2s.sensors.emg_timer import TimerEmg

    return TimerEmg(emg["pins"], emg["rate_hz"], clock)
