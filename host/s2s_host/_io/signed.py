"""Our own recordings, verified as they load."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from s2s_host._core.blocks import from_blocks
from s2s_host._core.provenance import Code, Header, Summary
from s2s_host._core.recording import Provenance, Reading, Recording, Window
from s2s_host._core.signals import LOST, Counts, Emg, Floats, Signals
from s2s_host._core.spool import Spool
from s2s_host._core.verdict import Verdict
from s2s_host._io.request import Overrides
from s2s_host._io.signed_labels import with_labels
from s2s_host._stream.events import WindowChecked
from s2s_host._stream.messages import HostTime
from s2s_host._stream.recording import MAGIC, read_events, read_member
from s2s_host._stream.timeline import Timeline
from s2s_host._stream.verifier import Verifier
from s2s_host._trust.store import KeyStore

_LONGEST_PAUSE_S = 366 * 86400  # the host's clock readings are not signed until the take is closed


class _Samples(NamedTuple):
    """What one window holds of the IMU or of the EMG."""

    counts: Callable[[], Counts]
    rows: int
    columns: int
    lost: int  # of the rows

    @staticmethod
    def of(counts: Counts, spool: Spool) -> "_Samples":
        lost = int(np.count_nonzero(counts[:, :1] == LOST))
        return _Samples(spool.put(counts), len(counts), counts.shape[1], lost)

    @property
    def kept(self) -> int:
        return self.rows - self.lost

    def kept_counts(self) -> Counts:
        counts = self.counts()
        return counts[counts[:, 0] != LOST] if self.lost else counts

    def times(self, start_s: float, seconds: float) -> Floats:
        """Of the rows that were not lost."""
        slots = np.flatnonzero(self.counts()[:, 0] != LOST) if self.lost else np.arange(float(self.rows))
        return start_s + slots * (seconds / self.rows)


@dataclass(slots=True)
class _Placed:
    """What is needed of a window. It is small, since a day has 33,750."""

    event: WindowChecked  # without its samples and measurements
    header: Header
    verdict: Verdict
    imu: _Samples
    emg: _Samples
    start_us: int
    emg_offset_us: int
    temperature_cdeg: int
    measured_s: float  # its length at the measured rate
    lead_off: tuple[int, ...]
    button: int
    start_s: float = 0.0
    stop_s: float = 0.0


def is_ours(head: bytes) -> bool:
    return head.startswith(MAGIC.rstrip(b"0123456789\n"))


def shared_take(path: Path) -> bytes | None:
    """The same for the recordings of one take of several boards, and None for any other file."""
    member = read_member(path)
    return member.shared_id if member else None


def read_signed(name: str, path: Path, overrides: Overrides) -> Recording:
    verifier = Verifier(KeyStore().trust(only=overrides.keys))
    boots: dict[bytes, dict[int, _Placed]] = {}
    left_out, spool = 0, Spool()
    for event in read_events(path, verifier):
        if not isinstance(event, WindowChecked):
            continue
        if event.header and event.window and event.verdict and event.sequence is not None:
            boot = boots.setdefault(event.header.stream_id, {})
            if event.sequence not in boot:
                window = event.window
                boot[event.sequence] = _Placed(
                    replace(event, window=None, signed=None),
                    event.header,
                    event.verdict,
                    _Samples.of(window.imu, spool),
                    _Samples.of(window.emg, spool),
                    window.start_us,
                    window.emg_offset_us,
                    window.temperature_cdeg,
                    window.seconds(event.header.setup),
                    window.channels_off(),
                    window.button,
                )
                continue
        left_out += 1
    summary = verifier.summary()
    placed = _timeline([_as_if_live([boot[number] for number in sorted(boot)]) for boot in boots.values()])
    shared = verifier.timeline
    shared_notes = _share(placed, shared) if shared else ()
    t, accel, gyro = _imu(placed)
    if len(t) < 2:
        causes = "".join(f"; {problem.message}" for problem in summary.problems[:3])
        raise ValueError(f"{path} holds no readable window{causes}")

    first_s, first = float(t[0]), placed[0]
    scales = {one.header.setup.emg_uv_per_count for one in placed if one.emg.rows}
    setup, emg = first.header.setup, _emg(placed, first_s, in_microvolts=None not in scales)
    has_gyro = any(one.header.setup.gyro_scale for one in placed)
    t -= first_s
    signals = Signals(t, accel, gyro if has_gyro else None, emg)
    columns, units = {"time": ["the board's clock"], "accel": ["x", "y", "z"]}, {"time": "s", "accel": "m/s2"}
    if has_gyro:
        columns["gyro"], units["gyro"] = ["x", "y", "z"], "rad/s"
    if emg:
        columns["emg"] = [f"emg{n}" for n in range(emg.channels.shape[1])]
        units["emg"] = "counts" if None in scales else "uV"
    lost = sum(one.imu.lost for one in placed)
    rate_hz = float(np.median([one.imu.rows / (one.stop_s - one.start_s) for one in placed]))
    emg_rate_hz = max(one.header.setup.emg_rate_hz for one in placed if one.emg.rows) if emg else None
    notes = _notes(summary, left_out, lost, len(boots), overrides) + shared_notes + _calibration_notes(placed)
    if None in scales and len(scales) > 1:
        notes += ("the EMG is in counts of differing size, since only some boots signed a scale",)
    spans = [
        Window(
            p.start_s - first_s,
            p.stop_s - first_s,
            p.verdict,
            rows,
            emg_rows,
            p.event.status,
            p.header,
            p.event.sequence,
            temperature_c=p.temperature_cdeg / 100 or None,  # a board with no reading sends zero
            received_s=p.event.received.monotonic_ns / 1e9 if p.event.received else None,
            board_s=p.start_us / 1e6,
            lead_off=p.lead_off,
        )
        for p, rows, emg_rows in zip(
            placed, _rows([p.imu for p in placed]), _rows([p.emg for p in placed]), strict=True
        )
    ]
    spans = dated(spans, [one.event for one in placed], summary)
    received = first.event.received
    origin_ns = first.start_us * 1000
    if shared:
        origin_ns = shared.member.began.utc_ns if 0 < shared.member.began.utc_ns < 2**62 else 0
        columns["time"] = ["the take's shared timeline"]
    elif received and 0 < received.utc_ns < 2**62:
        origin_ns = received.utc_ns - round(first.stop_s * 1e9)
    recording = Recording(
        name,
        (path,),
        signals,
        origin_ns + round(first_s * 1e9),
        Reading(columns, units, rate_hz, emg_rate_hz, True, notes),
        setup.segment,
        setup.domain,
        Provenance(summary, spans, first.event.key_name, overrides.keys),
    )
    return with_labels(recording, verifier.labels, [one.button for one in placed])


def _as_if_live(boot: list[_Placed]) -> list[_Placed]:
    """A window fetched from the card came late. Give it the arrival that its live neighbour implies."""
    live = next((one for one in boot if not one.event.fetched), None)
    for one in boot:
        if not one.event.fetched:
            live = one
            continue
        one.event = replace(one.event, signed_after_utc_ms=None)  # which may be as old as the dropout
        if live and (heard := live.event.received):
            later_ns = 1000 * (one.start_us - live.start_us)
            implied = HostTime(heard.utc_ns + later_ns, heard.monotonic_ns + later_ns)
            one.event = replace(one.event, received=implied)
    return boot


def _timeline(boots: list[list[_Placed]]) -> list[_Placed]:
    """Each boot keeps its own clock, and starts when the host heard it, but not before the last one ended."""
    placed: list[_Placed] = []
    for boot in boots:
        start_s = 0.0
        if placed:
            last, pause_s = placed[-1], 0.0
            if last.event.received and boot[0].event.received:
                apart_ns = boot[0].event.received.monotonic_ns - last.event.received.monotonic_ns
                pause_s = apart_ns / 1e9 - _seconds(boot[0], None)
            start_s = last.stop_s + min(max(pause_s, 0.0), _LONGEST_PAUSE_S)
        for one, following in zip(boot, [*boot[1:], None], strict=True):
            one.start_s = start_s + (one.start_us - boot[0].start_us) / 1e6
            one.stop_s = one.start_s + _seconds(one, following)
        placed += boot
    return placed


def _share(placed: list[_Placed], timeline: Timeline) -> tuple[str, ...]:
    """Moves the windows onto the timeline of their take, and says how."""
    clocks, member = timeline.clocks(), timeline.member
    for one in placed:
        clock, start_s = clocks[one.header.stream_id], one.start_us / 1e6
        one.start_s, one.stop_s = clock.shared(start_s), clock.shared(start_s + one.stop_s - one.start_s)
        if abs(one.start_s) > _LONGEST_PAUSE_S:
            raise ValueError("the recording's clock readings put it over a year from the start of its take")
    return tuple(
        f"board {member.number} of {member.boards}, on their shared timeline: {clock.describe()}"
        for clock in clocks.values()
    )


def _seconds(one: _Placed, following: _Placed | None) -> float:
    """At the measured rate. The next window's start is more exact, where it follows on."""
    seconds = one.measured_s
    apart_s = (following.start_us - one.start_us) / 1e6 if following else 0.0
    return apart_s if abs(apart_s / seconds - 1) < 0.02 else seconds


