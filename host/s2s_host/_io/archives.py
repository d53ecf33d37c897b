"""Paths that look through archives: a .zip is a folder, and a .gz is the file inside it.

Nothing is unpacked to disk. A `PackedPath` such as `data.zip/S1/walk.csv.gz` finds its bytes from its own
text each time it is opened, so it can be sent to another process like any path.
"""

from __future__ import annotations

import errno
import gzip
import io
import os
import stat
import zipfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

MAX_UNPACKED_BYTES = 8 * 2**30  # of one file, as for a file on disk
MAX_ARCHIVE_BYTES = 256 * 2**30  # of all the files in one .zip
MAX_HELD_BYTES = 2 * 2**30  # of whatever must be unpacked into memory
MAX_MEMBERS = 200_000
MAX_NESTING = 2  # a .zip in a .zip

if TYPE_CHECKING:
    SystemPath = Path
else:
    SystemPath = type(Path())  # Before Python 3.12, `Path` itself cannot be subclassed.

_Parts = tuple[str, ...]


class _Archive(NamedTuple):
    zip: zipfile.ZipFile
    files: dict[_Parts, zipfile.ZipInfo]
    folders: dict[_Parts, set[str]]  # the names in each


class PackedPath(SystemPath):
    """Its `name`, `stem` and `suffix` leave out any `.gz`, and its text does not."""

    @property
    def name(self) -> str:
        name = super().name
        return name[:-3] if _is_gzip(name) else name

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        """A .gz gives its packed size, since the other is known only once it has been read."""
        archive, inside = _locate(self)
        if archive is None:
            return os.stat(self, follow_symlinks=follow_symlinks)
        if inside not in archive.files and inside not in archive.folders:
            raise _refusal(self, "the archive holds no such file", errno.ENOENT)
        member = archive.files.get(inside)
        mode = stat.S_IFREG if member else stat.S_IFDIR
        inode = hash(os.path.abspath(self)) % 2**62
        return os.stat_result((mode | 0o444, inode, 0, 1, 0, 0, member.file_size if member else 0, 0, 0, 0))

    def _mode(self) -> int:
        try:
            return self.stat().st_mode
        except OSError:
            return 0

    def exists(self, *, follow_symlinks: bool = True) -> bool:
        return bool(self._mode())

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return stat.S_ISREG(self._mode())

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return stat.S_ISDIR(self._mode())

    def iterdir(self) -> Generator[PackedPath, None, None]:
        archive, inside = _locate(self)
        for name in archive.folders.get(inside, ()) if archive else os.listdir(self):
            yield self / name

    def open(  # type: ignore[override]
        self,
        mode: str = "r",
        buffering: int = -1,
        encoding: str | None = None,
        errors: str | None = None,
        newline: str | None = None,
    ) -> IO[Any]:
        archive, inside = _locate(self)
        if archive is None and not _is_gzip(super().name):
            return Path(self).open(mode, buffering, encoding, errors, newline)
        if mode.strip("rbt"):
            raise _refusal(self, "nothing is written into an archive", errno.EROFS)
        if not self.is_file():
            raise _refusal(self, "there is no such file", errno.ENOENT)
        with ExitStack() as stack, _unpacking(self):
            if archive:
                file: Any = stack.enter_context(archive.zip.open(archive.files[inside]))
            else:
                file = stack.enter_context(Path(self).open("rb"))
            if _is_gzip(super().name):
                file = stack.enter_context(gzip.GzipFile(fileobj=file))
            binary = io.BufferedReader(_Unpacked(self, file, stack.pop_all()))
        return binary if "b" in mode else io.TextIOWrapper(binary, encoding, errors, newline)


