"""Puts a set of files in place whole, or leaves things as they were."""

import hashlib
import os
import secrets
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

Writer = Callable[[BinaryIO], None]


def check_targets(targets: Iterable[Path], inputs: Sequence[Path], force: bool) -> None:
    for target in targets:
        if not target.parent.is_dir():
            raise ValueError(f"cannot write {target}: the folder {target.parent} does not exist")
        if not os.path.lexists(target):
            continue
        if target.exists() and any(path.exists() and target.samefile(path) for path in inputs):
            raise ValueError(f"{target} is an input, which is never overwritten: choose another --out")
        if target.exists() and not target.is_file():
            raise ValueError(f"{target} is not a plain file: choose another --out")
        if not force:
            raise _exists(target)


def write_all(writers: dict[Path, Writer], force: bool) -> None:
    """Nothing takes its name until all are on the disk, and the first takes its name last."""
    drafts: dict[Path, Path] = {}
    placed: list[Path] = []
    target = None
    try:
        for target, write in writers.items():
            draft = target.with_name(f".s2s-{secrets.token_hex(8)}.part")
            with open(draft, "xb") as file:
                drafts[target] = draft
                write(file)
                file.flush()
                os.fsync(file.fileno())
        for target, draft in reversed(drafts.items()):
            if force:
                os.replace(draft, target)
            else:
                _place_new(draft, target)
                placed.append(target)
        placed.clear()
    except OSError as error:
        raise ValueError(f"cannot write {target}: {error.strerror or error}") from None
    finally:
        for path in (*drafts.values(), *placed):
            path.unlink(missing_ok=True)


def _place_new(draft: Path, target: Path) -> None:
    try:
        os.link(draft, target)  # unlike a rename, it fails if the name was taken meanwhile
    except OSError:  # or there are no hard links, as on a memory card
        if os.path.lexists(target):
            raise _exists(target) from None
        os.rename(draft, target)


def _exists(target: Path) -> ValueError:
    return ValueError(f"{target} already exists: pass --force to replace it")


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
