"""Runs recorded calls under qemu-xtensa, in a small Linux program that is assembled here."""

import struct
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from machine_code import image
from machine_code.calls import BUFFERS
from machine_code.image import ARGUMENTS, CODE, END, FRAME, OBJECTS, STUB_BYTES, STUBS, MachineError
from support.micropython import BUILD

QEMU = BUILD / "micropython" / "qemu" / "qemu-xtensa"
_CORE = "dc233c"  # has the ESP32's register windows, multiplier and divider, and traps unaligned access
_START = STUBS + STUB_BYTES * image.TABLE_ENTRIES
_READ, _WRITE, _EXIT = 12, 13, 118
_RUNAWAY_S = 300

_ENTRY, _RETW, _SYSCALL, _CALLX8_A8 = 0x004136, 0x000090, 0x005000, 0x0008E0
_ADD, _XOR, _QUOS, _REMS, _SLLI_20 = 0x80, 0x30, 0xD2, 0xF2, 0x01
_L32I, _S32I, _ADDI = 2, 6, 12
_BEQZ, _BNEZ, _BGEZ = 0x16, 0x56, 0xD6


def _registers(operation, r, s, t):
    return operation << 16 | r << 12 | s << 8 | t << 4


def _immediate(operation, t, s, value):
    return (value & 255) << 16 | operation << 12 | s << 8 | t << 4 | 2


def _movi(t, value):
    return _immediate(10, t, value >> 8 & 15, value)


def _skip(condition, s, instructions):
    return (3 * instructions - 1) << 12 | s << 8 | condition


def _assemble(instructions):
    return b"".join(instruction.to_bytes(3, "little") for instruction in instructions)


def _stubs():
    """Arguments come in a2 and a3. Any other entry holds zeros, which are an illegal instruction."""

    def floored(operation, correction):
        """The processor rounds towards zero, so correct it if the remainder's sign is not the divisor's."""
        divide = [_registers(_REMS, 4, 2, 3), _registers(operation, 2, 2, 3)]
        return [*divide, _skip(_BEQZ, 4, 3), _registers(_XOR, 4, 4, 3), _skip(_BGEZ, 4, 1), correction]

    bodies = {
        image.FROM_OBJECT: [],
        image.TO_OBJECT: [],
        image.DIVIDE: floored(_QUOS, _immediate(_ADDI, 2, 2, -1)),
        image.MODULO: floored(_REMS, _registers(_ADD, 2, 2, 3)),
    }
    leave = [*(_movi(register, -1234) for register in range(3, 8)), _RETW]  # spoils what a real one may
    return b"".join(
        _assemble([_ENTRY, *bodies[entry], *leave] if entry in bodies else []).ljust(STUB_BYTES, b"\0")
        for entry in range(image.TABLE_ENTRIES)
    )


def _main():
    """Read a frame to FRAME, which a7 holds, call its kernel and write it back, until the input ends."""

    def transfer(number, file, offset, *size_to_a4):
        return [_movi(2, number), _movi(6, file), _immediate(_ADDI, 3, 7, offset), *size_to_a4, _SYSCALL]

    size = _immediate(_L32I, 4, 7, 0)
    loop = [
        *transfer(_READ, 0, 0, _movi(4, 4)),
        *(_skip(_BNEZ, 2, 3), _movi(2, _EXIT), _movi(6, 0), _SYSCALL),
        *transfer(_READ, 0, 4, size, _immediate(_ADDI, 4, 4, -4)),
        *(_immediate(_L32I, register, 7, word) for register, word in ((8, 2), (10, 3), (11, 4))),
        *(_movi(12, 0), _immediate(_ADDI, 13, 7, ARGUMENTS - FRAME), _CALLX8_A8, _immediate(_S32I, 10, 7, 1)),
        *transfer(_WRITE, 1, 0, size),
    ]
    jump_back = (-3 * len(loop) - 4 & 0x3FFFF) << 6 | 6
    return _assemble([_movi(7, FRAME >> 20), _registers(_SLLI_20, 7, 7, 32 - 20), *loop, jump_back])


def _program(memory):
    """An ELF file of one segment."""
    content = (_stubs() + _main()).ljust(OBJECTS - STUBS, b"\0")
    content += memory.objects.ljust(CODE - OBJECTS, b"\0") + memory.code
    header = struct.pack("<16s2H5I6H", b"\x7fELF\1\1\1", 2, 94, 1, _START, 52, 0, 0, 52, 32, 1, 0, 0, 0)
    segment = struct.pack("<8I", 1, 0x1000, STUBS, STUBS, len(content), END - STUBS, 7, 0x1000)
    return (header + segment).ljust(0x1000, b"\0") + content


def run(kernels, calls, count=False):
    """Raise MachineError unless each call does as it did on CPython. Return instructions by kernel."""
    memory = image.Image(kernels)
    with tempfile.TemporaryDirectory() as folder:
        program, frames, results, log = (Path(folder, name) for name in ("program", "in", "out", "log"))
        program.write_bytes(_program(memory))
        program.chmod(0o755)
        with frames.open("wb") as file:
            file.writelines(map(memory.frame, calls))
        tracing = ["-d", "in_asm,exec,nochain", "-dfilter", f"{CODE:#x}..{FRAME:#x}", "-D", log]
        with frames.open("rb") as stdin, results.open("w+b") as stdout:
            command = [QEMU, "-cpu", _CORE, *(tracing if count else ()), program]
            done = subprocess.run(
                command, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, cwd=folder, timeout=_RUNAWAY_S
            )
            stdout.seek(0)
            for call in calls:
                head, after = stdout.read(BUFFERS - FRAME), stdout.read(len(call.before))
                if not head:
                    raise MachineError(f"{call} stopped: {done.stderr.decode(errors='replace')}")
                image.require_same(call, int.from_bytes(head[4:8], "little"), after)
        return _instructions(log, memory) if count else Counter()


def _instructions(log, memory):
    """qemu lists a block's instructions when it translates it, and logs a line each time that it runs it."""
    totals, blocks, listed = Counter(), {}, []
    with log.open("rb") as lines:
        for line in lines:
            if line.startswith(b"Trace"):
                if listed:
                    blocks[line], listed = (memory.kernel_at(listed[0]), len(listed)), []
                kernel, length = blocks[line]
                totals[kernel] += length
            elif line.startswith(b"IN:"):
                listed = []  # a block that proves too large is listed again
            elif line.startswith(b"0x"):
                listed.append(int(line.partition(b":")[0], 16))
    return totals
