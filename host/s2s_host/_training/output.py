"""Writes a dataset and its card, whole or not at all."""

import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from s2s_host._core.files import Writer, check_targets, write_all
from s2s_host._training import arrays
from s2s_host._training.bids import write_bids
from s2s_host._training.card import FORMAT, Card, text_of
from s2s_host._training.lerobot import write_lerobot
from s2s_host._training.plan import Plan

FILES = {"npz": arrays.write_npz, "parquet": arrays.write_parquet}
FOLDERS = {"bids": write_bids, "lerobot": write_lerobot}
_CARD_FOLDER = {"bids": "code", "lerobot": "meta"}


def format_of(out: Path, named: str | None) -> str:
    ending = out.suffix.lower().removeprefix(".")
    if named is None and ending not in FILES:
        raise ValueError("--out must end in .npz or .parquet; for a folder, give --format bids or lerobot")
    if named and named != ending and (named in FILES or ending in FILES):
        raise ValueError(f"{out.name} is the wrong name for --format {named}")
    return named or ending


def cards_of(out: Path, form: str) -> tuple[Path, Path]:
    stem = out if form in FILES else out / _CARD_FOLDER[form] / "s2s"
    return stem.with_name(f"{stem.name}.card.json"), stem.with_name(f"{stem.name}.card.txt")


def check_output(out: Path, form: str, inputs: Sequence[Path], force: bool) -> None:
    if form in FILES:
        check_targets([out, *cards_of(out, form)], inputs, force)
    elif not out.is_dir() or out.is_symlink():
        check_targets([out], inputs, False if out.is_symlink() else force)
        if os.path.lexists(out):
            raise ValueError(f"{out} is a file, and this format is a folder: choose another --out")
    elif any(path.resolve().is_relative_to(out.resolve()) for path in (*inputs, Path.cwd())):
        raise ValueError(f"{out} holds an input or is the current folder: choose another --out")
    elif any(out.iterdir()):
        if not is_ours(cards_of(out, form)[0]):
            raise ValueError(f"{out} holds files and is no {form} dataset of ours: choose another --out")
        if not force:
            raise ValueError(f"{out} already exists: pass --force to replace it and all that it holds")


def is_ours(card: Path) -> bool:
    try:
        return bool(json.loads(card.read_bytes())["format"] == FORMAT)
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return False


@contextmanager
def scratch_beside(out: Path) -> Iterator[Path]:
    """On the output's disk, since the system's temporary folder may be memory."""
    try:
        folder = tempfile.TemporaryDirectory(prefix=".s2s-", dir=out.absolute().parent)
    except OSError as error:
        raise ValueError(f"cannot write {out}: {error.strerror}") from None
    with folder:
        yield Path(folder.name)


def write(plan: Plan, card: Card, out: Path, form: str, scratch: Path, force: bool) -> list[Path]:
    """Returns what was written."""
    texts = (json.dumps(card, indent=1) + "\n", text_of(card))
    if form in FILES:
        writers: dict[Path, Writer] = {out: partial(FILES[form], plan, card, scratch)}
        writers |= {path: partial(_put, text) for path, text in zip(cards_of(out, form), texts, strict=True)}
        write_all(writers, force)
        return list(writers)
    draft, old = scratch / "new", scratch / "old"
    cards_of(draft, form)[0].parent.mkdir(parents=True)
    FOLDERS[form](plan, card, draft)
    for path, text in zip(cards_of(draft, form), texts, strict=True):
        path.write_text(text, "utf-8")
    check_output(out, form, [], force)  # again, since time has passed
    try:
        if out.exists():
            out.rename(old)
        draft.rename(out)
    finally:
        if old.exists() and draft.exists():
            old.rename(out)
    return [out, *cards_of(out, form)]


def _put(text: str, file: BinaryIO) -> None:
    file.write(text.encode())
