"""Flashes a board in three runs of mpremote: look, install and test, then start. Then awaits a window.

`main.py` is the first file to go and the last to come back, so a board never starts half a firmware.
The key, the set-up and `main.py` each appear by one rename. Any interruption is mended by starting again.
"""

import hashlib
import json
import re
import tempfile
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from s2s_host._core.schema import parse
from s2s_host._device import budget
from s2s_host._device.boards import Board, UnusableBoard
from s2s_host._device.calibration import Calibration, Terms, UnusableCalibration
from s2s_host._device.flashes import Flash, FlashLog
from s2s_host._device.image import (
    CONFIG,
    KEY,
    MAIN,
    PACKAGE,
    WIFI,
    Image,
    build_image,
    parse_key_file,
    write_key_file,
)
from s2s_host._device.remote import Command, Probe, Remote, RemoteError, probe
from s2s_host._device.restart import Restart, await_windows, reopen
from s2s_host._device.wifi import Login, write_wifi_file
from s2s_host._stream.listen import HostClock
from s2s_host._stream.port import PortError, SerialPort
from s2s_host._trust.keys import ED25519, UnusableKey
from s2s_host._trust.ledger import utc_now
from s2s_host._trust.link_keys import LinkKeyStore
from s2s_host._trust.store import Entry, KeyStore, identity_of

_CHECK_LINE = re.compile(r"(pass|FAIL|skip) +(\w+): (.*)")
_LAST_CHECK = "sensors"
_CODE = (".py", ".mpy")

Tell = Callable[[str], None]
CalibrationChoice = Calibration | Literal["keep", "none"]


@dataclass(frozen=True)
class SelfTestCheck:
    state: str  # "pass", "FAIL" or "skip"
    name: str
    detail: str


@dataclass(frozen=True)
class FlashResult:
    flash: Flash
    key: Entry
    checks: list[SelfTestCheck]
    started: bool  # False if the firmware itself failed its test
    restart: Restart | None  # None if any check failed, so that no window could come


@dataclass(frozen=True)
class InstallPlan:
    clearing: str  # a script for the board
    copies: list[str]  # the code that the board lacks
    saved_main: str | None  # the new name of a main.py that is not ours


def flash_board(
    port: str,
    board: Board,
    algorithm: str | None,
    rotate_key: bool,
    tell: Tell,
    calibration: CalibrationChoice = "keep",
    login: Login | None = None,
) -> FlashResult:
    if board.wifi != (login is not None):
        raise UnusableBoard("a board with `wifi = true` needs a network: add --wifi NAME")
    budget.check_link(board)
    store, log = KeyStore(), FlashLog()
    store.entries()  # an unusable store must show before the board is touched
    log.entries()
    if login:
        LinkKeyStore().entries()
    with tempfile.TemporaryDirectory(prefix="s2s-flash-") as scratch:  # only its owner can enter it
        remote = Remote(port, Path(scratch))
        tell(f"Looking at {port}")
        found = probe(remote)
        chosen = choose_calibration(found, calibration, log.entries(), tell)
        image = _image_for(found, board, Path(scratch), chosen)
        tell(f"Found MicroPython {found.release} on {found.machine}; compiled for {image.architecture}.")
        for warning in found.warnings(board):
            tell(f"Warning: {warning}")
        plan = plan_install(found, image)
        key_file = None if found.key_file is None else bytes.fromhex(found.key_file)
        key, is_new = choose_key(store, key_file, algorithm, rotate_key, tell)
        if is_new and key.secret:
            write_key_file(image.folder, key.algorithm, key.secret)
        if login:
            write_wifi_file(image.folder, login, LinkKeyStore().for_board(key.identity))
        elif WIFI in found.root:
            tell("Without --wifi the board leaves its network, and its file with the password is removed.")
        if plan.saved_main:
            tell(f"The board has a main.py of its own, which is kept there as {plan.saved_main}.")
        flash = _record(found, image, key)
        try:
            checks = _install_and_test(remote, plan, image, key, is_new, tell)
            # Wiring can be mended without flashing again, and until then the board tells `listen`.
            passed = all(check.state != "FAIL" or check.name == "sensors" for check in checks)
            if passed:
                log.add(flash)
                remote.run([*copy_whole(MAIN), ("reset",)])
        except RemoteError as error:
            raise RemoteError(f"{error}. The flash is unfinished: run the same command again") from None
    restart = None
    if all(check.state != "FAIL" for check in checks):
        tell("Waiting for the first window")
        restart = await_windows(SerialPort(port), store.trust(), 1, flash.flash_id)
    elif passed:  # a `listen` may follow at once
        with closing(SerialPort(port)) as link, suppress(PortError):
            reopen(link, HostClock())
    return FlashResult(flash, key, checks, passed, restart)


