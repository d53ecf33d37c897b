"""Makes a mended copy again from its original and its record, with no diagnosis, and compares the two."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from s2s_host._audit.recording import audit
from s2s_host._core.files import digest
from s2s_host._fix import copies
from s2s_host._fix.mending import refusal_of
from s2s_host._fix.output import place, staging
from s2s_host._fix.steps import applied
from s2s_host._io import Source, read
from s2s_host._io.formats import read_table
from s2s_host._io.keywords import overrides_from
from s2s_host._io.readers.exports import MENDED_FORMAT
from s2s_host._io.walk import list_files


@dataclass(frozen=True)
class Repeated:
    name: str
    file: Path
    is_identical: bool  # to the copy that was given, byte for byte
    verified: bool | None  # the original; None if nobody signed it

    def to_dict(self) -> dict[str, Any]:
        facts = {"name": self.name, "identical": self.is_identical, "verified": self.verified}
        return {"recordings": [facts | {"files": [str(self.file)]}]}


def repeat(copy: Path, paths: Sequence[Path], out: Path, keys: tuple[bytes, ...], force: bool) -> Repeated:
    """`paths` hold the original, which is known by its digests. Raises ValueError or OSError."""
    record = getattr(read_table(copy).context, "export", None)
    if not record or record.get("format") != MENDED_FORMAT:
        raise ValueError(f"{copy} is not a copy that `s2s-host fix` wrote")
    try:
        source, settings = record["source"], record["source"]["read_with"]
        if settings is None:
            raise ValueError(f"{copy} was made from a recording in memory, so it names no original")
        files = _found(source["files"], paths)
        original = read(
            Source(str(source["name"]), files), overrides_from({**settings, "keys": keys}, "its record")
        )
        if original.provenance and (refusal := refusal_of(audit(original))):
            raise ValueError(f"{files[0]}: {refusal}")
        mended = applied(original, record["steps"])
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"the record in {copy} is damaged: {json.dumps(repr(error))[1:-1]:.100}") from None
    target = out / copy.name
    with staging(out, [target], [copy, *files], force) as scratch:
        with (scratch / copy.name).open("wb") as file:
            copies.write_copy(mended, record | {"origin_ns": mended.origin_ns}, file)
        place({target: scratch / copy.name}, force)
    return Repeated(original.name, target, digest(target) == digest(copy), original.verified)


def _found(wanted: Sequence[dict[str, str]], paths: Sequence[Path]) -> tuple[Path, ...]:
    candidates = [entry.path for entry in list_files(list(paths)).files]
    found = []
    for one in wanted:
        likeliest_first = sorted(candidates, key=lambda path: path.name != one["name"])
        if not (path := next((path for path in likeliest_first if digest(path) == one["sha256"]), None)):
            raise ValueError(
                f"no file in {', '.join(map(str, paths))} has the digest of the original, {one['name']}: "
                "it is missing, or it has changed"
            )
        found.append(path)
    return tuple(found)
