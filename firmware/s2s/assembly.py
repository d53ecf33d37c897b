"""Builds the app from its parts: first all machine code, then the large buffers, and last the laws.

An ESP32 keeps machine code outside the heap, in the same block that the heap grows into. Once the heap has
passed 112 kB it takes all the rest of that block, and no more machine code can be loaded.
The laws' bytecode is in small pieces, which fit the holes that the rest has left.
"""

import gc
import os
import time
from binascii import unhexlify
from struct import pack

import uctypes
from micropython import const

from s2s import crypto, limits, lineage
from s2s.app import App
from s2s.boot import SetupError, load_json
from s2s.dsp import envelope, fft, gaps, jumps, matrix, rotation, runs, samples, steps  # noqa: F401
from s2s.link import report, say_starting
from s2s.outputs import Outputs
from s2s.sensors import SensorError
from s2s.sensors.capture import Capture

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from s2s.button import Button
    from s2s.link import Link, Sender
    from s2s.preview import Previews
    from s2s.wire import Signer

_BOOTS = "s2s_boots"
_ROOM_FOR_DMA_BYTES = const(28_000)  # it takes 3 kB, and must leave room for previews and a new pool of names
_RESERVE_PIECES = const(5)
_RESERVE_PIECE_BYTES = const(1024)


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
    while True:
        try:
            return Capture(config, time)
        except SensorError as error:
            report(error.args[0], time, link, outputs.update)
            gc.collect()


def _open_button(pin: int | None) -> Button | None:
    if pin is None:
        return None
    from s2s.button import Button

    return Button(pin, time)


def _describe(config: dict, capture: Capture) -> bytes:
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
        "card" in config,
    )


def _signer(key: dict) -> Signer:
    try:
        return crypto.signer(key["algorithm"], unhexlify(key["secret"]))
    except (KeyError, TypeError, ValueError):
        raise SetupError("the board's signing key is damaged: run s2s-host flash --rotate-key")


def _load_previews(capture: Capture, sender: Sender) -> Previews | None:
    """A board that is short of memory streams on without them."""
    gc.collect()
    capture.poll()
    try:
        # MicroPython never frees a module's names, so what streaming needs is held back while they load.
        _reserve = [bytearray(_RESERVE_PIECE_BYTES) for _ in range(_RESERVE_PIECES)]
        from s2s.preview import Previews

        return Previews(capture.setup, capture, time, sender)
    except MemoryError:
        return None


def assemble(config: dict, link: Link, outputs: Outputs) -> tuple[App, Capture]:
    say_starting(link)
    signer = _signer(load_json("s2s_key.json"))  # which loads machine code, so it comes before any buffer
    button = _open_button(config.get("button"))
    if "card" in config:
        from s2s.card import Card
        from s2s.sdcard import open_slot
    capture = _open_sensors(config, link, outputs)
    if button:
        capture.button = button
        capture.setup.trailer = tuple(capture.setup.trailer) + ("button",)
    # A window's frame is made once the laws have finished with it, so the two share one buffer.
    arena = capture.setup.arena()
    frames = uctypes.bytearray_at(uctypes.addressof(arena), 4 * len(arena))  # `laws` keeps it alive
    description = _describe(config, capture)
    say_starting(link)
    from s2s.laws import Laws

    say_starting(link)
    laws = Laws(capture.setup, arena)
    app = App(capture.setup, description, laws, signer, capture, time, link, frames)
    app.on_tier = outputs.judged
    app.on_watched = capture.hurry
    if config["gate"] is not None or config.get("wifi") or "card" in config:
        capture.hurry()  # a prosthesis waits for the gate, and a radio or a card may hold the loop up
    app.load_previews = lambda sender: _load_previews(capture, sender)
    if "card" in config:
        device, file_system = open_slot(config["card"], time, app.pause)
        outputs.card = app.log_to(lambda encoder: Card(device, file_system, encoder, signer, time, app.pause))
    gc.collect()
    if config["chip"].startswith("rp2") and gc.mem_free() > _ROOM_FOR_DMA_BYTES:
        capture.read_by_dma(config["chip"])
    return app, capture
