"""A simulated wearable: the real firmware's App on CPython, behind the interface of a serial port."""

import secrets
import time
from array import array
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from s2s_host._core.signals import BoardSetup, BoardWindow
from s2s_host._sim import runtime
from s2s_host._sim.card import FolderCard
from s2s_host._stream.listen import HostClock, Link
from s2s_host._trust.keys import ED25519, Trust, TrustedKey

_TICKS_PERIOD = 1 << 30
_COPIED = [field.name for field in fields(BoardWindow) if field.name not in ("imu", "emg", "start_us")]


def fill_window(target: Any, source: BoardWindow) -> None:
    """Copy the host's form of a window into the firmware's."""
    for samples, counts in ((target.imu, source.imu), (target.emg, source.emg)):
        if counts.size > len(samples):
            raise ValueError("the window holds more samples than a board with this set-up can")
        samples[: counts.size] = array("h", counts.astype("=i2").tobytes())
    target.emg_count = len(source.emg) if source.emg.size else 0
    target.start_s, target.start_us = divmod(source.start_us, 1_000_000)
    for name in _COPIED:
        setattr(target, name, int(getattr(source, name)))


class Wearable:
    """Boots at the first `open`, `read` or `write`, and runs only inside `read`, which never waits.

    In real time a window is ready when its last sample is due; if `fast`, each read brings the next one.
    A None among `windows` is one that the board dropped. After the last, it still answers commands.
    `laws` and `laws_version` stand in for the firmware's own, and the folder `card` for an SD card.
    """

    name = "the simulated wearable"
    host_clock = HostClock()

    def __init__(
        self,
        windows: Iterable[BoardWindow | None],
        setup: BoardSetup,
        secret: bytes,
        algorithm: str = ED25519,
        *,
        fast: bool = False,
        flash_id: str = "simulated",
        boot_count: int = 1,
        laws: Any = None,
        laws_version: int | None = None,
        calibration: dict[str, Any] | None = None,
        monotonic: Callable[[], float] = time.monotonic,
        card: Path | None = None,
    ) -> None:
        window_module = runtime.load("s2s.window")
        # A set-up's terms are signed only as part of the header's calibration.
        terms = calibration["terms"] if calibration else None
        board_setup = window_module.Setup(**asdict(setup) | {"calibration": terms})
        signer = runtime.load("s2s.crypto").signer(algorithm, secret)
        if laws is None:
            laws = runtime.load("s2s.laws").Laws(board_setup)
        if laws_version is None:
            laws_version = runtime.load("s2s.limits").LAWS_VERSION
        sensors = {"imu": {"chip": "simulated"}} | (
            {"emg": {"chip": "simulated"}} if setup.emg_channels else {}
        )
        description = runtime.load("s2s.lineage").describe(
            board_setup,
            laws_version,
            "simulated",
            sensors,
            flash_id,
            boot_count,
            secrets.token_bytes(16),
            calibration,
            card is not None,
        )
        self.identity = bytes(signer.identity)
        self._fast = fast
        self._monotonic = monotonic
        self._booted_s: float | None = None
        self._clock = TickClock()
        self._link = _Link()
        self._sensors = _Sensors(windows, setup, window_module.Window(board_setup), self._clock)
        self._app = runtime.load("s2s.app").App(
            board_setup, description, laws, signer, self._sensors, self._clock, self._link
        )
        if card:
            slot, make_card = FolderCard(card), runtime.load("s2s.card").Card
            self._app.log_to(
                lambda encoder: make_card(
                    slot, slot.file_system, encoder, signer, self._clock, self._app.pause
                )
            )
        self._app.load_previews = lambda sender: runtime.load("s2s.preview").Previews(
            board_setup, _Filling(self._sensors, window_module.Window(board_setup)), self._clock, sender
        )

    @property
    def finished(self) -> bool:
        """Whether every window has been read, so that it is time to close the take."""
        return self._sensors.upcoming is None

    @property
    def sequence(self) -> int:
        """Of the latest window."""
        return self._sensors.sequence

    def link(self) -> Link:
        """For a take that lasts until the windows run out."""
        return Link(self, self.host_clock, lambda _: self.finished)

    def open(self) -> None:
        self._uptime_s()

    def read(self) -> bytes:
        if not self._fast:
            self._clock.now_s = self._uptime_s()
        elif not self.finished:
            self._clock.now_s = self._sensors.due_s
        while self._app.step() or self._link.incoming:
            pass
        data = bytes(self._link.outgoing)
        self._link.outgoing.clear()
        return data

    def write(self, command: bytes) -> None:
        self._uptime_s()
        self._link.incoming.extend(command)

    def close(self) -> None:
        """Like a real board it stays up, and can be opened again."""

    def _uptime_s(self) -> float:
        now_s = self._monotonic()
        if self._booted_s is None:
            self._booted_s = now_s
        return now_s - self._booted_s


