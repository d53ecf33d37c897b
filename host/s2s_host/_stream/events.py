"""What the verifier tells its consumers."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from s2s_host._signals import BoardVerdict, BoardWindow
from s2s_host._stream.messages import Header, HostTime


class Status(StrEnum):
    """The fate of one received window."""

    VERIFIED = "verified"  # an enrolled key signed it, in this take, and the reference agrees
    UNCHECKED = "unchecked"  # the same, but a law drew on earlier windows that the host lacks
    ALTERED = "altered"
    REPLAYED = "replayed"
    NOT_LIVE = "not-live"
    REORDERED = "reordered"
    UNTRUSTED = "untrusted"  # its key is not enrolled
    WRONG_KEY = "wrong-key"  # it claims an enrolled key that did not sign it
    REVOKED = "revoked"
    NO_HEADER = "no-header"
    DISAGREEING = "disagreeing"
    UNKNOWN_LAWS = "unknown-laws"

    @property
    def accepted(self) -> bool:
        return self in (Status.VERIFIED, Status.UNCHECKED)


class Code(StrEnum):
    """What a `Notice` is about."""

    # These leave a take ok.
    SKIPPED = "skipped"
    LINE_DAMAGE = "line-damage"  # a window that it cost is also reported as MISSING
    BOARD_STATUS = "board-status"
    REBOOT = "reboot"
    CLOSED = "closed"
    # These fail it.
    MISSING = "missing"
    ALTERED_FRAME = "altered-frame"  # a header or closing frame
    UNTRUSTED_STREAM = "untrusted-stream"
    KEY_CHANGED = "key-changed"
    MALFORMED = "malformed"
    UNKNOWN_VERSION = "unknown-version"
    FILE_DAMAGE = "file-damage"
    EDITED = "edited"
    APPENDED = "appended"
    NOT_CLOSED = "not-closed"
    EMPTY = "empty"

    @property
    def fails(self) -> bool:
        return self not in (Code.SKIPPED, Code.LINE_DAMAGE, Code.BOARD_STATUS, Code.REBOOT, Code.CLOSED)


@dataclass(frozen=True)
class StreamStarted:
    """The first sight of a boot's header. Its text fields are the sender's: escape them for display."""

    header: Header
    key_name: str | None  # of the enrolled key that it claims
    trusted: bool


@dataclass(frozen=True)
class WindowChecked:
    """One received window. Unless `authentic`, every field from the board is only a claim."""

    status: Status
    reason: str  # plain words; empty when verified
    sequence: int | None = None  # None if the frame is unreadable
    header: Header | None = None
    window: BoardWindow | None = None  # None without a header, or when the signature fails
    verdict: BoardVerdict | None = None
    result: dict[str, Any] | None = None  # as certify() returns: the signed verdict, or ours if they disagree
    authentic: bool = False  # an enrolled, unrevoked key signed exactly these bytes
    key_name: str | None = None
    received: HostTime | None = None  # when its last byte reached the host
    signed_after_utc_ms: int | None = None  # the time in the challenge it signs, if this host sent that


@dataclass(frozen=True)
class Notice:
    """Anything else that happened. The message is safe to print."""

    code: Code
    message: str
    count: int = 1  # windows for MISSING; bytes for SKIPPED and LINE_DAMAGE


Event = StreamStarted | WindowChecked | Notice
