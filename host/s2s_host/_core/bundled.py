"""Where the firmware, the boards and the web pages are: inside a wheel, or in a checkout."""

import hashlib
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]


def root() -> Path:
    """The folder that holds `firmware` and `boards`."""
    for folder in (_PACKAGE / "_bundled", _PACKAGE.parent.parent):
        if (folder / "firmware" / "s2s" / "__init__.py").is_file():
            return folder
    raise FileNotFoundError(f"the firmware is missing from {_PACKAGE}; reinstall s2s-host")


def site_dir() -> Path:
    """The web pages, with their libraries in `lib`."""
    return root() / "host" / "web" / "site"


def library(name: str) -> bytes:
    """One of the web pages' libraries, which tools/build_hook.py fetches when the package is built."""
    try:
        return (site_dir() / "lib" / name).read_bytes()
    except FileNotFoundError:
        raise FileNotFoundError(
            f"the library {name} could not be fetched when s2s-host was installed. "
            "Install it again on a network that reaches npm's packages"
        ) from None


@cache
def code_digest() -> str:
    """Of this package's source, since its version number does not change with every change to it."""
    paths = sorted(path for path in _PACKAGE.rglob("*") if path.suffix in (".py", ".toml"))
    own = (path.read_bytes() for path in paths if "_bundled" not in path.relative_to(_PACKAGE).parts)
    return hashlib.sha256(b"\0".join(own)).hexdigest()