def _rows(windows: list[_Samples]) -> list[range]:
    """Where each window's samples come to lie, once the lost ones are left out."""
    return [range(*pair) for pair in pairwise(accumulate((one.kept for one in windows), initial=0))]


def _imu(placed: list[_Placed]) -> tuple[Floats, Floats, Floats]:
    """The times, the acceleration and the angular rate."""

    def times(number: int) -> Floats:
        one = placed[number]
        return one.imu.times(one.start_s, one.stop_s - one.start_s)

    def accel(number: int) -> Floats:
        one = placed[number]
        return one.header.setup.to_si(one.imu.kept_counts())[:, :3]

    def gyro(number: int) -> Floats:
        imu, setup = placed[number].imu, placed[number].header.setup
        return setup.to_si(imu.kept_counts())[:, 3:] if setup.gyro_scale else np.full((imu.kept, 3), np.nan)

    lengths = [one.imu.kept for one in placed]
    t = from_blocks(lengths, (), times)[:]  # whole, since most checks pass over it
    return t, from_blocks(lengths, (3,), accel), from_blocks(lengths, (3,), gyro)


def _emg(placed: list[_Placed], first_s: float, in_microvolts: bool) -> Emg | None:
    placed = [one for one in placed if one.emg.rows]
    if not any(lengths := [one.emg.kept for one in placed]):
        return None
    width = max(one.emg.columns for one in placed)

    def times(number: int) -> Floats:
        one = placed[number]
        seconds = one.stop_s - one.start_s
        # An EMG chip has a clock of its own, so its rows run up to where the next window's begin.
        for following in placed[number + 1 : number + 2] if one.header.setup.emg_scale else ():
            if abs(following.start_s - one.stop_s) < 1e-6:
                seconds += (following.emg_offset_us - one.emg_offset_us) / 1e6
        return one.emg.times(one.start_s - first_s + one.emg_offset_us / 1e6, seconds)

    def channels(number: int) -> Floats:
        emg = placed[number].emg
        values = np.full((emg.kept, width), np.nan)
        values[:, : emg.columns] = emg.kept_counts()
        return values * (placed[number].header.setup.emg_uv_per_count or 1) if in_microvolts else values

    kind = placed[0].header.setup.emg_kind
    return Emg(from_blocks(lengths, (), times), from_blocks(lengths, (width,), channels), kind)


