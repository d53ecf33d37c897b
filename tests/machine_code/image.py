"""The memory that every machine shares: the kernels' code, and what viper expects of the interpreter.

An object is simply its machine word here, so converting an argument or a result changes nothing.
"""

import struct
from bisect import bisect_right

from machine_code.calls import BUFFERS
from machine_code.kernels import FUNCTION_TABLE
from s2s_host._sim.runtime.words import MASK

STUBS, OBJECTS, CODE, FRAME, END = 0x100000, 0x200000, 0x300000, 0x400000, 0x500000
STUB_BYTES, TABLE_ENTRIES = 64, 64
# Places in MicroPython's table of functions for native code. A kernel that calls any other one fails.
FROM_OBJECT, TO_OBJECT, DIVIDE, MODULO = 3, 4, 46, 47
ARGUMENTS = FRAME + 20


class MachineError(AssertionError):
    """A kernel did something that it must not do."""


def words(*values):
    return struct.pack(f"<{len(values)}I", *(value & MASK for value in values))


class Image:
    def __init__(self, kernels, thumb_bit=0):
        self.code = b""
        self.objects = words(*(STUBS + STUB_BYTES * entry + thumb_bit for entry in range(TABLE_ENTRIES)))
        self.entries, self.functions = {}, {}
        for name, kernel in kernels.items():
            self.entries[name] = CODE + len(self.code)
            self.code += kernel.code + bytes(16 - len(kernel.code) % 16)
            table = self._add(*(OBJECTS if c is FUNCTION_TABLE else c or 0 for c in kernel.constants))
            context = self._add(0, 0, 0, table)
            self.functions[name] = self._add(0, context, 0, 0)
        self._names, self._starts = list(self.entries), list(self.entries.values())

    def _add(self, *values):
        self.objects += words(*values)
        return OBJECTS + len(self.objects) - 4 * len(values)

    def kernel_at(self, address):
        return self._names[bisect_right(self._starts, address) - 1]

    def frame(self, call):
        """What goes at FRAME: its size, room for the result, whom to call, the arguments and the buffers."""
        size = BUFFERS - FRAME + len(call.before)
        callee = self.entries[call.kernel], self.functions[call.kernel]
        head = words(size, 0, *callee, len(call.arguments), *call.arguments)
        return head.ljust(BUFFERS - FRAME, b"\0") + call.before


def require_same(call, result, memory):
    if difference := call.difference(result, memory):
        raise MachineError(f"{call} {difference}")
