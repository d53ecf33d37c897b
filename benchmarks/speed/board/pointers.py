"""Runs on the emulated Pico: viper's casts, for kernels that run as bytecode. Indexing is done in C."""

from array import array

import uctypes

_ITEMS = 1 << 20
_BYTES = (uctypes.ARRAY, uctypes.UINT8 | _ITEMS)
_HALVES = (uctypes.ARRAY, uctypes.UINT16 | _ITEMS)
_WORDS = (uctypes.ARRAY, uctypes.INT32 | _ITEMS)


def _viper_address(target):
    return target if isinstance(target, int) else uctypes.addressof(target)


def _viper_ptr8(target):
    return target if isinstance(target, bytearray) else uctypes.struct(_viper_address(target), _BYTES)


def _viper_ptr16(target):
    return uctypes.struct(_viper_address(target), _HALVES)


def _viper_ptr32(target):
    if isinstance(target, array) and len(bytes(target[:1])) == 4:
        return target
    return uctypes.struct(_viper_address(target), _WORDS)


def _viper_int(value):
    return int(value) if -0x3FFFFFFF <= value <= 0x3FFFFFFF else ((value + 2**31) & 0xFFFFFFFF) - 2**31


def _viper_uint(value):
    return _viper_address(value) & 0xFFFFFFFF


_viper_ptr = _viper_ptr8
_viper_bool = bool