class _Unpacked(io.RawIOBase):
    """Holds a stream to the size limit, and reports damage as the OSError that any read may raise."""

    def __init__(self, path: Path, file: Any, opened: ExitStack) -> None:
        self._path, self._file, self._opened = path, file, opened

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        with _unpacking(self._path):
            return int(self._file.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        with _unpacking(self._path):
            count = int(self._file.readinto(buffer))
        if self._file.tell() > MAX_UNPACKED_BYTES:
            raise _refusal(self._path, f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB")
        return count

    def close(self) -> None:
        self._opened.close()
        super().close()


def _refusal(path: Path | str, reason: str, code: int = errno.EIO) -> OSError:
    return OSError(code, reason, str(path))


@contextmanager
def _unpacking(path: Path | str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each method of compression has errors of its own.
        if isinstance(error, OSError) and error.strerror:
            raise
        locked = "password required" in str(error)
        reason = "it needs a password: unpack it first" if locked else f"the archive is damaged ({error})"
        raise _refusal(path, reason) from None


def _is_gzip(name: str) -> bool:
    return len(name) > 3 and name.lower().endswith(".gz")


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def seen_through(path: Path) -> Path:
    """A `PackedPath` if it names an archive or lies in one, and otherwise the path itself."""
    return PackedPath(path) if _is_gzip(path.name) or any(map(_is_zip, path.parts)) else path


def is_packed(path: Path) -> bool:
    return _is_gzip(os.path.basename(path)) or any(
        _is_zip(parent.name) and os.path.isfile(parent) for parent in path.parents
    )


def is_folder(path: Path) -> bool:
    """A .zip counts even if it is damaged, so that listing it can say why."""
    path = seen_through(path)
    if not isinstance(path, PackedPath):
        return os.path.isdir(path)
    return (_is_zip(path.name) and (os.path.isfile(path) or is_packed(path))) or path.is_dir()


def existing(path: Path) -> Path | None:
    """The path if anything is there, even a broken link, or else its compressed form if that is."""
    for candidate in map(seen_through, (path, Path(f"{path}.gz"))):
        if os.path.lexists(candidate) or (isinstance(candidate, PackedPath) and candidate.exists()):
            return candidate
    return None


def held(path: Path) -> io.BytesIO:
    """All of a file in memory, for a reader that seeks: a compressed stream can only start again."""
    content = io.BytesIO()
    is_small = path.stat().st_size <= MAX_HELD_BYTES
    with path.open("rb") as file:
        while is_small and (block := file.read(2**20)):
            is_small = content.tell() + content.write(block) <= MAX_HELD_BYTES
    if not is_small:
        raise _refusal(
            path, f"it unpacks to more than the limit of {MAX_HELD_BYTES >> 30} GiB: unpack it first"
        )
    content.seek(0)
    return content


def _locate(path: Path) -> tuple[_Archive | None, _Parts]:
    """The innermost archive on the way to this path, and the way on from there."""
    parts = path.parts
    for end, name in enumerate(parts, 1):
        if _is_zip(name) and os.path.isfile(outer := Path(*parts[:end])):
            break
    else:
        return None, ()
    status = outer.stat()
    # A forked process must not share the open file's position.
    version = (os.getpid(), status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)
    chain: tuple[_Parts, ...] = ()
    archive, start = _archive(outer, version, chain), end
    for end in range(start + 1, len(parts) + 1):
        if _is_zip(parts[end - 1]) and parts[start:end] in archive.files:
            chain, start = (*chain, parts[start:end]), end
            archive = _archive(outer, version, chain)
    return archive, parts[start:]


@lru_cache(maxsize=MAX_NESTING)  # Listing an archive again for each of its files would take quadratic time.
def _archive(outer: Path, version: tuple[int, ...], chain: tuple[_Parts, ...]) -> _Archive:
    path = outer.joinpath(*(name for parts in chain for name in parts))
    if len(chain) >= MAX_NESTING:
        raise _refusal(path, f"archives are nested deeper than the limit of {MAX_NESTING}")
    with _unpacking(path):
        source: Path | io.BytesIO = outer
        if chain:
            around = _archive(outer, version, chain[:-1])
            if around.files[chain[-1]].file_size > MAX_HELD_BYTES:
                raise _refusal(path, f"an archive in an archive is limited to {MAX_HELD_BYTES >> 30} GiB")
            source = io.BytesIO(around.zip.read(around.files[chain[-1]]))
        archive = _Archive(zipfile.ZipFile(source), {}, {(): set()})
    members = [member for member in archive.zip.infolist() if not member.filename.endswith(("/", "\\"))]
    if len(members) > MAX_MEMBERS:
        raise _refusal(path, f"it holds {len(members)} files, and the limit is {MAX_MEMBERS}")
    if sum(member.file_size for member in members) > MAX_ARCHIVE_BYTES:
        raise _refusal(path, f"it unpacks to more than the limit of {MAX_ARCHIVE_BYTES >> 30} GiB")
    for member in members:
        parts = tuple(n for n in member.filename.replace("\\", "/").split("/") if n not in ("", ".", ".."))
        if len(parts) > 64:
            raise _refusal(path, "its folders are nested deeper than the limit of 64")
        if parts in archive.files or parts in archive.folders:
            raise _refusal(path, f"it holds two things named {member.filename[:80]!r}")
        archive.files[parts] = member
        for depth, name in enumerate(parts):
            archive.folders.setdefault(parts[:depth], set()).add(name)
    return archive
