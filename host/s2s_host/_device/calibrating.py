"""Gathers the still moments for a calibration, from a live board or from a recording."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from s2s_host._core.provenance import Code, Header, Status
from s2s_host._core.signals import LOST, BoardWindow, Signals
from s2s_host._device.calibration import Calibration
from s2s_host._device.calibration_fit import POSES, Refused, Still, fit, missing_poses, still_moments
from s2s_host._io import Overrides, read_one
from s2s_host._io.signed import is_ours
from s2s_host._io.text import head_of
from s2s_host._stream.events import Notice, WindowChecked
from s2s_host._stream.listen import LinkNews, Session
from s2s_host._stream.port import Port, PortError
from s2s_host._stream.recording import read_events
from s2s_host._stream.take import Take
from s2s_host._stream.verifier import Verifier
from s2s_host._trust.keys import Trust
from s2s_host._trust.ledger import utc_text
from s2s_host._trust.store import KeyStore

_POSE_PATIENCE_S = 90.0
_STREAM_PATIENCE_S = 15.0
_IDLE_S = 0.02
_EARLIEST_NS = 10**18  # 2001; a file's clock that reads less does not count from 1970
_POSE_WORDS = {
    "+z": "flat, chip side up",
    "-z": "flat, chip side down",
    "+x": "on an edge",
    "-x": "on the edge opposite to +x",
    "+y": "on an edge next to +x",
    "-y": "on the edge opposite to +y",
}


@dataclass
class CalibrationData:
    source: str
    stills: list[Still] = field(default_factory=list)
    header: Header | None = None
    utc_ns: int = 0  # when it was measured, if that is known

    def add(self, event: WindowChecked, header: Header, window: BoardWindow) -> None:
        """Takes the raw counts, so a calibration that the board has already changes nothing."""
        if self.header and self.header.identity != header.identity:
            raise Refused(
                "two-devices", "the data comes from more than one key, and so perhaps from two sensors"
            )
        self.header = header
        self.utc_ns = event.received.utc_ns if event.received else 0
        rows = np.flatnonzero((window.imu != LOST).all(axis=1))
        counts, setup = window.imu[rows], header.setup
        if len(rows) and np.ptp(counts[:, :3].astype(int), axis=0).any():  # frozen is not still
            imu = counts * setup.si_per_count
            t = rows * np.float64(setup.window_s / setup.imu_samples)
            self.stills += still_moments(Signals(t, imu[:, :3], imu[:, 3:]), window.temperature_cdeg)

    def calibration(self) -> Calibration:
        """Raises Refused."""
        found, now_ns = fit(self.stills), time.time_ns()
        utc_ns = self.utc_ns if _EARLIEST_NS < self.utc_ns < now_ns else now_ns
        date = utc_text(datetime.fromtimestamp(utc_ns // 10**9, UTC))
        key_id = self.header.identity.hex() if self.header else None
        return Calibration(date, self.source, key_id, found.temperature_cdeg, found.residual_mg, found.terms)


def from_recording(
    path: Path, overrides: Overrides, into: CalibrationData, tell: Callable[[str], None]
) -> None:
    if path.is_file() and is_ours(head_of(path)):
        return _from_ours(path, overrides, into, tell)
    loaded = read_one([path], overrides)
    for line in loaded.reading.lines():
        tell(line)
    if loaded.provenance:  # found in a folder
        return _from_ours(loaded.paths[0], overrides, into, tell)
    if not loaded.reading.has_gravity:
        raise Refused("no-gravity", "gravity has been removed from this recording, and the fit needs it")
    into.source, into.utc_ns, into.stills = "unverified", loaded.origin_ns, still_moments(loaded.signals)


def _from_ours(path: Path, overrides: Overrides, into: CalibrationData, tell: Callable[[str], None]) -> None:
    for event in read_events(path, Verifier(KeyStore().trust(only=overrides.keys))):
        if not isinstance(event, WindowChecked) or event.status is Status.NO_HEADER:
            continue
        if event.status is Status.UNTRUSTED:
            into.source = "unverified"
        elif not event.status.accepted:
            raise _not_verified(event)
        if event.header and event.window:
            into.add(event, event.header, event.window)
    if into.header is None:
        raise ValueError(f"{path} holds no readable window")
    if into.source == "unverified":
        tell("Warning: its key is not trusted here, so the calibration is marked unverified. See --key.")


def from_stream(
    port: Port,
    trust: Trust,
    into: CalibrationData,
    tell: Callable[[str], None],
    ended: Callable[[], bool] = lambda: False,
    clock: Callable[[], float] = time.monotonic,
) -> None:
    """Until every pose is held, or no new one comes. Raises PortError if the board is not streaming."""
    session = Session(port, Take(Verifier(trust)), clock)
    missing = list(POSES)
    last_window_s = progress_s = clock()
    tell("Rest the sensor on each of its six sides, in any order. Roughly level will do; still matters.")
    tell(_prompt(missing))
    while missing and not ended() and clock() - progress_s < _POSE_PATIENCE_S:
        for news in session.step():
            if isinstance(news, LinkNews) or (isinstance(news, Notice) and news.code is Code.BOARD_STATUS):
                tell(news.message)
            elif isinstance(news, WindowChecked) and _add_if_live(news, into):
                last_window_s, before, missing = clock(), missing, missing_poses(into.stills)
                if done := [pose for pose in before if pose not in missing]:
                    progress_s = last_window_s
                    tell(f"Got {' and '.join(done)} up: {len(POSES) - len(missing)} of {len(POSES)}.")
                    if missing:
                        tell(_prompt(missing))
        if clock() - last_window_s > _STREAM_PATIENCE_S:
            raise PortError(
                f"{port.name} has sent no live, verified window for {_STREAM_PATIENCE_S:.0f} s. "
                "`s2s-host listen` shows what it does send"
            )
        if session.idle:
            time.sleep(_IDLE_S)


def _add_if_live(event: WindowChecked, into: CalibrationData) -> bool:
    if event.status is Status.NO_HEADER:  # we joined between two headers
        return False
    if not event.status.accepted:
        raise _not_verified(event)
    if event.signed_after_utc_ms is None or not (event.header and event.window):
        return False
    into.add(event, event.header, event.window)
    return True


def _not_verified(event: WindowChecked) -> Refused:
    advice = ". If it is your board's key, use `--key` or `s2s-host keys import`"
    more = advice if event.status is Status.UNTRUSTED else ""
    return Refused("not-verified", f"a window is {event.status}: {event.reason}{more}")


def _prompt(missing: list[str]) -> str:
    return f"Rest it with {missing[0]} up ({_POSE_WORDS[missing[0]]}), and let go."
