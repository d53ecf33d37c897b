"""Notices a port that sends no frames, and a board that starts but never streams."""

from dataclasses import dataclass

from s2s_host._stream.frames import PORT_NEWS, Deframer, Frame, Kind
from s2s_host._stream.network import NetworkStatus
from s2s_host._stream.preview import is_preview

SILENCE_S = 6.0  # over two windows, since a board may send only one frame in each
STARTING_S = 20.0  # an emulated Pico takes about 4.4 s
PAUSE_S = 2.0  # a longer gap between two reads means that this program was not running
_PROMPT = b">>> "


@dataclass(frozen=True)
class LinkNews:
    """Something about the port. Unlike an event it is not in the recording, and fails nothing."""

    message: str
    healthy: bool = False
    gone: bool = False  # the port has just gone away


class SilenceWatch:
    """Times are in seconds of listening, which leave out any pause of this program."""

    def __init__(self, port_name: str, now_s: float) -> None:
        self.silent = False  # it has complained, and no stream has come since
        self.heard = False  # a frame has come
        self.unrecorded_bytes = 0  # of the frames that the last `feed` completed
        self._name = port_name
        self._deframer = Deframer()  # our own, since the take may delay its events
        self._last_frame_s = now_s
        self._unframed = b""  # the end of what has come since then
        self._starting_since_s: float | None = None
        self._stuck = False
        self._network: NetworkStatus | None = None

    def feed(self, data: bytes, now_s: float) -> list[LinkNews]:
        news = []
        frames = [item for item in self._deframer.feed(data) if isinstance(item, Frame)]
        self.unrecorded_bytes = sum(
            len(frame.encode()) for frame in frames if is_preview(frame) or frame.kind in PORT_NEWS
        )
        frames = [frame for frame in frames if not is_preview(frame)]
        for frame in frames:
            if frame.kind == Kind.NETWORK:
                news += self._on_network(NetworkStatus.of(frame))
            else:
                news += self._on_starting(now_s) if frame.kind == Kind.STARTING else self._on_stream()
        if frames:
            self.heard, self._last_frame_s, self._unframed = True, now_s, b""
            return news
        self._unframed = (self._unframed + data)[-256:]
        # One step of starting, such as joining a network, may outlast the usual limit.
        limit_s = SILENCE_S if self._starting_since_s is None or _PROMPT in self._unframed else STARTING_S
        if self.silent or now_s - self._last_frame_s < limit_s:
            return []
        self.silent = True
        return [LinkNews(f"{self._name} {self._describe(limit_s)}")]

    def _on_starting(self, now_s: float) -> list[LinkNews]:
        if self._starting_since_s is None:
            self._starting_since_s, self.silent = now_s, False
            return [LinkNews(f"{self._name} is starting", healthy=True)]
        if self._stuck or now_s - self._starting_since_s < STARTING_S:
            return []
        self._stuck = self.silent = True
        return [
            LinkNews(
                f"{self._name} has been starting for {STARTING_S:.0f} s, so it may be restarting over and "
                "over: check its power supply, then run `s2s-host doctor`"
            )
        ]

    def _on_network(self, status: NetworkStatus | None) -> list[LinkNews]:
        if status is None or status == self._network:
            return []
        self._network = status
        return [LinkNews(f"{self._name} {status.describe()}", healthy=not status.serving)]

    def _on_stream(self) -> list[LinkNews]:
        was_away = self.silent or self._starting_since_s is not None
        self.silent, self._stuck, self._starting_since_s = False, False, None
        return [LinkNews(f"{self._name} is sending frames", healthy=True)] if was_away else []

    def _describe(self, limit_s: float) -> str:
        if _PROMPT in self._unframed:
            return "is at the MicroPython prompt, so the firmware is not running: reset the board"
        if self._starting_since_s is not None:
            return f"began to start, and has been silent for {limit_s:.0f} s since: run `s2s-host doctor`"
        what = "has sent no frame, only other bytes," if self._unframed else "has been silent"
        return f"{what} for {limit_s:.0f} s: is it the right port, and is the firmware running?"


class ListeningTime:
    """A clock that stands still while this program is stopped, as by Ctrl-Z or a computer's sleep."""

    def __init__(self, now_s: float) -> None:
        self.seconds = 0.0
        self._read_s = now_s

    def advance(self, now_s: float) -> list[LinkNews]:
        gap_s, self._read_s = now_s - self._read_s, now_s
        if gap_s <= PAUSE_S:
            self.seconds += gap_s
            return []
        message = f"this program was paused for {gap_s:.0f} s, so windows of that time may be missing"
        return [LinkNews(message, healthy=True)]
