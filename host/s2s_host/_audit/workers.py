"""Where a command's jobs run, and where their results are remembered."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from s2s_host._audit.cache import Cache
from s2s_host._audit.cluster import Cluster
from s2s_host._audit.cores import in_parallel
from s2s_host._core.blocks import chunks

Job = TypeVar("Job")
T = TypeVar("T")


@dataclass(frozen=True)
class Memo(Generic[T]):
    """Says that what a caller keeps of an audit may be cached, and how."""

    purpose: str  # differs whenever what is kept differs
    pack: Callable[[T], Any] = lambda kept: kept
    unpack: Callable[[Any], T] = lambda packed: packed


@dataclass(frozen=True)
class Workers:
    """By default, the caller's process. A new one would run a script again, unless it guards `__main__`."""

    all_cores: bool = False
    cluster: Cluster | None = None  # in place of those
    cache: Cache | None = None

    def run(
        self, work: Callable[[Job], T], jobs: Sequence[Job], if_died: Callable[[Job], T]
    ) -> Iterator[tuple[int, T]]:
        """Each job's place and its result, in any order. `work` must pickle, unless it runs here."""
        if self.cluster:
            return self.cluster.run(work, jobs, if_died)
        return enumerate(in_parallel(work, jobs, if_died) if self.all_cores else map(work, jobs))

    def light(self, work: Callable[[Job], T], jobs: Sequence[Job], together: int = 1) -> list[T]:
        """The results in order, of jobs that are worth a cluster but not the start of new processes.

        A task costs Dask some milliseconds, so quicker jobs go several `together`.
        """
        if not self.cluster:
            return _each(work, jobs)
        groups = [jobs[chunk] for chunk in chunks(len(jobs), rows_each=together)]
        done = dict(self.cluster.run(partial(_each, work), groups, _refuse))
        return [result for place in range(len(groups)) for result in done[place]]


HERE, ALL_CORES = Workers(), Workers(all_cores=True)


def _refuse(job: object) -> Any:
    raise ValueError("one job ended several of the cluster's workers in turn; is their memory short?")


def _each(work: Callable[[Job], T], jobs: Sequence[Job]) -> list[T]:
    return list(map(work, jobs))
