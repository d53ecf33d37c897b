"""Figures from the real main.py, streaming to a verifying host."""

import random
from itertools import pairwise

import numpy as np

from benchmarks.speed.rig import CYCLES_PER_MS, BenchError, stream
from pico.lockstep import CYCLES_PER_S
from s2s_host._stream.frames import Deframer, Frame, Kind
from s2s_host._stream.messages import HostTime, Member, time_command

_QUIET_S = (0.2, 1.7)  # after a window has arrived, when the board only captures
_EMG_LAG_ROWS = 2  # capture keeps the EMG this many IMU rows behind
LATE_MS = 2.5  # half the period of a 200 Hz timer


def _capture_share(run, arrival):
    start, stop = (arrival.total + seconds * CYCLES_PER_S for seconds in _QUIET_S)
    first, *_, last = (step for step in run.steps if start <= step.total <= stop)
    return (last.busy - first.busy) / (last.total - first.total)


def load(uf2, files, board, feed, windows):
    run = stream(uf2, files, board, feed, windows + 1)
    first_window_s = run.arrivals[0][0].total / CYCLES_PER_S
    return {
        "periods": _periods(run),
        "first_frame_s": run.started / CYCLES_PER_S,
        "first_window_s": first_window_s,
    }


def load_when_timed(uf2, files, board, feed, windows):
    """The same for one of several boards, which must answer every request for the time."""
    random.seed(0)  # for the host's uneven pauses
    run = stream(
        uf2, files, board, feed, windows + 1, member=Member(bytes(16), 1, 2, HostTime(0, 0), "bench")
    )
    frames = Deframer().feed(b"".join(step.serial for step in run.steps))
    replies = sum(isinstance(frame, Frame) and frame.kind == Kind.TIME for frame in frames)
    requests = run.commands.count(time_command(b"").rstrip(b"\n"))
    if not replies or requests - replies > 1:  # the last may be on its way
        raise BenchError(f"the board answered {replies} of {requests} requests for the time")
    return {"requests": requests, "replies": replies, "periods": _periods(run)}


def load_when_watched(uf2, files, board, feed, windows):
    """The same with previews. A delay is the age, on arrival, of a preview's oldest new sample."""
    run = stream(uf2, files, board, feed, windows + 1, watched=True)
    if len(run.previews) < 2:
        raise BenchError("the board sent no previews")
    rate_hz = run.arrivals[-1][1].window.imu_rate_mhz / 1000
    delays_s = [
        step.total / CYCLES_PER_S - before.window_start_us / 1e6 - (before.filled - _EMG_LAG_ROWS) / rate_hz
        for (_, before), (step, _) in pairwise(run.previews)
    ]
    return {"periods": _periods(run), "median_s": float(np.median(delays_s)), "worst_s": max(delays_s)}


def _periods(run):
    """For each window, all that the core did since the one before it arrived."""
    periods = []
    for (before, _), (after, event) in pairwise(run.arrivals):
        window_ms = 1e6 * len(event.window.imu) / event.window.imu_rate_mhz
        periods.append(
            {
                "window_ms": window_ms,
                "busy_ms": (after.busy - before.busy) / CYCLES_PER_MS,
                "bus_ms": (after.bus - before.bus) / CYCLES_PER_MS,
                "flash_ms": (after.flash - before.flash) / CYCLES_PER_MS,
                "capture_ms": _capture_share(run, before) * window_ms,
            }
        )
    return periods


def heap(uf2, files, board, feed, windows):
    run = stream(uf2, files, board, feed, windows + 1, "heap_probe")
    (_, size), *notes = run.notes()
    samples = np.array(notes[: len(notes) // 3 * 3]).reshape(-1, 3, 2)
    at, used, live = samples[:, 0, 0], samples[:, 0, 1], samples[:, 2, 1]
    streaming = at > run.started
    allocated = np.cumsum(used - np.append(used[0], live[:-1]))
    # What a frame's last bytes allocate is counted with the next window.
    ends = np.searchsorted(at, [step.total for step, _ in run.arrivals]) - 1
    garbage, peak = int(np.diff(allocated[ends]).max()), int(live[streaming].max())
    collect_ms = float((samples[:, 1, 0] - at)[streaming].max() / CYCLES_PER_MS)
    return {
        "start_up_bytes": int(live[~streaming].max()),
        "streaming_bytes": peak,
        "garbage_bytes_per_window": garbage,
        "collect_ms": collect_ms,
        "gc_ms_per_window": collect_ms * garbage / (size - peak),
    }


def gap_figures(notes):
    """From the times at which callbacks ran. A gap that ends in a note of 1 is a collection."""
    at, marks = np.array(notes).T
    gaps_ms = (np.diff(at) / CYCLES_PER_MS)[marks[1:] == 0]
    # A timer that falls due in a gap waits for its end, and is as likely to fall due at any moment.
    late = np.maximum(gaps_ms - LATE_MS, 0).sum() / gaps_ms.sum()
    return {"longest_ms": float(gaps_ms.max()), "late_percent_at_200_hz": float(100 * late)}


def callback_gaps(uf2, files, board, feed, windows, bus_hz=None):
    """By default with no bus time: where EMG hangs on a timer, a transfer lasts under half its period."""
    run = stream(uf2, files, board, feed, windows, "gap_probe", bus_hz=bus_hz)
    return gap_figures([note for note in run.notes() if note[0] > run.started])
