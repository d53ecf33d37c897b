"""Cycles by function, for scripts on the emulated Pico. The emulator counts, so the script is not slowed.

A function's `own` cycles leave out those of the watched functions that it calls, and `whole` includes them.
An interrupt counts towards the function that it interrupts. Counts wrap at 2**30.
"""

import sys

from machine import mem32

_SELECT = _CALLS = 0x40080000
_OWN = 0x40080004
_WHOLE = 0x40080008


def functions(package):
    """The name at the address of each function and method, in a package's loaded modules."""
    owners = {}
    for module_name, module in sys.modules.items():
        if module_name.startswith(package):
            for name, item in module.__dict__.items():
                if isinstance(item, type):
                    owners[item] = name
            owners[module] = module_name
    found = {}
    for owner, prefix in owners.items():
        for name, item in owner.__dict__.items():
            if type(item).__name__ == "function":
                # A function does not know its module, so one that several share goes by its bare name.
                found[id(item)] = name if id(item) in found else f"{prefix}.{name}"
    return found


def watch(address):
    mem32[_SELECT] = address


def counts(address):
    """Since it was first watched."""
    watch(address)
    return {"calls": mem32[_CALLS], "own": mem32[_OWN], "whole": mem32[_WHOLE]}