class TickClock:
    def __init__(self) -> None:
        self.now_s = 0.0

    def ticks_ms(self) -> int:
        return int(self.now_s * 1000) % _TICKS_PERIOD

    def ticks_us(self) -> int:
        return int(self.now_s * 1e6) % _TICKS_PERIOD

    def ticks_diff(self, later: int, earlier: int) -> int:
        return (later - earlier + _TICKS_PERIOD // 2) % _TICKS_PERIOD - _TICKS_PERIOD // 2


class _Link:
    def __init__(self) -> None:
        self.incoming: deque[int] = deque()
        self.outgoing = bytearray()

    def read(self) -> int:
        return self.incoming.popleft() if self.incoming else -1

    def write(self, buffer: bytes, start: int, stop: int) -> int:
        self.outgoing += buffer[start:stop]
        return stop - start


class _Sensors:
    fault = None

    def __init__(
        self, windows: Iterable[BoardWindow | None], setup: BoardSetup, window: Any, clock: TickClock
    ) -> None:
        self.sequence = -1
        self._numbered = ((number, item) for number, item in enumerate(windows) if item is not None)
        self.upcoming = next(self._numbered, None)
        self._window_s = setup.window_s
        self._window = window
        self._clock = clock

    @property
    def due_s(self) -> float:
        return (self.upcoming[0] + 1) * self._window_s if self.upcoming else float("inf")

    @property
    def progress(self) -> float:
        """The share of the upcoming window that lies in the past."""
        return min(max(1 - (self.due_s - self._clock.now_s) / self._window_s, 0), 1)

    @property
    def previous(self) -> Any:
        follows = self.upcoming is None or self.upcoming[0] == self.sequence + 1
        return self._window if follows and self.sequence >= 0 else None

    @property
    def time_s(self) -> int:
        return int(self._clock.now_s)

    def past_us(self, ticks_us: int) -> int:
        return self._clock.ticks_diff(ticks_us, self.time_s * 1_000_000)

    def poll(self) -> None:
        """The samples exist already."""

    def take(self) -> Any:
        if self.upcoming is None or self._clock.now_s < self.due_s:
            return None
        self.sequence, source = self.upcoming
        fill_window(self._window, source)
        return self._window

    def release(self) -> None:
        self.upcoming = next(self._numbered, None)


class _Filling:
    """The upcoming window as far as it would have been sampled by now, for previews."""

    def __init__(self, sensors: _Sensors, window: Any) -> None:
        self._sensors = sensors
        self._window = window

    @property
    def previous(self) -> Any:
        return self._sensors.previous

    def poll(self) -> None:
        self._sensors.poll()

    def behind(self) -> bool:
        return False  # this link takes everything at once

    def filling(self) -> Any:
        if self._sensors.upcoming:
            fill_window(self._window, self._sensors.upcoming[1])
        self._window.lead_off_lately = self._window.lead_off
        self._window.emg_count = int(self._window.emg_count * self._sensors.progress)
        return self._window

    def filled(self) -> int:
        return int(len(self._window.imu) // 6 * self._sensors.progress)


def demo_trust(*boards: Wearable) -> Trust:
    """Trusts these boards' Ed25519 keys, in memory only."""
    return {board.identity: TrustedKey("demo", ED25519, board.identity) for board in boards}.get
