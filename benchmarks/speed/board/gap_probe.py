"""Runs before main.py: notes each time that a fast soft timer's callback gets its turn."""

import gc

import cycles
import machine

_RATE_HZ = 5000
_calls = 0


def _tick(timer):
    global _calls
    cycles.note(0)
    _calls += 1
    if _calls == 2 * _RATE_HZ:  # before the heap can fill, so that every collection is a marked one
        _calls = 0
        gc.collect()
        cycles.note(1)


_timer = machine.Timer(freq=_RATE_HZ, callback=_tick)
