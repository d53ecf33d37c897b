"""Long I2C reads on RP2040 and RP2350: DMA runs the bus, and the core sleeps where `machine.I2C` would spin.

The I2C block reads a byte for each command that it is given (RP2040 datasheet, section 4.3). So one channel
feeds it commands, and another collects the bytes. The Pico SDK, under `machine.I2C`, leaves both requests on.
"""

from errno import EIO

from machine import mem32
from micropython import const
from rp2 import DMA
from uctypes import addressof

from s2s.window import zeros

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

_DATA_CMD = const(0x10)
_CLR_TX_ABRT = const(0x54)
_READ = const(0x100)
_STOP = const(0x200)
_RESTART = const(0x400)
_BYTE_US = const(24)  # at 400 kHz, with a little to spare
_LEAST_BYTES = const(24)  # fewer take less time than going to sleep does
_PATIENCE_MS = const(5)  # beyond the time that a transfer should take


class DmaReads:
    """For reads of up to `most_bytes` from the chip that `machine.I2C` last spoke to."""

    def __init__(self, bus: int, chip: str, most_bytes: int, clock: Any) -> None:
        base, request = (0x40090000, 44) if chip == "rp2350" else (0x40044000, 32)
        base += bus * (0x8000 if chip == "rp2350" else 0x4000)
        # Worked out once, since these addresses are long integers, which would be allocated.
        self._data_cmd, self._clr_tx_abrt = base + _DATA_CMD, base + _CLR_TX_ABRT
        self._sleep_ms = clock.sleep_ms
        self._commands = commands = zeros("H", most_bytes)  # a read takes as many as it needs from the end
        for place in range(most_bytes):
            commands[place] = _READ
        commands[-1] |= _STOP
        self._end = addressof(commands) + 2 * most_bytes
        self._has_worked = self._is_off = False
        self._sender = _channel(request + 2 * bus, size=1, inc_write=False)
        self._collector = _channel(request + 2 * bus + 1, size=0, inc_read=False)
        self._sender.write = self._collector.read = self._data_cmd

    def read(self, register: int, view: memoryview) -> bool:
        """False, with nothing done, if `machine.I2C` should read this. Raises OSError as that would."""
        count, sender, collector = len(view), self._sender, self._collector
        if count < _LEAST_BYTES or self._is_off:
            return False
        collector.write, collector.count = addressof(view), count
        collector.active(1)
        mem32[self._data_cmd] = register
        mem32[self._data_cmd] = _READ | _RESTART
        sender.read, sender.count = self._end - 2 * (count - 1), count - 1
        sender.active(1)
        self._sleep_ms((count + 3) * _BYTE_US // 1000 + 1)
        for _ in range(_PATIENCE_MS):
            if not collector.active():
                self._has_worked = True
                return True
            self._sleep_ms(1)
        self._abort()
        # A board on which this has never worked must not lose its samples to it for good.
        self._is_off = not self._has_worked
        raise OSError(EIO)

    def close(self) -> None:
        self._abort()
        self._sender.close()
        self._collector.close()

    def _abort(self) -> None:
        self._sender.active(0)
        self._collector.active(0)
        mem32[self._clr_tx_abrt]


def _channel(request: int, **settings: Any) -> Any:
    dma: Any = DMA()
    # A channel that is chained to itself is chained to none. MicroPython 1.25 misplaces that on an RP2350.
    dma.ctrl = dma.pack_ctrl(treq_sel=request, chain_to=dma.channel, **settings)
    return dma
