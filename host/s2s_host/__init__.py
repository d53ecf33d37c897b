"""Wearable IMU and EMG data, checked against physics and signed on the chip.

The public interface is the names in `__all__`, here and in `s2s_host.torch`, which needs PyTorch.
Modules that start with an underscore may change.
"""

import importlib as _importlib
import typing as _typing

if _typing.TYPE_CHECKING:
    from s2s_host._api import PhysicsEngine, Recording, certify, load

__all__ = ["PhysicsEngine", "Recording", "certify", "load"]

# Loaded at first use, so that the command line starts without numpy.
_HOMES = {"PhysicsEngine": "_api", "Recording": "_api", "certify": "_api", "load": "_api"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
