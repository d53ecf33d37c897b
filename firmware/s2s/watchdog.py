"""Resets a board that hangs, but not one whose user has stopped the program to copy files."""

import machine
from micropython import const

_TIMEOUT_MS = const(8000)  # an RP2040 allows 8388
_DAYS_MS = const(1 << 28)
_RP2_CONTROL = {"rp2040": 0x40058000, "rp2350": 0x400D8000}
_RP2_ENABLE = 1 << 30


class Watchdog:
    def __init__(self, chip: str) -> None:
        self._chip = chip
        self.feed = machine.WDT(timeout=_TIMEOUT_MS).feed

    def stop(self) -> None:
        """There is no call for this, but an rp2's enable bit can be cleared and an ESP32's timer set anew."""
        if self._chip in _RP2_CONTROL:
            machine.mem32[_RP2_CONTROL[self._chip]] &= ~_RP2_ENABLE
        else:
            machine.WDT(timeout=_DAYS_MS)
