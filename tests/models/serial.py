"""The console of each port: USB CDC on rp2, and a UART at 115200 baud on ESP32."""

POLLIN, POLLOUT = 1, 4


class Console:
    """Stands for `sys.stdin`, `sys.stdout` and their `buffer`s. `deliver` takes bytes to the host."""

    def __init__(self, clock, deliver):
        self.buffer = self
        self.reading = True  # the host is
        self.blocked_us = 0  # the longest that a write has waited
        self._clock, self._deliver = clock, deliver
        self._input = bytearray()
        self._empty_us = 0  # when the last byte written will have left
        clock.on_epoch.append(self._shift)

    def receive(self, data):
        for byte in data:
            if byte == 3:
                self._clock.interrupted = True
            elif len(self._input) < self.INPUT_BYTES:
                self._input.append(byte)

    def readinto(self, buffer):
        buffer[0] = self._input[0]  # on a board, an empty queue would block for ever
        self._input[:1] = b""
        return 1

    def ready(self, event):
        return bool(self._input) if event == POLLIN else self._writable()

    def _queue(self, count, room, byte_us):
        """Return how long a write waits until its tail fits."""
        now_us = self._clock.us
        self._empty_us = max(self._empty_us, now_us) + count * byte_us
        wait_us = max(0, self._empty_us - room * byte_us - now_us)
        self.blocked_us = max(self.blocked_us, wait_us)
        return wait_us

    def _shift(self, by_us):
        self._empty_us = max(0, self._empty_us - by_us)


class Usb(Console):
    INPUT_BYTES = 512
    _held = b""  # in the 256-byte buffer, while the host does not read

    def _writable(self):
        if self.reading and self._held:
            self._deliver(self._held)
            self._held = b""
        return len(self._held) < 256

    def write(self, buffer, start, count):
        data = memoryview(buffer)[start : start + count]
        if self._writable() and self.reading:
            self._deliver(data)
            self._clock.sleep_us(self._queue(count, 256, 10))  # the slowest reported, 100 kB/s
            return count
        taken = min(count, 256 - len(self._held))
        self._held += bytes(data[:taken])
        if taken < count:
            self._clock.sleep_ms(1000 if taken else 500)
        return taken


class Uart(Console):
    INPUT_BYTES = 260

    def _writable(self):
        return True

    def write(self, buffer, start, count):
        if self.reading:  # there is no flow control
            self._deliver(memoryview(buffer)[start : start + count])
        self._clock.block(self._queue(count, 128, 87))
        self._clock.branch()
        return count


class Poll:
    def register(self, console, event):
        self._console, self._event = console, event
        self._found = ((console, event),)

    def ipoll(self, timeout):
        return self._found if self._console.ready(self._event) else ()
