"""The three builds that are timed, as the files of a board."""

import ast
import shutil

from benchmarks.speed.rig import script
from pico.script import library
from s2s_host._sim.runtime.viper import rewrite
from s2s_host._sim.runtime.words import HELPERS, PREFIX


def compiled(source, thumb):
    return library(source, thumb) | {"main.py": (source / "main.py").read_bytes()}


def _as_bytecode(text):
    """The same source with no code emitter, and with masks where it relies on 32-bit words."""
    module = ast.parse(text)
    rewrite(module, checked=False)
    for node in ast.walk(module):
        if isinstance(node, ast.FunctionDef):
            emitters = ("micropython.viper", "micropython.native")
            node.decorator_list = [each for each in node.decorator_list if ast.unparse(each) not in emitters]
    names = {node.id for node in ast.walk(module) if isinstance(node, ast.Name)}
    casts = sorted(names & {PREFIX + helper for helper in HELPERS})
    return "".join(f"from pointers import {name}\n" for name in casts) + ast.unparse(module)


def viper_off(source, scratch):
    shutil.copytree(source / "s2s", scratch / "s2s")
    for path in scratch.rglob("*.py"):
        path.write_text(_as_bytecode(path.read_text(encoding="utf-8")), encoding="utf-8")
    return library(scratch, thumb=False) | {"lib/pointers.py": script("pointers")}
