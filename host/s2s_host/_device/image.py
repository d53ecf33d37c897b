"""The files that go on a board, laid out in a folder as they will lie there."""

import json
import secrets
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from s2s_host._core.schema import UnknownVersion, parse, unversioned
from s2s_host._device.boards import Board
from s2s_host._device.mpy import compile_firmware
from s2s_host._sim.runtime import load, source_dir
from s2s_host._trust.keys import UnusableKey
from s2s_host._trust.ledger import create_private
from s2s_host._trust.store import Algorithm, KeyBytes

PACKAGE = "lib/s2s"
MAIN = "main.py"
CONFIG = "s2s_board.json"
KEY = "s2s_key.json"
WIFI = "s2s_wifi.json"
KEY_VERSION = 1


@dataclass(frozen=True)
class Image:
    folder: Path
    architecture: str
    config: dict[str, Any]
    firmware_sha256: str  # these two as the board's header will give them
    limits_sha256: str

    def code(self) -> dict[str, bytes]:
        paths = sorted((self.folder / PACKAGE).rglob("*.mpy"))
        return {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in paths}


def build_image(
    board: Board,
    architecture: str,
    folder: Path,
    thumb: bool = True,
    calibration: dict[str, Any] | None = None,
) -> Image:
    """Everything but the key, under a new flash id. With `thumb`, an Arm chip gets the assembly kernels."""
    with tempfile.TemporaryDirectory() as scratch:
        compiled = compile_firmware(architecture, Path(scratch), thumb=thumb)
        shutil.rmtree(folder / PACKAGE, ignore_errors=True)
        shutil.copytree(compiled / "s2s", folder / PACKAGE)
    shutil.copyfile(source_dir() / MAIN, folder / MAIN)
    config = board.config(flash_id=secrets.token_hex(8))
    if calibration:
        config["calibration"] = calibration
    (folder / CONFIG).write_text(json.dumps(config) + "\n")
    return Image(folder, architecture, config, *load("s2s.lineage").digests(str(folder / PACKAGE)))


def write_key_file(folder: Path, algorithm: str, secret: bytes) -> None:
    """Only the owner can read it, and an existing one is never replaced."""
    content = json.dumps({"version": KEY_VERSION, "algorithm": algorithm, "secret": secret.hex()}) + "\n"
    create_private(folder / KEY, content.encode())


@dataclass(frozen=True)
class _KeyFile:
    algorithm: Algorithm
    secret: KeyBytes = field(repr=False)


def parse_key_file(content: bytes) -> tuple[str, bytes]:
    """The algorithm and the secret."""
    try:
        key = parse(_KeyFile, unversioned(json.loads(content), KEY_VERSION), unknown_keys="ignore")
    except UnknownVersion as error:
        raise UnusableKey(f"{KEY} {error}") from None
    except ValueError:
        raise UnusableKey(f"{KEY} is damaged") from None
    return key.algorithm, key.secret