def _image_for(found: Probe, board: Board, folder: Path, calibration: dict[str, Any] | None) -> Image:
    architecture = found.architecture_for(board)
    found.check_pins(board)
    budget.check_heap(board, found.room_bytes, found.thumb)
    image = build_image(board, architecture, folder, found.thumb, calibration)
    found.check_format((folder / PACKAGE / "cobs.mpy").read_bytes())
    return image


def _install_and_test(
    remote: Remote, plan: InstallPlan, image: Image, key: Entry, key_is_new: bool, tell: Tell
) -> list[SelfTestCheck]:
    test = f"from s2s import selftest\nselftest.run({image.firmware_sha256!r}, {key.identity.hex()!r})\n"
    commands = [
        remote.script(plan.clearing),
        *map(copy, plan.copies),
        *(copy_whole(KEY) if key_is_new else ()),
        *(copy_whole(WIFI) if image.config.get("wifi") else ()),
        *copy_whole(CONFIG),
        ("soft-reset",),  # boot.py may have imported the old firmware
        remote.script(test),
    ]
    milestones = {f"cp {path} :{path}": done for done, path in enumerate(plan.copies) if done % 15 == 0}

    def watch(line: str) -> None:
        if line in milestones:
            tell(f"Copying file {milestones[line] + 1} of {len(plan.copies)}")
        elif line.startswith(f"cp {CONFIG} "):
            tell("Running the self-test")

    return self_test_checks(remote.run(commands, watch))


def self_test_checks(lines: list[str]) -> list[SelfTestCheck]:
    matches = map(_CHECK_LINE.fullmatch, lines)
    checks = [SelfTestCheck(*match.groups()) for match in matches if match]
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


def choose_key(
    store: KeyStore, key_file: bytes | None, algorithm: str | None, rotate: bool, tell: Tell
) -> tuple[Entry, bool]:
    """The key that the board will sign with, now enrolled here, and whether it is new to the board."""
    installed = _installed_key(key_file, rotate)
    if installed:
        installed_algorithm, secret = installed
        identity = identity_of(installed_algorithm, secret)
        known = next((entry for entry in store.entries() if entry.identity == identity), None)
        if known and known.revoked_at:
            tell(f"The board's key '{known.name}' was revoked, so it gets a new one.")
        elif not rotate:
            if algorithm not in (None, installed_algorithm):
                raise UnusableKey(
                    f"the board has an {installed_algorithm} key; add --rotate-key to replace it"
                )
            entry = known or _adopt(store, installed_algorithm, secret)
            tell(f"Keeping the board's key '{entry.name}'{'' if known else ', which is now enrolled here'}.")
            return entry, False
        elif known:
            tell(f"The old key '{known.name}' stays trusted, so that its recordings still verify.")
        algorithm = algorithm or installed_algorithm
    entry = store.create(None, algorithm or ED25519)
    tell(f"Made and enrolled the key '{entry.name}'.")
    return entry, True


def _installed_key(key_file: bytes | None, rotate: bool) -> tuple[str, bytes] | None:
    try:
        return None if key_file is None else parse_key_file(key_file)
    except UnusableKey as error:
        if rotate:
            return None
        raise UnusableKey(f"the board's {error}; add --rotate-key to replace it") from None


def _adopt(store: KeyStore, algorithm: str, secret: bytes) -> Entry:
    if algorithm == ED25519:  # the public half is enough to verify, so the secret is not kept
        return store.import_public_key(None, identity_of(algorithm, secret))
    return store.import_hmac_secret(None, secret)


