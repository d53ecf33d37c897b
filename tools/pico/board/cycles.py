"""The emulator's cycle counters, for scripts on the emulated Pico. Nothing here allocates."""

from machine import mem32


def busy() -> int:
    """Cycles in which the core was awake."""
    return mem32[0x4007C000]


def total() -> int:
    """Cycles awake or asleep."""
    return mem32[0x4007C004]


def between(start: int, end: int) -> int:
    """The counters wrap at 2**30, which is 8.6 s. Add up shorter spans to time more."""
    return (end - start) & 0x3FFFFFFF


def note(value: int) -> None:
    """Hands a word to whoever steps the emulator, with the time."""
    mem32[0x4007C000] = value
