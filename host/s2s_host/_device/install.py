"""The mpremote commands that bring a board's files to those of an image.

`main.py` is the first file to go and the last to come back, so a board never starts half a firmware.
The key, the set-up and `main.py` each appear by one rename. Any interruption is mended by starting again.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import PurePosixPath

from s2s_host._device.boards import UnusableBoard
from s2s_host._device.image import MAIN, Image
from s2s_host._device.probe import Probe
from s2s_host._device.remote import Command

_CODE = (".py", ".mpy")


@dataclass(frozen=True)
class Plan:
    clearing: str  # a script for the board
    copies: list[str]  # the code that the board lacks
    saved_main: str | None  # the new name of a main.py that is not ours


def plan(board: Probe, image: Image) -> Plan:
    code = image.code()
    _refuse_shadow(board, code)
    steps, saved_main = ["import os"], None
    if board.files.get(MAIN) == _digest((image.folder / MAIN).read_bytes()):
        steps.append(f"os.remove({MAIN!r})")
    elif MAIN in board.root:
        names = (f"main_before_s2s{number if number > 1 else ''}.py" for number in count(1))
        saved_main = next(name for name in names if name not in board.root)
        steps.append(f"os.rename({MAIN!r}, {saved_main!r})")
    # An import prefers a stale .py to our .mpy, and either would change the firmware's digest.
    stale = [path for path in board.files if path.endswith(_CODE) and path != MAIN and path not in code]
    steps += [f"os.remove({path!r})" for path in stale]
    steps += [f"os.rmdir({path!r})" for path in reversed(board.folders) if path.split("/")[0] == "s2s"]
    folders = {str(folder) for path in code for folder in PurePosixPath(path).parents} - {"."}
    steps += [f"os.mkdir({path!r})" for path in sorted(folders - {*board.folders, *board.root})]
    copies = [path for path, content in code.items() if board.files.get(path) != _digest(content)]
    return Plan("\n".join(steps) + "\n", copies, saved_main)


def copy(path: str) -> Command:
    return ("cp", "-f", path, f":{path}")


def copy_whole(name: str) -> list[Command]:
    """The board keeps its old file until it has all of the new."""
    draft = "s2s_draft"  # one name for all, so that the next run leaves nothing of an interrupted one
    return [("cp", "-f", name, f":{draft}"), ("exec", f"import os; os.rename({draft!r}, {name!r})")]


def _refuse_shadow(board: Probe, code: Iterable[str]) -> None:
    """An `s2s` in the top folder is imported in place of lib/s2s. Only a copy of ours may be removed."""
    ours = {path.removeprefix("lib/").removesuffix(".mpy") + suffix for path in code for suffix in _CODE}
    foreign = [path for path in board.files if path.split("/")[0] == "s2s" and path not in ours]
    foreign += [name for name in board.root if name in ("s2s.py", "s2s.mpy")]
    if foreign:
        raise UnusableBoard(
            f"the board's /{foreign[0].split('/')[0]} would hide the firmware in /lib/s2s, "
            f"and /{foreign[0]} is not ours to remove; rename or remove it"
        )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
