"""When each window of one of our recordings was sampled, by the recording host's clock."""

from collections.abc import Sequence
from dataclasses import replace

from s2s_host._dataset.model import Span
from s2s_host._stream.events import Code, WindowChecked
from s2s_host._stream.summary import Summary

# The host sends a challenge every 10 s, so an honest reading follows the signed time closely.
_SOONEST_S, _LATEST_S = -1, 60
_PLAUSIBLE_NS = range(1_577_836_800 * 10**9, 2**62)  # before 2020, the host's clock was never set


def dated(spans: list[Span], events: Sequence[WindowChecked], summary: Summary) -> list[Span]:
    """Gives every span its `utc_s`, or none of them if the clock readings cannot be believed."""
    arrivals_s = _arrivals_s(events)
    if arrivals_s is None or any(problem.code == Code.EDITED for problem in summary.problems):
        return spans
    result = []
    boot_utc_s: dict[bytes | None, float] = {}
    # A window may have waited in a buffer. Then a later one that did not shows how early it began.
    for span, arrival_s in reversed(list(zip(spans, arrivals_s, strict=True))):
        stream, zero_s = span.header.stream_id if span.header else None, arrival_s - span.stop_s
        boot_utc_s[stream] = min(zero_s, boot_utc_s.get(stream, zero_s))
        result.append(replace(span, utc_s=(boot_utc_s[stream] + span.start_s, arrival_s)))
    if any(span.utc_s and span.utc_s[0] < 0 for span in result):  # the board's clock is absurd
        return spans
    return result[::-1]


def _arrivals_s(events: Sequence[WindowChecked]) -> list[float] | None:
    """The readings are unsigned until a take is closed, so each is held against the time its window signs."""
    arrivals_s, delays_s = [], []
    for event in events:
        if event.received is None or event.received.utc_ns not in _PLAUSIBLE_NS:
            return None
        arrivals_s.append(event.received.utc_ns / 1e9)
        if event.signed_after_utc_ms is not None:
            delays_s.append(arrivals_s[-1] - event.signed_after_utc_ms / 1e3)
    return arrivals_s if delays_s and all(_SOONEST_S <= delay <= _LATEST_S for delay in delays_s) else None
