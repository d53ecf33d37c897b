"""Puts a report in place whole, and only where nothing else would be lost."""

import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

# Every report starts so, and later versions must know earlier reports by it.
_OPENING = b'<!doctype html>\n<html lang="en" data-s2s-host-report="1">'


def check_target(out: Path, inputs: Iterable[Path] = ()) -> None:
    """Raises ValueError or OSError unless a report may be written at `out`."""
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise ValueError(f"{out} is one of the inputs; choose another --out")
    if out.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"a report is HTML, so --out must end in .html, unlike {out}")
    if not out.parent.is_dir():
        raise ValueError(f"there is no folder {out.parent} to write the report in")
    if os.path.lexists(out) and not _is_report(out):
        raise ValueError(f"{out} exists and is not a report of s2s-host; remove it, or choose another --out")


def write(out: Path, text: Iterable[str]) -> None:
    target = Path(os.path.realpath(out))  # a link to a report stays a link
    draft = target.with_name(f".s2s-report-{secrets.token_hex(6)}.tmp")
    try:
        with open(draft, "x", encoding="utf-8", newline="\n") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.writelines(text)
            file.flush()
            os.fsync(file.fileno())
        check_target(out)  # an audit takes long enough for a file to appear
        os.replace(draft, target)
    except OSError as error:
        raise ValueError(f"cannot write {out}: {error.strerror or error}") from None
    finally:
        if draft.exists():
            draft.unlink()


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with open(path, "rb") as file:
        return file.read(len(_OPENING)) == _OPENING
