"""What is inside the frames, and the commands a host sends. Nothing here decides trust."""

import hashlib
import json
import struct
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from s2s_host._core.provenance import Header
from s2s_host._core.signals import BoardSetup, BoardVerdict, BoardWindow
from s2s_host._stream.frames import PREFIX_BYTES, Cause, Frame, Kind, Noise

ID_BYTES = 32
TAKE_ID_BYTES = 8
CHALLENGE_BYTES = 24
SHARED_ID_BYTES = 16
MOST_BOARDS = 255
_PORT_BYTES = 200
_ALGORITHMS = {1: ("ed25519", 64), 2: ("hmac-sha256", 32)}
_LABELS: dict[int, bytes] = {
    Kind.HEADER: b"s2s/1 header\0",
    Kind.WINDOW: b"s2s/1 window\0",
    Kind.CLOSING: b"s2s/1 closing\0",
    Kind.OPENING: b"s2s/1 log\0",
}
_WINDOW_START = struct.Struct("<32s24sI")
_WINDOW_FIELDS = struct.Struct("<3IiIIi3I6B")
_TRAILER_FIELDS = ("lead_off", "button")  # those that this host reads. A later board may sign others
_MOST_TRAILER_FIELDS = 16
_CLOSING = struct.Struct("<32s24s32sii")
_CLOCK = struct.Struct("<qq")
_TIME = struct.Struct("<Iii4s4s")
_NOISE = struct.Struct("<BQ")
_MEMBER = struct.Struct("<16sBBqq")


class Malformed(ValueError):
    """A frame with a good CRC that does not follow the format."""


@dataclass(frozen=True)
class Signed:
    """A signed frame, split but not yet checked."""

    algorithm: str  # as the frame claims
    body: bytes
    signature: bytes
    digest: bytes  # of every byte before the signature
    message: bytes  # what the signature is over


@dataclass(frozen=True)
class WindowStart:
    """The part of a window that can be read without its header."""

    stream_id: bytes
    challenge: bytes
    sequence: int


@dataclass(frozen=True)
class Closing:
    stream_id: bytes
    challenge: bytes
    seal: bytes
    first: int  # -1 if the board has sent no window in this take
    last: int  # -1 if it has sent none since boot


@dataclass(frozen=True)
class HostTime:
    utc_ns: int
    monotonic_ns: int


@dataclass(frozen=True)
class TimeReply:
    token: bytes
    stream_prefix: bytes
    request_s: float  # device time, when the board read the request's first byte
    reply_s: float


def split_signed(frame: Frame) -> Signed:
    if frame.payload[2] not in _ALGORITHMS:
        raise Malformed(f"it names the unknown signature algorithm {frame.payload[2]}")
    algorithm, size = _ALGORITHMS[frame.payload[2]]
    if len(frame.payload) < PREFIX_BYTES + ID_BYTES + size:
        raise Malformed("it is too short to hold a signature")
    covered, signature = frame.payload[:-size], frame.payload[-size:]
    digest = hashlib.sha256(covered).digest()
    return Signed(algorithm, covered[PREFIX_BYTES:], signature, digest, _LABELS[frame.kind] + digest)


def parse_header(signed: Signed) -> Header:
    try:
        body = json.loads(signed.body[ID_BYTES:].decode())
    except (ValueError, RecursionError):
        raise Malformed("its body is not JSON") from None
    return Header(
        stream_id=signed.digest,
        identity=signed.body[:ID_BYTES],
        algorithm=signed.algorithm,
        flash_id=_field(body, "flash_id", str),
        boot_count=_field(body, "boot_count", int),
        laws_version=_field(body, "laws_version", int),
        setup=_parse_setup(_field(body, "setup", dict), body),
        fields=body,
    )


def _field(body: object, name: str, *types: type) -> Any:
    if not isinstance(body, dict) or name not in body or type(body[name]) not in types:
        raise Malformed(f"its field {name} is absent or of the wrong type")
    value = body[name]
    if isinstance(value, int) and not 0 <= value < 2**31:
        raise Malformed(f"its field {name} is out of range")
    return value


