"""A host's signed statement of what it found in some files.

The file is a line that names the format, a JSON body, and a last line with the signature in hex.
The signature is over a context label and every byte before that line.
"""

import json
import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nacl.exceptions import BadSignatureError
from nacl.signing import SigningKey, VerifyKey

from s2s_host._core.files import digest
from s2s_host._core.provenance import WINDOW_COUNTS, Problem, Summary
from s2s_host._core.schema import parse
from s2s_host._core.verdict import TIERS
from s2s_host._trust.keys import ED25519, Trust, UnusableKey, parse_public_key
from s2s_host._trust.ledger import utc_now
from s2s_host._trust.store import Entry, KeyStore

SUFFIX = ".cert"
_START = b"s2s certificate "
_FIRST_LINE = _START + b"1\n"
_LABEL = b"s2s/1 host certificate\0"
_LAST_LINE = re.compile(rb"signature ([0-9a-f]{128})\n")
_LAST_LINE_BYTES = len("signature \n") + 128
_MOST_BYTES = 256 * 2**20  # a day's windows take about 15 MB

Body = dict[str, Any]


@dataclass(frozen=True)
class _File:
    path: str  # relative to the certificate
    sha256: str


@dataclass(frozen=True)
class _Window:
    tier: str


@dataclass(frozen=True)
class _RequiredFields:
    """What checking and showing a certificate need of its body."""

    public_key: str
    issued_at: str
    state: str
    files: list[_File]
    windows: list[_Window]


class CertificateError(ValueError):
    """A certificate cannot be written or read. The message is meant for the user."""


@dataclass(frozen=True)
class Checked:
    summary: Summary
    body: Body | None  # None unless the signature holds
    key_name: str | None  # None unless the key is known


def signing_key(store: KeyStore, name: str | None) -> Entry:
    """The named key, or else the only one that can sign."""
    entries = [store.find(name)] if name else store.entries()
    able = [
        entry for entry in entries if entry.algorithm == ED25519 and entry.secret and not entry.revoked_at
    ]
    if len(able) == 1:
        return able[0]
    if able:
        names = ", ".join(entry.name for entry in able)
        raise UnusableKey(f"several keys can sign: {names}. Name one with --sign-key")
    if name:
        why = "it is revoked" if entries[0].revoked_at else "it is not an Ed25519 key whose secret is here"
        raise UnusableKey(f"the key '{entries[0].name}' cannot sign: {why}")
    raise UnusableKey("--sign needs an Ed25519 key whose secret is here; make one with `s2s-host keys new`")


def path_beside(file: Path, sensor: str | None) -> Path:
    part = "." + re.sub(r"[^\w-]+", "_", sensor) if sensor else ""
    return file.with_name(file.name + part + SUFFIX)


def encode(claims: Body, secret: bytes, issued_at: str) -> bytes:
    key = SigningKey(secret)
    body = {"signed_by": "host", "public_key": bytes(key.verify_key).hex(), "issued_at": issued_at} | claims
    rows = ",\n".join(f"{json.dumps(name)}: {json.dumps(value)}" for name, value in body.items())
    signed = _FIRST_LINE + b"{\n" + rows.encode() + b"\n}\n"
    return signed + b"signature " + key.sign(_LABEL + signed).signature.hex().encode() + b"\n"


def issue(path: Path, digests: dict[Path, str], verdicts: Body, key: Entry) -> None:
    """Write a certificate. One that is there already is kept if it says the same, and never replaced."""
    assert key.secret is not None
    files = [
        {"path": Path(os.path.relpath(file, path.parent)).as_posix(), "sha256": sha256}
        for file, sha256 in digests.items()
    ]
    claims = {"files": files} | verdicts
    try:
        file = path.open("xb")
    except FileExistsError:
        content = _read(path)
        body = _parse(content)
        if body is None or content != encode(claims, key.secret, body["issued_at"]):
            raise CertificateError(f"{path} already exists and differs; move it away to sign again") from None
        return
    except OSError as error:
        raise CertificateError(f"cannot create {path}: {error.strerror}") from None
    try:
        with file:
            file.write(encode(claims, key.secret, utc_now()))
    except OSError as error:
        path.unlink(missing_ok=True)  # half a certificate would block the next try
        raise CertificateError(f"cannot write {path}: {error.strerror}") from None


