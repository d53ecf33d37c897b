"""Runs on the emulated Pico: counts the cycles of one call, with interrupts off."""

import time

import cycles
import machine
import micropython


def timed(call, lock_heap):
    """With `lock_heap`, an allocation raises MemoryError, and large frames go on the stack, not the heap."""
    time.sleep_ms(5)  # lets USB send what was printed
    if lock_heap:
        micropython.heap_lock()
    state = machine.disable_irq()
    try:
        start = cycles.busy()
        result = call()
        spent = cycles.between(start, cycles.busy())
    finally:
        machine.enable_irq(state)
        if lock_heap:
            micropython.heap_unlock()
    return spent, result
