"""A cable that is pulled for a while, so that the demo can show what a card is for."""

from s2s_host._sim.wearable import Wearable
from s2s_host._stream.listen import Link
from s2s_host._stream.port import PortError

_AWAY = range(1, 4)  # the latest window, while the cable is out: so windows 2 to 4 never arrive


class Dropout:
    """The port of a wearable, which runs on while it is away."""

    def __init__(self, board: Wearable) -> None:
        self.name = board.name
        self._board = board
        self._open = True

    def link(self) -> Link:
        own = self._board.link()
        return Link(self, own.clock, lambda elapsed_s: self._open and own.ended(elapsed_s))

    def open(self) -> None:
        if self._is_away():
            self._board.read()
            raise PortError(f"{self.name} is unplugged")
        self._open = True

    def read(self) -> bytes:
        if self._is_away():
            raise PortError(f"{self.name} has gone away")
        return self._board.read()

    def write(self, command: bytes) -> None:
        self._board.write(command)

    def close(self) -> None:
        self._open = False

    def _is_away(self) -> bool:
        return self._board.sequence in _AWAY and not self._board.finished
