"""Frees the code that only start-up needs. On a board, all code lies on the heap."""

import sys

# Their objects are also made later, to report a fault.
_KEPT = ("s2s.cobs", "s2s.link")
_METHODS = ("__init__", "check", "arena")
_NAMES = {
    "s2s.boot": (
        "load_json",
        "_count_boot",
        "_describe",
        "_open_sensors",
        "_assemble",
        "UartLink",
        "UsbLink",
    ),
    "s2s.stdio": ("UartLink", "UsbLink", "_watch"),
    "s2s.sensors.mpu": ("prefixes", "nearest_rate", "range_index"),
    "s2s.crypto": ("signer",),
    "s2s.sensors": ("find_imu", "_driver", "prefixes", "nearest_rate", "range_index"),
    "s2s.sensors.capture": ("find_imu", "_setup", "_open_emg"),
}


def _drop(owner: object, names: tuple[str, ...]) -> None:
    for name in names:
        if name in owner.__dict__:
            setattr(owner, name, None)  # deleting a method would leave it in the class's table


def shed(prefix: str) -> None:
    """The modules whose names start with `prefix` can construct nothing more, until imported afresh."""
    sys.modules.pop("rp2", None)  # its PIO assembler is of no use here
    for name, module in sys.modules.items():
        if not name.startswith(prefix) or name in _KEPT:
            continue
        _drop(module, _NAMES.get(name, ()))
        for member in module.__dict__.values():
            if isinstance(member, type) and getattr(member, "__module__", None) == name:
                _drop(member, _METHODS)
