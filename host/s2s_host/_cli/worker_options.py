"""The options of `check`, `fix` and `dataset` that say where the work is done, and what is remembered."""

from contextlib import ExitStack, closing
from functools import wraps
from typing import Any

import click

from s2s_host._audit.cache import USUAL_GB, Cache
from s2s_host._audit.cluster import Cluster
from s2s_host._audit.workers import Workers
from s2s_host._cli.key_options import Command
from s2s_host._cli.output import note, refusing

_MOST_GB = 1e6


def worker_options(command: Command) -> Command:
    """Passes them on as `workers`."""

    @click.option(
        "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.  [default: this computer's cores]"
    )
    @click.option("--no-cache", is_flag=True, help="Audit every file afresh, and remember nothing.")
    @click.option(
        "--cache-size",
        type=float,
        default=USUAL_GB,
        show_default=True,
        metavar="GB",
        help="Room for earlier audits, by which a stopped run resumes.",
    )
    @wraps(command)
    def with_workers(
        *args: Any, scheduler: str | None, no_cache: bool, cache_size: float, **options: Any
    ) -> int:
        if not 0 < cache_size <= _MOST_GB:
            raise click.UsageError(f"--cache-size must be above 0, and at most {_MOST_GB:.0f}")
        with ExitStack() as stack, refusing(ValueError):
            cluster = None if scheduler is None else stack.enter_context(closing(Cluster(scheduler)))
            if cluster and not cluster.threads():
                note("The cluster has no workers yet, so this waits for one. Ctrl-C stops it.")
            cache = None if no_cache else stack.enter_context(closing(Cache(cache_size, _warn)))
            return command(*args, workers=Workers(True, cluster, cache), **options)

    return with_workers


def _warn(message: str) -> None:
    note(f"Warning: {message}.")
