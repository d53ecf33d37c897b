"""The checks themselves: each fault planted in a small kernel is caught, and the counts are right."""

from array import array
from dataclasses import replace
from itertools import product

import pytest

from machine_code import budget, kernels, machines, workloads
from machine_code.image import MachineError
from machine_code.kernels import THUMB

PORTABLE = """
import micropython

@micropython.viper
def move(target: ptr32, source: ptr32) -> int:
    target[0] = source[1]
    return 7

@micropython.viper
def divide(out: ptr32, a: int, b: int) -> int:
    out[0] = a % b
    return a // b

@micropython.viper
def spin(turns: int):
    while turns:
        turns -= 1

@micropython.viper
def caller():
    spin(1)
"""
MOVE = "ldr(r2, [r1, 4]); str(r2, [r0, 0]); {}; mov(r0, 7)"
each_instruction_set = pytest.mark.parametrize("target", machines.INSTRUCTION_SETS)


def build(folder, target, work, twin="nop()"):
    """The sample's kernels for a target, and the calls that `work` makes to them."""
    machines.require(target)
    twin = "".join(f"    {line}\n" for line in twin.split("; "))
    for part, text in (
        ("s2s/__init__.py", ""),
        ("s2s/sample.py", PORTABLE),
        ("thumb/sample.py", f"@micropython.asm_thumb\ndef move(r0, r1):\n{twin}"),
    ):
        (folder / part).parent.mkdir(exist_ok=True)
        (folder / part).write_text(text)
    calls = workloads.record(folder, lambda firmware: work(firmware.load("s2s.sample")))
    return kernels.compiled(folder, target, folder / "mpy"), calls


def moves(sample):
    sample.move(array("i", [0] * 100), array("i", [1] * 100))  # checks must outlast the emulator's caches
    sample.move(array("i", [0, 0]), array("i", [1, 2]))


def test_a_true_twin_passes_and_is_counted_exactly(tmp_path):
    counts = machines.run(THUMB, *build(tmp_path, THUMB, moves, MOVE.format("nop()")), count=True)
    assert counts == {"s2s.sample.move": 2 * 6}  # with the push and the pop that the assembler adds


@pytest.mark.parametrize(
    ("twin", "complaint"),
    [
        (MOVE.format("str(r2, [r0, 4])"), "left 0x01, not 0x00, at byte 4 of argument 0"),
        (MOVE.format("nop()") + "; mov(r0, 8)", "returned 0x8, not 0x7"),
        (MOVE.format("ldr(r2, [r1, 8])"), "outside its buffers, to byte 8 of argument 1"),
        (MOVE.format("sub(r0, 1); strb(r2, [r0, 0])"), "outside its buffers, to byte -1 of argument 0"),
        (MOVE.format("mov(r3, r13); ldr(r2, [r3, 24])"), "outside its buffers"),
        (MOVE.format("mov(r3, 0); ldr(r2, [r3, 0])"), "stopped"),
        (MOVE.format("add(r1, 2); ldr(r2, [r1, 0])"), "unaligned"),
        (MOVE.format("add(r1, 1); ldrh(r2, [r1, 0])"), "unaligned"),
        (MOVE.format("mov(r9, r2)"), "did not preserve r9"),
        (MOVE.format("nop()") + "; pop({r1, r4, r5, r6, r7}); bx(lr)", "did not preserve sp"),
        (MOVE.format("data(2, 0xFB92, 0xF2F2)"), "stopped|exception"),  # sdiv, which an M0+ lacks
    ],
)
def test_a_faulty_twin_is_caught(tmp_path, twin, complaint):
    with pytest.raises(MachineError, match=complaint):
        machines.run(THUMB, *build(tmp_path, THUMB, moves, twin))


def test_buffers_that_overlap_still_do_on_the_machine(tmp_path):
    def overlapping(sample):
        items = memoryview(array("i", [1, 2, 3]))
        sample.move(items[1:], items[1:])
        sample.move(items[1:], items)

    code, calls = build(tmp_path, THUMB, overlapping, MOVE.format("nop()"))
    assert [call.arguments[0] - call.arguments[1] for call in calls] == [0, 4]
    machines.run(THUMB, code, calls)


@each_instruction_set
def test_division_rounds_down_and_any_difference_is_caught(tmp_path, target):
    def divisions(sample):
        for a, b in product((-7, -6, 0, 6, 7, 1 << 30), (-3, 3)):
            sample.divide(array("i", [0]), a, b)

    code, calls = build(tmp_path, target, divisions)
    assert len(calls) == 12 and "s2s.sample.caller" not in code
    machines.run(target, code, calls)
    for wrong in (replace(calls[0], result=99), replace(calls[0], after=calls[0].before)):
        with pytest.raises(MachineError, match=r"sample\.divide"):
            machines.run(target, code, [wrong])


@each_instruction_set
def test_counts_grow_by_the_same_few_instructions_each_turn(tmp_path, target):
    code, calls = build(tmp_path, target, lambda sample: [sample.spin(n) for n in (1, 2, 1001)])
    one, two, many = (machines.run(target, code, [call], count=True).total() for call in calls)
    assert 2 <= two - one <= 10
    assert many - one == 1000 * (two - one)


def test_the_budget_refuses_growth_and_new_kernels():
    over = budget.excesses({"same": 105, "grown": 106, "new": 1}, {"same": 100, "grown": 100})
    assert [line.split()[0] for line in over] == ["grown", "new"]
