"""Audits many recordings on all cores."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from s2s_host._audit.chain import chained
from s2s_host._audit.recording import audit
from s2s_host._audit.result import Audit
from s2s_host._io import Overrides, Source, discovery, read

T = TypeVar("T")
Body = list[Source]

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
    # A body's sensors are one job, since the chain laws need their samples side by side.
    places = discovery.bodies(sources)
    job = partial(_audit_body, overrides=overrides, segment=segment, domain=domain, then=then)
    waiting: dict[int, T | Failure] = {}
    done = 0
    for own, results in zip(places, _run(job, [[sources[n] for n in own] for own in places]), strict=True):
        waiting.update(zip(own, results, strict=True))
        while done in waiting:
            yield waiting.pop(done)
            done += 1


def _run(job: Callable[[Body], list[T | Failure]], bodies: list[Body]) -> Iterator[list[T | Failure]]:
    workers = min(_cores(), len(bodies), _MOST_WORKERS)
    if workers < 2:
        yield from map(job, bodies)
        return
    done = 0
    while done < len(bodies):
        for results in _until_a_worker_dies(job, bodies[done:], workers):
            done += 1
            yield results
        if done < len(bodies):
            # Any of the running jobs may have been the cause, so the next one gets a try on its own.
            alone = list(_until_a_worker_dies(job, [bodies[done]], 1))
            died = "its process died; is memory short?"
            yield alone[0] if alone else [Failure(source.name, died) for source in bodies[done]]
            done += 1


def _audit_body(
    body: Body, overrides: Overrides, segment: str | None, domain: str | None, then: Callable[[Audit], T]
) -> list[T | Failure]:
    def audited(source: Source) -> Audit:
        return audit(read(source, overrides), segment, domain)

    results = [_guarded(source.name, partial(audited, source)) for source in body]
    sound = {place: result for place, result in enumerate(results) if isinstance(result, Audit)}
    labels = [discovery.sensor_label(body[place]) for place in sound]
    linked = _guarded("", partial(chained, list(sound.values()), labels))
    for number, place in enumerate(sound):
        results[place] = (
            replace(linked, name=body[place].name) if isinstance(linked, Failure) else linked[number]
        )
    return [
        result if isinstance(result, Failure) else _guarded(source.name, partial(then, result))
        for source, result in zip(body, results, strict=True)
    ]


def _guarded(name: str, work: Callable[[], T]) -> T | Failure:
    try:
        return work()
    except (ValueError, OSError) as error:
        return Failure(name, str(error))
    except MemoryError:
        return Failure(name, "it does not fit in memory; split the file")
    except Exception as error:  # a fault of ours on one file must not cost the results of the rest
        return Failure(name, f"a bug in s2s-host stopped the audit: {error!r}")


def _until_a_worker_dies(job: Callable[[Body], T], bodies: list[Body], workers: int) -> Iterator[T]:
    # Forking is unsafe here: the progress bar has a thread.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _end_quietly_on_interrupt)
    try:
        with _one_thread_each():
            results = pool.map(job, bodies)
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
