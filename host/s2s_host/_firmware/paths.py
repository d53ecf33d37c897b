"""Where the firmware and the board descriptions are: inside a wheel, or beside `host/` in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent


def _root() -> Path:
    for root in (_PACKAGE / "_bundled", _PACKAGE.parent.parent):
        if (root / "firmware" / "s2s" / "__init__.py").is_file():
            return root
    raise FileNotFoundError(f"the firmware is missing from {_PACKAGE}; reinstall s2s-host")


def source_dir() -> Path:
    """The folder that holds the firmware's `s2s` package."""
    return _root() / "firmware"


def boards_dir() -> Path:
    return _root() / "boards"
