"""Audits many recordings on all cores."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from s2s_host._dataset.audit import audit
from s2s_host._dataset.model import Audit
from s2s_host._dataset.reading import Overrides, Source, read

T = TypeVar("T")

_MOST_WORKERS = 61  # Windows allows no more
_THREAD_SETTINGS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")


@dataclass(frozen=True)
class Failure:
    """A recording that could not be audited."""

    name: str
    message: str


def audit_all(
    sources: Sequence[Source],
    overrides: Overrides,
    segment: str | None,
    domain: str | None,
    then: Callable[[Audit], T],
) -> Iterator[T | Failure]:
    """One result for each source, in order. `then` must pickle: it runs in the worker, beside the arrays."""
    job = partial(_audit_one, overrides=overrides, segment=segment, domain=domain, then=then)
    workers = min(_cores(), len(sources), _MOST_WORKERS)
    if workers < 2:
        yield from map(job, sources)
        return
    done = 0
    while done < len(sources):
        for result in _until_a_worker_dies(job, sources[done:], workers):
            done += 1
            yield result
        if done < len(sources):
            # Any of the running jobs may have been the cause, so the next one gets a try on its own.
            alone = list(_until_a_worker_dies(job, [sources[done]], 1))
            yield alone[0] if alone else Failure(sources[done].name, "its process died; is memory short?")
            done += 1


def _audit_one(
    source: Source, overrides: Overrides, segment: str | None, domain: str | None, then: Callable[[Audit], T]
) -> T | Failure:
    try:
        return then(audit(read(source, overrides), segment, domain))
    except (ValueError, OSError) as error:
        return Failure(source.name, str(error))
    except MemoryError:
        return Failure(source.name, "it does not fit in memory; split the file")
    except Exception as error:  # a fault of ours on one file must not cost the results of the rest
        return Failure(source.name, f"a bug in s2s-host stopped the audit: {error!r}")


def _until_a_worker_dies(job: Callable[[Source], T], sources: Sequence[Source], workers: int) -> Iterator[T]:
    # Forking is unsafe here: the progress bar has a thread.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _end_quietly_on_interrupt)
    try:
        with _one_thread_each():
            results = pool.map(job, sources)
        yield from results
    except BrokenProcessPool:
        return
    finally:
        pool.shutdown(cancel_futures=True)


def _end_quietly_on_interrupt() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextmanager
def _one_thread_each() -> Iterator[None]:
    """Workers started meanwhile keep numpy to one thread, since they fill the cores between them."""
    added = [name for name in _THREAD_SETTINGS if name not in os.environ]
    os.environ.update(dict.fromkeys(added, "1"))
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
