"""Frees the code that only start-up needs. On a board, all code lies on the heap."""

import gc
import sys

_MADE_LATER = ("Window", "Watchdog", "Commands", "Sender", "Stuffer")  # to start sampling, or report a fault
_METHODS = ("__init__", "check", "arena")
_EVERYWHERE = ("const", "micropython", "TYPE_CHECKING", "__file__")
_DRIVER = ("prefixes", "nearest_rate", "range_index")
_NAMES = {
    "s2s.boot": ("load_json", "UartLink", "UsbLink"),
    "s2s.laws.emg": ("_tones",),
    "s2s.laws.integrity": ("_counts",),
    "s2s.laws.workspace": ("_plan",),
    "s2s.sensors": _DRIVER,
    "s2s.sensors.capture": ("find_imu", "_setup", "_open_emg"),
    "s2s.sensors.icm42688": _DRIVER,
    "s2s.sensors.lsm6dsox": _DRIVER,
    "s2s.sensors.mpu": _DRIVER,
    "s2s.stdio": ("UartLink", "UsbLink", "_watch"),
    "s2s.verdict": ("MEASUREMENTS", "_Table", "_alternatives"),
}


def unload(*names: str) -> None:
    """Forget these modules or packages. Each then lives only while its bytecode or viper is in use."""
    for name in names:
        package, _, leaf = name.rpartition(".")
        if package:
            delattr(sys.modules[package], leaf)
        for loaded in list(sys.modules):
            if (loaded + ".").startswith(name + "."):
                del sys.modules[loaded]


def shed(*prefixes: str) -> None:
    """The modules whose names start so can construct nothing more, until imported afresh."""
    for name, module in sys.modules.items():
        if any(name.startswith(prefix) for prefix in prefixes):
            _drop_methods(name, module.__dict__)
            _drop_names(module.__dict__, _NAMES.get(name, ()) + _EVERYWHERE)
    gc.collect()


def _drop_methods(module_name: str, members: dict) -> None:
    for name, member in members.items():
        if isinstance(member, type) and getattr(member, "__module__", None) == module_name:
            for method in () if name in _MADE_LATER else _METHODS:
                if method in member.__dict__:
                    setattr(member, method, None)  # deleting it would leave it in the class's table


def _drop_names(members: dict, names: tuple[str, ...]) -> None:
    kept = [(name, member) for name, member in members.items() if name not in names]
    members.clear()  # nothing else shrinks a table
    members.update(kept)
