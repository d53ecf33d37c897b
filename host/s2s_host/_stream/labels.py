"""The host's records of who wore the board and what they did. The closing frame seals them into the take."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self, get_args

from s2s_host._stream.frames import Frame, Kind
from s2s_host._stream.messages import Malformed

MOST_CHARACTERS = 200  # of a subject, a session or a label
_MOST_US = 2**32 * 10**6  # a board counts its seconds in 32 bits

# What became of an attempt at a gesture. Only one that is kept is a training label. A mark is no attempt.
Outcome = Literal["kept", "rejected", "lost", "interrupted", "mark"]


def checked_text(text: str) -> str:
    """Without the spaces around it, which would make "P1 " another subject than "P1"."""
    if not (text := text.strip()) or len(text) > MOST_CHARACTERS:
        raise ValueError(f"it must be 1 to {MOST_CHARACTERS} characters, and not all spaces")
    return text


@dataclass(frozen=True)
class Label:
    """A span or an instant, on the clock of one boot of the board."""

    label: str
    outcome: Outcome
    stream: str  # the boot's stream id, in hex
    start_us: int
    stop_us: int
    error_us: int | None  # the most that either may be off; None if the board never told its time
    repetition: int = 0
    attempt: int = 0
    reason: str = ""  # why it was not kept

    def record(self) -> Frame:
        return Frame.unsigned(Kind.LABEL, json.dumps(asdict(self)).encode())

    @classmethod
    def parse(cls, frame: Frame) -> Self:
        body = _json_object(frame)
        types = dict.fromkeys(("label", "outcome", "stream", "reason"), (str,))
        values: dict[str, Any] = {name: body.get(name) for name in cls.__dataclass_fields__}
        for name, value in values.items():
            if type(value) not in types.get(name, (int,)) and not (name == "error_us" and value is None):
                raise Malformed(f"its field {name} is absent or of the wrong type")
            if isinstance(value, int) and abs(value) > _MOST_US:
                raise Malformed(f"its field {name} is out of range")
        label = cls(**values)
        if label.outcome not in get_args(Outcome) or label.stop_us < label.start_us:
            raise Malformed("it has an unknown outcome, or ends before it starts")
        return label


def presses(field: int) -> tuple[int, list[float]]:
    """From a window's `button` field: how many there were, and the seconds to the first and the last."""
    count, first_ms, last_ms = field >> 24, field & 0xFFF, field >> 12 & 0xFFF
    return count, [first_ms / 1000, last_ms / 1000][:count]


def metadata_record(metadata: dict[str, str]) -> Frame:
    return Frame.unsigned(Kind.METADATA, json.dumps(metadata).encode())


@dataclass
class TakeLabels:
    """What the records of one recording say."""

    metadata: dict[str, str] = field(default_factory=dict)
    labels: list[Label] = field(default_factory=list)

    def add(self, frame: Frame) -> None:
        if frame.kind == Kind.LABEL:
            self.labels.append(Label.parse(frame))
            return
        metadata = _json_object(frame)
        if not all(isinstance(value, str) for value in metadata.values()):
            raise Malformed("it holds something other than text")
        self.metadata |= metadata


def _json_object(frame: Frame) -> dict[str, Any]:
    try:
        body = json.loads(frame.content.decode())
    except (ValueError, RecursionError):
        raise Malformed("its body is not JSON") from None
    if not isinstance(body, dict):
        raise Malformed("its body is not a JSON object")
    return body
