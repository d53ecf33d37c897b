"""Signing must run the same instructions, on the same addresses, whatever the key and the nonce.

This traces the source on CPython. Viper compiles it operation by operation, so the machine code has
the same shape, except for the constructs that the last tests rule out.
"""

import ast
import hashlib
import random
import shutil
import sys
from array import array

import pytest

from s2s_host._sim.runtime import Importer, source_dir, words

CRYPTO = source_dir() / "s2s" / "crypto"


class Trace:
    """Every bytecode that the firmware runs, and every byte offset that it touches through a pointer."""

    def __init__(self, root):
        self.root = str(root)
        self.path, self.accesses = array("i"), array("i")
        self._buffers = {}

    def step(self, frame, event, _):
        if event == "call":
            if not frame.f_code.co_filename.startswith(self.root):
                return None
            frame.f_trace_opcodes = True
            self.path.append(frame.f_code.co_firstlineno)
        self.path.append(frame.f_lasti)
        return self.step

    def touch(self, buffer, offset):
        number, _ = self._buffers.setdefault(id(buffer), (len(self._buffers), buffer))
        self.accesses.extend((number, offset))


class Pointer:
    def __init__(self, trace, width, target):
        self.trace, self.width, self.buffer, self.offset = trace, width, target, 0
        while isinstance(self.buffer, words.Address | Pointer):
            self.buffer, self.offset = self.buffer.buffer, self.offset + self.buffer.offset
        self.view = words.HELPERS[f"ptr{8 * width}"](words.Address(self.buffer, self.offset))

    def __getitem__(self, index):
        self.trace.touch(self.buffer, self.offset + index * self.width)
        return self.view[index]

    def __setitem__(self, index, item):
        self.trace.touch(self.buffer, self.offset + index * self.width)
        self.view[index] = item


def observe(root, seed, message):
    """Digests of the path and of the accesses, for deriving a key and signing with it."""
    module, trace = Importer(root, checked=False).load("s2s.crypto.ed25519"), Trace(root)
    for width in (1, 2, 4):
        name = f"{words.PREFIX}ptr{8 * width}"
        module.__builtins__[name] = lambda target, width=width: Pointer(trace, width, target)
    previous = sys.gettrace()
    sys._getframe().f_trace_opcodes = True  # CPython 3.12 reports none unless some frame asked first
    sys.settrace(trace.step)
    try:
        module.Ed25519(seed).sign(message, bytearray(64))
    finally:
        sys.settrace(previous)
    assert len(trace.path) > 3_000_000
    assert len(trace.accesses) > 1_000_000
    return hashlib.sha256(trace.path).digest(), hashlib.sha256(trace.accesses).digest()


def test_path_and_addresses_do_not_depend_on_key_or_nonce():
    rng = random.Random(1)
    cases = [(bytes(32), bytes(45)), (bytes(32), b"\xff" * 45), (rng.randbytes(32), rng.randbytes(45))]
    assert len({observe(source_dir(), *case) for case in cases}) == 1


@pytest.mark.parametrize(
    ("file", "sound", "leaky", "same_path", "same_accesses"),
    [
        (
            "scalar.py",
            "factor = a[row]",
            "factor = a[row]; factor = factor if factor & 1 else factor",
            False,
            True,
        ),
        (
            "curve.py",
            "masks[entry] = ((teeth ^ entry) - 1) >> 31",
            "masks[entry] = 0; masks[teeth] = -1",
            True,
            False,
        ),
    ],
    ids=["branch", "index"],
)
def test_a_planted_leak_is_seen(tmp_path, file, sound, leaky, same_path, same_accesses):
    shutil.copytree(source_dir() / "s2s", tmp_path / "s2s")
    (tmp_path / "s2s" / "crypto" / file).write_text(
        (CRYPTO / file).read_text("utf-8").replace(sound, leaky), "utf-8"
    )
    first, second = (observe(tmp_path, bytes([byte]) * 32, b"") for byte in (1, 2))
    assert (first[0] == second[0], first[1] == second[1]) == (same_path, same_accesses)


def hidden_branches(source):
    """Viper code that branches on a chip though not on CPython: truth used as a value, and division."""
    found = []
    for function in ast.walk(ast.parse(source)):
        if "micropython.viper" not in map(ast.unparse, getattr(function, "decorator_list", ())):
            continue
        tests = [node.test for node in ast.walk(function) if isinstance(node, ast.If | ast.While)]
        for node in ast.walk(function):
            match node:
                case ast.Compare() if node not in tests:
                    found.append(node)
                case ast.Call(func=ast.Name(id=name)) if name not in ("range", "int", "uint", "ptr32"):
                    found.append(node)
                case ast.UnaryOp(op=ast.Not()):
                    found.append(node)
                case ast.BinOp(op=ast.FloorDiv() | ast.Mod()) | ast.AugAssign(op=ast.FloorDiv() | ast.Mod()):
                    found.append(node)
    return [ast.unparse(node) for node in found]


def test_no_kernel_hides_a_branch():
    sources = [path.read_text("utf-8") for path in CRYPTO.glob("*.py")]
    assert any("@micropython.viper" in source for source in sources)
    assert [found for source in sources for found in hidden_branches(source)] == []


@pytest.mark.parametrize("line", ["x = int(x < 0)", "x = not x", "x = abs(x)", "x = x // 3", "x %= 3"])
def test_a_hidden_branch_is_seen(line):
    assert hidden_branches(f"@micropython.viper\ndef kernel(x: int):\n    {line}")
