"""Records the kernels' real calls on the checked CPython stand-in, as memory before and after."""

from dataclasses import dataclass
from operator import index

import numpy as np

from machine_code import kernels
from s2s_host._sim.runtime import Importer
from s2s_host._sim.runtime.words import MASK, Address

BUFFERS = 0x400100  # where every machine finds a call's memory
_GAP_BYTES = 64


@dataclass(frozen=True)
class Call:
    kernel: str
    arguments: tuple[int, ...]  # as machine words
    spans: tuple[tuple[int, int], ...]  # the addresses of each buffer passed, in order. They may overlap
    before: bytes
    after: bytes
    result: int | None

    def difference(self, result, memory):
        """In words, how a machine's outcome differs from the stand-in's. None if it does not."""
        if self.result is not None and result != self.result:
            return f"returned {result:#x}, not {self.result:#x}"
        if memory == self.after:
            return None
        at = next(at for at, pair in enumerate(zip(memory, self.after, strict=True)) if pair[0] != pair[1])
        return f"left {memory[at]:#04x}, not {self.after[at]:#04x}, at {self.place(BUFFERS + at)}"

    def place(self, address):
        inside = [(address - word, n) for n, word in enumerate(self.arguments) if self._points(word)]
        offset, number = min(inside, key=lambda pair: (pair[0] < -16, abs(pair[0])), default=(0, None))
        return f"{address:#x}" if number is None else f"byte {offset} of argument {number}"

    def _points(self, word):
        return any(start <= word <= end for start, end in self.spans)

    def __str__(self):
        shown = (hex(w) if self._points(w) else str((w ^ 1 << 31) - (1 << 31)) for w in self.arguments)
        return f"{self.kernel}({', '.join(shown)})"


class _Memory:
    """Lays a call's buffers side by side. Those that overlap still do, and each keeps its alignment."""

    def __init__(self, arguments):
        self.words, self._views, pointers = [], [], []
        for number, argument in enumerate(arguments):
            offset = 0
            while isinstance(argument, Address):
                argument, offset = argument.buffer, offset + argument.offset
            if argument is None or isinstance(argument, int | np.integer):
                self.words.append(index(argument or 0) & MASK)
            else:
                view = np.frombuffer(argument, np.uint8)
                pointers.append((view.ctypes.data if len(view) else 0, number, view))
                self.words.append(offset)
        self._size, reach, shift = 0, -1, 0
        for address, number, view in sorted(pointers, key=lambda pointer: pointer[:2]):
            if address >= reach:
                shift = (self._size + _GAP_BYTES & ~3) + address % 4 - address
            reach = max(reach, address + len(view))
            self._size = reach + shift
            self._views.append((address + shift, view))
            self.words[number] += BUFFERS + address + shift
        self.spans = tuple((BUFFERS + at, BUFFERS + at + len(view)) for at, view in self._views)

    def snapshot(self):
        image = np.full(self._size + _GAP_BYTES, 0xA5, np.uint8)
        for at, view in self._views:
            image[at : at + len(view)] = view
        return image.tobytes()


class Recorder(Importer):
    """A checked copy of the firmware that adds to `calls` whenever a leaf, or a twin's original, runs."""

    def __init__(self, source):
        super().__init__(source, checked=True)
        self.calls = []
        self._leaves, self._twins = kernels.leaves(source), kernels.twins(source)
        self._modules["micropython"].viper = self._viper

    def _viper(self, function):
        name = f"{function.__module__}.{function.__name__}"
        return self._recording(name, function) if name in self._leaves else function

    def _execute(self, name):
        module = super()._execute(name)
        for twin in self._twins - self._leaves:
            owner, _, function = twin.rpartition(".")
            if owner == name:
                setattr(module, function, self._recording(twin, getattr(module, function)))
        return module

    def _recording(self, name, function):
        def recorded(*arguments):
            memory = _Memory(arguments)
            before = memory.snapshot()
            result = function(*arguments)
            word = None if result is None else result & MASK
            self.calls.append(Call(name, tuple(memory.words), memory.spans, before, memory.snapshot(), word))
            return result

        return recorded
