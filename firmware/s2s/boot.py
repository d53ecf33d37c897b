"""Starts a real board from the files that flashing left, and keeps it running."""

import gc
import json
import os
import sys
import time
from binascii import unhexlify
from struct import pack

import machine
import uctypes
from micropython import const

from s2s.link import report
from s2s.outputs import Outputs
from s2s.sensors import SensorError
from s2s.stdio import UartLink, UsbLink
from s2s.watchdog import Watchdog

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from s2s.app import App
    from s2s.link import Link
    from s2s.sensors.capture import Capture

_FORMAT = const(1)
_BOOTS = "s2s_boots"
_START_UP_GARBAGE_BYTES = const(8192)
_SENDING_MS = const(2)  # between tries, while a frame waits for the link


class SetupError(Exception):
    """A file that flashing writes is missing or unusable. The message is for the user."""


def load_json(name: str) -> dict:
    try:
        with open(name) as file:
            content = json.load(file)
        version = content["version"]
    except OSError:
        what = "signing key" if "key" in name else "set-up"
        raise SetupError(f"the board has no {what} ({name}): run s2s-host flash")
    except (ValueError, KeyError, TypeError):
        raise SetupError(f"{name} on the board is damaged: run s2s-host flash")
    if version != _FORMAT:
        raise SetupError(f"{name} on the board is for another firmware: run s2s-host flash")
    return content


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


def _unload(name: str) -> None:
    delattr(sys.modules["s2s"], name)
    del sys.modules["s2s." + name]


def _shed(*packages: str) -> None:
    from s2s.shed import shed

    for package in packages:
        shed(package)
    _unload("shed")
    gc.collect()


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

    _unload("lineage")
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


def _assemble(config: dict, key: dict, capture: Capture, link: Link, outputs: Outputs) -> App:
    """Each part sheds its start-up code before the next is loaded, which lowers the heap's peak."""
    _shed("s2s.sensors")
    arena = capture.setup.arena()  # before the imports cut up the heap
    description = _describe(config, capture)
    from s2s.laws import Laws
    from s2s.locked import LockedLaws

    laws = LockedLaws(Laws(capture.setup, arena))
    _unload("limits")
    _shed("s2s.laws", "s2s.verdict")
    from s2s import crypto
    from s2s.app import App

    try:
        signer = crypto.signer(key["algorithm"], unhexlify(key["secret"]))
    except (KeyError, TypeError, ValueError):
        raise SetupError("the board's signing key is damaged: run s2s-host flash --rotate-key")
    gc.collect()
    frames = uctypes.bytearray_at(uctypes.addressof(arena), 4 * len(arena))  # `laws` keeps it alive
    app = App(capture.setup, description, laws, signer, capture, time, link, frames)
    app.on_tier = outputs.judged
    return app


def _stream(config: dict, link: Link, outputs: Outputs) -> None:
    key = load_json("s2s_key.json")
    # Garbage left between the things that stay would cut the free heap into pieces too small for a frame.
    gc.threshold(_START_UP_GARBAGE_BYTES)
    capture = _open_sensors(config, link, outputs)
    watchdog = None
    try:
        app = _assemble(config, key, capture, link, outputs)
        del key
        watchdog = Watchdog(config["chip"])
        _shed("s2s.")
        gc.threshold(-1)
        capture.start()
        while True:
            worked = app.step()
            watchdog.feed()
            outputs.update(capture.fault is not None)
            if not worked:
                time.sleep_ms(1 if app.alert else _SENDING_MS if app.sender.busy else capture.idle_ms())
    finally:
        # Also on Ctrl-C: a live timer or watchdog would break the file copying that follows it.
        outputs.off()
        if watchdog:
            watchdog.stop()
        capture.stop()


def main() -> None:
    link: Link = UsbLink() if sys.platform == "rp2" else UartLink()
    outputs = Outputs(None, None)
    try:
        try:
            config = load_json("s2s_board.json")
            outputs = Outputs(config["led"], config["gate"])
            link = UsbLink() if config["link"] == "usb" else UartLink()
            _stream(config, link, outputs)
        except SetupError as error:
            while True:
                report(error.args[0], time, link, outputs.update)
        except Exception as error:
            gc.collect()
            for _ in range(2):
                report(f"the firmware stopped and will restart: {error!r}", time, link, outputs.update)
            machine.reset()
    finally:
        outputs.off()
        for name in list(sys.modules):  # what `_shed` left is of no use at the REPL
            if name.split(".")[0] == "s2s":
                del sys.modules[name]
