"""Libraries that only some users need, and what to say when one is absent."""

import os
import shlex
import subprocess
import sys
from importlib import import_module
from typing import Any

# As in pyproject.toml, with a space between two libraries.
REQUIREMENTS = {
    "parquet": "pyarrow>=16",
    "mcap": "mcap>=1.1 rosbags>=0.10",
    "formats": "c3d>=0.6 edfio>=0.4.10 h5py>=3.10 mcap>=1.1 pyxdf>=1.17 rosbags>=0.10",
    "dask": "distributed>=2024.8",
    "lsl": "pylsl>=1.17",
    "torch": "torch>=2.3",
}


class MissingExtra(ValueError):
    """The message says what to install."""


def require(module: str, extra: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        # It names the library, since an index may know no s2s-host, and this Python, since pip may not.
        libraries = REQUIREMENTS[extra].split()
        if os.name == "nt":
            quoted = " ".join(f'"{library}"' for library in libraries)
            command = f"{subprocess.list2cmdline([sys.executable])} -m pip install {quoted}"
        else:
            command = shlex.join([sys.executable, "-m", "pip", "install", *libraries])
        raise MissingExtra(
            f"{purpose} needs the `{extra}` extra ({error}). Install it with: {command}"
        ) from None
