"""A board's description: read from TOML, checked, and turned into what the firmware reads."""

import math
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from s2s_host._core.names import domain_name, segment_name
from s2s_host._sim.runtime import boards_dir, load

VERSION = 1
CONFIG_VERSION = 1  # of s2s_board.json
_LONGEST_FILE = 65536
_TOP = {
    "version": int, "name": str, "description": str, "chip": str, "architecture": str, "link": str,
    "segment": str, "domain": str, "led": int, "gate": int, "imu": dict, "emg": dict,
}  # fmt: skip
_IMU: dict[str, type] = {"bus": int, "sda": int, "scl": int, "rate_hz": int, "accel_g": int, "gyro_dps": int}
_EMG = {"channels": int, "pins": list, "rate_hz": int, "kind": str}
_TYPE_WORDS = {int: "a whole number", str: "text in quotes", list: "a list", dict: "a table"}


class UnusableBoard(ValueError):
    """A description that cannot be read, or a set-up that could not work."""


@dataclass(frozen=True)
class Imu:
    sda: int
    scl: int
    bus: int = 0
    rate_hz: int = 100
    accel_g: int = 16
    gyro_dps: int = 2000


@dataclass(frozen=True)
class Emg:
    pins: tuple[int, ...] = ()
    channels: int = 0  # how many of `pins` are in use
    rate_hz: int = 1000
    kind: str = "raw"


@dataclass(frozen=True)
class Board:
    name: str
    chip: str
    architecture: str
    link: str
    imu: Imu
    emg: Emg = field(default_factory=Emg)
    description: str = ""
    segment: str = "forearm"
    domain: str | None = None
    led: int | None = None
    gate: int | None = None

    @property
    def emg_pins(self) -> tuple[int, ...]:
        return self.emg.pins[: self.emg.channels]

    def setup(self) -> Any:
        """The firmware's `Setup`, at the rate asked for. The chip that is found may run a little faster."""
        return load("s2s.window").Setup(
            imu_rate_mhz=1000 * self.imu.rate_hz,
            accel_scale=round(self.imu.accel_g * 9.80665e9 / 32768),
            gyro_scale=round(math.radians(self.imu.gyro_dps) * 1e9 / 32768),
            emg_channels=self.emg.channels,
            emg_rate_hz=self.emg.rate_hz,
            emg_kind=self.emg.kind,
            segment=self.segment,
            domain=self.domain,
        )

    def config(self, flash_id: str) -> dict[str, Any]:
        """The content of s2s_board.json."""
        emg = {"pins": list(self.emg_pins), "rate_hz": self.emg.rate_hz, "kind": self.emg.kind}
        return {
            "version": CONFIG_VERSION,
            "board": self.name,
            "flash_id": flash_id,
            "chip": self.chip,
            "link": self.link,
            "segment": self.segment,
            "domain": self.domain,
            "imu": asdict(self.imu),
            "emg": emg if self.emg.channels else None,
            "led": self.led,
            "gate": self.gate,
        }

    def check(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}", self.name):
            raise UnusableBoard("name must be 1 to 40 ASCII letters, digits, dots, dashes or underscores")
        _choose("chip", self.chip, CHIPS)
        _choose(f"architecture, on an {self.chip},", self.architecture, CHIPS[self.chip].architectures)
        _choose("link", self.link, ("uart",) if self.chip == "esp32" else ("usb", "uart"))
        _choose("imu.accel_g", self.imu.accel_g, (2, 4, 8, 16))
        _choose("imu.gyro_dps", self.imu.gyro_dps, (250, 500, 1000, 2000))
        _choose("emg.kind", self.emg.kind, ("raw", "envelope"))
        if not 48 <= self.imu.rate_hz <= 1000:
            raise UnusableBoard(f"imu.rate_hz must be 48 to 1000, not {self.imu.rate_hz}")
        try:
            self.setup().check()
        except ValueError as error:
            raise UnusableBoard(str(error)) from None
        self._check_pins()

    def _check_pins(self) -> None:
        if self.emg.channels > len(self.emg.pins):
            raise UnusableBoard(
                f"emg.pins lists {len(self.emg.pins)} pins, too few for {self.emg.channels} EMG channels"
            )
        uses = [("imu.sda", self.imu.sda), ("imu.scl", self.imu.scl), ("led", self.led), ("gate", self.gate)]
        roles: dict[int, str] = {}
        for role, pin in (*(("emg.pins", pin) for pin in self.emg_pins), *uses):
            if pin is None:
                continue
            taken = f"{roles[pin]} already uses it" if pin in roles else None
            if problem := pin_problem(self.chip, role, pin) or taken:
                raise UnusableBoard(f"{role} cannot be GPIO {pin}: {problem}")
            roles[pin] = role
        if problem := bus_problem(self.chip, self.imu.bus, self.imu.sda, self.imu.scl):
            raise UnusableBoard(problem)


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(boards_dir().glob("*.toml"), key=lambda path: path.stem)}


def board_path(name: str) -> Path:
    """The file of a shipped board, or else the user's own."""
    known = shipped()
    if name.lower() in known:
        return known[name.lower()]
    if re.search(r"[./\\]", name):
        return Path(name)
    raise UnusableBoard(f"unknown board {name!r}: use one of {', '.join(known)}, or the path of a .toml file")


