"""Builds the app from its parts. For start-up only."""

import gc
import os
import time
from binascii import unhexlify
from struct import pack

import uctypes
from micropython import const

from s2s.boot import SetupError, load_json
from s2s.link import report
from s2s.outputs import Outputs
from s2s.sensors import SensorError
from s2s.shed import shed, unload

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from s2s.app import App
    from s2s.link import Link
    from s2s.sensors.capture import Capture
    from s2s.wire import Signer

_BOOTS = "s2s_boots"


def _count_boot() -> int:
    """The only write to flash, which stalls the chip, and so comes before sampling."""
    try:
        with open(_BOOTS) as file:
            count = int(file.read()) + 1
    except (OSError, ValueError):
        count = 1
    try:
        with open(_BOOTS + ".new", "w") as file:
            file.write(str(count))
        os.rename(_BOOTS + ".new", _BOOTS)
    except OSError:
        pass  # the flash is full, and the nonce alone tells this boot from the last
    return count


def _open_sensors(config: dict, link: Link, outputs: Outputs) -> Capture:
    from s2s.sensors.capture import Capture

    while True:
        try:
            return Capture(config, time)
        except SensorError as error:
            report(error.args[0], time, link, outputs.update)
            gc.collect()


def _describe(config: dict, capture: Capture) -> bytes:
    from s2s import limits, lineage

    unload("s2s.lineage")
    nonce = os.urandom(12) + pack("<i", time.ticks_us())
    return lineage.describe(
        capture.setup,
        limits.LAWS_VERSION,
        config["board"],
        capture.description,
        config["flash_id"],
        _count_boot(),
        nonce,
        config.get("calibration"),
    )


def _signer(key: dict) -> Signer:
    from s2s import crypto

    try:
        return crypto.signer(key["algorithm"], unhexlify(key["secret"]))
    except (KeyError, TypeError, ValueError):
        raise SetupError("the board's signing key is damaged: run s2s-host flash --rotate-key")


def assemble(config: dict, link: Link, outputs: Outputs) -> tuple[App, Capture]:
    """Each part sheds its start-up code before the next is loaded, which lowers the heap's peak."""
    key = load_json("s2s_key.json")
    capture = _open_sensors(config, link, outputs)
    unload("rp2", "s2s.sensors.find")
    shed("s2s.boot", "s2s.outputs", "s2s.sensors", "s2s.stdio")
    arena = capture.setup.arena()  # before the imports cut up the heap
    description = _describe(config, capture)
    from s2s.laws import Laws
    from s2s.locked import LockedLaws

    laws = LockedLaws(Laws(capture.setup, arena))
    unload("s2s.limits")
    shed("s2s.dsp", "s2s.laws", "s2s.locked", "s2s.verdict", "s2s.window")
    unload("s2s.dsp")
    signer = _signer(key)
    shed("s2s.crypto")
    unload("s2s.crypto")
    from s2s.app import App

    frames = uctypes.bytearray_at(uctypes.addressof(arena), 4 * len(arena))  # `laws` keeps it alive
    app = App(capture.setup, description, laws, signer, capture, time, link, frames)
    app.on_tier = outputs.judged
    shed("s2s.")
    return app, capture
