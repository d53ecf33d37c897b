"""Finds the firmware that this package carries, and runs its real source on CPython."""

import __future__

import ast
import builtins
import threading
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

from s2s_host._core import bundled
from s2s_host._sim.runtime import words

__all__ = ["boards_dir", "load", "source_dir"]


def load(name: str, checked: bool = False) -> ModuleType:
    """Import a firmware module such as "s2s.limits", leaving `sys.modules` and `builtins` alone.

    `checked` selects a separate, slower copy of the firmware. Its viper code raises on an index out of
    range, on `int` arithmetic that leaves 32 bits, and on storing an `int` that does not fit.
    """
    return _importers()[checked].load(name)


class Importer:
    """One copy of the `s2s` package under `root`, loaded a module at a time."""

    def __init__(self, root: Path, checked: bool) -> None:
        self._root = root
        self._checked = checked
        self._lock = threading.RLock()
        self._modules = {"micropython": _micropython()}
        self._builtins = {
            **vars(builtins),
            **{words.PREFIX + name: helper for name, helper in words.HELPERS.items()},
            "const": self._modules["micropython"].const,
            "__import__": self._import,
        }

    def load(self, name: str) -> ModuleType:
        with self._lock:
            parent_name, _, leaf = name.rpartition(".")
            if name not in self._modules and parent_name:
                self.load(parent_name)  # which may itself import `name`
            if name not in self._modules:
                module = self._execute(name)
                if parent_name:
                    setattr(self._modules[parent_name], leaf, module)
            return self._modules[name]

    def _find(self, name: str) -> Path | None:
        parts = name.split(".")
        if parts[0] != _PACKAGE or not all(part.isidentifier() for part in parts):
            return None
        stem = self._root.joinpath(*parts)
        return next(
            (path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None
        )

    def _execute(self, name: str) -> ModuleType:
        path = self._find(name)
        if path is None:
            raise ModuleNotFoundError(f"the firmware has no module named {name!r}", name=name)
        source = path.read_text(encoding="utf-8")
        tree = ast.parse(source, path)
        if "micropython.viper" in source:
            from s2s_host._sim.runtime.viper import rewrite  # plain modules need not pay for it

            rewrite(tree, self._checked)
        module = self._modules[name] = ModuleType(name)
        package = name if path.name == "__init__.py" else name.rpartition(".")[0]
        vars(module).update(__file__=str(path), __package__=package, __builtins__=self._builtins)
        try:
            # MicroPython never evaluates annotations, so they may name things that were not imported.
            exec(compile(tree, path, "exec", __future__.annotations.compiler_flag), vars(module))
        except BaseException:
            del self._modules[name]
            raise
        return module

    def _import(
        self,
        name: str,
        globals_: Mapping[str, Any] | None = None,
        locals_: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = None,
        level: int = 0,
    ) -> ModuleType:
        if level and globals_:
            name = resolve_name("." * level + name, globals_["__package__"])
        top = name.partition(".")[0]
        if top not in (_PACKAGE, "micropython"):
            return builtins.__import__(name, fromlist=fromlist or ())
        module = self.load(name)
        for item in fromlist or ():
            if not hasattr(module, item) and self._find(f"{name}.{item}"):
                setattr(module, item, self.load(f"{name}.{item}"))
        return module if fromlist else self._modules[top]


@cache
def _importers() -> tuple[Importer, Importer]:
    return Importer(source_dir(), checked=False), Importer(source_dir(), checked=True)


def source_dir() -> Path:
    """The folder that holds the firmware's `s2s` package."""
    return bundled.root() / "firmware"


def boards_dir() -> Path:
    return bundled.root() / "boards"


# A private import system, so that the firmware's names never meet those of the user's program.

_PACKAGE = "s2s"


def _micropython() -> ModuleType:
    module = ModuleType("micropython")
    for name in ("const", "native", "viper"):
        setattr(module, name, lambda value: value)
    for name in ("heap_lock", "heap_unlock"):
        setattr(module, name, lambda: 0)
    return module
