"""What a board file may ask of an ADS1298 or ADS1299, and what the firmware is told."""

from dataclasses import asdict, dataclass
from typing import Any

from s2s_host._core.schema import Int, require_one_of
from s2s_host._sim.runtime import load

CHIPS = ("ads1298", "ads1299")
CHANNELS = 8
DRIVER_HEAP_BYTES = 8_000  # its code and names, beyond those of the ADC's driver


@dataclass(frozen=True)
class SpiPins:
    """Named as on the chip. PIO drives them, so any GPIO will do."""

    sclk: Int = 6
    din: Int = 7
    dout: Int = 8
    cs: Int = 9
    drdy: Int = 3


def rates_hz() -> tuple[int, ...]:
    return tuple(load("s2s.sensors.ads").RATES_HZ)


def check(chip: str, processor: str, kind: str, rate_hz: int, gain: int | None) -> None:
    """Raises ValueError."""
    name = chip.upper()
    if not processor.startswith("rp2"):
        raise ValueError(
            f"an {name} needs an RP2040 or RP2350: it has no FIFO, and an {processor} has no PIO"
        )
    if kind != "raw":
        raise ValueError(f"an {name} gives raw EMG, not an envelope")
    require_one_of(rate_hz, rates_hz(), f"the EMG rate of an {name}")
    if gain is not None:
        require_one_of(gain, sorted(load("s2s.sensors.ads").MODELS[chip].gains), f"the gain of an {name}")


def settings(chip: str, channels: int, gain: int | None, pins: SpiPins) -> dict[str, Any]:
    """Its part of "emg" in s2s_board.json."""
    gain = gain or load("s2s.sensors.ads").MODELS[chip].usual_gain
    return {"chip": chip, "channels": channels, "gain": gain, "spi": asdict(pins)}


def ring_bytes(channels: int, rate_hz: int) -> int:
    return int(load("s2s.sensors.ads").ring_bytes(channels, rate_hz))
