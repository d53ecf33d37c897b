"""Listens to a board that has just been reset, until it has sent verified windows or shown why it cannot."""

from contextlib import closing
from dataclasses import dataclass, field

from s2s_host._core.provenance import Code, Header, Status
from s2s_host._stream.events import Notice, StreamStarted, WindowChecked
from s2s_host._stream.listen import IDLE_S, REOPEN_S, HostClock, News, Session
from s2s_host._stream.port import Port, PortError
from s2s_host._stream.silence import LinkNews
from s2s_host._stream.take import Take
from s2s_host._stream.verifier import Verifier
from s2s_host._trust.keys import Trust

SIGN_OF_LIFE_S = 20.0  # for the port to come back, and again for the first frame
PATIENCE_S = 90.0  # for each window once the firmware has spoken, which is far more than a board needs
_RESETTING_S = 0.5  # mpremote returns just before the board resets
_MOST_RESTARTS = 2
_CRASHED = "the firmware stopped"  # as the firmware's last words begin

_POWER = "Check the cable and the power supply, and try without the sensors' power"
_MEMORY = "It ran out of memory: flash it with fewer EMG channels or a lower rate, and remove any boot.py"


@dataclass
class Restart:
    """What came from the board. Only windows that answer this host's challenge count."""

    windows: list[WindowChecked] = field(default_factory=list)
    header: Header | None = None
    first_window_s: float | None = None  # from the reset
    damaged_frames: int = 0
    statuses: list[str] = field(default_factory=list)  # the faults that the board reported
    problem: str = ""  # why the windows that were wanted did not come

    @property
    def verified(self) -> int:
        return sum(window.status is Status.VERIFIED for window in self.windows)


class _Observer:
    def __init__(self, flash_id: str | None) -> None:
        self.result = Restart()
        self._flash_id = flash_id
        self._complaint = ""  # the latest about the port, unless that has passed
        self._streams = self._absences = 0

    def add(self, news: News) -> None:
        if isinstance(news, LinkNews):
            self._complaint = "" if news.healthy else news.message.partition("; waiting")[0]
            self._absences += news.gone
        elif isinstance(news, StreamStarted):
            self._add_stream(news.header)
        elif isinstance(news, WindowChecked):
            self._add_window(news)
        else:
            self._add_notice(news)
        if max(self._streams - 1, self._absences - 1) >= _MOST_RESTARTS:
            self._fail(f"the board restarts over and over. {_POWER}")

    def give_up(self) -> None:
        if self.result.statuses:
            self._fail(self.result.statuses[-1])
        elif self.result.damaged_frames:
            self._fail(f"{self.result.damaged_frames} frames arrived damaged. Try another cable or port")
        else:
            self._fail(self._complaint or f"no window came in {PATIENCE_S:.0f} s. {_POWER}")

    def _add_stream(self, header: Header) -> None:
        self.result.header = header
        self._streams += 1
        if self._flash_id not in (None, header.flash_id):
            self._fail("the board on this port is not the one that was flashed")

    def _add_window(self, window: WindowChecked) -> None:
        if window.status.accepted:
            if window.signed_after_utc_ms is not None:
                self.result.windows.append(window)
        elif window.status not in (Status.NO_HEADER, Status.NOT_LIVE):  # as after any late join
            self._fail(f"a window was refused as {window.status.value}: {window.reason}")

    def _add_notice(self, notice: Notice) -> None:
        self.result.damaged_frames += notice.code is Code.LINE_DAMAGE
        if notice.code is not Code.BOARD_STATUS:
            return
        repeated = notice.message in self.result.statuses
        if not repeated:
            self.result.statuses.append(notice.message)
        if _CRASHED in notice.message:
            self._fail(notice.message + (f". {_MEMORY}" if "MemoryError" in notice.message else ""))
        elif repeated and self.result.header is None:  # it is waiting for something, such as its IMU
            self._fail(notice.message)

    def _fail(self, problem: str) -> None:
        self.result.problem = self.result.problem or problem


def reopen(port: Port, clock: HostClock) -> None:
    """A reset takes a USB port away for a moment. Raises PortError if it stays away."""
    clock.sleep(_RESETTING_S)
    deadline_s = clock.seconds() + SIGN_OF_LIFE_S
    while True:
        try:
            return port.open()
        except PortError:
            if clock.seconds() >= deadline_s:
                raise
            clock.sleep(REOPEN_S)


def await_windows(
    port: Port, trust: Trust, count: int, flash_id: str | None = None, clock: HostClock | None = None
) -> Restart:
    """Open the port, wait for `count` verified windows, and close it. The board streams on."""
    clock = clock or HostClock()
    observer, reset_s = _Observer(flash_id), clock.seconds()
    result = observer.result
    try:
        reopen(port, clock)
    except PortError as error:
        return Restart(problem=f"the port did not come back after the reset: {error}")
    with closing(port):
        session = Session(port, Take(Verifier(trust), clock=clock.now), clock.seconds)
        progress_s = 0.0
        while result.verified < count and not result.problem:
            before = result.verified
            for news in session.step():
                observer.add(news)
            if result.verified > before:
                progress_s = session.listened_s
                result.first_window_s = result.first_window_s or clock.seconds() - reset_s
            elif session.listened_s - progress_s >= (PATIENCE_S if session.heard else SIGN_OF_LIFE_S):
                observer.give_up()
            if session.idle:
                clock.sleep(IDLE_S)
    return result
