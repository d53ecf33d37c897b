"""Where signed data came from, and what verifying it showed."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

from s2s_host._core.signals import BoardSetup


class Status(StrEnum):
    """The fate of one received window."""

    VERIFIED = "verified"  # an enrolled key signed it, in this take, and the reference agrees
    UNCHECKED = "unchecked"  # the same, but a law drew on earlier windows that the host lacks
    LOGGED = "logged"  # as verified or unchecked, but from a card, so no challenge shows when it was signed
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
        return self in (Status.VERIFIED, Status.UNCHECKED, Status.LOGGED)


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
class Problem:
    code: str  # a Status or a Code
    message: str  # of its first occurrence
    count: int


WINDOW_COUNTS = (
    "verified",
    "altered",
    "missing",
    "replayed",
    "reordered",
    "untrusted",
    "disagreeing",
    "unchecked",
    "logged",
)


@dataclass(frozen=True)
class Summary:
    ok: bool  # never true before a live take is closed
    windows: dict[str, int]  # each window is in exactly one count
    tiers: dict[str, int]  # of the accepted windows: verified, unchecked and logged
    streams: int
    closed: bool
    skipped_bytes: int
    damaged_frames: int
    problems: list[Problem]
    # These are of the accepted windows.
    laws_versions: list[int] = field(default_factory=list)
    causes: dict[str, int] = field(default_factory=dict)  # of rejection: windows by check, commonest first
    bad_channels: dict[str, dict[str, int]] = field(default_factory=dict)  # windows by channel and status
    logged: bool = False  # it is a card's log, not a live take
    fetched: int = 0  # windows that came from the card after a dropout

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Header:
    stream_id: bytes
    identity: bytes  # the public key, or an HMAC key's id
    algorithm: str
    flash_id: str
    boot_count: int
    laws_version: int
    setup: BoardSetup
    fields: dict[
        str, Any
    ]  # the whole JSON body: board, sensors, calibration, digests and any later additions
