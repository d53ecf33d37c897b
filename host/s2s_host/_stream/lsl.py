"""Publishes verified windows to Lab Streaming Layer."""

import json
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from s2s_host._core.extras import MissingExtra, require
from s2s_host._core.provenance import Header
from s2s_host._core.signals import LOST, BoardWindow, Counts, Floats
from s2s_host._stream.events import StreamStarted, WindowChecked
from s2s_host._stream.listen import LinkNews, News
from s2s_host._stream.timeline import Timeline

VERSION = 1  # of the streams' layout
_DRIFT = 200e-6  # more than two crystals differ by
_SLEW = 0.02  # the most that a correction may squeeze the time between samples
_LINGER_S = 0.5  # liblsl drops what it has not yet sent when an outlet closes


class BoardClock:
    """Maps one boot's clock to the host's. A window is never early, so the least delay is the best guide."""

    def __init__(self) -> None:
        self._best: tuple[float, float] | None = None  # a board time, and the offset then
        self._used: tuple[float, float] | None = None

    def observe(self, board_s: float, host_s: float) -> None:
        offset_s = host_s - board_s
        if self._best:
            offset_s = min(offset_s, self._best[1] + _DRIFT * max(board_s - self._best[0], 0))
        self._best = board_s, offset_s

    def measure(self, board_s: float, offset_s: float) -> None:
        """An offset from round trips, which needs no help from arrivals."""
        self._best = board_s, offset_s

    def advance(self, board_s: float) -> tuple[list[float], list[float]]:
        """Board times and offsets to interpolate up to `board_s`. They bend, so that no stamp steps back."""
        assert self._best
        then_s, before_s = self._used or (board_s, self._best[1])
        offset_s = max(self._best[1], before_s - _SLEW * max(board_s - then_s, 0))
        self._used = board_s, offset_s
        return [then_s, board_s], [before_s, offset_s]


def load_lsl() -> Any:
    try:
        return require("pylsl", "lsl", "--lsl")
    except RuntimeError:  # how pylsl reports a wheel without the native library
        raise MissingExtra(
            "--lsl needs liblsl, which pylsl could not load. Install it with: "
            "conda install -c conda-forge liblsl, or set PYLSL_LIB to its path"
        ) from None


