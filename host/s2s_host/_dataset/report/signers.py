"""Who signed a recording, and with which calibration."""

from collections import defaultdict
from dataclasses import dataclass

from s2s_host._dataset.model import Signed, Span
from s2s_host._stream.events import Status
from s2s_host._stream.messages import Header
from s2s_host._words import stated

# The signature of a window that disagrees with the reference is still good.
_VOUCHED = (Status.VERIFIED, Status.UNCHECKED, Status.DISAGREEING)


@dataclass(frozen=True)
class Signer:
    name: str | None
    vouched: bool  # a trusted key signed this header; otherwise every fact is only a claim
    windows: int
    facts: dict[str, str]


def signers(signed: Signed) -> list[Signer]:
    """One for each key, board and calibration, however often the board restarted."""
    boots: dict[bytes, tuple[Header, list[Span]]] = {}
    for span in signed.windows:
        if span.header:
            boots.setdefault(span.header.stream_id, (span.header, []))[1].append(span)
    # The recording knows one name, which must not be lent to a second key.
    name = signed.key_name if len({header.identity for header, _ in boots.values()}) == 1 else None
    alike: dict[tuple[bool, tuple[tuple[str, str], ...]], int] = defaultdict(int)
    for header, spans in boots.values():
        alike[any(span.status in _VOUCHED for span in spans), tuple(_facts(header).items())] += len(spans)
    return [Signer(name, vouched, count, dict(facts)) for (vouched, facts), count in alike.items()]


def _facts(header: Header) -> dict[str, str]:
    key = "Ed25519 key" if header.algorithm == "ed25519" else "HMAC key id"
    return {
        key: header.identity.hex(),
        "Calibration": stated(header.fields.get("calibration"), "none: the sensor's nominal scales"),
        "Board": stated(header.fields.get("board")),
        "Sensors": stated(header.fields.get("sensors")),
        "Laws": f"version {header.laws_version}",
        "Firmware": stated(header.fields.get("firmware_sha256")),
    }
