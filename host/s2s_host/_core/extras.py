"""Libraries that only some users need, and what to say when one is absent."""

import os
import shlex
import subprocess
import sys
from importlib import import_module
from typing import Any

# As in pyproject.toml.
REQUIREMENTS = {"parquet": "pyarrow>=14", "mcap": "mcap>=1.1", "lsl": "pylsl>=1.17", "torch": "torch>=2.3"}


class MissingExtra(ValueError):
    """The message says what to install."""


def require(module: str, extra: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        # It names the library, since an index may know no s2s-host, and this Python, since pip may not.
        requirement = REQUIREMENTS[extra]
        if os.name == "nt":
            command = f'{subprocess.list2cmdline([sys.executable])} -m pip install "{requirement}"'
        else:
            command = shlex.join([sys.executable, "-m", "pip", "install", requirement])
        raise MissingExtra(
            f"{purpose} needs the `{extra}` extra ({error}). Install it with: {command}"
        ) from None
