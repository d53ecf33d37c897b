"""The body of the header: what made this stream."""

import json
import os
from binascii import hexlify
from hashlib import sha256

from micropython import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from .window import Setup

_DIRECTORY = const(0x4000)
_LOG_VERSION = const(1)
_SETUP_FIELDS = (
    "imu_rate_mhz",
    "accel_scale",
    "gyro_scale",
    "emg_channels",
    "emg_rate_hz",
    "emg_kind",
    "segment",
    "domain",
)


def describe(
    setup: "Setup",
    laws_version: int,
    board: str,
    sensors: dict,  # by role, such as {"imu": {"chip": "mpu6050", "id": 104}}
    flash_id: str,  # made by the host when it flashed the board
    boot_count: int,
    boot_nonce: bytes,
    calibration: dict | None = None,  # its "terms" are the set-up's
    card: bool = False,
) -> bytes:
    firmware, limits = digests(package_folder())
    body = {
        "flash_id": flash_id,
        "boot_count": boot_count,
        "boot_nonce": _hex(boot_nonce),
        "board": board,
        "sensors": sensors,
        "setup": {name: getattr(setup, name) for name in _SETUP_FIELDS},
        "calibration": calibration,
        "laws_version": laws_version,
        "firmware_sha256": firmware,
        "limits_sha256": limits,
    }
    if setup.emg_scale:
        body["emg_scale"] = setup.emg_scale
    if setup.trailer:
        body["trailer"] = list(setup.trailer)
    if card:
        body["card"] = _LOG_VERSION
    return json.dumps(body).encode()


def package_folder() -> str:
    return __file__.replace("\\", "/").rsplit("/", 1)[0]  # the demo runs this file on Windows too


def digests(folder: str) -> "tuple[str, str | None]":
    """Of all the code under `folder`, as it is stored, and of the limits alone."""
    whole = sha256()
    limits = None
    for name in sorted(_code_files(folder, "")):
        digest = _file_digest(folder + "/" + name)
        whole.update(name.encode() + b"\0" + digest)
        if name in ("limits.py", "limits.mpy"):  # .py sorts last, and is the one that an import prefers
            limits = _hex(digest)
    return _hex(whole.digest()), limits


def _code_files(folder: str, prefix: str) -> "list[str]":
    names = []
    for name in os.listdir(folder):
        if os.stat(folder + "/" + name)[0] & _DIRECTORY:
            names += _code_files(folder + "/" + name, prefix + name + "/")
        elif name.rsplit(".", 1)[-1] in ("py", "mpy"):
            names.append(prefix + name)
    return names


def _file_digest(path: str) -> bytes:
    digest = sha256()
    with open(path, "rb") as file:
        while chunk := file.read(512):
            digest.update(chunk)
    return digest.digest()


def _hex(data: bytes) -> str:
    return hexlify(data).decode()
