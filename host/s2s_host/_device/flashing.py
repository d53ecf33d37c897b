"""Flashes a board in three runs of mpremote: look, install and test, then start."""

import os
import re
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from s2s_host._device import budget, install
from s2s_host._device.boards import Board
from s2s_host._device.calibration.board import Wanted, choose_calibration
from s2s_host._device.enrolment import choose_key
from s2s_host._device.flashes import Flash, FlashLog
from s2s_host._device.image import CONFIG, KEY, MAIN, PACKAGE, Image, build_image, write_key_file
from s2s_host._device.probe import Probe, probe
from s2s_host._device.remote import Remote, RemoteError
from s2s_host._device.store import Entry, KeyStore, utc_now

_CHECK_LINE = re.compile(r"(pass|FAIL|skip) +(\w+): (.*)")
_LAST_CHECK = "sensors"
_RESTART_S = 5

Tell = Callable[[str], None]


@dataclass(frozen=True)
class Check:
    state: str  # "pass", "FAIL" or "skip"
    name: str
    detail: str


@dataclass(frozen=True)
class Outcome:
    flash: Flash
    key: Entry
    checks: list[Check]
    started: bool  # False if the firmware itself failed its test


def flash_board(
    port: str, board: Board, algorithm: str | None, rotate_key: bool, tell: Tell, calibration: Wanted = "keep"
) -> Outcome:
    budget.check_link(board)
    store, log = KeyStore(), FlashLog()
    store.entries()  # an unusable store must show before the board is touched
    log.entries()
    with tempfile.TemporaryDirectory(prefix="s2s-flash-") as scratch:  # only its owner can enter it
        remote = Remote(port, Path(scratch))
        tell(f"Looking at {port}")
        found = probe(remote)
        chosen = choose_calibration(found, calibration, log.entries(), tell)
        image = _image_for(found, board, Path(scratch), chosen)
        tell(f"Found MicroPython {found.release} on {found.machine}; compiled for {image.architecture}.")
        plan = install.plan(found, image)
        key_file = None if found.key_file is None else bytes.fromhex(found.key_file)
        key, is_new = choose_key(store, key_file, algorithm, rotate_key, tell)
        if is_new and key.secret:
            write_key_file(image.folder, key.algorithm, key.secret)
        if plan.saved_main:
            tell(f"The board has a main.py of its own, which is kept there as {plan.saved_main}.")
        flash = _record(found, image, key)
        try:
            checks = _install_and_test(remote, plan, image, key, is_new, tell)
            # Wiring can be mended without flashing again, and until then the board tells `listen`.
            sound = all(check.state != "FAIL" or check.name == "sensors" for check in checks)
            if sound:
                log.add(flash)
                remote.run([*install.copy_whole(MAIN), ("reset",)])
        except RemoteError as error:
            raise RemoteError(f"{error}. The flash is unfinished: run the same command again") from None
    if sound:
        _await_port(port)
    return Outcome(flash, key, checks, started=sound)


def _image_for(found: Probe, board: Board, folder: Path, calibration: dict[str, Any] | None) -> Image:
    architecture = found.architecture_for(board)
    budget.check_heap(board, found.free_bytes, found.thumb)
    image = build_image(board, architecture, folder, found.thumb, calibration)
    found.check_format((folder / PACKAGE / "cobs.mpy").read_bytes())
    return image


def _install_and_test(
    remote: Remote, plan: install.Plan, image: Image, key: Entry, key_is_new: bool, tell: Tell
) -> list[Check]:
    test = f"from s2s import selftest\nselftest.run({image.firmware_sha256!r}, {key.identity.hex()!r})\n"
    commands = [
        remote.script(plan.clearing),
        *map(install.copy, plan.copies),
        *(install.copy_whole(KEY) if key_is_new else ()),
        *install.copy_whole(CONFIG),
        ("soft-reset",),  # boot.py may have imported the old firmware
        remote.script(test),
    ]
    milestones = {f"cp {path} :{path}": done for done, path in enumerate(plan.copies) if done % 15 == 0}

    def watch(line: str) -> None:
        if line in milestones:
            tell(f"Copying file {milestones[line] + 1} of {len(plan.copies)}")
        elif line.startswith(f"cp {CONFIG} "):
            tell("Running the self-test")

    matches = map(_CHECK_LINE.fullmatch, remote.run(commands, watch))
    checks = [Check(*match.groups()) for match in matches if match]
    if not checks or checks[-1].name != _LAST_CHECK:
        raise RemoteError("the self-test did not run to its end")
    return checks


def _record(found: Probe, image: Image, key: Entry) -> Flash:
    return Flash(
        flash_id=image.config["flash_id"],
        flashed_at=utc_now(),
        board=image.config["board"],
        unique_id=found.unique_id,
        micropython=found.release,
        architecture=image.architecture,
        firmware_sha256=image.firmware_sha256,
        limits_sha256=image.limits_sha256,
        key_id=key.identity.hex(),
        config=image.config,
    )


def _await_port(port: str) -> None:
    """A reset takes a USB port away for a moment, and a `listen` may follow at once."""
    time.sleep(0.5)
    deadline = time.monotonic() + _RESTART_S
    while os.path.isabs(port) and not os.access(port, os.W_OK) and time.monotonic() < deadline:
        time.sleep(0.1)
