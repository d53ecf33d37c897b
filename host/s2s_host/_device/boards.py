"""A board's description: read from TOML, checked, and turned into what the firmware reads."""

import math
import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

from s2s_host._core.names import domain_name, segment_name
from s2s_host._core.schema import Int, MustBe, Then, load_toml, one_of, require_one_of
from s2s_host._core.signals import GRAVITY
from s2s_host._device import ads
from s2s_host._device.chips import CHIPS, bus_problem, pin_problem, spi_problem
from s2s_host._sim.runtime import boards_dir, load

VERSION = 1
CONFIG_VERSION = 1  # of s2s_board.json
_RADIO_LED = "LED"
_RADIO_PINS = (23, 24, 25, 29)
_ALL_PINS: Any = None  # stands for a count that the file leaves out
_NAME = MustBe(
    "1 to 40 ASCII letters, digits, dots, dashes or underscores",
    pattern=re.compile(r"\A[A-Za-z0-9][A-Za-z0-9_.-]{0,39}\Z"),
)


class UnusableBoard(ValueError):
    """A description that cannot be read, or a set-up that could not work."""


@dataclass(frozen=True)
class ImuConfig:
    sda: Int
    scl: Int
    bus: Int = 0
    rate_hz: Annotated[int, MustBe("a whole number from 48 to 1000", ge=48, le=1000)] = 100
    accel_g: Annotated[Int, one_of(2, 4, 8, 16)] = 16
    gyro_dps: Annotated[Int, one_of(250, 500, 1000, 2000)] = 2000
    chip: Annotated[str, one_of("lsm6dso32")] | None = None  # only for one that shares its id with another


@dataclass(frozen=True)
class EmgConfig:
    rate_hz: Int
    kind: Annotated[str, one_of("raw", "envelope")]
    pins: tuple[Annotated[int, MustBe("a GPIO number")], ...] = ()
    channels: Int = _ALL_PINS  # how many of `pins`, or of the chip's inputs, are in use
    chip: Annotated[str, one_of(*ads.CHIPS)] | None = None  # in place of the ADC on `pins`
    gain: Int | None = None
    spi: ads.SpiPins = ads.SpiPins()  # noqa: RUF009 (it is frozen)

    def __post_init__(self) -> None:
        if self.channels is _ALL_PINS:
            # With neither pins nor a chip, the one channel has nowhere to go, which `Board.check` reports.
            object.__setattr__(self, "channels", ads.CHANNELS if self.chip else len(self.pins) or 1)


@dataclass(frozen=True)
class CardConfig:
    """An SD card's slot, on a hardware SPI bus."""

    bus: Int
    sck: Int
    mosi: Int
    miso: Int
    cs: Int
    enabled: bool = True

    @property
    def pins(self) -> dict[str, int]:
        return {"sck": self.sck, "mosi": self.mosi, "miso": self.miso, "cs": self.cs}


_NO_EMG = EmgConfig(rate_hz=1000, kind="raw", channels=0)


