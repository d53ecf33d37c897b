"""Runs before main.py: collects after each stretch of work, and notes what it found."""

import gc

import cycles
import machine

_WORK_CYCLES = 2_000_000  # 16 ms; a sample takes twice as long
_last = 0


def _sample(timer):
    global _last
    if cycles.between(_last, cycles.busy()) >= _WORK_CYCLES:
        cycles.note(gc.mem_alloc())
        gc.collect()
        cycles.note(0)  # the time between the two notes is the collection's
        cycles.note(gc.mem_alloc())
        _last = cycles.busy()


cycles.note(gc.mem_alloc() + gc.mem_free())
_timer = machine.Timer(freq=250, callback=_sample)
