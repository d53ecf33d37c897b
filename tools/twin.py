"""Compiles host/twin into the package. Installing runs this, and so does `make twin`."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LIBRARY = ROOT / "host" / "s2s_host" / "_laws" / "v2" / "twin.lib"  # with a name that Python would not import
# Fused multiplication would let the result depend on the processor.
FLAGS = ("-std=c11", "-O3", "-fno-math-errno", "-ffp-contract=off", "-shared", "-fPIC")


def compile_twin(target: Path = LIBRARY, *more_flags: str) -> None:
    """Raises OSError if there is no compiler, and CalledProcessError if it fails."""
    target.unlink(missing_ok=True)  # an old one must not outlive its source
    compiler = shlex.split(os.environ.get("CC", "cc"))
    sources = sorted((ROOT / "host" / "twin").glob("*.c"))
    subprocess.run([*compiler, *FLAGS, *more_flags, *sources, "-lm", "-o", target], check=True)


if __name__ == "__main__":
    try:
        compile_twin()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"The C compiler is missing or failed: {error}")
