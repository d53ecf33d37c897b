"""Runs jobs on a Dask cluster whose workers see this computer's files at the same paths."""

import contextlib
import logging
import os
import pickle
import threading
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from s2s_host._core.bundled import code_digest
from s2s_host._core.extras import require
from s2s_host._trust.ledger import home

Job = TypeVar("Job")
T = TypeVar("T")

_PATIENCE_S = 10
_QUEUED_PER_THREAD = 4  # enough to keep the workers busy
_LEAST_QUEUED = 256  # enough to make an adaptive cluster grow
_ONE_AT_A_TIME = threading.Lock()  # a process has one current folder and one environment


class _Setting(NamedTuple):
    """What a job's result depends on, besides the job."""

    code: str
    folder: Path
    home: Path


class Cluster:
    """Raises ValueError if Dask is not installed, or the scheduler cannot be reached."""

    def __init__(self, address: str) -> None:
        self._dask = require("distributed", "dask", "--scheduler")
        self._address = address
        for name in ("distributed", "distributed.client"):  # they log tracebacks. What matters is raised too
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            if not address.strip():  # Dask would start a cluster of its own
                raise ValueError("its address is empty")
            self._client = self._dask.Client(address, timeout=_PATIENCE_S, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise ValueError(f"cannot reach the scheduler at {address}: {error}") from None

    def threads(self) -> int:
        return sum(self._client.nthreads().values())

    def close(self) -> None:
        self._client.close()

    def run(
        self, work: Callable[[Job], T], jobs: Iterable[Job], if_died: Callable[[Job], T]
    ) -> Iterator[tuple[int, T]]:
        """Each job's place and its result, as they come. Dask gives the job of a lost worker to another."""
        setting = _Setting(code_digest(), Path.cwd(), home().absolute())
        waiting, running = enumerate(jobs), dict[Any, tuple[int, Job]]()
        finished = self._dask.as_completed(loop=self._client.loop)

        def submit(count: int) -> None:
            for place, job in islice(waiting, count):
                # As bytes, so that only a worker with the same code ever unpickles it.
                future = self._client.submit(_on_worker, *setting, pickle.dumps((work, job)), pure=False)
                running[future] = place, job
                finished.add(future)

        try:
            submit(max(_LEAST_QUEUED, _QUEUED_PER_THREAD * self.threads()))
            for future in finished:
                place, job = running.pop(future)
                try:
                    result = pickle.loads(future.result())
                except self._dask.KilledWorker:  # several died of it
                    result = if_died(job)
                future.release()
                yield place, result
                submit(1)
        except ValueError:
            raise
        except Exception as error:  # Dask has many kinds, and a worker's own come back as they are
            cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
            raise ValueError(
                f"the cluster at {self._address} failed ({cause}). Run this again to resume"
            ) from None


def _on_worker(code: str, folder: Path, keys: Path, pickled: bytes) -> bytes:
    if code != code_digest():
        raise ValueError("a worker has another version of s2s-host: install the same one on every machine")
    if not folder.is_dir():
        raise ValueError(f"a worker cannot see {folder}: every machine needs the files at the same paths")
    with _ONE_AT_A_TIME, contextlib.chdir(folder):
        before, os.environ["S2S_HOME"] = os.environ.get("S2S_HOME", ""), str(keys)
        try:
            work, job = pickle.loads(pickled)
            return pickle.dumps(work(job))
        finally:
            os.environ["S2S_HOME"] = before