@dataclass(frozen=True)
class Board:
    """A board file. Each field's own rule is in its type, and `check` has the rules between fields."""

    name: Annotated[str, _NAME]
    chip: Annotated[str, one_of(*CHIPS)]
    architecture: str
    link: str
    imu: ImuConfig
    emg: EmgConfig = _NO_EMG
    description: str = ""
    segment: Annotated[str, Then(segment_name)] = "forearm"
    domain: Annotated[str, Then(domain_name)] | None = None
    led: Int | None = None
    gate: Int | None = None
    button: Int | None = None
    radio: Annotated[bool, MustBe("true or false")] = False  # a Pico W's, which is a chip of its own
    wifi: Annotated[bool, MustBe("true or false")] = False  # whether it joins a network
    card: CardConfig | None = None

    @property
    def emg_pins(self) -> tuple[int, ...]:
        return () if self.emg.chip else self.emg.pins[: self.emg.channels]

    @property
    def emg_source(self) -> str:
        """Where the EMG comes in, for people."""
        if self.emg.chip:
            return f"{self.emg.channels} x {self.emg.chip.upper()}"
        return ", ".join(map(str, self.emg_pins))

    @property
    def slot(self) -> CardConfig | None:
        """The card, if it is in use."""
        return self.card if self.card and self.card.enabled else None

    def with_card(self, wanted: bool | None) -> Self:
        """As `flash --card` or `--no-card` asks. None leaves it to the file."""
        if wanted and not self.card:
            raise UnusableBoard(
                "--card needs a [card] table in the board's file, with bus, sck, mosi, miso and cs"
            )
        return (
            self
            if wanted is None or not self.card
            else replace(self, card=replace(self.card, enabled=wanted))
        )

    def setup(self) -> Any:
        """The firmware's `Setup`, at the rate asked for. The chip that is found may run a little faster."""
        return load("s2s.window").Setup(
            imu_rate_mhz=1000 * self.imu.rate_hz,
            accel_scale=round(self.imu.accel_g * GRAVITY * 1e9 / 32768),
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
        if self.emg.chip:
            emg |= ads.settings(self.emg.chip, self.emg.channels, self.emg.gain, self.emg.spi)
        return {
            "version": CONFIG_VERSION,
            "board": self.name,
            "flash_id": flash_id,
            "chip": self.chip,
            "link": self.link,
            "segment": self.segment,
            "domain": self.domain,
            "imu": {key: value for key, value in asdict(self.imu).items() if value is not None},
            "emg": emg if self.emg.channels else None,
            "led": _RADIO_LED if self.radio and self.led is None else self.led,
            **({"wifi": True} if self.wifi else {}),
            "gate": self.gate,
            **({} if self.button is None else {"button": self.button}),
            **({"card": {"bus": self.slot.bus, **self.slot.pins}} if self.slot else {}),
        }

    def adjusted(
        self,
        segment: str | None,
        domain: str | None,
        emg_channels: int | None,
        emg_kind: str | None,
        emg_rate: int | None,
        gate: int | None,
        button: int | None = None,
        emg_chip: str | None = None,
        emg_gain: int | None = None,
    ) -> Self:
        """With the options of `flash` in place of the file's values, except where they are None."""
        emg: dict[str, Any] = {"channels": emg_channels, "kind": emg_kind, "rate_hz": emg_rate}
        emg |= {"chip": emg_chip, "gain": emg_gain}
        if emg_chip and not self.emg.chip and emg_channels is None:
            emg["channels"] = ads.CHANNELS
        return replace(
            self,
            segment=self.segment if segment is None else segment_name(segment),
            domain=self.domain if domain is None else domain_name(domain),
            gate=self.gate if gate is None else gate,
            button=self.button if button is None else button,
            emg=replace(self.emg, **{key: value for key, value in emg.items() if value is not None}),
        ).check()

    def check(self) -> Self:
        emg = self.emg
        if not emg.chip and not 0 <= emg.channels <= 3:  # the laws take more than the ADC is paced for
            raise UnusableBoard("EMG on the ADC pins must have 0 to 3 channels. For up to 8, see --emg-chip")
        if not emg.chip and emg.gain is not None:
            raise UnusableBoard("only an ADS1298 or ADS1299 has a gain to set: see --emg-chip")
        try:
            if emg.chip:
                ads.check(emg.chip, self.chip, emg.kind, emg.rate_hz, emg.gain)
            require_one_of(
                self.architecture, CHIPS[self.chip].architectures, f"architecture, on an {self.chip},"
            )
            require_one_of(self.link, ("uart",) if self.chip == "esp32" else ("usb", "uart"), "link")
            self.setup().check()
        except ValueError as error:
            raise UnusableBoard(str(error)) from None
        if self.imu.chip == "lsm6dso32" and self.imu.accel_g == 2:
            raise UnusableBoard("imu.accel_g must be 4, 8 or 16 on an LSM6DSO32")
        self._check_radio()
        self.checked_pins()
        return self

    def _check_radio(self) -> None:
        if self.radio and not self.chip.startswith("rp2"):
            raise UnusableBoard("`radio` is only for a Pico W or a Pico 2 W")
        if self.wifi and not (self.radio or self.chip == "esp32s3"):
            cause = "no radio" if self.chip.startswith("rp2") else "too little memory for its radio"
            raise UnusableBoard(f"'{self.name}' has {cause}; Wi-Fi needs pico-w, pico2-w or esp32-s3")

    def checked_pins(self) -> dict[int, str]:
        """The role of each pin in use."""
        if not self.emg.chip and self.emg.channels > len(self.emg.pins):
            raise UnusableBoard(
                f"emg.pins lists {len(self.emg.pins)} pins, too few for {self.emg.channels} EMG channels"
            )
        uses = [("imu.sda", self.imu.sda), ("imu.scl", self.imu.scl), ("led", self.led), ("gate", self.gate)]
        uses.append(("button", self.button))
        if slot := self.slot:
            uses += [(f"card.{name}", pin) for name, pin in slot.pins.items()]
            if problem := spi_problem(self.chip, slot.bus, slot.sck, slot.mosi, slot.miso):
                raise UnusableBoard(f"card: {problem}")
        roles = dict.fromkeys(_RADIO_PINS if self.radio else (), "the radio")
        if self.emg.chip and self.emg.channels:
            uses += [(f"emg.spi.{name}", pin) for name, pin in asdict(self.emg.spi).items()]
        for role, pin in (*(("emg.pins", pin) for pin in self.emg_pins), *uses):
            if pin is None:
                continue
            taken = f"{roles[pin]} already uses it" if pin in roles else None
            if problem := pin_problem(self.chip, role, pin) or taken:
                raise UnusableBoard(f"{role} cannot be GPIO {pin}: {problem}")
            roles[pin] = role
        if problem := bus_problem(self.chip, self.imu.bus, self.imu.sda, self.imu.scl):
            raise UnusableBoard(problem)
        return roles


_CHECKED_BOARD: Any = Annotated[Board, Then(Board.check)]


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
        board: Board = load_toml(path, _CHECKED_BOARD, VERSION, str(path))
    except ValueError as error:
        raise UnusableBoard(str(error)) from None
    return board
