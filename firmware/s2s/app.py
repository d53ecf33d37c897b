"""Wires the stages: sample, judge, sign, send. The hardware comes in as arguments."""

from micropython import const

from .link import REPEAT_MS, Commands, Sender
from .wire import Encoder, status_frame

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Protocol

    from .card import Card
    from .link import Clock, Link
    from .preview import Previews
    from .window import Setup, Verdict, Window
    from .wire import Signer

    class Sensors(Protocol):
        sequence: int  # of the window last taken. It counts every window since boot, dropped ones too
        fault: str | None  # what is wrong now, in words for the user
        time_s: int  # a recent whole second of the device time that windows start on

        def past_us(self, ticks_us: int) -> int:
            """How long after `time_s` the clock read this."""

        def poll(self) -> None:
            """Collect samples. Called every few milliseconds, also while a taken window is worked on."""

        def take(self) -> Window | None:
            """The oldest finished window, which must stay untouched until `release`."""

        def release(self) -> None: ...

    class Judge(Protocol):
        def judge(self, window: Window, pause: Callable[[], None]) -> Verdict: ...

        def forget(self) -> None: ...


_TAKE_ID_BYTES = const(8)  # the start of every challenge of one take
_ALERT_MS = const(50)  # a host that has just been told the time asks again within this


class App:
    """`description` comes from `lineage.describe`. `on_tier` hears of each verdict, for an LED or a gate."""

    def __init__(
        self,
        setup: "Setup",
        description: bytes,
        laws: "Judge",
        signer: "Signer",
        sensors: "Sensors",
        clock: "Clock",
        link: "Link",
        buffer: bytearray | None = None,  # for frames; the laws may use the same memory
    ) -> None:
        self.on_tier: Callable[[int], None] | None = None
        self.on_watched: Callable[[], None] | None = None  # called if a host asks for previews or the time
        self.load_previews: Callable[[Sender], Previews | None] | None = None  # called at the first request
        self._previews: Previews | None = None
        self._card: Card | None = None
        self.alert = False  # the loop should not nap, or the host's next request would lie unread
        self._told_ms = 0
        self._laws = laws
        self._sensors = sensors
        self._clock = clock
        self._pause = sensors.poll  # bound once: doing so allocates
        self._encoder = Encoder(setup, signer, description, self._pause, buffer)
        self._commands = Commands(link, clock)
        self.sender = Sender(link, clock)
        self._challenge = self._commands.challenge
        self._first = self._last = -1  # the take's first window, and the latest one
        self._header_ms = clock.ticks_ms()
        self._header_due = True
        self._fault: str | None = None  # as last reported
        self._seal: bytes | None = None

    def log_to(self, open_card: "Callable[[Encoder], Card]") -> "Card":
        self._card = open_card(self._encoder)
        return self._card

    def pause(self) -> None:
        """For whoever must wait: sampling and previews go on."""
        self._pause()

    def run(self) -> None:
        while True:
            if not self.step():
                self._clock.sleep_ms(1)

    def step(self) -> bool:
        """Do the next piece of work, and return whether there was any."""
        self._pause()
        commands, sender = self._commands, self.sender
        commands.poll()
        if self.alert and self._clock.ticks_diff(self._clock.ticks_ms(), self._told_ms) > _ALERT_MS:
            self.alert = False
        if commands.seal or commands.preview or commands.card or commands.challenge is not self._challenge:
            self._obey(commands)
        return sender.push() or (not sender.busy and self._start_frame())

    def sending(self) -> bool:
        """Whether a frame waits for the link, so that the loop should soon try again."""
        return self.sender.busy or (self._previews is not None and self._previews.busy())

    def _obey(self, commands: Commands) -> None:
        if commands.challenge is not self._challenge:
            if commands.challenge[:_TAKE_ID_BYTES] != self._challenge[:_TAKE_ID_BYTES]:
                self._first = -1
                self._header_due = True  # so that a host that has just joined need not wait
                if self._card:
                    self._card.ask(b"")  # or this take would get windows that the last one asked for
            self._challenge = commands.challenge
        if commands.seal:
            self._seal, commands.seal = commands.seal, None
            self._header_due = True  # a closing frame cannot be checked without one
        if commands.card:
            if self._card:
                self._card.ask(commands.card)
            commands.card = None
        if commands.preview:
            commands.preview = False
            if self.on_watched:
                self.on_watched()
            if self.load_previews:
                self._previews, self.load_previews = self.load_previews(self.sender), None
            if self._previews:
                self._previews.renew()
                self._pause = self._encoder.pause = self._previews.poll

    def _start_frame(self) -> bool:
        now_ms = self._clock.ticks_ms()
        encoder, card = self._encoder, self._card
        fault = self._sensors.fault or (card.fault if card else None)
        if self._header_due or self._clock.ticks_diff(now_ms, self._header_ms) >= REPEAT_MS:
            self._header_due, self._header_ms = False, now_ms
            self._fault = None  # a fault that lasts is repeated after each header
            self.sender.start(encoder.header, len(encoder.header))
        elif self._seal:
            self._send_signed(encoder.closing(self._challenge, self._seal, self._first, self._last))
            self._seal = None
        elif fault and fault != self._fault:
            self._fault = fault
            frame = status_frame(fault)
            if card:
                card.note(frame)
            self.sender.start(frame, len(frame))
        else:
            return (
                self._start_window() or (self._commands.heard_us >= 0 and self._tell_time()) or self._serve()
            )
        return True

    def _send_signed(self, length: int) -> None:
        if self._card:
            self._card.append(length)
        self.sender.start(self._encoder.buffer, length)

    def _serve(self) -> bool:
        """The card answers a host only when the stream has nothing to send."""
        length = self._card.serve() if self._card and self.sender.finished() else -1
        if length > 0:
            self.sender.start(self._encoder.buffer, length)
        return length >= 0

    def _tell_time(self) -> bool:
        commands, sensors, encoder = self._commands, self._sensors, self._encoder
        heard_us, now_us = sensors.past_us(commands.heard_us), sensors.past_us(self._clock.ticks_us())
        self.sender.start(encoder.buffer, encoder.time(commands.token, sensors.time_s, heard_us, now_us))
        self.sender.push()
        commands.heard_us = -1
        if self.on_watched:
            self.on_watched()
        self.alert, self._told_ms = True, self._clock.ticks_ms()
        return True

    def _start_window(self) -> bool:
        window = self._sensors.take()
        if window is None:
            return False
        sequence = self._sensors.sequence
        if sequence != self._last + 1:
            self._laws.forget()
        verdict = self._laws.judge(window, self._pause)
        if self.on_tier:
            self.on_tier(verdict.tier)
        length = self._encoder.window(sequence, self._challenge, window, verdict)
        self._sensors.release()
        self._last = sequence
        if self._first < 0:
            self._first = sequence
        self._send_signed(length)
        return True
