"""Runs recorded calls on unicorn's Cortex-M0 and RV32, watching registers and every stray access."""

import threading
from collections import Counter
from dataclasses import dataclass

import unicorn
from unicorn import arm_const as arm
from unicorn import riscv_const as riscv

from machine_code import image
from machine_code.calls import BUFFERS
from machine_code.image import ARGUMENTS, CODE, END, FRAME, OBJECTS, STUB_BYTES, STUBS, MachineError
from machine_code.kernels import THUMB
from s2s_host._sim.runtime.words import MASK, to_int

_STACK, _STACK_BYTES = 0x600000, 0x1000
_SP = _STACK + _STACK_BYTES - 256
_RETURN = STUBS + STUB_BYTES * image.TABLE_ENTRIES
_ACCESS = unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE
_RUNAWAY_S = 300
_STUBS = {
    image.FROM_OBJECT: lambda value, _: value,
    image.TO_OBJECT: lambda value, _: value,
    image.DIVIDE: lambda a, b: a // b,
    image.MODULO: lambda a, b: a % b,
}


@dataclass(frozen=True)
class _Processor:
    kind: tuple[int, int]
    model: int
    thumb_bit: int
    return_code: bytes
    arguments: tuple[int, ...]
    scratch: tuple[int, ...]
    saved: dict[str, int]
    sp: int
    link: int
    pc: int


def _registers(module, prefix, names):
    return {name: getattr(module, prefix + name.upper()) for name in names.split()}


_ARM = _Processor(
    (unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB),  # with UC_MODE_MCLASS, unicorn insists on a Cortex-M33
    arm.UC_CPU_ARM_CORTEX_M0,
    1,
    b"\x70\x47",
    tuple(_registers(arm, "UC_ARM_REG_", "r0 r1 r2 r3").values()),
    tuple(_registers(arm, "UC_ARM_REG_", "r1 r2 r3 r12").values()),
    _registers(arm, "UC_ARM_REG_", "r4 r5 r6 r7 r8 r9 r10 r11"),
    arm.UC_ARM_REG_SP,
    arm.UC_ARM_REG_LR,
    arm.UC_ARM_REG_PC,
)
_RISCV = _Processor(
    (unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32),
    riscv.UC_CPU_RISCV32_SIFIVE_E31,
    0,
    b"\x82\x80",
    tuple(_registers(riscv, "UC_RISCV_REG_", "a0 a1 a2 a3").values()),
    tuple(_registers(riscv, "UC_RISCV_REG_", "a1 a2 a3 a4 a5 a6 a7 t0 t1 t2 t3 t4 t5 t6").values()),
    _registers(riscv, "UC_RISCV_REG_", "s0 s1 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 gp tp"),
    riscv.UC_RISCV_REG_SP,
    riscv.UC_RISCV_REG_RA,
    riscv.UC_RISCV_REG_PC,
)


def run(target, kernels, calls, count=False):
    """Raise MachineError unless each call does as it did on CPython. Return instructions by kernel."""
    machine = _Machine(target, kernels, count)
    watchdog = threading.Timer(_RUNAWAY_S, machine.stop)  # unicorn's own timeout starts a thread each call
    watchdog.start()
    try:
        for call in calls:
            machine.run(call)
    finally:
        watchdog.cancel()
    return machine.instructions()


