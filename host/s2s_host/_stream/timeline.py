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
_EARLY_S = 0.05  # more than a window's measured rate can misplace its end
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
            if (np.interp(stop_s, knots_s, offsets_s - bounds_s) < latest_s + _EARLY_S).all():
                return BootClock(knots_s, knots_s + offsets_s, bounds_s)
        promptest_s = [(latest_s + _ARRIVAL_DRIFT * np.abs(stop_s - knot_s)).min() for knot_s in knots_s]
        return BootClock(knots_s, knots_s + promptest_s, None)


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
            trips.add(self._seconds(request[1]), reply.heard_s, reply.answered_s, self._seconds(received))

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

_NEAREST = 80  # round trips; about a minute of them
_WANDER = 0.2e-6  # the most that the skew changes in a second: a crystal warming by 25 °C a minute
_CRYSTAL = 1000e-6  # the most skew between a crystal and a host that time keeping is slewing
_ANY_OSCILLATOR = 0.1
_RESOLUTION_S = 2e-6
_PINCHED = 0.6


class RoundTrips:
    """Each bounds the offset from both sides, since no message arrives before it is sent."""

    def __init__(self) -> None:
        self._heard_s = array("d")
        self._rows = array("d")  # the board's time and the least offset then; the same for the greatest

    def __len__(self) -> int:
        return len(self._heard_s)

    def add(self, asked_s: float, heard_s: float, answered_s: float, received_s: float) -> None:
        """The first and last are on the host's clock. A trip that no running clock could make is ignored."""
        in_order = not self._heard_s or heard_s >= self._heard_s[-1]
        if in_order and 0 <= (answered_s - heard_s) * (1 - _ANY_OSCILLATOR) <= received_s - asked_s:
            self._heard_s.append(heard_s)
            self._rows.extend((heard_s, asked_s - heard_s, answered_s, received_s - answered_s))

    def offset(self, board_s: float) -> tuple[float, float]:
        """The middle of the offsets that the trips near `board_s` allow, and half their range."""
        at = bisect_left(self._heard_s, board_s)
        rows = np.array(self._rows[4 * max(at - _NEAREST, 0) : 4 * (at + _NEAREST)]).reshape(-1, 4)
        rows[:, ::2] -= board_s
        rows = rows[np.argsort(np.abs(rows[:, 0]))[:_NEAREST]]
        while len(rows):
            low, high = _allowed(rows, _CRYSTAL / 2)  # half, so that the limit itself pins nothing
            low, high = _allowed(rows, _CRYSTAL if low <= high else _ANY_OSCILLATOR)
            # Many trips seldom beat the quickest of them by much, unless a clock has jumped or bent:
            # then look less far.
            quickest_s = max((rows[:, 3] - rows[:, 1]).min(), 0)
            if high - low >= (_PINCHED * quickest_s if len(rows) > _NEAREST // 4 else 0):
                break
            rows = rows[: len(rows) // 2]
        return (low + high) / 2, abs(high - low) / 2


def _allowed(rows: Floats, most_skew: float) -> tuple[float, float]:
    """The range, at time zero, of the lines that pass between all the bounds. Empty if there is none.

    A line is a + b t. Each bound is p a + q b <= r, and adding those of opposite q in pairs eliminates b.
    """
    t = np.concatenate((rows[:, 0], rows[:, 2]))
    t[np.abs(t) < _RESOLUTION_S] = _RESOLUTION_S
    p, base = np.repeat((-1.0, 1.0), len(rows)), rows[0, 1]
    r = p * (np.concatenate((rows[:, 1], rows[:, 3])) - base) + _WANDER * t**2 / 2 + _RESOLUTION_S
    rising = p * t > 0
    p, r = p / np.abs(t), r / np.abs(t)
    p = np.add.outer(np.append(p[rising], 0), np.append(p[~rising], 0))
    r = np.add.outer(np.append(r[rising], most_skew), np.append(r[~rising], most_skew))
    return float(base + (r[p < 0] / p[p < 0]).max()), float(base + (r[p > 0] / p[p > 0]).min())