def _terms(calibration: object) -> tuple[int, ...]:
    terms = _field(calibration, "terms", list)
    if len(terms) != 9 or not all(type(term) is int and abs(term) < 1 << 30 for term in terms):
        raise Malformed("its calibration does not have nine whole numbers")
    return tuple(terms)


def _trailer_names(names: object) -> tuple[str, ...]:
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise Malformed("its trailer is not a list of names")
    if not len(set(names)) == len(names) <= _MOST_TRAILER_FIELDS:
        raise Malformed(f"its trailer repeats a name, or has more than {_MOST_TRAILER_FIELDS}")
    return tuple(names)


def _emg_scale(picovolts: object) -> int:
    if type(picovolts) is not int or not 0 <= picovolts < 2**40:
        raise Malformed("its emg_scale is not a whole number of picovolts")
    return picovolts


def _parse_setup(body: dict[str, Any], header: dict[str, Any]) -> BoardSetup:
    calibration = header.get("calibration")
    types = {"emg_kind": (str,), "segment": (str,), "domain": (str, type(None))}
    names = [
        field.name
        for field in fields(BoardSetup)
        if field.name not in ("calibration", "trailer", "emg_scale")
    ]
    setup = BoardSetup(
        **{name: _field(body, name, *types.get(name, (int,))) for name in names},
        calibration=None if calibration is None else _terms(calibration),
        trailer=_trailer_names(header.get("trailer", [])),
        emg_scale=_emg_scale(header.get("emg_scale", 0)),
    )
    # Anyone can send a header, and these numbers size the buffers that judge its windows.
    if not 25_000 < setup.imu_rate_mhz <= 2_000_000 or setup.emg_channels > 8 or setup.emg_rate_hz > 10_000:
        raise Malformed("its rates or channel count are beyond any board")
    return setup


def parse_window_start(signed: Signed) -> WindowStart:
    if len(signed.body) < _WINDOW_START.size + _WINDOW_FIELDS.size:
        raise Malformed("it is too short to be a window")
    return WindowStart(*_WINDOW_START.unpack_from(signed.body))


def parse_window(signed: Signed, setup: BoardSetup) -> tuple[BoardWindow, BoardVerdict]:
    """Decode a body that `parse_window_start` accepted. The arrays are read-only views of it."""
    body = signed.body
    (
        start_s, start_us, imu_rate_mhz, temperature_cdeg, imu_lost,
        emg_rows, emg_offset_us, emg_lost, emg_late, clock_steps,
        tier, score, domain, memory, laws, measurements,
    ) = _WINDOW_FIELDS.unpack_from(body, _WINDOW_START.size)  # fmt: skip
    outcomes_at = _WINDOW_START.size + _WINDOW_FIELDS.size
    measurements_at = outcomes_at + laws
    imu_at = measurements_at + 4 * measurements
    emg_at = imu_at + 12 * setup.imu_samples
    trailer_at = emg_at + 2 * emg_rows * setup.emg_channels
    if len(body) != trailer_at + 4 * len(setup.trailer) or (emg_rows and not setup.emg_channels):
        raise Malformed("its length does not fit the set-up in its header")
    trailer = zip(setup.trailer, struct.unpack_from(f"<{len(setup.trailer)}I", body, trailer_at), strict=True)
    window = BoardWindow(
        imu=np.frombuffer(body[imu_at:emg_at], "<i2").reshape(setup.imu_samples, 6),
        emg=np.frombuffer(body[emg_at:trailer_at], "<i2").reshape(emg_rows, setup.emg_channels),
        imu_rate_mhz=imu_rate_mhz,
        start_us=start_s * 1_000_000 + start_us,
        emg_offset_us=emg_offset_us,
        temperature_cdeg=temperature_cdeg,
        imu_lost=imu_lost,
        emg_lost=emg_lost,
        emg_late=emg_late,
        clock_steps=clock_steps,
        **{name: value for name, value in trailer if name in _TRAILER_FIELDS},
    )
    values = struct.unpack_from(f"<{measurements}i", body, measurements_at)
    return window, BoardVerdict(tier, score, domain, memory, tuple(body[outcomes_at:measurements_at]), values)


