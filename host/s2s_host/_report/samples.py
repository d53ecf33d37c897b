"""The samples that a report carries to zoom into, within a budget of bytes.

A recording is cut into pieces of about one window. Those nearest to a fault are packed first, one at a time,
until the room is used up, so that neither the page nor the memory grows with the recording.
"""

import base64
import math
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from s2s_host._audit.result import Audit
from s2s_host._audit.windows import cut
from s2s_host._core.recording import Span, merged
from s2s_host._report.plots import Sensor, sensors_of

USUAL_MB, MOST_MB = 16, 300  # a browser holds no text of over 512 MB
_LEAST_MB = 3
_TEXT_BYTES = 7000  # what a recording's own text and charts add to a large report
_EQUAL_SHARES = 4  # that a recording may ask for, in case others are short
_PIECE_BYTES = 40  # the times and punctuation about a piece
_MARGIN = 1.2  # on the size of pieces that were never packed
_LARGEST = 1e30  # fits a 32-bit float


@dataclass(frozen=True)
class Piece:
    span: Span
    packed: tuple[str, ...]  # for each of the `sensors`. It is empty where there are no samples

    @property
    def size(self) -> int:
        return _PIECE_BYTES + sum(map(len, self.packed))


@dataclass(frozen=True)
class Samples:
    sensors: list[dict[str, Any]]
    pieces: list[Piece]  # the most wanted first
    whole_pieces: int
    whole_bytes: int  # that all the pieces would take, by those that were packed

    @property
    def is_whole(self) -> bool:
        return len(self.pieces) == self.whole_pieces

    @property
    def spans(self) -> list[Span]:
        return merged(piece.span for piece in self.pieces)

    @property
    def seconds(self) -> float:
        return sum(stop_s - start_s for start_s, stop_s in self.spans)

    def beside(self, mended: "Samples | None") -> "Samples":
        """With the same pieces after `fix`, as further sensors."""
        if mended is None or not self.pieces:
            return self
        sensors = [*self.sensors, *(sensor | {"mended": True} for sensor in mended.sensors)]
        pairs = zip(self.pieces, mended.pieces, strict=True)
        pieces = [Piece(own.span, own.packed + other.packed) for own, other in pairs]
        return Samples(sensors, pieces, self.whole_pieces, _extrapolated(pieces, self.whole_pieces))

    def to_dict(self) -> dict[str, Any]:
        """As zoom.js reads it."""
        return {"sensors": self.sensors, "pieces": sorted([*one.span, *one.packed] for one in self.pieces)}


def room_for(recordings: int, asked_mb: int | None = None) -> int:
    """In bytes. Unless it is asked for, it shrinks as the rest of the page grows."""
    if asked_mb is not None:
        return asked_mb * 10**6
    return max(USUAL_MB * 10**6 - _TEXT_BYTES * recordings, _LEAST_MB * 10**6)


def samples_of(audit: Audit, room: int, among: int) -> Samples:
    """Its share of `room`, and at least one piece if there is any room. `shared_out` has the last word."""
    spans = [Span(*edges) for edges in cut(audit.recording.signals.clock)] if audit.windows else []
    share = min(room, _EQUAL_SHARES * room // among)
    wanted = _nearest_first(spans, audit) if room else []
    return packed(sensors_of(audit.recording.signals), wanted, len(spans), share)


def packed(sensors: list[Sensor], spans: Iterable[Span], whole_pieces: int, room: float) -> Samples:
    pieces = []
    for span in spans:
        pieces.append(Piece(span, tuple(_pack(sensor, span) for sensor in sensors)))
        if (room := room - pieces[-1].size) <= 0:
            break
    described = [
        {"kind": one.kind, "title": one.title, "unit": one.unit, "names": one.names} for one in sensors
    ]
    return Samples(described, pieces, whole_pieces, _extrapolated(pieces, whole_pieces))


def shared_out(recordings: Sequence[Samples], room: int) -> list[Samples]:
    """Each recording in turn takes its next piece, for as long as that fits."""
    counts, wanting = [0] * len(recordings), list(range(len(recordings)))
    while wanting:
        served = []
        for place in wanting:
            pieces, count = recordings[place].pieces, counts[place]
            if count < len(pieces) and pieces[count].size <= room:
                room, counts[place] = room - pieces[count].size, count + 1
                served.append(place)
        wanting = served
    return [replace(one, pieces=one.pieces[:count]) for one, count in zip(recordings, counts, strict=True)]


def option_for(recordings: Sequence[Samples]) -> str:
    """A sentence that says how to get all of their samples into one report."""
    sizes = [one.whole_bytes for one in recordings]
    needed = max(sum(sizes), max(sizes) * len(sizes) / _EQUAL_SHARES)
    if (mb := math.ceil(_MARGIN * needed / 1e6)) <= MOST_MB:
        return f"`--samples {mb}` makes room for all."
    if len(sizes) > 1:
        return "Report fewer recordings at a time to have more."
    return f"`--samples {MOST_MB}` makes room for the most that a page can hold."


def way_to_all(samples: Samples) -> str:
    """The same for one recording, whichever report it is in."""
    if not samples.whole_bytes:
        return "A report made without `--samples 0` has them."
    if _MARGIN * samples.whole_bytes <= room_for(1):
        return "A report of this recording alone, with no `--samples`, has them all."
    return f"In a report of this recording alone, {option_for([samples])}"


def _extrapolated(pieces: list[Piece], whole_pieces: int) -> int:
    return sum(piece.size for piece in pieces) * whole_pieces // max(len(pieces), 1)


def _nearest_first(spans: list[Span], audit: Audit) -> list[Span]:
    """Ordered by the distance to where a fault begins, and then by how grave that fault is."""
    if not spans:
        return []
    starts_s = np.array([span.start_s for span in spans])
    faults = [*(span for finding in audit.findings for span in finding.spans), *audit.redo] or spans[:1]
    onsets = np.maximum(starts_s.searchsorted([span.start_s + 1e-3 for span in faults], "right") - 1, 0)
    onsets, ranks = np.unique(onsets, return_index=True)
    places = np.arange(len(spans))
    nearest = np.searchsorted((onsets[:-1] + onsets[1:]) / 2, places)
    return [spans[place] for place in np.lexsort((ranks[nearest], np.abs(places - onsets[nearest])))]


def _pack(sensor: Sensor, span: Span) -> str:
    """Rows of 32-bit floats: the steps of the clock in µs from the span's start, and then each channel.

    As in HDF5's shuffle, all first bytes come first, then all second bytes and so on. That compresses better.
    """
    rows = slice(*np.searchsorted(sensor.t, span).tolist())
    if rows.stop <= rows.start:
        return ""
    steps_us = np.diff(np.round(1e6 * (sensor.t[rows] - span.start_s)), prepend=0)
    table = np.clip(np.vstack((steps_us, sensor.rows[rows].T)), -_LARGEST, _LARGEST)
    shuffled = np.frombuffer(table.astype("<f4").tobytes(), np.uint8).reshape(-1, 4).T
    return base64.b64encode(zlib.compress(shuffled.tobytes())).decode()
