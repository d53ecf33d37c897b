"""An SD card in SPI mode, a byte at a time, after chapter 7 of the Physical Layer Simplified Specification.

It stores a sector whole or not at all. Its pauses are assumptions, not measurements.
"""

from array import array

import micropython

SECTOR = 512
CALL_US = 20  # for MicroPython to begin a transfer
WRITE_US = 1500
IDLE, ILLEGAL, BAD_CRC, BAD_ADDRESS = 0x01, 0x04, 0x08, 0x20


def _remainder(bits, count, divisor, degree):
    """Of `count` bits, followed by `degree` zeros, in long division."""
    rest = 0
    for at in range(count + degree):
        rest = rest << 1 | (bits >> count - 1 - at & 1 if at < count else 0)
        rest ^= divisor * (rest >> degree)
    return rest


CRC16_TABLE = array("H", (_remainder(byte, 8, 0x11021, 16) for byte in range(256)))
CRC7_TABLE = bytes(_remainder(byte, 8, 0x89, 7) for byte in range(256))


@micropython.viper
def crc16(sector: ptr8) -> int:
    crc = 0
    table = ptr16(CRC16_TABLE)
    for at in range(512):
        crc = (crc & 0xFF) << 8 ^ table[crc >> 8 ^ sector[at]]
    return crc


def crc7(data):
    crc = 0
    for byte in data:
        crc = CRC7_TABLE[crc << 1 ^ byte]
    return crc


class Image:
    """Sectors in a file, and a block device that reaches them without a card."""

    def __init__(self, path, sectors=0):
        self._file, self._sectors = open(path, "w+b" if sectors else "r+b"), sectors  # noqa: SIM115

    def readblocks(self, sector, buffer):
        self._file.seek(SECTOR * sector)
        count = self._file.readinto(buffer)
        if count < len(buffer):
            buffer[count:] = bytes(len(buffer) - count)

    def writeblocks(self, sector, buffer):
        self._file.seek(SECTOR * sector)
        self._file.write(buffer)

    def ioctl(self, operation, _):
        return {4: self._sectors, 5: SECTOR}.get(operation, 0)


