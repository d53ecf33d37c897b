"""Puts one board's windows on the timeline of a shared take, from its recording's records alone."""

import math
from array import array
from bisect import bisect_left
from collections import deque
from dataclasses import dataclass

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._stream.events import WindowChecked
from s2s_host._stream.messages import HostTime, Member, TimeReply

_REMEMBERED_REQUESTS = 8
_KNOT_S = 10.0
EARLY_S = 0.05  # more than a window's measured rate can misplace its end
_ARRIVAL_DRIFT = 200e-6  # more than two crystals differ by


@dataclass(frozen=True)
class BootClock:
    """One boot's clock against the timeline, which counts the host's seconds since the take began."""

    board_s: Floats
    shared_s: Floats
    bounds_s: Floats | None  # on the error of each; None if only the arrival of windows was there to go by

    def shared(self, board_s: float) -> float:
        return board_s + float(np.interp(board_s, self.board_s, self.shared_s - self.board_s))

    @property
    def seconds(self) -> float:
        return float(self.board_s[-1] - self.board_s[0])

    @property
    def offset_s(self) -> float:
        """How far the board's clock is ahead, at its first window."""
        return float(self.board_s[0] - self.shared_s[0])

    @property
    def uncertainty_s(self) -> float | None:
        return None if self.bounds_s is None else float(self.bounds_s.max())

    @property
    def skew_ppm(self) -> float:
        """On average. Positive if the board's clock runs fast."""
        return 1e6 * (1 - float(self.shared_s[-1] - self.shared_s[0]) / self.seconds)

    @property
    def skew_uncertainty_ppm(self) -> float | None:
        return None if self.bounds_s is None else 1e6 * float(self.bounds_s[[0, -1]].sum()) / self.seconds

    def describe(self) -> str:
        offset, skew = f"offset {self.offset_s:+.4f} s", f"skew {self.skew_ppm:+.1f}"
        if self.uncertainty_s is None:
            return f"{offset}, {skew} ppm, by arrival alone and so late by an unknown time"
        bound_ms = math.ceil(1e4 * self.uncertainty_s) / 10
        return f"{offset}, {skew} ± {self.skew_uncertainty_ppm:.1f} ppm, within {bound_ms:.1f} ms"


class _Boot:
    def __init__(self) -> None:
        self.trips = RoundTrips()
        self.windows = array("d")  # start and stop on the board's clock, and arrival on the timeline

    def clock(self) -> BootClock:
        start_s, stop_s, arrival_s = np.array(self.windows).reshape(-1, 3).T
        edges = np.concatenate((start_s, stop_s)) / _KNOT_S
        grid_s = np.concatenate((np.floor(edges), np.ceil(edges))) * _KNOT_S
        knots_s = np.unique(np.clip(grid_s, start_s.min(), stop_s.max()))
        latest_s = arrival_s - stop_s
        if self.trips:
            offsets_s, bounds_s = np.array([self.trips.offset(knot_s) for knot_s in knots_s]).T
            # The windows are signed and the replies are not. None may have come before it was sampled.
            if (np.interp(stop_s, knots_s, offsets_s - bounds_s) < latest_s + EARLY_S).all():
                return BootClock(knots_s, knots_s + offsets_s, bounds_s)
        least_delay_s = [(latest_s + _ARRIVAL_DRIFT * np.abs(stop_s - knot_s)).min() for knot_s in knots_s]
        return BootClock(knots_s, knots_s + least_delay_s, None)


class Timeline:
    """The verifier tells it of each request for the time, each reply and each window."""

    def __init__(self, member: Member) -> None:
        self.member = member
        self._requests: deque[tuple[bytes, HostTime]] = deque(maxlen=_REMEMBERED_REQUESTS)
        self._boots: dict[bytes, _Boot] = {}

    def request(self, token: bytes, sent: HostTime) -> None:
        self._requests.append((token, sent))

    def reply(self, stream_id: bytes, reply: TimeReply, received: HostTime) -> None:
        if request := next((one for one in self._requests if one[0] == reply.token), None):
            self._requests.remove(request)
            trips = self._boots.setdefault(stream_id, _Boot()).trips
            trips.add(self._seconds(request[1]), reply.request_s, reply.reply_s, self._seconds(received))

    def window(self, event: WindowChecked) -> None:
        header, window = event.header, event.window
        if header and window:
            start_s = window.start_us / 1e6
            stop_s = start_s + window.seconds(header.setup)
            arrival_s = self._seconds(event.received or self.member.began)
            self._boots.setdefault(header.stream_id, _Boot()).windows.extend((start_s, stop_s, arrival_s))

    def so_far(self, stream_id: bytes, board_s: float) -> tuple[float, float] | None:
        """While a take runs: the offset to the host's monotonic clock, and the bound on its error."""
        boot = self._boots.get(stream_id)
        if not boot or not boot.trips:
            return None
        offset_s, bound_s = boot.trips.offset(board_s)
        return offset_s + self.member.began.monotonic_ns / 1e9, bound_s

    def clocks(self) -> dict[bytes, BootClock]:
        """By stream id, for each boot that sent a window."""
        return {stream_id: boot.clock() for stream_id, boot in self._boots.items() if boot.windows}

    def _seconds(self, time: HostTime) -> float:
        return (time.monotonic_ns - self.member.began.monotonic_ns) / 1e9


