"""The board's console as a link that takes only what it can without waiting."""

import select
import sys
import time

from micropython import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Callable

_USB_PIECE = const(2048)  # 20 ms on the slowest host, which every FIFO outlasts
_UART_FIFO = const(120)  # of 128 bytes, which leaves room for an error in our count
_UART_LEAST = const(40)  # fewer are not worth a write
_UART_BYTE_US = const(87)  # ten bits at 115200 baud


def _watch(stream: object, event: int) -> select.poll:
    poller = select.poll()
    poller.register(stream, event)
    return poller


class _Console:
    def __init__(self) -> None:
        self._input = _watch(sys.stdin, select.POLLIN)
        self._byte = bytearray(1)
        # The text streams would change line ends. MicroPython's `write` also takes a start and a count.
        self._readinto: Callable[[bytearray], int] = sys.stdin.buffer.readinto  # type: ignore[union-attr]
        self._write: Callable[..., int] = sys.stdout.buffer.write

    def read(self) -> int:
        for _ in self._input.ipoll(0):  # unlike `poll`, this allocates nothing
            return self._byte[0] if self._readinto(self._byte) else -1
        return -1


class UsbLink(_Console):
    """When a host stops reading, one write waits for the port's time-out. The rest are not attempted."""

    def __init__(self) -> None:
        super().__init__()
        self._output = _watch(sys.stdout, select.POLLOUT)

    def write(self, buffer: bytes | bytearray, start: int, stop: int) -> int:
        for _ in self._output.ipoll(0):
            return self._write(buffer, start, min(stop - start, _USB_PIECE)) or 0
        return 0


class UartLink(_Console):
    """Overfilling the UART blocks the EMG timer, and the port cannot say how full it is. So we count."""

    def __init__(self) -> None:
        super().__init__()
        self._queued = 0  # bytes in the FIFO, as of the last write
        self._written_us = time.ticks_us()

    def write(self, buffer: bytes | bytearray, start: int, stop: int) -> int:
        elapsed_us = time.ticks_diff(time.ticks_us(), self._written_us)
        queued = max(0, self._queued - elapsed_us // _UART_BYTE_US) if elapsed_us >= 0 else 0
        count = min(stop - start, _UART_FIFO - queued)
        if count < min(stop - start, _UART_LEAST):
            return 0
        self._write(buffer, start, count)
        self._queued, self._written_us = queued + count, time.ticks_us()
        return count