def _calibration_notes(placed: list[_Placed]) -> tuple[str, ...]:
    signed = [one.header.fields.get("calibration") for one in placed]
    notes = dict.fromkeys(
        f"applied the signed calibration {str(one.get('digest'))[:16]} of {str(one.get('date'))[:20]}"
        for one in signed
        if one
    )
    return (*notes, "some windows have no calibration") if notes and not all(signed) else tuple(notes)


def _notes(summary: Summary, left_out: int, lost: int, boots: int, overrides: Overrides) -> tuple[str, ...]:
    messages = dict.fromkeys(problem.message for problem in summary.problems)
    sound = "logged: authentic, from a card" if summary.logged else "verified: authentic and complete"
    notes = [sound] if summary.ok else [f"NOT verified: {m}" for m in messages]
    if left_out:
        notes.append(f"windows left out as altered, repeated or unreadable: {left_out}")
    if lost:
        notes.append(f"samples that the board lost, left out: {lost}")
    if boots > 1:
        notes.append(f"{boots} boots, placed one after another by the host's clock")
    if overrides != Overrides(keys=overrides.keys):
        notes.append("overrides do not apply: the signed header says how to read it")
    return tuple(notes)


# When each window of one of our recordings was sampled, by the recording host's clock.

# The host sends a challenge every 10 s, so an honest reading follows the signed time closely.
_SOONEST_S, _LATEST_S = -1, 60
_PLAUSIBLE_NS = range(1_577_836_800 * 10**9, 2**62)  # before 2020, the host's clock was never set


def dated(spans: list[Window], events: Sequence[WindowChecked], summary: Summary) -> list[Window]:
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
