"""What each supported chip can do with its pins, and which machine code it runs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field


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
    "rp2350": Chip(("armv6m", "armv7m", "rv32imc"), range(30), range(26, 30)),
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
    """Why this pin cannot serve as "imu.sda", "imu.scl", "emg.pins", "led", "gate" or "button"."""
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
        return "it has no pull-up resistor" if role == "button" else "it is an input only"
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


def spi_problem(chip_name: str, bus: int, sck: int, mosi: int, miso: int) -> str | None:
    """An ESP32 routes a bus to any pins. An rp2's two buses take turns, eight pins at a time."""
    on_rp2 = chip_name.startswith("rp2")
    buses = (0, 1) if on_rp2 else (1,) if chip_name == "esp32c3" else (1, 2)
    if bus not in buses:
        return f"the {chip_name} has no SPI bus {bus}: use {' or '.join(map(str, buses))}"
    for name, pin, place in (("SCK", sck, 2), ("MOSI", mosi, 3), ("MISO", miso, 0)) if on_rp2 else ():
        allowed = [one for one in CHIPS[chip_name].pins if one % 4 == place and one // 8 % 2 == bus]
        if pin not in allowed:
            return f"the {name} of SPI bus {bus} is one of GPIO {', '.join(map(str, allowed))}, not {pin}"
    return None
