"""Puts the copies in the user's folder, all or none, and says what was done."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from s2s_host._audit.pipeline import Options, Progress, no_progress
from s2s_host._audit.result import AuditSummary
from s2s_host._audit.sources import Inputs
from s2s_host._audit.workers import HERE, Workers
from s2s_host._core.files import check_targets, write_all
from s2s_host._fix.mending import Mended, Mending, mend, places_of
from s2s_host._fix.reference import Reference


@dataclass(frozen=True)
class Fixed:
    mending: Mending
    out: Path

    def files(self, one: Mended) -> list[Path]:
        return [self.out / one.relative] if one.copy else []

    def to_dict(self) -> dict[str, Any]:
        """As `fix --json` prints it."""
        mending = self.mending
        return {
            "recordings": [
                account(one) | {"files": list(map(str, self.files(one)))} for one in mending.recordings
            ],
            "unreadable": [asdict(one) for one in mending.unreadable],
            "unused_files": [asdict(one) for one in mending.unused],
            "warnings": mending.warnings,
        }


def account(one: Mended) -> dict[str, Any]:
    return {
        "name": one.before.name,
        "state": one.after.state,
        "applied": list(dict.fromkeys(own.code for own in one.applied)),
        "masked": list(dict.fromkeys(own.code for own in one.masked)),
        "taken_back": list(dict.fromkeys(own.code for own in one.taken_back)),
        "not_mended": list(dict.fromkeys(own.code for own in one.after.findings if own.state != "ready")),
        "not_written": one.refusal,
        "laws_version": one.after.laws_version,
        "steps": one.steps,
        "before": _audit(one.before),
        "after": _audit(one.after),
    }


def _audit(summary: AuditSummary) -> dict[str, Any]:
    whole = summary.to_dict()
    return {key: whole[key] for key in ("state", "minutes", "usable_minutes", "tiers", "findings")}


def fix(
    inputs: Inputs,
    options: Options,
    out: Path,
    reference: Reference | None,
    force: bool,
    *,
    workers: Workers = HERE,
    progress: Progress = no_progress,
) -> Fixed:
    """Raises ValueError or OSError, and then leaves nothing behind."""
    targets = [out / path for path in places_of(inputs)]
    read = [*(path for one in inputs.sources for path in one.paths), *(reference.paths if reference else ())]
    with staging(out, targets, read, force) as scratch:
        mending = mend(inputs, options, scratch, reference, workers=workers, progress=progress)
        if not mending.recordings:
            raise ValueError(mending.unreadable[0].message)
        place({out / one.relative: scratch / one.relative for one in mending.recordings if one.copy}, force)
    return Fixed(mending, out)


@contextmanager
def staging(out: Path, targets: Sequence[Path], inputs: Sequence[Path], force: bool) -> Iterator[Path]:
    """Checks the targets before the slow work, and gives a scratch folder on their disk."""
    if out.exists() and not out.is_dir():
        raise ValueError(f"{out} is a file, and --out is a folder: choose another")
    folders = {folder for target in targets for folder in target.parents if not folder.exists()}
    made = sorted(folders, key=lambda folder: len(folder.parts))
    try:
        for folder in made:
            folder.mkdir(exist_ok=True)
        resolved = {path.resolve() for path in inputs}
        for target in targets:
            check_targets([target], [target] if target.resolve() in resolved else [], force)
        with tempfile.TemporaryDirectory(prefix=".s2s-", dir=out) as scratch:
            yield Path(scratch)
    finally:
        for folder in reversed(made):
            with suppress(OSError):  # it holds copies
                folder.rmdir()


def place(drafts: Mapping[Path, Path], force: bool) -> None:
    write_all({target: partial(_copy, draft) for target, draft in drafts.items()}, force)


def _copy(draft: Path, file: BinaryIO) -> None:
    with draft.open("rb") as source:
        shutil.copyfileobj(source, file)
