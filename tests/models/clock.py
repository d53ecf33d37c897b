"""Virtual time, with the queue of soft callbacks. The object also serves as the `time` module."""

from micropython import const

TICKS_MASK = const(0x3FFFFFFF)
QUEUE_DEPTH = const(8)
CALLBACK_US = const(60)  # assumed
# Big integers are slow, so `us` is kept small by moving this much at a time into `epoch_us`.
EPOCH_US = 256 * 1_024_000


class Clock:
    def __init__(self, first_tick_us=0):
        self.epoch_us = self.us = 0
        self.on_epoch = []  # for those who keep times in terms of `us`
        self.interrupted = False  # a Ctrl-C waits for the next branch
        self.dropped = 0  # callbacks that met a full queue
        self.idle_ms = 0  # on an ESP32, which spins through the last 10 ms of each sleep
        self.watches_pins = False
        self.scheduled = []  # the handlers of pins, which wait for the next branch
        self._tick_base = first_tick_us
        self._alarms = []
        self._alarm_us = TICKS_MASK
        self._callback = None
        self._timer_us = self._queued = 0

    def now_us(self):
        return self.epoch_us + self.us

    def ticks_us(self):
        return (self._tick_base - TICKS_MASK - 1 + self.us) & TICKS_MASK

    def ticks_ms(self):
        return (self.epoch_us // 1000 + self.us // 1000) & TICKS_MASK

    def ticks_diff(self, later, earlier):
        difference = (later - earlier) & TICKS_MASK
        return difference if difference < 1 << 29 else difference - TICKS_MASK - 1

    def ticks_add(self, ticks, delta):
        return (ticks - TICKS_MASK - 1 + delta if delta > 0 else ticks + delta) & TICKS_MASK

    def sleep_ms(self, duration):
        self.idle_ms += max(0, duration - 10)
        self.sleep_us(1000 * duration)

    def sleep_us(self, duration):
        if self.us >= EPOCH_US:
            self._new_epoch()
        end = self.us + duration
        self.branch()
        while self._callback and self._timer_us <= end:
            if self._timer_us >= self._alarm_us:
                self.block(self._timer_us - self.us)
                self.branch()
                continue
            # The same without the calls, as this runs seven million times in two hours.
            self.us = self._timer_us
            rest = self._timer_rest + 1_000_000
            self._timer_us += rest // self._timer_hz
            self._timer_rest = rest % self._timer_hz
            self._call_back()
            self.us += CALLBACK_US
        while self.watches_pins and self._alarm_us < end:  # a sleep lets a pin's handler run at once
            self.block(max(0, self._alarm_us - self.us))
            self._run_scheduled()
        self.block(max(0, end - self.us))
        self.branch()

    def block(self, duration_us):
        """Spend time in native code, where callbacks queue up."""
        self.us += duration_us
        while self._callback and self._timer_us <= self.us:
            if self._queued < QUEUE_DEPTH:
                self._queued += 1
            else:
                self.dropped += 1
            self._timer_rest += 1_000_000
            self._timer_us += self._timer_rest // self._timer_hz
            self._timer_rest %= self._timer_hz
        if self.us >= self._alarm_us:
            self._ring()

    def branch(self):
        """Bytecode reaches a jump, which is where callbacks and Ctrl-C get their turn."""
        while self._queued:
            self._queued -= 1
            self._call_back()
            self.block(CALLBACK_US)
        self._run_scheduled()
        if self.interrupted:
            self.interrupted = False
            raise KeyboardInterrupt

    def _call_back(self):
        try:  # noqa: SIM105
            self._callback(None)
        except KeyboardInterrupt:
            pass  # MicroPython prints it, and carries on

    def _run_scheduled(self):
        while self.scheduled:
            self.scheduled.pop(0)()

    def set_timer(self, rate_hz, callback):
        self._callback, self._queued = callback, 0
        if callback:
            self._timer_hz = rate_hz
            self._timer_us, self._timer_rest = self.us + 1_000_000 // rate_hz, 1_000_000 % rate_hz

    def timer_running(self):
        return self._callback is not None

    def at(self, time_us, action):
        """Have something happen outside the processor."""
        self._alarms.append((time_us, action))
        self._alarms.sort(key=lambda alarm: alarm[0])
        self._aim()

    def _aim(self):
        self._alarm_us = min(self._alarms[0][0] - self.epoch_us, TICKS_MASK) if self._alarms else TICKS_MASK

    def _ring(self):
        while self.us >= self._alarm_us:
            action = self._alarms.pop(0)[1]
            self._aim()
            action()

    def _new_epoch(self):
        self.epoch_us += EPOCH_US
        self.us -= EPOCH_US
        self._timer_us = self._timer_us - EPOCH_US if self._callback else 0
        self._tick_base = (self._tick_base + EPOCH_US) & TICKS_MASK
        self._aim()
        for listener in self.on_epoch:
            listener(EPOCH_US)
