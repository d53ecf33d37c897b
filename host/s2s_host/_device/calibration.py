"""A calibration, and the small text file that holds it."""

import hashlib
import json
import math
import re
import tomllib
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from s2s_host._trust.ledger import home, locked, replace_private

VERSION = 1
SOURCES = ("live", "recording", "unverified")
_NAME_DIGITS = 16
_LONGEST_FILE = 4096
_TERMS = ("accel_gain_ppm", "accel_offset_mm_s2", "gyro_bias_mrad_s")
_RANGES = ((900_000, 1_100_000), (-2000, 2000), (-500, 500))  # what the firmware takes


class UnusableCalibration(ValueError):
    """A calibration that cannot be read, or is not for this board."""


@dataclass(frozen=True)
class Calibration:
    date: str  # of the measurements, in UTC
    source: str  # one of SOURCES
    key_id: str | None  # None from another tool's file, which names no device
    temperature_cdeg: int | None
    residual_mg: float
    terms: tuple[int, ...]  # as BoardSetup.calibration

    @property
    def digest(self) -> str:
        return _sha256(self._body())

    @property
    def file_name(self) -> str:
        return f"{self.digest[:_NAME_DIGITS]}.toml"

    def text(self) -> str:
        return f'{self._body()}digest = "{self.digest}"\n'

    def for_board(self) -> dict[str, Any]:
        """What a board holds, and signs into its header."""
        return {
            "digest": self.digest,
            "date": self.date,
            "temperature_cdeg": self.temperature_cdeg,
            "terms": list(self.terms),
        }

    def to_json(self) -> dict[str, Any]:
        """Everything but the digest, under the file's own keys."""
        return {
            "version": VERSION,
            "date": self.date,
            "source": self.source,
            "key_id": self.key_id,
            "temperature_cdeg": self.temperature_cdeg,
            "residual_mg": self.residual_mg,
            **{name: list(self.terms[3 * n : 3 * n + 3]) for n, name in enumerate(_TERMS)},
        }

    def _body(self) -> str:
        lines = [f"{key} = {json.dumps(value)}" for key, value in self.to_json().items() if value is not None]
        return "\n".join(
            ["# An s2s-host calibration. The digest is the SHA-256 of the lines above it.", *lines, ""]
        )


def terms_fit_a_board(terms: object) -> bool:
    return (
        isinstance(terms, list | tuple)
        and len(terms) == 9
        and all(type(t) is int and _RANGES[n // 3][0] <= t <= _RANGES[n // 3][1] for n, t in enumerate(terms))
    )


def store_folder() -> Path:
    return home() / "calibrations"


def keep(calibration: Calibration) -> Path:
    """Put it in the user's store."""
    path = store_folder() / calibration.file_name
    with locked(store_folder()):
        store_folder().mkdir(mode=0o700, exist_ok=True)
        replace_private(path, calibration.text().encode())
    return path


def copy_to(folder: Path, calibration: Calibration) -> Path:
    """Write it as an ordinary file, leaving no lock behind in what may be a repository."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / calibration.file_name
    path.write_bytes(calibration.text().encode())
    return path


def load_calibration(path: Path) -> Calibration:
    try:
        with path.open("rb") as file:
            content = file.read(_LONGEST_FILE)
        # Git may have changed the line ends, which changes nothing that it says.
        text = content.decode("utf-8-sig").replace("\r\n", "\n")
        return _parse(text)
    except OSError as error:
        raise UnusableCalibration(f"cannot read {path}: {error.strerror}") from None
    except UnusableCalibration as error:
        raise UnusableCalibration(f"{path} {error}") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise UnusableCalibration(f"{path} is not a calibration made by `s2s-host calibrate`") from None


def _parse(text: str) -> Calibration:
    table = tomllib.loads(text)
    version, digest = table["version"], table["digest"]
    if version != VERSION:
        raise UnusableCalibration(f"has version {version!r}, and this s2s-host reads version {VERSION}")
    calibration = Calibration(
        table["date"],
        table["source"],
        table.get("key_id"),
        table.get("temperature_cdeg"),
        table["residual_mg"],
        tuple(term for name in _TERMS for term in table[name]),
    )
    if calibration.digest != digest or calibration.text().rstrip() != text.rstrip():
        raise UnusableCalibration("was edited: it does not match its digest. Restore it, or calibrate again")
    datetime.fromisoformat(calibration.date)
    if not (
        terms_fit_a_board(calibration.terms)
        and calibration.source in SOURCES
        and (calibration.key_id is None or re.fullmatch("[0-9a-f]{64}", calibration.key_id))
        and type(calibration.temperature_cdeg) in (int, type(None))
        and math.isfinite(calibration.residual_mg)
    ):
        raise UnusableCalibration("holds values that no calibration can have")
    return calibration


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
