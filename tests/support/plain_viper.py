"""Runs on a MicroPython that has no viper, so that the kernels' own source runs there as bytecode.

It does not wrap at 32 bits, which the kernels never rely on.
"""

import builtins
from array import array


class Pointer:
    def __init__(self, items, start=0):
        self.items = items
        self.start = start
        self.item_bytes = len(bytes(items[:1]))

    def __add__(self, offset_bytes):
        return Pointer(self.items, self.start + offset_bytes // self.item_bytes)

    def __getitem__(self, index):
        value = self.items[self.start + index]
        return value & 0xFFFF if self.item_bytes == 2 else value  # a `ptr16` load is unsigned

    def __setitem__(self, index, value):
        self.items[self.start + index] = value


def viper(kernel):
    return lambda *args: kernel(*(Pointer(arg) if isinstance(arg, (array, bytes)) else arg for arg in args))


builtins.viper = viper
builtins.uint = builtins.ptr32 = lambda pointer: pointer
