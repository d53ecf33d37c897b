"""A calibration, and the small text file that holds it."""

import hashlib
import json
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from s2s_host._core.schema import (
    Hex32,
    Int,
    MustBe,
    SchemaError,
    Then,
    Timestamp,
    UnknownVersion,
    one_of,
    parse,
    read_text,
    unversioned,
)
from s2s_host._trust.ledger import home, locked, replace_private

VERSION = 1
_NAME_DIGITS = 16
_LONGEST_FILE = 4096
_TERMS = ("accel_gain_ppm", "accel_offset_mm_s2", "gyro_bias_mrad_s")
_RANGES = ((900_000, 1_100_000), (-2000, 2000), (-500, 500))  # what the firmware takes


def terms_fit_a_board(terms: Sequence[int]) -> bool:
    ranges = [limits for limits in _RANGES for _axis in "xyz"]
    return len(terms) == 9 and all(
        low <= term <= high for term, (low, high) in zip(terms, ranges, strict=True)
    )


def _usable_terms(terms: tuple[int, ...]) -> tuple[int, ...]:
    if not terms_fit_a_board(terms):
        raise ValueError("it must be nine gains, offsets and biases that a board can take")
    return terms


Terms = Annotated[tuple[Int, ...], Then(_usable_terms)]  # as BoardSetup.calibration


class UnusableCalibration(ValueError):
    """A calibration that cannot be read, or is not for this board."""


@dataclass(frozen=True)
class Calibration:
    date: Timestamp  # of the measurements
    source: Annotated[str, one_of("live", "recording", "unverified")]
    key_id: Hex32 | None  # None from another tool's file, which names no device
    temperature_cdeg: Int | None
    residual_mg: Annotated[float, MustBe("a number", allow_inf_nan=False)]
    terms: Terms

    @property
    def digest(self) -> str:
        return hashlib.sha256(self._body().encode()).hexdigest()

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
        # Git may have changed the line ends, which changes nothing that the file says.
        text = read_text(path, _LONGEST_FILE).replace("\r\n", "\n")
        table = unversioned(tomllib.loads(text), VERSION)
        terms = [term for name in _TERMS for term in table[name]]
        fields = {"key_id": None, "temperature_cdeg": None} | table | {"terms": terms}
    except OSError as error:
        raise UnusableCalibration(f"cannot read {path}: {error.strerror}") from None
    except UnknownVersion as error:
        raise UnusableCalibration(f"{path} {error}") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise UnusableCalibration(f"{path} is not a calibration made by `s2s-host calibrate`") from None
    try:
        calibration = parse(Calibration, fields, unknown_keys="ignore")
    except SchemaError as error:
        raise UnusableCalibration(f"{path} holds values that no calibration can have: {error}") from None
    if calibration.text().rstrip() != text.rstrip():  # the text ends with the digest
        raise UnusableCalibration(
            f"{path} was edited: it does not match its digest. Restore it, or calibrate again"
        )
    return calibration
