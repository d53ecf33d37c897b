"""Runs on MicroPython: the driver and the log over FAT, on a modelled card. The argument names a scenario."""

import sys
from struct import pack

import vfs

sys.path.append(__file__.rsplit("/", 2)[0])

from models.clock import Clock
from models.sdcard import SECTOR, Model
from s2s.card import Card
from s2s.crypto.hmac import HmacSha256
from s2s.sdcard import SdCard
from s2s.window import Setup
from s2s.wire import Encoder

SIGNER = HmacSha256(bytes(32))
ENCODERS = [Encoder(Setup(50_000), SIGNER, name, lambda: None) for name in (b"one boot", b"another")]


class Memory:
    def __init__(self, sectors=()):
        self.sectors = dict(sectors)

    def readblocks(self, sector, buffer):
        for at in range(len(buffer) // SECTOR):
            buffer[SECTOR * at : SECTOR * (at + 1)] = self.sectors.get(sector + at, bytes(SECTOR))

    def writeblocks(self, sector, buffer):
        for at in range(len(buffer) // SECTOR):
            self.sectors[sector + at] = bytes(buffer[SECTOR * at : SECTOR * (at + 1)])

    def ioctl(self, operation, _):
        return {4: 4000, 5: SECTOR}.get(operation, 0)


BLANK = Memory()
vfs.VfsFat.mkfs(BLANK)


class Rig:
    def __init__(self, store=None, boot=0, **options):
        self.store = store or Memory(BLANK.sectors)
        self.clock, self.encoder = Clock(), ENCODERS[boot]
        self.model = Model(self.clock, self.store, **options)
        self.stored = []
        self.polled_us = self.longest_us = 0

    def start(self):
        device = SdCard(self.model, self.model, self.clock, self.poll)
        self.card = Card(device, vfs.VfsFat, self.encoder, SIGNER, self.clock, self.poll)
        return self

    def poll(self):
        self.longest_us, self.polled_us = max(self.longest_us, self.clock.us - self.polled_us), self.clock.us

    def frame(self, sequence):
        """A window as far as the card looks at one, of a length that varies."""
        samples = bytes((1, 0, 2, 0, 0)) * (100 + 37 * sequence % 150)
        payload = b"\1\2\2" + self.encoder.stream_id + bytes(24) + pack("<I", sequence) + samples
        return bytes(self.encoder.buffer[: self.encoder.unsigned(payload, len(payload))])

    def append(self, sequence):
        frame = self.frame(sequence)
        self.card.append(len(frame))
        if not self.card.fault:
            self.stored.append(frame)

    def name(self):
        return self.encoder.stream_id[:4]

    def log(self):
        """As a computer would read it."""
        try:
            with vfs.VfsFat(self.store).open("/S2S/" + self.name().hex() + ".LOG", "rb") as file:
                return file.read(1 << 19)
        except OSError as error:
            assert error.args[0] == 2, error
            return b""

    def windows(self):
        log = self.log()
        assert not log or (log.startswith(b"s2s card 1\n" + self.encoder.header) and len(log) % SECTOR == 0)
        return [b"\0" + piece + b"\0" for piece in log.split(b"\0") if piece][3:]

    def ask(self, operation, first, stop, name=None):
        self.card.ask(pack("<B4sII", operation, name or self.name(), first, stop))
        frames = []
        while (length := self.card.serve()) >= 0:
            if length:
                frames.append(bytes(self.encoder.buffer[:length]))
        assert frames.pop()[3] == 10
        return frames

    def unsigned(self, payload):
        return bytes(self.encoder.buffer[: self.encoder.unsigned(payload, len(payload))])


def kinds():
    for kind in ("sdhc", "sdsc", "v1"):
        rig = Rig(kind=kind, pause_ms=500, pause_every=7).start()
        for sequence in range(8):
            rig.append(sequence)
        assert rig.windows() == [rig.frame(sequence) for sequence in range(8)], kind
        assert rig.model.long_pauses > 3 and rig.longest_us < 12_000, rig.longest_us


def quirks():
    for quirk in ("no crc", "busy", "cold"):
        rig = Rig(quirk=quirk).start()
        assert rig.card.fault is None, (quirk, rig.card.fault)
        rig.append(0)
        assert rig.windows() == rig.ask(1, 0, 1) == [rig.frame(0)], quirk


def faults():
    rig = Rig().start()
    rig.append(0)
    rig.model.failing = True
    rig.append(1)
    assert "has failed" in rig.card.fault
    rig.model.failing = False
    rig.append(2)
    assert rig.card.fault is None and rig.windows() == [rig.frame(0), rig.frame(2)]

    # Another card in the slot gets a log of its own, and nothing that was meant for the first.
    first = Memory(rig.store.sectors)
    rig.store.sectors = dict(BLANK.sectors)
    rig.model.insert(True)
    rig.append(3)
    assert rig.card.fault and rig.store.sectors == BLANK.sectors
    rig.append(4)
    assert rig.windows() == [rig.frame(4)] and Rig(first).windows() == [rig.frame(0), rig.frame(2)]

    # A request that nobody waits for does not keep a card that is back from logging.
    rig.model.insert(True)
    rig.append(5)
    rig.card.ask(pack("<B4sII", 1, rig.name(), 0, 9))
    rig.append(6)
    assert rig.windows() == [rig.frame(4), rig.frame(6)]


def noise():
    rig = Rig().start()
    for sequence in range(6):
        rig.model.garbled = sequence % 3
        rig.append(sequence)
    assert rig.windows() == [rig.frame(sequence) for sequence in range(6)]
    rig.model.garbled = 2
    assert rig.ask(1, 0, 6) == rig.windows()

    # The board is reset after a part of a block. The next boot's commands must not become the rest of it.
    device = SdCard(rig.model, rig.model, rig.clock, rig.poll)
    rig.model.value(0)
    assert device._command(24, 0) == 0
    rig.model.write(b"\xfe" + bytes(10))
    before = rig.store.sectors[0]
    rig.start().append(6)
    assert rig.store.sectors[0] == before and len(rig.windows()) == 7


def requests():
    rig = Rig().start()
    kept = [sequence for sequence in range(280) if sequence % 7 != 3]
    for sequence in kept:
        rig.append(sequence)
        if sequence % 50 == 0:
            rig.card.note(rig.unsigned(b"\1\4\0" + str(sequence).encode()))
    for first, stop in [(first, first + 3) for first in range(0, 285, 9)] + [(3, 4), (254, 1 << 29)]:
        assert rig.ask(1, first, stop) == [rig.frame(one) for one in kept if first <= one < stop], first
    assert rig.ask(1, 0, 9, b"none") == []
    log = rig.log()
    assert rig.ask(2, 0, 9) == [rig.unsigned(b"\1\x0b\0" + rig.name() + pack("<II", 0, len(log)))]
    pieces = [b"\1\x0c\0" + rig.name() + pack("<I", n) + log[SECTOR * n :][:SECTOR] for n in range(2, 9)]
    assert rig.ask(3, 2, 9) == [rig.unsigned(piece) for piece in pieces]


class Journal(Memory):
    """Keeps the card's content after each write, with the windows that the log had by then called stored."""

    def writeblocks(self, sector, buffer):
        super().writeblocks(sector, buffer)
        self.states.append((dict(self.sectors), len(self.stored)))


def power_cuts():
    """A card changes only as it stores a sector, so a cut at any byte leaves one of these states."""
    journal = Journal(BLANK.sectors)
    rig = Rig(journal)
    journal.states, journal.stored = [], rig.stored
    rig.start()
    for sequence in range(12):
        rig.append(sequence)
    seen = set()
    for sectors, stored in journal.states:
        after = Rig(Memory(sectors))
        windows = after.windows()
        assert windows in (rig.stored[:stored], rig.stored[: stored + 1]), stored
        seen.add(len(windows))
        next_boot = Rig(after.store, boot=1).start()
        next_boot.append(5)
        assert next_boot.windows() == [next_boot.frame(5)] and after.windows() == windows
    assert seen == set(range(13)) and len(journal.states) > 50


globals()[sys.argv[1]]()
print("done")
