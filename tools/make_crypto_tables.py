"""Derives firmware/s2s/crypto/tables.py from the definitions in FIPS 180-4 and RFC 8032.

Run it after changing the comb's shape. A test checks that the committed file is current.
"""

import struct
from pathlib import Path

TARGET = Path(__file__).resolve().parent.parent / "firmware" / "s2s" / "crypto" / "tables.py"

P = 2**255 - 19
ORDER = 2**252 + 27742317777372353535851937790883648493
D = -121665 * pow(121666, -1, P) % P
COMBS, TEETH, SPACING = 2, 5, 26  # as in curve.py

Point = tuple[int, int]


def add(first: Point, second: Point) -> Point:
    (x1, y1), (x2, y2) = first, second
    cross = D * x1 * x2 * y1 * y2
    return (x1 * y2 + x2 * y1) * pow(1 + cross, -1, P) % P, (y1 * y2 + x1 * x2) * pow(1 - cross, -1, P) % P


def base_point() -> Point:
    """The point with y = 4/5 and an even x."""
    y = 4 * pow(5, -1, P) % P
    square = (y * y - 1) * pow(D * y * y + 1, -1, P) % P
    x = pow(square, (P + 3) // 8, P)
    if x * x % P != square:
        x = x * pow(2, (P - 1) // 4, P) % P
    return (P - x if x & 1 else x), y


def limbs(value: int, count: int, bits: int) -> list[int]:
    return [value >> bits * position & (1 << bits) - 1 for position in range(count)]


def comb(teeth: list[Point]) -> bytes:
    """Every sum of the last tooth and plus or minus each other one; a set bit of the index means plus."""
    entries = []
    for index in range(1 << TEETH - 1):
        point = teeth[-1]
        for bit, (x, y) in enumerate(teeth[:-1]):
            point = add(point, (x if index >> bit & 1 else P - x, y))
        x, y = point
        half = pow(2, -1, P)
        parts = ((y + x) * half, (y - x) * half, D * x * y)
        entries.append([word for part in parts for word in limbs(part % P, 8, 32)])
    return b"".join(struct.pack("<16I", *row) for row in zip(*entries, strict=True))


def combs() -> list[bytes]:
    powers = [base_point()]
    while len(powers) < COMBS * TEETH * SPACING:
        powers.append(add(powers[-1], powers[-1]))
    teeth = powers[::SPACING]
    return [comb(teeth[start : start + TEETH]) for start in range(0, len(teeth), TEETH)]


def root_fractions(degree: int, count: int) -> bytes:
    """The first 64 fraction bits of a root of each of the first primes, as a high and a low word."""
    primes = [n for n in range(2, 410) if all(n % divisor for divisor in range(2, n))]
    words = b""
    for prime in primes[:count]:
        root = 0
        for bit in reversed(range(68)):
            if (root | 1 << bit) ** degree <= prime << 64 * degree:
                root |= 1 << bit
        words += struct.pack("<2I", *reversed(limbs(root, 2, 32)))
    return words


def words(value: int, count: int, bits: int) -> bytes:
    return struct.pack(f"<{count}I", *limbs(value, count, bits))


def literal(name: str, comment: str, data: bytes) -> str:
    rows = ["".join(f"\\x{byte:02x}" for byte in data[at : at + 24]) for at in range(0, len(data), 24)]
    return f"\n# {comment}\n{name} = (\n" + "".join(f'    b"{row}"\n' for row in rows) + ")\n"


def source() -> str:
    half = pow(2, -1, ORDER)
    offset = (2 ** (COMBS * TEETH * SPACING) - 1) * half % ORDER
    tables = [
        ("SHA512_START", "From the square roots of the first 8 primes.", root_fractions(2, 8)),
        ("SHA512_ROUNDS", "From the cube roots of the first 80 primes.", root_fractions(3, 80)),
        ("ORDER", "L, the order of the base point, in 12-bit limbs.", words(ORDER, 22, 12)),
        ("HALF", "1/2 mod L, in 12-bit limbs.", words(half, 22, 12)),
        ("COMB_OFFSET", "(2^260 - 1)/2 mod L, in 12-bit limbs.", words(offset, 43, 12)),
    ]
    for number, data in enumerate(combs()):
        tables.append((f"COMB_{number}", "24 rows of 16 words, one column for each point.", data))
    header = '"""Little-endian 32-bit words. Written by tools/make_crypto_tables.py: do not edit."""\n'
    return header + "".join(literal(*table) for table in tables)


if __name__ == "__main__":
    TARGET.write_text(source(), encoding="utf-8", newline="\n")
