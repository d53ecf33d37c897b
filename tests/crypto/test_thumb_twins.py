"""Each Thumb kernel, as mpy-cross assembles it, against its portable twin, on an emulated Cortex-M0."""

import ast
import copy
import functools
import random
import tempfile
from array import array
from pathlib import Path

import pytest
import unicorn
from unicorn import arm_const as arm

from s2s_host._device.mpy import compile_firmware
from s2s_host._sim.runtime import load, source_dir

CODE, RETURN, STACK, BUFFERS, SLOT = 0x1000, 0x1FF0, 0x3000, 0x4000, 0x1000
PROLOGUE = b"\xf2\xb5"  # push {r1, r4-r7, lr}, with which MicroPython opens every assembly function
KEPT = [getattr(arm, f"UC_ARM_REG_R{number}") for number in range(4, 12)]
TERM = 4136
tables = load("s2s.crypto.tables")

SOURCES = {
    f"{path.stem}.{node.name}": ast.unparse(node)
    for path in sorted((source_dir() / "thumb" / "crypto").glob("*.py"))
    for node in ast.parse(path.read_text("utf-8")).body
    if isinstance(node, ast.FunctionDef)
}


@functools.cache
def assemble(source):
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        (root / "s2s").mkdir()
        (root / "s2s" / "kernel.py").write_text(source, "utf-8")
        data = (compile_firmware("armv6m", root, root) / "s2s" / "kernel.mpy").read_bytes()
    return data[data.index(PROLOGUE) :]


def run_thumb(source, arguments):
    """Updates the buffers among `arguments`, and returns every block entered and address touched."""
    core = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
    core.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M0)
    core.mem_map(0, BUFFERS + 4 * SLOT)
    core.mem_write(CODE, assemble(source))
    places, trace = {}, []
    for number, argument in enumerate(arguments):
        word = argument
        if not isinstance(argument, int):
            word, _ = places.setdefault(id(argument), (BUFFERS + number * SLOT, argument))
            core.mem_write(word, bytes(argument))
        core.reg_write(arm.UC_ARM_REG_R0 + number, word % 2**32)
    for register in KEPT:
        core.reg_write(register, 0xC0DE0000 + register)
    core.reg_write(arm.UC_ARM_REG_SP, STACK)
    core.reg_write(arm.UC_ARM_REG_LR, RETURN | 1)
    spans = [range(start, start + len(bytes(buffer))) for start, buffer in places.values()]

    def touch(_, __, address, size, *___):
        assert address % size == 0
        assert STACK - 512 <= address < STACK or any(address + size - 1 in span for span in spans)
        trace.append(address)

    core.hook_add(unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE, touch)
    core.hook_add(unicorn.UC_HOOK_BLOCK, lambda _, address, *__: trace.append(address))
    core.emu_start(CODE | 1, RETURN, count=100_000)
    ends = (arm.UC_ARM_REG_PC, arm.UC_ARM_REG_SP, arm.UC_ARM_REG_R0)
    assert [core.reg_read(register) for register in ends] == [RETURN, STACK, 0]
    assert all(core.reg_read(register) == 0xC0DE0000 + register for register in KEPT)
    for start, buffer in places.values():
        view = memoryview(buffer).cast("B")
        view[:] = core.mem_read(start, len(view))
    return tuple(trace)