def parse_closing(signed: Signed) -> Closing:
    return Closing(*_unpack(_CLOSING, signed.body))


def parse_status(frame: Frame) -> str:
    return printable(frame.content)


def printable(words: bytes) -> str:
    """The board's words. Anyone can forge them, so nothing a terminal would act on survives."""
    text = words[:200].decode(errors="replace")
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def parse_time(frame: Frame) -> TimeReply:
    seconds, heard_us, answered_us, token, stream_prefix = _unpack(_TIME, frame.content)
    return TimeReply(token, stream_prefix, seconds + heard_us / 1e6, seconds + answered_us / 1e6)


def clock_record(now: HostTime) -> Frame:
    return Frame.unsigned(Kind.CLOCK, _CLOCK.pack(now.utc_ns, now.monotonic_ns))


def parse_clock(frame: Frame) -> HostTime:
    return HostTime(*_unpack(_CLOCK, frame.content))


def noise_record(noise: Noise) -> Frame:
    return Frame.unsigned(Kind.NOISE, _NOISE.pack(noise.cause, noise.size) + noise.sample)


def parse_noise(frame: Frame) -> Noise:
    cause, size = _unpack(_NOISE, frame.content[: _NOISE.size])
    if cause > max(Cause):
        raise Malformed(f"it names the unknown cause {cause}")
    return Noise(Cause(cause), size, frame.content[_NOISE.size :])


def make_challenge(take_id: bytes, nonce: bytes, utc_ns: int) -> bytes:
    return struct.pack("<8s8sq", take_id, nonce, utc_ns // 1_000_000)


def challenge_utc_ms(challenge: bytes) -> int:
    return int.from_bytes(challenge[-8:], "little", signed=True)


# A command starts with "#", so a board that has dropped to its REPL takes it for a comment.
def challenge_command(challenge: bytes) -> bytes:
    return b"#s2s1 challenge %s\n" % challenge.hex().encode()


def close_command(seal: bytes) -> bytes:
    return b"#s2s1 close %s\n" % seal.hex().encode()


def time_command(token: bytes) -> bytes:
    return b"#s2s1 time %s\n" % token


def _unpack(layout: struct.Struct, data: bytes) -> tuple[Any, ...]:
    if len(data) != layout.size:
        raise Malformed(f"it holds {len(data)} bytes where {layout.size} belong")
    return layout.unpack(data)


@dataclass(frozen=True)
class Member:
    """The record that makes a recording one of several, taken together on one timeline."""

    shared_id: bytes
    number: int  # from 1
    boards: int
    began: HostTime  # the same in every member: the zero of their timeline
    port: str

    def record(self) -> Frame:
        began, port = self.began, self.port.encode(errors="replace")[:_PORT_BYTES]
        fields = _MEMBER.pack(self.shared_id, self.number, self.boards, began.utc_ns, began.monotonic_ns)
        return Frame.unsigned(Kind.MEMBER, fields + port)

    @classmethod
    def parse(cls, frame: Frame) -> Self:
        with suppress(struct.error):
            shared_id, number, boards, utc_ns, monotonic_ns = _MEMBER.unpack_from(frame.content)
            port = frame.content[_MEMBER.size :][:_PORT_BYTES].decode(errors="replace")
            if 1 <= number <= boards:
                return cls(shared_id, number, boards, HostTime(utc_ns, monotonic_ns), port)
        raise Malformed("it does not name one of a take's boards")


def take_id(record: Frame) -> bytes:
    """What a member's challenges start with, so that every window signs its membership."""
    return hashlib.sha256(record.payload).digest()[:TAKE_ID_BYTES]
