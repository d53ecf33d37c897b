"""The driver's checksums, against the specification's examples and the standard library."""

import random
from binascii import crc_hqx

import pytest

from s2s_host._sim.runtime import load


@pytest.mark.parametrize(
    ("command", "last"), [("4000000000", 0x95), ("48000001aa", 0x87), ("5100000000", 0x55)]
)
def test_a_command_ends_in_its_crc7(command, last):
    assert load("s2s.sdcard", checked=True)._crc7(bytearray.fromhex(command)) | 1 == last


def test_a_sector_has_the_crc16_of_xmodem():
    crc16, rng = load("s2s.sdcard", checked=True)._crc16, random.Random(0)
    assert crc16(bytearray(b"\xff" * 512)) == 0x7FA1
    for sector in (bytearray(rng.randbytes(512)) for _ in range(10)):
        assert crc16(sector) == crc_hqx(sector, 0)
