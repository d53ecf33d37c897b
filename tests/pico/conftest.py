import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def uf2() -> Path:
    """Tests import `pico` only after asking for this, since `make test` does not install what it needs."""
    path = os.environ.get("S2S_UF2")
    if not path:
        pytest.skip("needs a MicroPython image for the Pico: set S2S_UF2")
    if not Path(path).is_file():
        pytest.fail(f"UF2 is {path}, which is not a file", pytrace=False)
    return Path(path).resolve()
