"""The short stream that a pre-flight judges: rest, then movement. It is kept in memory only."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from s2s_host._device.keys import Trust
from s2s_host._signals import BoardWindow
from s2s_host._stream.events import Code, Notice, StreamStarted, WindowChecked
from s2s_host._stream.listen import LinkNews, News, Session
from s2s_host._stream.port import Port
from s2s_host._stream.take import Take
from s2s_host._stream.verifier import Verifier

REST_WINDOWS = 4  # the first began before the prompt, so only the others count as rest
WINDOWS = 10
LIMIT_S = 29.0
_IDLE_S = 0.01

REST_PROMPT = "Rest the limb on something firm, relax, and keep still until the next prompt (about 8 s)."
MOVE_PROMPT = (
    "Now move briskly for 15 s, with short pauses, and turn the sensor about all three axes: "
    "bend the limb, twist it, and swing it from side to side, over and over."
)


@dataclass(frozen=True)
class Heard:
    """One window that could be judged."""

    place: int  # 0 for the first that answered our challenge
    window: BoardWindow
    result: dict[str, Any]


@dataclass
class Trial:
    started: StreamStarted | None = None
    heard: list[Heard] = field(default_factory=list)
    refused: list[WindowChecked] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    interruption: str = ""  # why it was given up
    places: int = 0  # how many windows it spans, whether they arrived or not
    _first: int | None = None

    @property
    def over(self) -> bool:
        return self.places >= WINDOWS or bool(self.interruption)

    @property
    def enough(self) -> bool:
        """On a slow board, the last window may come after LIMIT_S."""
        return self.places >= WINDOWS - 1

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
        place = event.sequence - self._first
        if place < self.places or self.started is None or event.header != self.started.header:
            return
        self.places = min(place + 1, WINDOWS)
        if event.result and place < WINDOWS:
            self.heard.append(Heard(place, event.window, event.result))


def conduct(
    port: Port, trust: Trust, prompt: Callable[[str], None], clock: Callable[[], float] = time.monotonic
) -> Trial:
    """Prompt the wearer and listen on an open port, until the trial is over or LIMIT_S has passed."""
    session, trial = Session(port, Take(Verifier(trust)), clock), Trial()
    give_up_at = clock() + LIMIT_S
    prompt(REST_PROMPT)
    while not trial.over and clock() < give_up_at:
        resting, booting = trial.places < REST_WINDOWS, trial.started is None
        for news in session.step():
            if not trial.over:
                trial.add(news)
        if booting and trial.started:
            give_up_at = clock() + LIMIT_S  # opening the port resets some boards
        if resting and trial.places >= REST_WINDOWS and not trial.over:
            prompt(MOVE_PROMPT)
        if session.idle:
            time.sleep(_IDLE_S)
    return trial