class Publisher:
    """Three outlets for a board: IMU, EMG if it has any, and a marker for each window.

    `monotonic` is the clock that the take's records are on. Only one of several boards has a `timeline`.
    """

    def __init__(self, monotonic: Callable[[], float], timeline: Timeline | None = None) -> None:
        self._lsl = load_lsl()
        self._timeline = timeline
        self._monotonic = monotonic
        self._outlets: dict[str, Any] = {}
        self._described: dict[str, Any] | None = None
        self._clocks: dict[bytes, BoardClock] = {}
        self._failed = False

    def publish(self, news: Iterable[News]) -> list[LinkNews]:
        """Returns what to tell the user. Trouble here must not stop the recording."""
        if self._failed:
            return []
        try:
            self._publish(list(news))
        except RuntimeError as error:
            self._failed = True
            return [LinkNews(f"LSL failed, so nothing more is published; recording goes on: {error}")]
        return []

    def close(self) -> None:
        if any(outlet.have_consumers() for outlet in self._outlets.values()):
            time.sleep(_LINGER_S)
        self._outlets.clear()

    def _publish(self, news: list[News]) -> None:
        for item in news:
            # Early, so that a recorder can connect before the first window.
            if isinstance(item, StreamStarted) and item.trusted and not self._outlets:
                self._open(item.header)
        accepted = [item for item in news if isinstance(item, WindowChecked) and item.status.accepted]
        for event in accepted:  # all of them first: in a backlog only the last came on time
            assert event.header and event.window and event.received
            clock = self._clocks.setdefault(event.header.stream_id, BoardClock())
            clock.observe(_imu_times(event.header, event.window)[-1], event.received.monotonic_ns / 1e9)
        for event in accepted:
            self._push(event)

    def _push(self, event: WindowChecked) -> None:
        header, window, verdict = event.header, event.window, event.verdict
        assert header and window and verdict
        self._open(header)
        setup, imu_s = header.setup, _imu_times(header, window)
        clock = self._clocks[header.stream_id]
        if self._timeline and (measured := self._timeline.so_far(header.stream_id, imu_s[-1])):
            clock.measure(imu_s[-1], measured[0])
        knots = clock.advance(imu_s[-1])
        # Another thread may run between the two readings, which only ever lowers their difference.
        to_lsl_s = max(self._lsl.local_clock() - self._monotonic() for _ in range(3))

        def stamps(board_s: Floats) -> Any:
            return (board_s + np.interp(board_s, *knots) + to_lsl_s).tolist()

        marker = {
            "sequence": event.sequence,
            "tier": verdict.tier,
            "score": verdict.score,
            "authenticity": event.status.value,
            "laws_failed": verdict.laws_that("failed"),
            "bad_channels": verdict.bad_channels(),
            "stream_id": header.stream_id.hex(),
        }
        if "lead_off" in setup.trailer:
            marker["lead_off"] = [f"emg{number}" for number in window.channels_off()]
        self._outlets["windows"].push_sample([json.dumps(marker)], stamps(imu_s[:1])[0])
        imu = _values(window.imu) * setup.si_per_count
        self._outlets["imu"].push_chunk(imu[:, : 6 if setup.gyro_scale else 3].tolist(), stamps(imu_s))
        if len(window.emg):
            step_s = (imu_s[1] - imu_s[0]) * len(imu_s) / len(window.emg)  # its rows span the window too
            emg_s = imu_s[0] + window.emg_offset_us / 1e6 + np.arange(len(window.emg)) * step_s
            emg = _values(window.emg) * (setup.emg_uv_per_count or 1)
            self._outlets["emg"].push_chunk(emg.tolist(), stamps(emg_s))

    def _open(self, header: Header) -> None:
        """Outlets outlive a reboot, unless it changed what they describe."""
        lineage = {name: value for name, value in header.fields.items() if not name.startswith("boot_")}
        lineage |= {"key": header.identity.hex(), "algorithm": header.algorithm}
        if lineage == self._described:
            return
        self.close()
        self._described, setup = lineage, header.setup
        imu = [(f"a{axis}", "m/s^2", "Acceleration") for axis in "xyz"]
        imu += [(f"g{axis}", "rad/s", "AngularVelocity") for axis in "xyz" if setup.gyro_scale]
        self._add("imu", "IMU", setup.imu_rate_mhz / 1000, "float32", imu)
        if setup.emg_channels:
            unit = "microvolts" if setup.emg_scale else "counts"
            emg = [(f"emg{n}", unit, "EMG") for n in range(setup.emg_channels)]
            self._add("emg", "EMG", setup.emg_rate_hz, "float32", emg)
        self._add("windows", "Markers", 0, "string", [("window", "JSON", "Marker")])

    def _add(
        self, role: str, kind: str, rate_hz: float, form: str, channels: list[tuple[str, str, str]]
    ) -> None:
        assert self._described
        key = self._described["key"]
        info = self._lsl.StreamInfo(
            f"s2s-{key[:8]}-{role}", kind, len(channels), rate_hz, form, f"s2s-{key}-{role}"
        )
        listed = info.desc().append_child("channels")
        for channel in channels:
            entry = listed.append_child("channel")
            for name, value in zip(("label", "unit", "type"), channel, strict=True):
                entry.append_child_value(name, value)
        ours = info.desc().append_child("s2s")
        ours.append_child_value("version", str(VERSION))
        ours.append_child_value("lineage", json.dumps(self._described))
        self._outlets[role] = self._lsl.StreamOutlet(info)


def _imu_times(header: Header, window: BoardWindow) -> Floats:
    rate_hz = (window.imu_rate_mhz or header.setup.imu_rate_mhz) / 1000
    return window.start_us / 1e6 + np.arange(len(window.imu), dtype=np.float64) / rate_hz


def _values(counts: Counts) -> Floats:
    """A lost row keeps its place as NaN, because LSL's readers take the rate to be even."""
    return np.where(counts[:, :1] == LOST, np.nan, counts.astype(np.float64))
