"""Hands each body's recordings to the workers, unless the cache has their audit already."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from s2s_host._audit.cache import key_of, trust_digests
from s2s_host._audit.comparison import Evidence
from s2s_host._audit.cores import DIED
from s2s_host._audit.result import AuditSummary
from s2s_host._audit.workers import Memo, Workers
from s2s_host._core.recording import Recording
from s2s_host._io import Overrides, Source
from s2s_host._trust.ledger import home

T = TypeVar("T")
Body = list[Source | Recording]  # sensors worn together. One job, since the chain laws need all their samples
Key = Callable[[Body], str | None]

_KEYS_TOGETHER = 32


@dataclass(frozen=True)
class Failure:
    """A recording that could not be audited."""

    name: str
    message: str


@dataclass(frozen=True)
class Returned(Generic[T]):
    """All that a worker sends back of one recording."""

    summary: AuditSummary
    kept: T
    evidence: Evidence


class _Done(NamedTuple):
    results: Sequence[Returned[Any] | Failure]
    key: str | None = None  # afterwards. If a file changed meanwhile, it is not the key that was looked up
    trust: list[str | None] | None = None  # what any signed take was verified against


def audited_bodies(
    bodies: Sequence[Body],
    work: Callable[[Body], Sequence[Returned[T] | Failure]],
    overrides: Overrides,
    options: str,
    workers: Workers,
    memo: Memo[T] | None,
) -> Iterator[tuple[int, Sequence[Returned[T] | Failure]]]:
    """Each body's place and its results, in any order. `options` is all else that `work` depends on."""
    cache, key = workers.cache if memo else None, None
    keys: Sequence[str | None] = [None] * len(bodies)
    if cache and memo:
        key = partial(key_of, overrides=overrides, asked=f"{memo.purpose} {options}")
        keys = workers.light(key, bodies, together=_KEYS_TOGETHER)
    missing = []
    for place, own in enumerate(keys):
        if cache and memo and own and (remembered := cache.get(own)):
            yield place, [replace(one, kept=memo.unpack(one.kept)) for one in remembered]
        else:
            missing.append(place)
    for number, done in workers.run(partial(_job, work, key), [bodies[place] for place in missing], _died):
        if workers.cluster and done.trust and done.trust != trust_digests():
            raise ValueError(f"a worker does not see your keys in {home()}: set S2S_HOME to a shared folder")
        # A failure may pass, as when memory was short.
        sound = [one for one in done.results if isinstance(one, Returned)]
        if (
            cache
            and memo
            and done.key
            and done.key == keys[missing[number]]
            and len(sound) == len(done.results)
        ):
            cache.put(done.key, [replace(one, kept=memo.pack(one.kept)) for one in sound])
        yield missing[number], done.results


def _job(work: Callable[[Body], Sequence[Returned[T] | Failure]], key: Key | None, body: Body) -> _Done:
    results = work(body)
    is_signed = any(isinstance(one, Returned) and one.summary.verified is not None for one in results)
    return _Done(results, key(body) if key else None, trust_digests() if is_signed else None)


def _died(body: Body) -> _Done:
    return _Done([Failure(source.name, DIED) for source in body])
