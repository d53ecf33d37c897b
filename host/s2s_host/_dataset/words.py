"""Numbers as the audit's messages give them."""

from collections.abc import Sequence

_MOST_MOMENTS = 3


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    return f"{100 * share:.0f} %" if share >= 0.1 else f"{100 * share:.2g} %"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{1000 * seconds:.3g} ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.1f} min"


def moments(times_s: Sequence[float]) -> str:
    """The first few of these times."""
    more = len(times_s) - _MOST_MOMENTS
    shown = ", ".join(f"{time_s:.1f} s" for time_s in times_s[:_MOST_MOMENTS])
    return shown + (f" and {more} more" if more > 0 else "")