def is_certificate(path: Path) -> bool:
    try:
        if not path.is_file():  # reading from a pipe would take its first bytes
            return False
        with path.open("rb") as file:
            return file.read(len(_START)) == _START
    except OSError:
        return False


def check(path: Path, trust: Trust) -> Checked:
    """Check the signature, who made it, and that the files beside it are the ones it names."""
    content = _read(path)
    version = re.match(_START + rb"(\d{1,9})\n", content)
    if version and version[0] != _FIRST_LINE:
        raise CertificateError(
            f"{path} is a certificate of version {version[1].decode()}, and this s2s-host reads version 1; "
            "upgrade s2s-host"
        )
    body = _parse(content)
    if body is None or not _signature_holds(content, body):
        problem = Problem("altered", "the certificate was changed after it was signed", 1)
        return Checked(_summary(body["windows"] if body else [], [problem]), None, None)
    problems = [found for file in body["files"] if (found := _file_problem(path.parent, file))]
    key = trust(bytes.fromhex(body["public_key"]))
    if key is None or key.algorithm != ED25519:
        key = None
        problems.append(Problem("untrusted", f"the key {body['public_key']} is not enrolled", 1))
    elif key.revoked:
        problems.append(Problem("revoked", f"the key {body['public_key']} has been revoked", 1))
    return Checked(_summary(body["windows"], problems), body, key.name if key else None)


def _read(path: Path) -> bytes:
    try:
        if not path.is_file() or path.stat().st_size > _MOST_BYTES:
            raise CertificateError(f"{path} is not a file that could hold a certificate")
        return path.read_bytes()
    except OSError as error:
        raise CertificateError(f"cannot read {path}: {error.strerror}") from None


def _parse(content: bytes) -> Body | None:
    try:
        body: Body = json.loads(content[len(_FIRST_LINE) : -_LAST_LINE_BYTES])
        return body if parse(_RequiredFields, body, unknown_keys="ignore").files else None
    except (ValueError, RecursionError):
        return None


def _signature_holds(content: bytes, body: Body) -> bool:
    last_line = _LAST_LINE.fullmatch(content[-_LAST_LINE_BYTES:])
    if not last_line or not re.fullmatch("[0-9a-f]{64}", body["public_key"]):
        return False
    try:
        key = VerifyKey(parse_public_key(body["public_key"]))
        key.verify(_LABEL + content[:-_LAST_LINE_BYTES], bytes.fromhex(last_line[1].decode()))
    except (UnusableKey, BadSignatureError):
        return False
    return True


def _file_problem(folder: Path, file: dict[str, str]) -> Problem | None:
    name = file["path"]
    try:
        if not (folder / name).is_file():
            return Problem("missing", f"{name} is not beside the certificate", 1)
        if digest(folder / name) != file["sha256"]:
            return Problem("altered", f"{name} was changed after it was certified", 1)
    except OSError as error:
        return Problem("missing", f"cannot read {name}: {error.strerror}", 1)
    return None


def _summary(windows: list[Body], problems: list[Problem]) -> Summary:
    """One signature covers all the windows, so they share one fate."""
    codes = {problem.code for problem in problems}
    fate = next(
        (code for code in ("altered", "missing") if code in codes), "untrusted" if codes else "verified"
    )
    counts = Counter(window["tier"] for window in windows if not problems)
    tiers = {tier: counts[tier] for tier in TIERS}
    fates = dict.fromkeys(WINDOW_COUNTS, 0) | {fate: len(windows)}
    return Summary(not problems, fates, tiers, 0, True, 0, 0, problems)