class Model:
    """`kind` is "sdhc", or "sdsc" or "v1", which take addresses in bytes.

    Every `pause_every`th write keeps it busy for `pause_ms`. A `quirk` is one that real cards have shown:
    "no crc" refuses CMD59, "busy" holds its output low after CMD55, and "cold" refuses its first ACMD41.
    """

    def __init__(self, clock, store, kind="sdhc", pause_ms=0, pause_every=1, inserted=True, quirk=None):
        self.baudrate = 0
        self.selected = False
        self.long_pauses = self.writes = 0
        self.failing = False  # writes are accepted, and then fail inside the card
        self.garbled = 0  # how many of the next blocks lose a bit on the wires
        self.pause_ms, self.pause_every = pause_ms, pause_every
        self._clock, self._store, self._kind, self._quirk = clock, store, kind, quirk
        self._block = bytearray(SECTOR)
        self.insert(inserted)

    def insert(self, inserted):
        self._inserted = inserted
        self._pulses = self._busy_until_us = 0
        self._in_spi_mode = self._ready = self._application = self._checks_crc = False
        self._crc = 0
        self._polls = 3  # of ACMD41, before it is ready
        self._command, self._output = bytearray(), []
        self._write_to = self._written = self._read_at = None

    # The bus.

    def init(self, baudrate):
        self.baudrate = baudrate

    def write(self, data):
        self._spend(len(data))
        if len(data) == SECTOR and self._written == 0 and self.selected:  # a short cut, for speed
            self._block[:], self._written = data, SECTOR
            self._garble()
        else:
            for byte in data:
                self._exchange(byte)

    def readinto(self, buffer, filler):
        self._spend(len(buffer))
        if len(buffer) == SECTOR and self._read_at == 0 and not self._output and self.selected:
            buffer[:], self._read_at = self._block, SECTOR
        else:
            for at in range(len(buffer)):
                buffer[at] = self._exchange(filler)

    def _garble(self):
        if self.garbled:
            self.garbled -= 1
            self._block[100] ^= 4

    def _spend(self, count):
        self._clock.block(CALL_US + count * 8000 // (self.baudrate // 1000))
        self._clock.branch()

    def _exchange(self, byte):
        if not self._inserted:
            return 0xFF
        if not self.selected:
            self._pulses += 8
            return 0xFF
        if self._output:
            return self._output.pop(0)
        if self._busy_until_us:
            if self._clock.now_us() < self._busy_until_us:
                return 0  # and it hears nothing
            self._busy_until_us = 0
        if self._read_at is not None:
            at = self._read_at
            self._read_at = at + 1 if at <= SECTOR else None
            return self._block[at] if at < SECTOR else self._crc >> 8 * (SECTOR + 1 - at) & 0xFF
        if self._write_to is not None:
            self._receive(byte)
        elif self._command or byte & 0xC0 == 0x40:
            self._command.append(byte)
            if len(self._command) == 6:
                command, self._command = self._command, bytearray()
                self._output = [0xFF] + self._obey(command)  # noqa: RUF005
        return 0xFF

    # The card.

    def _receive(self, byte):
        if self._written is None:
            self._written = 0 if byte == 0xFE else None
            return
        if self._written < SECTOR:
            self._block[self._written] = byte
        self._crc = (self._crc & 0xFF) << 8 | byte
        self._written += 1
        if self._written == SECTOR + 2 and self._checks_crc and self._crc != crc16(self._block):
            self._output, self._write_to, self._written = [0xEB], None, None
        elif self._written == SECTOR + 2:
            if not self.failing:
                self._store.writeblocks(self._write_to, self._block)
            self.writes += 1
            pauses = self.pause_ms and self.writes % self.pause_every == 0
            self.long_pauses += bool(pauses)
            self._busy_until_us = self._clock.now_us() + (1000 * self.pause_ms if pauses else WRITE_US)
            self._output, self._write_to, self._written = [0xE5], None, None

    def _obey(self, command):
        index, argument = command[0] & 0x3F, int.from_bytes(command[1:5], "big")
        application, self._application = self._application, False
        state = 0 if self._ready else IDLE
        if not self._ready and (self._pulses < 74 or self.baudrate > 400_000):
            return []
        if (index in (0, 8) or self._checks_crc) and command[5] != crc7(command[:5]) << 1 | 1:
            return [state | BAD_CRC] if self._in_spi_mode else []
        if index == 0:
            self._in_spi_mode, self._ready, self._polls = True, False, 3
            self._checks_crc = False
            return [IDLE]
        if not self._in_spi_mode:
            return []
        if index == 8 and self._kind != "v1":
            return [state, 0, 0, command[3], command[4]]
        if index == 59 and self._quirk != "no crc":
            self._checks_crc = bool(argument & 1)
            return [state]
        if index == 55:
            self._application = True
            if self._quirk == "busy":
                self._busy_until_us = self._clock.now_us() + 2000
            return [state]
        if index == 41 and self._quirk == "cold":
            self._quirk = None
            return [state | ILLEGAL]
        if index == 41 and application:
            # A large card stays idle for a host that does not say that it can address one.
            self._polls -= self._kind != "sdhc" or bool(command[1] & 0x40)
            self._ready = self._polls <= 0
            return [0 if self._ready else IDLE]
        if index == 58:
            return [state, self._ready * (0xC0 if self._kind == "sdhc" else 0x80), 0xFF, 0x80, 0]
        if self._ready and index in (17, 24):
            return self._begin_transfer(index, argument)
        if self._ready and index == 13:
            return [0, 0x04 if self.failing else 0]
        return [0] if self._ready and index == 16 and argument == SECTOR else [state | ILLEGAL]

    def _begin_transfer(self, index, argument):
        sector, offset = (argument, 0) if self._kind == "sdhc" else divmod(argument, SECTOR)
        if offset:
            return [BAD_ADDRESS]
        if index == 24:
            self._write_to = sector
            return [0]
        self._store.readblocks(sector, self._block)
        self._read_at, self._crc = 0, crc16(self._block) if self._checks_crc else 0xFFFF
        self._garble()
        return [0, 0xFF, 0xFF, 0xFE]

    def value(self, level):
        """The model is its own chip-select pin too."""
        self.selected = not level


def attach(machine, card, wiring):
    """Put the card on the `machine` module's SPI bus, beside whatever is on the other one."""
    other_bus = getattr(machine, "SPI", None)

    class Pin(machine.Pin):
        def value(self, level=None):
            return card.value(level) if self.number == wiring["cs"] else super().value(level)

    def open_bus(bus, *args, **options):
        if bus != wiring["bus"]:
            return other_bus(bus, *args, **options)
        assert all(options[name].number == wiring[name] for name in ("sck", "mosi", "miso"))
        card.init(options["baudrate"])
        return card

    machine.Pin, machine.SPI = Pin, open_bus
