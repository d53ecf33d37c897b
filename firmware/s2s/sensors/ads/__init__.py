"""The registers of an ADS1298 or ADS1299: eight differential channels of 24 bits, over SPI in mode 1.

Read against Linux's `drivers/iio/adc/ti-ads1298.c` and OpenBCI's Cyton library. The host's `flash` reads
the tables here too.
"""

from micropython import const

from s2s.sensors import SensorError
from s2s.sensors.emg_ring import ring_items

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from typing import Any

    from machine import Pin, SoftSPI

START = const(0x08)
RDATAC = const(0x10)  # from here on, each fall of DRDY offers a row, and registers are out of reach
_RESET = const(0x06)
_SDATAC = const(0x11)
_RREG = const(0x20)
_WREG = const(0x40)

_ID = const(0x00)
_CONFIG1 = const(0x01)
_CONFIG3 = const(0x03)
_LOFF = const(0x04)
_CH1SET = const(0x05)
_BIAS_SENSP = const(0x0D)  # this, BIAS_SENSN, LOFF_SENSP and LOFF_SENSN each have a bit for a channel
_LOFF_SENSN = const(0x10)
_CONFIG4 = const(0x17)

_REFERENCE_AND_BIAS = const(0xCC)  # the inner reference, and the bias electrode driven to mid-supply
_BIAS_STAT = const(0x01)  # of CONFIG3, and read-only
_OFF_AND_SHORTED = const(0x81)
_LEAD_OFF_COMPARATORS = const(0x02)
_DECODE_US = const(20)  # a command takes 4 periods of the 2.048 MHz clock, and a reset 18

RATES_HZ = (250, 500, 1000, 2000)


class Ads1298:
    reference_mv = 2400
    gains = (6, 1, 2, 3, 4, 8, 12)  # in the order of their codes
    usual_gain = 6
    config1 = (0x06, 0x86, 0x85, 0x84)  # for each rate. Only the low-power mode goes down to 250 Hz
    config3 = _REFERENCE_AND_BIAS
    loff = 0x03  # 6 nA of direct current; an electrode is off beyond 95 % or 5 % of the supply
    id_mask, id_bits = 0xBF, 0x92  # the bit left out marks an ADS1298R


class Ads1299:
    reference_mv = 4500
    gains = (1, 2, 4, 6, 8, 12, 24)
    usual_gain = 12
    config1 = (0x96, 0x95, 0x94, 0x93)
    config3 = _REFERENCE_AND_BIAS | 0x20  # a reserved bit here, and the 4 V reference on an ADS1298
    loff = 0x00  # the same detection, under another code
    id_mask, id_bits = 0x1F, 0x1E  # the bits left out are the revision


MODELS: "dict[str, Any]" = {"ads1298": Ads1298, "ads1299": Ads1299}


def scale_pv(chip: str, gain: int) -> int:
    """Picovolts in one count of a window: 8 codes, of the 2²³ that span the reference over the gain."""
    return (MODELS[chip].reference_mv * 1_000_000_000 // gain + (1 << 19)) >> 20


def ring_bytes(channels: int, rate_hz: int) -> int:
    """For half a second or more. A row is a status word and a code for each channel, of three bytes each."""
    return ring_items((3 + 3 * channels) * rate_hz * 3 // 2)


class Registers:
    def __init__(self, config: dict, spi: "SoftSPI", select: "Pin", clock: "Any") -> None:
        self._config = config
        self._spi = spi
        self._select = select
        self._clock = clock

    def set_up(self) -> None:
        """Reset the chip and set it up, with conversions stopped."""
        config = self._config
        model, channels = MODELS[config["chip"]], config["channels"]
        self.command(_SDATAC)
        self.command(_RESET)
        self.command(_SDATAC)  # it wakes from a reset in continuous mode
        chip_id = self._get(_ID)
        if chip_id & model.id_mask != model.id_bits:
            raise SensorError(_wrong_id(config, chip_id))
        self._put(_CONFIG3, model.config3, _BIAS_STAT)
        self._put(_CONFIG1, model.config1[RATES_HZ.index(config["rate_hz"])])
        self._put(_LOFF, model.loff)
        in_use = model.gains.index(config["gain"]) << 4
        for channel in range(8):
            self._put(_CH1SET + channel, in_use if channel < channels else _OFF_AND_SHORTED)
        for register in range(_BIAS_SENSP, _LOFF_SENSN + 1):
            self._put(register, (1 << channels) - 1)
        self._put(_CONFIG4, _LEAD_OFF_COMPARATORS)

    def command(self, *octets: int) -> int:
        """Return the byte that came back for the last one."""
        self._select.value(0)
        for octet in octets:
            answer = self._spi.read(1, octet)[0]
            self._clock.sleep_us(_DECODE_US)
        self._select.value(1)
        return answer

    def _get(self, register: int) -> int:
        return self.command(_RREG | register, 0, 0)

    def _put(self, register: int, value: int, read_only: int = 0) -> None:
        """A chip that ignored a gain or a rate would have wrong units signed."""
        self.command(_WREG | register, 0, value)
        if self._get(register) & ~read_only != value:
            raise SensorError(f"the EMG chip did not keep its setting in register 0x{register:02X}")


def _wrong_id(config: dict, chip_id: int) -> str:
    for name, model in MODELS.items():
        if chip_id & model.id_mask == model.id_bits:
            return f"the EMG chip is an {name.upper()}: run s2s-host flash --emg-chip {name}"
    pins = ", ".join(f"{name.upper()} {config['spi'][name]}" for name in ("sclk", "din", "dout", "cs"))
    name = config["chip"].upper()
    return f"no {name} answers (id 0x{chip_id:02X}): check its power, and the wires on GPIO {pins}"