class Secrets:
    """Values within a range: all at one end, at either end, or anywhere."""

    def __init__(self, seed):
        self.rng, self.seed = random.Random(seed), seed

    def words(self, count, low=-(2**31), high=2**31 - 1):
        style = self.seed if self.seed < 2 else self.rng.randrange(5)
        pool = ([high], [low], [low, high], range(low, high + 1), range(low, high + 1))[style]
        return array("i", self.rng.choices(pool, k=count))

    def element(self, terms):
        return self.words(20, -terms * TERM, terms * TERM)

    def octets(self, count):
        return bytearray(list(self.words(count, 0, 255)))

    def masks(self):
        chosen = self.rng.randrange(16)
        return array("i", [-(entry == chosen) for entry in range(16)]) + self.words(1, -1, 0)

    def matrix(self):
        """The sizes in a row sum to 2^13."""
        first, second = self.words(2, 0, 8192)
        sizes = (first, 8192 - first, second, 8192 - second)
        return array("i", [size * self.rng.choice((-1, 1)) for size in sizes])

    def digits(self):
        return self.words(19, 0, 8191) + self.words(1, -47 * 256, 47 * 256)

    def scalar(self, bits):
        return self.words(bits // 12, 0, 4095) + self.words(1, 0, 2 ** (bits % 12) - 1)


def mul_in_place(s):
    a = s.element(1)
    return a, 2, a, a


def add_sub_in_place(s):
    a, b = s.element(3), s.element(3)
    return a, b, a, b


def order():
    return array("i", tables.ORDER)


# Each maker fixes the public arguments, and varies the secret ones.
CASES = {
    "field.mul": [
        lambda s: (s.element(2), 1, s.element(3), s.words(20)),
        lambda s: (s.element(6), 1, s.element(1), s.words(20)),
        lambda s: (s.element(1), 2, s.element(3), s.words(20)),
        mul_in_place,
    ],
    "field.add_sub": [lambda s: (s.element(3), s.element(3), s.words(20), s.words(20)), add_sub_in_place],
    "field.assign": [lambda s: (s.words(20), s.seed % 2)],
    "field._carry": [lambda s: (s.element(6), (0, 19, -19)[s.seed % 3])],
    "curve._choose": [lambda s, at=at: (s.words(17), s.octets(33), at) for at in (0, 25, 130, 155)],
    "curve._select": [lambda s: (s.words(384), s.masks(), s.words(25))],
    "curve._spread": [
        lambda s: (s.words(24, -1, 0) + s.words(1, -1, 0), *(s.words(20) for _ in range(3))),
        lambda s: (s.words(24) + s.words(1, -1, 0), *(s.words(20) for _ in range(3))),
    ],
    "inverse._divide": [
        lambda s: (
            s.words(4) + array("i", [s.rng.choice((-600, -3, -2, -1, 0, 1, 5, 600))]),
            array("i", [s.words(1, 0, 8191)[0] | 1]),
            s.words(1, 0, 8191),
        )
    ],
    "inverse._transform": [lambda s: (s.digits(), s.digits(), s.matrix())],
    "inverse._start": [lambda s: (s.words(20), s.words(5))],
    "limbs.unpack": [lambda s, n=n: (s.words(43), 12, s.octets(n), n) for n in (0, 32, 64)],
    "limbs.pack": [
        lambda s: (s.octets(33), 33, s.words(22, 0, 4095), 12),
        lambda s: (s.octets(32), 32, s.words(20, 0, 8191), 13),
    ],
    "scalar._accumulate": [lambda s: (s.words(22) + order(), s.scalar(256), s.scalar(512), s.scalar(512))],
    "scalar._subtract": [
        lambda s, shift=shift: (s.words(21, 0, 4095) + s.words(1, -1, 2**18), order(), shift)
        for shift in (0, 31)
    ],
    "sha512._expand": [lambda s: (s.words(160), s.octets(128))],
    "sha512._compress": [lambda s: (s.words(176), array("i", tables.SHA512_ROUNDS))],
    "sha512._chain": [
        lambda s: (s.words(16), s.words(16)),
        lambda s: (s.words(16, -1, 1), s.words(16, -1, 1)),
    ],
    "sha512._pad": [lambda s, start=start: (s.octets(128), start) for start in (0, 1, 127, 128)],
    "sha512._store": [lambda s: (s.octets(64), s.words(16))],
}


def compare(name, source):
    module, function = name.split(".")
    portable = getattr(load(f"s2s.crypto.{module}", checked=True), function)
    for make in CASES[name]:
        traces = set()
        for seed in range(20):
            expected = make(Secrets(seed))
            actual = copy.deepcopy(expected)
            portable(*expected)
            traces.add(run_thumb(source, actual))
            assert actual == expected, "results differ"
        assert len(traces) == 1, "a secret steers the kernel"


@pytest.mark.parametrize("name", sorted(SOURCES.keys() | CASES.keys()))
def test_a_twin_gives_the_same_result_by_one_path(name):
    compare(name, SOURCES[name])


@pytest.mark.parametrize(
    ("faulty", "finding"),
    [
        ("sub(r6, r5, r4)", "results differ"),
        ("sub(r6, r4, r5)\n    bmi(SKIP)\n    nop()\n    label(SKIP)", "a secret steers"),
    ],
)
def test_a_planted_fault_is_seen(faulty, finding):
    with pytest.raises(AssertionError, match=finding):
        compare("field.add_sub", SOURCES["field.add_sub"].replace("sub(r6, r4, r5)", faulty))
