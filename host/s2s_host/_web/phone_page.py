"""What the phone's page takes from this package: the firmware's laws, their words, and a simulated arm."""

import ast
import json
from functools import cache

import numpy as np

from s2s_host._core.verdict import SIGNED_TIERS
from s2s_host._laws import wording
from s2s_host._laws.v2.wiring import RIVALS
from s2s_host._laws.versions import CURRENT
from s2s_host._sim.body import simulate
from s2s_host._sim.runtime import source_dir

_LAWS = ("__init__.py", "limits.py", "tables.py", "verdict.py", "window.py", "dsp/*.py", "laws/*.py")
_ARM_S, _ARM_HZ, _ARM_SEED = 60, 60, 0  # browsers give motion at 60 Hz


@cache
def files() -> dict[str, bytes]:
    made = {"firmware": _firmware(), "words": _words(), "arm": _arm()}
    return {
        f"phone/{name}.json": json.dumps(value, separators=(",", ":")).encode()
        for name, value in made.items()
    }


def _firmware() -> dict[str, str]:
    root = source_dir()
    paths = sorted(path for pattern in _LAWS for path in (root / "s2s").glob(pattern))
    return {path.relative_to(root).as_posix(): _as_bytecode(path.read_text("utf-8")) for path in paths}


def _as_bytecode(source: str) -> str:
    """WebAssembly has no viper, so each kernel loses its decorator, and runs as ordinary Python.

    Indexing an array is then what a `ptr32` or `ptr8` load was. A `ptr16` reads any buffer as unsigned
    halves, so that argument is cast on entry. phone/judge.py supplies the casts.
    """
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and "micropython.viper" in map(ast.unparse, node.decorator_list):
            halves = [a.arg for a in node.args.args if a.annotation and ast.unparse(a.annotation) == "ptr16"]
            node.body[:0] = [ast.parse(f"{name} = ptr16({name})").body[0] for name in halves]
            node.decorator_list = []
    return ast.unparse(tree)


def _words() -> dict[str, object]:
    """The firmware answers in numbers: each is a place in one of these lists."""
    return {
        "tiers": SIGNED_TIERS,
        "laws": [
            {"name": law, "passed": wording.OTHERWISE[law][0], "skipped": wording.OTHERWISE[law][1]}
            for law in CURRENT.laws
        ],
        "checks": [
            {"code": check.code, "law": check.law, "failed": wording.FAILURES[check.code][0]}
            for check in CURRENT.checks
        ],
        "signs": [
            {"law": law, "lacking": wording.LACKING[code]}
            for code, law in {sign.code: sign.law for sign in CURRENT.signs}.items()
        ],
        "wirings": ["", *RIVALS],
    }


def _arm() -> dict[str, object]:
    arm = simulate(_ARM_S, _ARM_SEED, _ARM_HZ, emg_channels=0)
    assert arm.gyro is not None
    return {"rateHz": _ARM_HZ, "samples": np.hstack((arm.accel.round(3), arm.gyro.round(4))).tolist()}