def load_board(name: str) -> Board:
    path = board_path(name)
    try:
        with path.open("rb") as file:
            content = file.read(_LONGEST_FILE + 1)
        if len(content) > _LONGEST_FILE:
            raise UnusableBoard("this is too long for a board file")
        # Windows PowerShell's `>` writes UTF-16.
        text = content.decode("utf-16" if content.startswith(b"\xff\xfe") else "utf-8-sig")
        board = _parse(tomllib.loads(text))
        board.check()
    except OSError as error:
        raise UnusableBoard(f"cannot read {path}: {error.strerror}") from None
    except (UnicodeDecodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise UnusableBoard(f"{path} is not valid TOML: {error}") from None
    except ValueError as error:
        raise UnusableBoard(f"{path}: {error}") from None
    return board


def _parse(top: dict[str, Any]) -> Board:
    if top.get("version", VERSION) != VERSION:
        raise UnusableBoard(f"it has version {top['version']!r}, and this s2s-host reads version {VERSION}")
    _check_table(top, "", _TOP, ("version", "name", "chip", "architecture", "link", "imu"))
    del top["version"]
    _check_table(top["imu"], "imu.", _IMU, ("sda", "scl"))
    top["imu"] = Imu(**top["imu"])
    if (emg := top.get("emg")) is not None:
        _check_table(emg, "emg.", _EMG, ("pins", "rate_hz", "kind"))
        if any(type(pin) is not int for pin in emg["pins"]):
            raise UnusableBoard("emg.pins must be a list of GPIO numbers")
        top["emg"] = Emg(**{"channels": len(emg["pins"]), **emg, "pins": tuple(emg["pins"])})
    for key, standard_name in (("segment", segment_name), ("domain", domain_name)):
        if key in top:
            top[key] = standard_name(top[key])
    return Board(**top)


def _check_table(table: dict[str, Any], prefix: str, types: dict[str, type], needed: Collection[str]) -> None:
    for key, value in table.items():
        if key not in types:
            near = get_close_matches(key, types, 1)
            hint = f"did you mean {near[0]}?" if near else f"the keys here are {', '.join(types)}"
            raise UnusableBoard(f"unknown key {prefix}{key}; {hint}")
        if type(value) is not types[key]:
            raise UnusableBoard(f"{prefix}{key} must be {_TYPE_WORDS[types[key]]}")
    for key in needed:
        if key not in table:
            raise UnusableBoard(f"{prefix}{key} is missing")


def _choose(key: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise UnusableBoard(f"{key} must be {' or '.join(map(str, choices))}, not {value!r}")


# What each supported chip can do with its pins, and which machine code it runs.


@dataclass(frozen=True)
class Chip:
    architectures: tuple[str, ...]  # as mpy-cross names them
    pins: Collection[int]
    adc: Collection[int]
    buses: int = 2
    adc2: Collection[int] = ()
    input_only: Collection[int] = ()
    strapping: Collection[int] = ()  # read, pulled or driven before MicroPython starts
    reserved: Mapping[str, Collection[int]] = field(default_factory=dict)


CHIPS = {
    "rp2040": Chip(("armv6m",), range(30), range(26, 30)),
    "rp2350": Chip(("armv7m", "rv32imc"), range(30), range(26, 30)),
    "esp32": Chip(
        ("xtensawin",),
        set(range(40)) - {20, 24, 28, 29, 30, 31},
        adc=range(32, 40),
        adc2=(0, 2, 4, 12, 13, 14, 15, 25, 26, 27),
        input_only=range(34, 40),
        strapping=(0, 2, 5, 12, 14, 15),
        reserved={"the flash memory": range(6, 12), "the serial link": (1, 3)},
    ),
    "esp32s3": Chip(
        ("xtensawin",),
        set(range(49)) - {22, 23, 24, 25},
        adc=range(1, 11),
        adc2=range(11, 21),
        strapping=(0, 3, 45, 46),
        reserved={"the flash memory": range(26, 33), "the serial link": (19, 20, 43, 44)},
    ),
    "esp32c3": Chip(
        ("rv32imc",),
        range(22),
        adc=range(5),
        buses=1,
        adc2=(5,),
        strapping=(2, 8, 9),
        reserved={"the flash memory": range(11, 18), "the serial link": range(18, 22)},
    ),
}


def pin_problem(chip_name: str, role: str, pin: int) -> str | None:
    """Why this pin cannot serve as "imu.sda", "imu.scl", "emg.pins", "led" or "gate"."""
    chip = CHIPS[chip_name]
    if pin not in chip.pins:
        return f"the {chip_name} has no such pin"
    for use, pins in chip.reserved.items():
        if pin in pins:
            return f"it belongs to {use}"
    if role == "emg.pins":
        if pin in chip.adc:
            return None
        cause = "it is on ADC2, which the radio shares" if pin in chip.adc2 else "it has no ADC"
        return f"{cause}; use GPIO {min(chip.adc)} to {max(chip.adc)}"
    if pin in chip.input_only:
        return "it is an input only"
    if role == "gate" and pin in chip.strapping:
        return "the chip uses it while booting, so it cannot be held low"
    return None


def bus_problem(chip_name: str, bus: int, sda: int, scl: int) -> str | None:
    if not 0 <= bus < CHIPS[chip_name].buses:
        return f"the {chip_name} has no I2C bus {bus}"
    if chip_name.startswith("rp2") and (sda % 4, scl % 4) != (2 * bus, 2 * bus + 1):
        return (
            f"I2C bus {bus} cannot use GPIO {sda} and {scl}: its SDA is one of {2 * bus}, {2 * bus + 4}, "
            f"{2 * bus + 8}, ... and its SCL one of {2 * bus + 1}, {2 * bus + 5}, {2 * bus + 9}, ..."
        )
    return None
