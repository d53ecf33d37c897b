"""The short stream that a pre-flight judges, rest and then movement, from a board or a simulated one."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from s2s_host._core.provenance import Code
from s2s_host._core.signals import BoardSetup, BoardWindow
from s2s_host._core.verdict import Verdict
from s2s_host._device.flashes import Flash
from s2s_host._sim import runtime
from s2s_host._sim.board import board_windows
from s2s_host._sim.prompted import rest_then_move
from s2s_host._sim.slow_faults import SLOW_FAULTS, slow_fault
from s2s_host._sim.wearable import Wearable, demo_trust
from s2s_host._sim.whole_run import WHOLE_RUN, laid_over
from s2s_host._stream.events import Notice, StreamStarted, WindowChecked
from s2s_host._stream.listen import LinkNews, News, Session
from s2s_host._stream.port import Port
from s2s_host._stream.take import Take
from s2s_host._stream.verifier import Verifier
from s2s_host._trust.keys import KEY_BYTES, Trust
from s2s_host._trust.ledger import utc_now

REST_WINDOWS = 4  # the first began before the prompt, so only the others count as rest
WINDOWS = 10
LIMIT_S = 29.0
_IDLE_S = 0.01

# The simulated wearable of `preflight --demo`.
SETUP = BoardSetup(emg_channels=1)
_SIMULATED = "simulated"
_POWERED_S = 60.0  # strapping on takes a while, and a slow fault grows meanwhile

REST_PROMPT = "Rest the limb on something firm, relax, and keep still until the next prompt (about 8 s)."
MOVE_PROMPT = (
    "Now move briskly for 15 s, with short pauses, and turn the sensor about all three axes: "
    "bend the limb, twist it, and swing it from side to side, over and over."
)


State = Literal["passed", "warning", "failed", "not-checked"]


@dataclass(frozen=True)
class Outcome:
    """Of one check of a trial."""

    state: State
    message: str
    advice: str = ""


def passed(message: str) -> Outcome:
    return Outcome("passed", message)


def warning(message: str, advice: str) -> Outcome:
    return Outcome("warning", message, advice)


def failed(message: str, advice: str) -> Outcome:
    return Outcome("failed", message, advice)


def not_checked(why: str) -> Outcome:
    return Outcome("not-checked", why)


@dataclass(frozen=True)
class TrialWindow:
    """A live window that has a verdict."""

    index: int  # 0 for the first that answered our challenge
    window: BoardWindow
    verdict: Verdict


@dataclass
class Trial:
    started: StreamStarted | None = None
    judged: list[TrialWindow] = field(default_factory=list)
    refused: list[WindowChecked] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    interruption: str = ""  # why the trial ended early
    spanned: int = 0  # how many windows it has spanned, whether they arrived or not
    _first: int | None = None

    @property
    def over(self) -> bool:
        return self.spanned >= WINDOWS or bool(self.interruption)

    @property
    def long_enough(self) -> bool:
        """On a slow board, the last window may come after LIMIT_S."""
        return self.spanned >= WINDOWS - 1

    def add(self, news: News) -> None:
        if isinstance(news, WindowChecked):
            self._add_window(news)
        elif isinstance(news, LinkNews):
            if not news.healthy:
                self.interruption = news.message.partition("; waiting")[0]
        elif isinstance(news, StreamStarted):
            if self._first is None:
                self.started = news
            else:
                self.interruption = "the board restarted"
        elif self._first is not None or news.code is not Code.MISSING:
            self.notices.append(news)

    def _add_window(self, event: WindowChecked) -> None:
        if self._first is None and event.signed_after_utc_ms is not None:
            # What waited in the port's buffers is from before the prompt, and says nothing about now.
            self._first = event.sequence
            self.refused.clear()
        if not event.status.accepted:
            self.refused.append(event)
        if self._first is None or event.sequence is None or event.window is None:
            return
        index = event.sequence - self._first
        if index < self.spanned or self.started is None or event.header != self.started.header:
            return
        self.spanned = min(index + 1, WINDOWS)
        if event.verdict and index < WINDOWS:
            self.judged.append(TrialWindow(index, event.window, event.verdict))


def run_trial(
    port: Port, trust: Trust, prompt: Callable[[str], None], clock: Callable[[], float] = time.monotonic
) -> Trial:
    """Prompt the wearer and listen on an open port, until the trial is over or LIMIT_S has passed."""
    session, trial = Session(port, Take(Verifier(trust)), clock), Trial()
    give_up_at = clock() + LIMIT_S
    prompt(REST_PROMPT)
    while not trial.over and clock() < give_up_at:
        resting, booting = trial.spanned < REST_WINDOWS, trial.started is None
        for news in session.step():
            if not trial.over:
                trial.add(news)
        if booting and trial.started:
            give_up_at = clock() + LIMIT_S  # opening the port resets some boards
        if resting and trial.spanned >= REST_WINDOWS and not trial.over:
            prompt(MOVE_PROMPT)
        if session.idle:
            time.sleep(_IDLE_S)
    return trial


def prompted_windows(fault: str | None = None, seed: int = 0) -> list[BoardWindow]:
    # One to spare, in case the first is signed before the challenge arrives.
    signals = rest_then_move(REST_WINDOWS * SETUP.window_s, (WINDOWS + 1) * SETUP.window_s, seed)
    if fault in SLOW_FAULTS:
        # What happens midway through a take happens here midway through the movement.
        midway_s = _POWERED_S + (REST_WINDOWS + WINDOWS) / 2 * SETUP.window_s
        broken = slow_fault(fault, 2 * midway_s)(replace(signals, t=signals.t + _POWERED_S))
        return list(board_windows(replace(broken, t=signals.t), SETUP))
    if fault in WHOLE_RUN:
        return list(board_windows(laid_over(signals, fault), SETUP))
    return list(board_windows(signals, SETUP, fault, seed))


def simulated(fault: str | None) -> tuple[Wearable, Trust, list[Flash]]:
    board = Wearable(prompted_windows(fault), SETUP, secrets.token_bytes(KEY_BYTES), fast=True)
    return board, *enrolled(board)


def enrolled(board: Wearable) -> tuple[Trust, list[Flash]]:
    """The trust and the record of flashing that a real board would have, in memory only."""
    lineage = runtime.load("s2s.lineage")
    firmware_sha256, limits_sha256 = lineage.digests(lineage.package_folder())
    flash = Flash(
        flash_id=_SIMULATED,
        flashed_at=utc_now(),
        board=_SIMULATED,
        unique_id=None,
        micropython=_SIMULATED,
        architecture=_SIMULATED,
        firmware_sha256=firmware_sha256,
        limits_sha256=limits_sha256,
        key_id=board.identity.hex(),
        config={},
    )
    return demo_trust(board), [flash]
