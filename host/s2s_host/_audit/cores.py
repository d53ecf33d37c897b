"""Runs jobs on all cores, and leaves no process behind however the run ends."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import TypeVar

Job = TypeVar("Job")
T = TypeVar("T")

DIED = "its process died; is memory short?"  # what an `if_died` tells the user
_MOST_WORKERS = 61  # Windows allows no more
_THREAD_SETTINGS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")


def in_parallel(work: Callable[[Job], T], jobs: Sequence[Job], if_died: Callable[[Job], T]) -> Iterator[T]:
    """The result of each job, in order. `if_died` stands in for a job whose process died."""
    workers = min(_cores(), len(jobs), _MOST_WORKERS)
    if workers < 2:
        yield from map(work, jobs)
        return
    done = 0
    while done < len(jobs):
        for result in _until_a_worker_dies(work, jobs[done:], workers):
            done += 1
            yield result
        if done < len(jobs):
            # Any of the running jobs may have been the cause, so the next one gets a try on its own.
            yield from list(_until_a_worker_dies(work, [jobs[done]], 1)) or [if_died(jobs[done])]
            done += 1


def _until_a_worker_dies(work: Callable[[Job], T], jobs: Sequence[Job], workers: int) -> Iterator[T]:
    others = set(multiprocessing.active_children())
    # Forking is unsafe here: the progress bar has a thread.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker)
    try:
        with _one_thread_each():
            results = pool.map(work, jobs)
        yield from results
    except BrokenProcessPool:
        return
    except BaseException:  # interrupted: do not wait for the jobs under way
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    """A worker ends quietly at Ctrl-C, and at once if its parent is killed."""

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=end_with_parent, daemon=True).start()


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
