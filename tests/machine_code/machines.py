"""One way to run recorded calls on any target."""

from importlib.util import find_spec

import pytest

from machine_code import xtensa
from machine_code.kernels import THUMB

INSTRUCTION_SETS = ("armv6m", "rv32imc", "xtensawin")
TARGETS = (THUMB, *INSTRUCTION_SETS)


def require(target):
    if target == "xtensawin":
        present, message = xtensa.QEMU.exists(), "qemu-xtensa is missing; run `make micropython` on Debian"
    else:
        present, message = find_spec("unicorn"), "unicorn is missing; `make test` installs it"
    if not present:
        pytest.skip(message)


def run(target, kernels, calls, count=False):
    """Run those calls that are to `kernels`. With `count`, return the instructions that each one ran."""
    require(target)
    calls = [call for call in calls if call.kernel in kernels]
    if target == "xtensawin":
        return xtensa.run(kernels, calls, count)
    from machine_code import emulated

    return emulated.run(target, kernels, calls, count)