# How far the host's clock is ahead of a board's, from bounds on it. docs/recording.md has the reasoning.

_NEAREST_TRIPS = 80  # round trips; about a minute of them
_MOST_SKEW_CHANGE = 0.2e-6  # the most that the skew changes in a second: a crystal warming by 25 °C a minute
_MOST_CRYSTAL_SKEW = 1000e-6  # the most skew between a crystal and a host that time keeping is slewing
_MOST_SKEW = 0.1  # of any oscillator
_RESOLUTION_S = 2e-6
_LEAST_WIDTH_SHARE = 0.6  # of the quickest trip; a narrower range of offsets means that a clock jumped


class RoundTrips:
    """Each bounds the offset from both sides, since no message arrives before it is sent."""

    def __init__(self) -> None:
        self._request_s = array("d")
        self._rows = array("d")  # the board's time and the least offset then; the same for the greatest

    def __len__(self) -> int:
        return len(self._request_s)

    def add(self, sent_s: float, request_s: float, reply_s: float, received_s: float) -> None:
        """The first and last are on the host's clock. A trip that no running clock could make is ignored."""
        in_order = not self._request_s or request_s >= self._request_s[-1]
        if in_order and 0 <= (reply_s - request_s) * (1 - _MOST_SKEW) <= received_s - sent_s:
            self._request_s.append(request_s)
            self._rows.extend((request_s, sent_s - request_s, reply_s, received_s - reply_s))

    def offset(self, board_s: float) -> tuple[float, float]:
        """The middle of the offsets that the trips near `board_s` allow, and half their range."""
        at = bisect_left(self._request_s, board_s)
        rows = np.array(self._rows[4 * max(at - _NEAREST_TRIPS, 0) : 4 * (at + _NEAREST_TRIPS)]).reshape(
            -1, 4
        )
        rows[:, ::2] -= board_s
        rows = rows[np.argsort(np.abs(rows[:, 0]))[:_NEAREST_TRIPS]]
        while len(rows):
            low, high = _feasible_offsets(rows, _MOST_CRYSTAL_SKEW / 2)  # a trial, with a margin
            low, high = _feasible_offsets(rows, _MOST_CRYSTAL_SKEW if low <= high else _MOST_SKEW)
            # If the range is implausibly narrow, try again with the nearer half of the trips.
            quickest_s = max((rows[:, 3] - rows[:, 1]).min(), 0)
            if high - low >= (_LEAST_WIDTH_SHARE * quickest_s if len(rows) > _NEAREST_TRIPS // 4 else 0):
                break
            rows = rows[: len(rows) // 2]
        return (low + high) / 2, abs(high - low) / 2


def _feasible_offsets(rows: Floats, most_skew: float) -> tuple[float, float]:
    """The range, at time zero, of the lines that pass between all the bounds. Empty if there is none.

    A line is a + b t. Each bound is p a + q b <= r, and adding those of opposite q in pairs eliminates b.
    """
    t = np.concatenate((rows[:, 0], rows[:, 2]))
    t[np.abs(t) < _RESOLUTION_S] = _RESOLUTION_S
    p, base = np.repeat((-1.0, 1.0), len(rows)), rows[0, 1]
    r = p * (np.concatenate((rows[:, 1], rows[:, 3])) - base) + _MOST_SKEW_CHANGE * t**2 / 2 + _RESOLUTION_S
    rising = p * t > 0
    p, r = p / np.abs(t), r / np.abs(t)
    p = np.add.outer(np.append(p[rising], 0), np.append(p[~rising], 0))
    r = np.add.outer(np.append(r[rising], most_skew), np.append(r[~rising], most_skew))
    return float(base + (r[p < 0] / p[p < 0]).max()), float(base + (r[p > 0] / p[p > 0]).min())
