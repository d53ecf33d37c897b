"""Finds the firmware that this package carries, and runs its real source on CPython."""

from functools import cache
from types import ModuleType

from s2s_host._firmware.importer import Importer
from s2s_host._firmware.paths import boards_dir, source_dir

__all__ = ["boards_dir", "load", "source_dir"]


def load(name: str, checked: bool = False) -> ModuleType:
    """Import a firmware module such as "s2s.limits", leaving `sys.modules` and `builtins` alone.

    `checked` selects a separate, slower copy of the firmware. Its viper code raises on an index out of
    range, on `int` arithmetic that leaves 32 bits, and on storing an `int` that does not fit.
    """
    return _importers()[checked].load(name)


@cache
def _importers() -> tuple[Importer, Importer]:
    return Importer(source_dir(), checked=False), Importer(source_dir(), checked=True)
