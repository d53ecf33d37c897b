"""Remembers each recording's audit, so that a stopped run resumes and an unchanged file is not audited again.

A key is a digest of all that an audit depends on: the files' contents and names, the options, the code, and
for a signed take the keys and the quarantine marks. So an entry is never stale, only no longer asked for.
"""

import hashlib
import os
import pickle
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from s2s_host._core.bundled import code_digest
from s2s_host._core.files import digest
from s2s_host._core.recording import Recording
from s2s_host._io import Overrides, Source, files_behind
from s2s_host._io.signed import is_ours
from s2s_host._io.text import head_of
from s2s_host._trust.ledger import home
from s2s_host._trust.quarantine import QuarantineStore
from s2s_host._trust.store import KeyStore

USUAL_GB = 2.0


def folder() -> Path:
    is_chosen = os.environ.get("S2S_HOME")
    return (
        home() / "cache" if is_chosen else platformdirs.user_cache_path("s2s-host", appauthor=False)
    ) / "audits"


def trust_digests() -> list[str | None]:
    return [digest(path) if path.is_file() else None for path in (KeyStore().path, QuarantineStore().path)]


def key_of(body: Sequence[Source | Recording], overrides: Overrides, asked: str) -> str | None:
    """`asked` is the options and the purpose. None if the result is not to be remembered."""
    facts: list[object] = [code_digest(), asked]
    try:
        for source in body:
            # A copy is made afresh in each run, and reading a pipe would empty it.
            if (
                not isinstance(source, Source)
                or source.is_copy
                or not all(one.is_file() for one in source.paths)
            ):
                return None
            facts += [source, *((path.absolute(), digest(path)) for path in files_behind(source, overrides))]
            facts += trust_digests() if is_ours(head_of(source.paths[0])) else []
    except (OSError, ValueError):  # the audit will name the cause
        return None
    return hashlib.sha256(repr(facts).encode(errors="backslashreplace")).hexdigest()


class Cache:
    """If its disk or its database fails, it calls `warn` once, and the run goes on without it."""

    def __init__(self, gigabytes: float, warn: Callable[[str], None]) -> None:
        import diskcache  # only the commands that audit need it

        self._warn, self._failures = warn, (OSError, sqlite3.Error, diskcache.Timeout)
        self._store: Any = None
        with self._guarded():
            # Private, since the entries are pickles, and hold samples. Keys may be kept two folders up.
            for path in (*reversed(folder().parents[:2]), folder()):
                path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._store = diskcache.Cache(folder(), size_limit=int(gigabytes * 1e9))

    def get(self, key: str) -> Any:
        """None if it is absent or damaged."""
        with self._guarded():
            entry = self._store.get(key) if self._store is not None else None
            if entry and entry[:32] == hashlib.sha256(entry[32:]).digest():
                return pickle.loads(entry[32:])
        return None

    def put(self, key: str, value: object) -> None:
        with self._guarded():
            if self._store is not None:
                pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
                self._store.set(key, hashlib.sha256(pickled).digest() + pickled)

    def close(self) -> None:
        if self._store is not None:
            self._store.close()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except self._failures as error:
            self._store = None
            self._warn(f"the cache in {folder()} cannot be used ({error}), so this run goes on without it")
