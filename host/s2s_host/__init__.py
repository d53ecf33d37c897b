"""Wearable IMU and EMG data, checked against physics and signed on the chip.

The public interface is the names in `__all__`, here and in `s2s_host.torch`, which needs PyTorch.
Modules that start with an underscore may change.
"""

import importlib as _importlib
import typing as _typing

if _typing.TYPE_CHECKING:
    from s2s_host._api import PhysicsEngine, audit, certify, certify_batch, dataset, fix, load, verify
    from s2s_host._core.recording import Recording

__all__ = [
    "PhysicsEngine",
    "Recording",
    "audit",
    "certify",
    "certify_batch",
    "dataset",
    "fix",
    "load",
    "verify",
]


def __getattr__(name: str) -> object:
    """Loads the interface at first use, so that the command line starts without numpy."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_importlib.import_module(f"{__name__}._api"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
