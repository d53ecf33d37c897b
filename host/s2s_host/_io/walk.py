"""Lists the files under the paths that a user named. Links are followed, and nothing is reached twice."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from s2s_host._io import archives
from s2s_host._io.request import Source, Unused

MAX_DEPTH = 32  # folders inside the one named


class Entry(NamedTuple):
    path: Path
    name: str  # from the folder that was named
    root: Path | None  # that folder; None if the file itself was named


@dataclass
class Listing:
    files: list[Entry] = field(default_factory=list)
    unused: list[Unused] = field(default_factory=list)
    failed: list[Source] = field(default_factory=list)  # folders that could not be listed


def list_files(paths: list[Path]) -> Listing:
    listing = Listing()
    seen: dict[str, Entry] = {}

    def add(entry: Entry, depth: int, links: list[tuple[Entry, int]]) -> None:
        first = seen.setdefault(os.path.realpath(entry.path), entry)
        is_folder = archives.is_folder(entry.path)
        if first is not entry:
            if os.path.abspath(first.path) != os.path.abspath(entry.path):
                kind = "folder" if is_folder else "file"
                listing.unused.append(Unused(entry.name, f"the same {kind} as {first.name}, reached twice"))
        elif not is_folder:
            listing.files.append(entry)
        else:
            for child in _children(entry, depth, listing):
                if child.path.name.startswith((".", "__MACOSX")):
                    kind = "folder" if archives.is_folder(child.path) else "file"
                    listing.unused.append(Unused(child.name, f"a hidden {kind}; name it to have it read"))
                elif os.path.islink(child.path):
                    links.append((child, depth + 1))
                else:
                    add(child, depth + 1, links)

    for path in map(archives.seen_through, paths):
        # Links come last, so that a file goes by its own name if it has one here.
        links = [(Entry(path, os.path.basename(path) or str(path), None), 0)]
        for entry, depth in links:
            if entry.root and _leads_above(entry.path, entry.root):
                listing.unused.append(Unused(entry.name, "a link back to a folder that it is in"))
            else:
                add(entry, depth, links)
    return listing


def _leads_above(link: Path, root: Path) -> bool:
    """Following such a link would bring in all that lies beside the folder that was named."""
    return Path(os.path.realpath(root)).is_relative_to(os.path.realpath(link))


def _children(folder: Entry, depth: int, listing: Listing) -> list[Entry]:
    """Its files and then its folders, each in order of their names."""
    root, above = folder.root or folder.path, f"{folder.name}/" if folder.root else ""
    problem = f"{folder.path} lies over {MAX_DEPTH} folders deep, which is the limit: name it directly"
    if depth <= MAX_DEPTH:
        try:
            paths = sorted(map(archives.seen_through, folder.path.iterdir()))
            paths.sort(key=archives.is_folder)
            return [Entry(path, above + os.path.basename(path), root) for path in paths]
        except OSError as error:
            problem = f"cannot list {folder.path}: {error.strerror}"
    listing.failed.append(Source(str(folder.path), (folder.path,), problem=problem))
    return []
