"""Starts a real board from the files that flashing left, and keeps it running."""

import gc
import json
import sys
import time

import machine
from micropython import const

from s2s.link import report, say_starting
from s2s.outputs import Outputs
from s2s.stdio import UartLink, UsbLink
from s2s.watchdog import Watchdog

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from s2s.link import Link

_FORMAT = const(1)
_START_UP_GARBAGE_BYTES = const(8192)
_ESP32_GARBAGE_BYTES = const(2048)  # slower, but an original ESP32 has no room to spare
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


def _stream(config: dict, link: Link, outputs: Outputs) -> None:
    # Garbage left between the things that stay would cut the free heap into pieces too small for a window.
    gc.threshold(_ESP32_GARBAGE_BYTES if config["chip"] == "esp32" else _START_UP_GARBAGE_BYTES)
    say_starting(link)
    if config.get("wifi"):  # first, since an ESP32's radio needs memory that the heap would grow into
        from s2s.wifi.station import open_link

        link = open_link(link)
        say_starting(link)
    from s2s.assembly import assemble  # here, so that `main` can report a failure to load

    app, capture = assemble(config, link, outputs)
    gc.collect()
    gc.threshold(-1)
    watchdog = Watchdog(config["chip"])
    try:
        capture.start()
        while True:
            worked = app.step()
            watchdog.feed()
            outputs.update(capture.fault is not None)
            if not worked:
                time.sleep_ms(
                    1 if app.alert else _SENDING_MS if app.sending() else capture.idle_ms(outputs.is_flashing)
                )
    finally:
        # Also on Ctrl-C: a live timer or watchdog would break the file copying that follows it.
        outputs.off()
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
