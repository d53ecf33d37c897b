"""The `flash` command that installs a calibration and changes nothing else about the board."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from s2s_host._cli.flash import adjust
from s2s_host._device.boards import load_board, shipped
from s2s_host._device.flashes import Flash, FlashLog
from s2s_host._stream.messages import Header
from s2s_host._words import command_line

_OWN_BOARD = "YOUR_BOARD.toml"


def flash_command(port: str | None, header: Header | None, file: Path) -> str:
    """Capitals stand for what is not known."""
    board = _board_words(header) if header else ["--board", "NAME"]
    return command_line("s2s-host", "flash", port or "PORT", *board, "--calibration", str(file))


def _board_words(header: Header) -> list[str]:
    """A flash takes what it is not told from the board's file, so every earlier choice must be repeated."""
    setup, name, flash = header.setup, str(header.fields.get("board")), _logged(header)
    chosen = {
        "segment": setup.segment,
        "domain": setup.domain,
        "emg_channels": setup.emg_channels,
        "emg_kind": setup.emg_kind if setup.emg_channels else None,
        "emg_rate": setup.emg_rate_hz if setup.emg_channels else None,
        "gate": flash.config.get("gate") if flash else None,
    }
    if not _rebuilds(name, chosen, flash):
        name = _OWN_BOARD
    flags = [(f"--{key.replace('_', '-')}", str(value)) for key, value in chosen.items() if value is not None]
    return ["--board", name, *(word for flag in flags for word in flag)]


def _logged(header: Header) -> Flash | None:
    with suppress(ValueError, OSError):  # the calibration is made, and a damaged log must not hide that
        return next((flash for flash in FlashLog().entries() if flash.flash_id == header.flash_id), None)
    return None


def _rebuilds(name: str, chosen: dict[str, Any], flash: Flash | None) -> bool:
    """A user's own board file may have kept the name of a shipped one, with other pins."""
    if name not in shipped():
        return False
    if flash is None:
        return True
    try:
        config = adjust(load_board(name), **chosen).config(flash_id=flash.flash_id)
    except ValueError:
        return False
    return all(flash.config.get(key) == value for key, value in json.loads(json.dumps(config)).items())