class _Machine:
    def __init__(self, target, kernels, count):
        self._assembly = target == THUMB
        self._cpu = cpu = _RISCV if target == "rv32imc" else _ARM
        self._image = image.Image(kernels, cpu.thumb_bit)
        self._blocks = Counter()
        self._uc = uc = unicorn.Uc(*cpu.kind)
        uc.ctl_set_cpu_model(cpu.model)
        read, write, execute = unicorn.UC_PROT_READ, unicorn.UC_PROT_WRITE, unicorn.UC_PROT_EXEC
        for address, content, rights in (
            (STUBS, cpu.return_code * (_RETURN - STUBS), read | execute),
            (OBJECTS, self._image.objects, read),
            (CODE, self._image.code, read | execute),
            (FRAME, bytes(END - FRAME), read | write),
            (_STACK, bytes(_STACK_BYTES), read | write),
        ):
            uc.mem_map(address, (len(content) | 0xFFF) + 1, rights)
            uc.mem_write(address, content)
        uc.hook_add(unicorn.UC_HOOK_CODE, self._stub, begin=STUBS, end=_RETURN - 1)
        uc.hook_add(unicorn.UC_HOOK_INTR, self._exception)
        uc.hook_add(_ACCESS, self._access, begin=_SP, end=_STACK + _STACK_BYTES)
        if count:
            uc.hook_add(unicorn.UC_HOOK_BLOCK, self._block, begin=CODE, end=FRAME)

    def run(self, call):
        uc, cpu = self._uc, self._cpu
        self._call = call
        uc.mem_write(FRAME, self._image.frame(call))
        uc.mem_write(_STACK, b"\xa5" * _STACK_BYTES)
        viper = (self._image.functions[call.kernel], len(call.arguments), 0, ARGUMENTS)
        kept = {register: 0xC0DE0001 + 0x100 * n for n, register in enumerate(cpu.saved.values())}
        kept[cpu.sp] = _SP
        start = dict.fromkeys((*cpu.arguments, *cpu.scratch), 0xDEADBEEF) | kept
        start |= dict(zip(cpu.arguments, call.arguments if self._assembly else viper, strict=False))
        for register, value in (start | {cpu.link: _RETURN + cpu.thumb_bit}).items():
            uc.reg_write(register, value)
        hooks = [uc.hook_add(_ACCESS, self._access, begin=a, end=b) for a, b in self._borders(call)]
        try:
            uc.emu_start(self._image.entries[call.kernel] + cpu.thumb_bit, _RETURN)
        except unicorn.UcError as error:
            self._fail(f"stopped: {error}")
        for hook in hooks:
            uc.hook_del(hook)
        if uc.reg_read(cpu.pc) != _RETURN:
            self._fail("never returned")
        for name, register in (cpu.saved | {"sp": cpu.sp}).items():
            if uc.reg_read(register) != kept[register]:
                raise MachineError(f"{call} did not preserve {name}")
        image.require_same(call, uc.reg_read(cpu.arguments[0]), uc.mem_read(BUFFERS, len(call.before)))

    def stop(self):
        self._uc.emu_stop()

    def _borders(self, call):
        """Where an access may start and not lie within a buffer. Watching all memory would be slow."""
        reach = FRAME if self._assembly else BUFFERS
        for start, end in (*call.spans, (END, END)):
            if start > reach:
                yield reach & ~3, start - 1
            reach = max(reach, end)

    def _access(self, _uc, _kind, address, size, _value, _data):
        if not any(start <= address <= end - size for start, end in self._call.spans):
            self._fail(f"reached outside its buffers, to {self._call.place(address)}")

    def _exception(self, _uc, number, _data):
        self._fail("made an unaligned access" if number == 4 else f"raised processor exception {number}")

    def _stub(self, uc, address, _size, _data):
        entry, cpu = (address - STUBS) // STUB_BYTES, self._cpu
        if entry not in _STUBS:
            self._fail(f"called entry {entry} of the interpreter's function table")
        result = _STUBS[entry](*(to_int(uc.reg_read(register)) for register in cpu.arguments[:2]))
        uc.reg_write(cpu.arguments[0], result & MASK)
        for register in cpu.scratch:  # as a real function is free to
            uc.reg_write(register, 0xDEADBEEF)

    def _fail(self, what):
        offset = self._uc.reg_read(self._cpu.pc) - self._image.entries[self._call.kernel]
        raise MachineError(f"{self._call} {what}, near byte {offset} of its code")

    def _block(self, _uc, address, size, _data):
        self._blocks[address, size] += 1

    def instructions(self):
        totals, code = Counter(), self._image.code
        for (address, size), times in self._blocks.items():
            at = address - CODE
            while at < address - CODE + size:
                wide = code[at + 1] >= 0xE8 if self._cpu is _ARM else code[at] & 3 == 3
                at += 4 if wide else 2
                totals[self._image.kernel_at(address)] += times
        return totals