def plan_install(board: Probe, image: Image) -> InstallPlan:
    """What must be removed and copied to bring a board's files to those of an image."""
    code = image.code()
    _refuse_shadow(board, code)
    steps, saved_main = ["import os"], None
    if board.files.get(MAIN) == _digest((image.folder / MAIN).read_bytes()):
        steps.append(f"os.remove({MAIN!r})")
    elif MAIN in board.root:
        names = (f"main_before_s2s{number if number > 1 else ''}.py" for number in count(1))
        saved_main = next(name for name in names if name not in board.root)
        steps.append(f"os.rename({MAIN!r}, {saved_main!r})")
    # An import prefers a stale .py to our .mpy, and either would change the firmware's digest.
    stale = [path for path in board.files if path.endswith(_CODE) and path != MAIN and path not in code]
    stale += [WIFI] if WIFI in board.root and not image.config.get("wifi") else []
    steps += [f"os.remove({path!r})" for path in stale]
    steps += [f"os.rmdir({path!r})" for path in reversed(board.folders) if path.split("/")[0] == "s2s"]
    folders = {str(folder) for path in code for folder in PurePosixPath(path).parents} - {"."}
    steps += [f"os.mkdir({path!r})" for path in sorted(folders - {*board.folders, *board.root})]
    copies = [path for path, content in code.items() if board.files.get(path) != _digest(content)]
    return InstallPlan("\n".join(steps) + "\n", copies, saved_main)


def copy(path: str) -> Command:
    return ("cp", "-f", path, f":{path}")


def copy_whole(name: str) -> list[Command]:
    """The board keeps its old file until it has all of the new."""
    draft = "s2s_draft"  # one name for all, so that the next run leaves nothing of an interrupted one
    return [("cp", "-f", name, f":{draft}"), ("exec", f"import os; os.rename({draft!r}, {name!r})")]


def _refuse_shadow(board: Probe, code: Iterable[str]) -> None:
    """An `s2s` in the top folder is imported in place of lib/s2s. Only a copy of ours may be removed."""
    ours = {path.removeprefix("lib/").removesuffix(".mpy") + suffix for path in code for suffix in _CODE}
    foreign = [path for path in board.files if path.split("/")[0] == "s2s" and path not in ours]
    foreign += [name for name in board.root if name in ("s2s.py", "s2s.mpy")]
    if foreign:
        raise UnusableBoard(
            f"the board's /{foreign[0].split('/')[0]} would hide the firmware in /lib/s2s, "
            f"and /{foreign[0]} is not ours to remove; rename or remove it"
        )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def choose_calibration(
    found: Probe, wanted: CalibrationChoice, flashes: Iterable[Flash], tell: Tell
) -> dict[str, Any] | None:
    """What goes in the board's set-up. Raises UnusableCalibration for another device's."""
    try:
        installed = _installed_calibration(found)
    except ValueError:
        installed = None
        if wanted == "keep":
            tell("Warning: the board's set-up is damaged, so any calibration in it is dropped.")
    if isinstance(wanted, Calibration):
        if wanted.key_id is None:
            tell("Warning: this calibration names no device, so nothing shows that it is this sensor's.")
        elif wanted.key_id not in _keys_of(found, flashes) and installed != wanted.for_board():
            raise UnusableCalibration(
                f"this calibration is another device's: it was made for the key {wanted.key_id[:16]}, "
                "which this board is not known to have had. Run `s2s-host calibrate` on this board"
            )
        tell(f"Installing the calibration {wanted.digest[:16]} of {wanted.date}.")
        return wanted.for_board()
    if installed:
        verb = "Keeping" if wanted == "keep" else "Dropping"
        tell(f"{verb} the board's calibration {installed['digest'][:16]} of {installed['date']}.")
    return installed if wanted == "keep" else None


@dataclass(frozen=True)
class _InstalledCalibration:
    digest: str
    date: str
    terms: Terms


@dataclass(frozen=True)
class _InstalledConfig:
    calibration: _InstalledCalibration | None = None


def _installed_calibration(found: Probe) -> dict[str, Any] | None:
    """Exactly as the board holds it. Raises ValueError if its set-up is damaged."""
    config = {} if found.config_file is None else json.loads(bytes.fromhex(found.config_file))
    return config["calibration"] if parse(_InstalledConfig, config, "ignore").calibration else None


def _keys_of(found: Probe, flashes: Iterable[Flash]) -> set[str]:
    """Its key now, and those that this host gave the same chip before: a new key is not a new sensor."""
    keys = {flash.key_id for flash in flashes if found.unique_id and flash.unique_id == found.unique_id}
    if found.key_file is not None:
        with suppress(UnusableKey):
            keys.add(identity_of(*parse_key_file(bytes.fromhex(found.key_file))).hex())
    return keys
