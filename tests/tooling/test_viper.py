"""The viper stand-in, against real 32-bit MicroPython and on the mistakes that checked mode must catch."""

import random
import traceback
from array import array
from dataclasses import replace

import pytest

from s2s_host._device.mpy import compile_firmware
from s2s_host._sim.runtime import Importer

HEAD = "import micropython\nfrom micropython import const\nfrom array import array\n"

STATEMENTS = """
_BIAS = const(0x8000)
_TWICE = const(2 * _BIAS - 1)

@micropython.viper
def loads(narrow: ptr16, wide: ptr32, out: ptr32):
    out[0] = narrow[0]
    out[1] = (narrow[0] ^ _BIAS) - _BIAS
    out[2] = wide[0] >> 1
    out[3] = uint(wide[0]) >> 1
    out[4] = ptr8(wide)[3]
    out[5] = wide[0] // 2 + wide[0] % 3 + _TWICE
    out[6] = int(uint(wide[0]) > uint(5)) + 2 * int(wide[0] > 5)

@micropython.viper
def stores(small: ptr8, narrow: ptr16, wide: ptr32, word: uint):
    small[0] = word
    small[1] = -2
    narrow[0] = word
    narrow[1] = -3
    narrow[1] += 1
    wide[0] = word
    wide[1] = word + word
    wide[0 + 1] ^= 0x1234
    first = second = ~(word + 1)
    wide[2], wide[3] = first, second >> 1

class Sum:
    def __init__(self):
        self.buffer = array("i", [1, -2, 3, -4, 5, -6])

    @micropython.viper
    def of(self, row: int) -> uint:
        items = ptr32(uint(ptr32(self.buffer)) + 4 * row)
        low, high = uint(0xFFFFFFFF), uint(0x80000000)
        for i in range(3, -1, -1):
            low += items[i]
            low, high = high * 31, low << 3
        while low > uint(1000):
            low = (low + low) >> 5 if low & 1 else low >> 1
        return low - high

@micropython.viper
def arguments(signed: int, unsigned: uint) -> int:
    return (signed >> 4) + int(unsigned >> 4)

def results():
    out, small, narrow, wide = array("i", [0] * 7), bytearray(2), array("h", [0, 0]), array("I", [0] * 4)
    loads(array("h", [-5]), array("i", [-5]), out)
    stores(small, narrow, wide, 0x9ABCDEF1)
    buffers = [list(x) for x in (out, small, narrow, wide)]
    return buffers, Sum().of(0), Sum().of(2), arguments(0xFFFFFF00, -256)
"""


def module(folder, source, checked=False):
    (folder / "s2s").mkdir(exist_ok=True)
    (folder / "s2s/__init__.py").touch()
    (folder / "s2s/sample.py").write_text(HEAD + source)
    return Importer(folder, checked).load("s2s.sample")


def on_board(micropython, folder):
    firmware = compile_firmware("armv6m", folder / "mpy", folder) if micropython.name == "armhf" else folder
    script = folder / "elsewhere/script.py"  # beside the source, it would import that and not the .mpy
    script.parent.mkdir()
    script.write_text("from s2s.sample import results\nprint(results())")
    return replace(micropython, firmware=firmware).run(script, heap="4M").decode().strip()


def unsigned(rng, depth):
    """A random uint expression."""
    if not depth:
        return rng.choice(("a", "b", "uint(n)", "uint(p[0])", f"uint({rng.getrandbits(32)})"))
    left, right = unsigned(rng, depth - 1), unsigned(rng, rng.randrange(depth))
    operator = rng.choice("+-*&|^")
    return rng.choice(
        (
            f"({left} {operator} {right})",
            f"({left} {operator} {signed(rng, depth - 1)})",
            f"({left} {rng.choice(('<<', '>>'))} {rng.randrange(32)})",
            f"({left} >> ({right} & 31))",
            f"({rng.choice('-~')}({left} + 1))",
            f"uint({signed(rng, depth - 1)})",
            f"uint({left} < {right})",
        )
    )


def signed(rng, depth):
    """A random int expression that cannot overflow."""
    if not depth:
        return rng.choice(("n", "p[0]", "h[0]", str(rng.randrange(-999, 999))))
    left = signed(rng, depth - 1)
    return rng.choice(
        (
            f"int({unsigned(rng, depth - 1)})",
            f"({left} {rng.choice('&|^')} {unsigned(rng, depth - 1)})",
            f"({left} {rng.choice('&|^')} {signed(rng, depth - 1)})",
            f"({left} >> {rng.randrange(32)})",
            f"(({left} >> 1) {rng.choice(('//', '%'))} {rng.randrange(1, 99)})",
        )
    )


def random_program(seed, count=300):
    rng, source = random.Random(seed), ""
    for number in range(count):
        kind, body = ("uint", unsigned(rng, 4)) if number % 2 else ("int", signed(rng, 4))
        source += (
            f"@micropython.viper\ndef f{number}(a: uint, b: uint, n: int, p: ptr32, h: ptr16) -> {kind}:\n"
        )
        source += f"    return {body}\n"
    words = [
        [rng.choice((0, 1 << 31, (1 << 32) - 1, rng.getrandbits(32))) for _ in range(4)] for _ in range(12)
    ]
    calls = "f(a, b, n, array('I', [p]), array('I', [p]))"
    functions = ", ".join(f"f{number}" for number in range(count))
    return source + f"def results():\n    return [{calls} for f in ({functions}) for a, b, n, p in {words}]\n"


@pytest.mark.parametrize("source", [STATEMENTS, random_program(1)], ids=["statements", "random-expressions"])
def test_computes_what_32_bit_micropython_does(micropython, tmp_path, source):
    fast, checked = (str(module(tmp_path, source, checked).results()) for checked in (False, True))
    expected = on_board(micropython, tmp_path).split(",")
    assert fast.split(",") == expected
    assert checked.split(",") == expected


def kernel(folder, statement, checked):
    header = "@micropython.viper\ndef run(n: int, b: ptr8, h: ptr16, w: ptr32):\n"
    run = module(folder, f"{header}    {statement}\n", checked).run
    buffers = bytearray(2), array("h", [0, 0]), array("i", [0, 0])
    return lambda n: run(n, *buffers) or buffers


@pytest.mark.parametrize(
    ("statement", "last_good", "first_bad", "error"),
    [
        ("w[0] = n + 1", 2**31 - 2, 2**31 - 1, OverflowError),
        ("w[0] = n - 1", 1 - 2**31, -(2**31), OverflowError),
        ("w[0] = (n * n) >> 8", 46340, 46341, OverflowError),
        ("w[0] = (n << 16) >> 16", 32767, 32768, OverflowError),
        ("n = -n", 1 - 2**31, -(2**31), OverflowError),
        ("w[0] = n // 10", 9 - 2**31, 8 - 2**31, OverflowError),
        ("w[0] = n // -10", 2**31 - 10, 2**31 - 9, OverflowError),
        ("w[0] += n", 2**31 - 1, 1, OverflowError),
        ("w[0] = 1 >> n", 31, 32, OverflowError),
        ("h[0] = n", 65535, 65536, OverflowError),
        ("h[0] = n", -32768, -32769, OverflowError),
        ("b[0] = n", 255, 256, OverflowError),
        ("b[0] = n", -128, -129, OverflowError),
        ("w[0] = h[n]", 1, 2, IndexError),
        ("w[0] = h[n]", 0, -1, IndexError),
        ("w[n] = 1", 0, -1, IndexError),
        ("ptr32(uint(w) + n)[0] = 1", 0, -4, IndexError),
    ],
)
def test_checked_mode_raises_just_past_the_limit(tmp_path, statement, last_good, first_bad, error):
    run = kernel(tmp_path, statement, checked=True)
    run(last_good)
    with pytest.raises(error) as caught:
        run(first_bad)
    assert statement in [frame.line for frame in traceback.extract_tb(caught.tb)]


@pytest.mark.parametrize("statement", ["w[0] = -n", "m = ~uint(n)", "n = -n + n", "w[0] = w[1] = n + 1"])
def test_checked_mode_refuses_what_micropython_1_25_miscompiles(tmp_path, statement):
    with pytest.raises(SyntaxError, match=r"run, line 6: MicroPython 1\.25"):
        kernel(tmp_path, statement, checked=True)


def test_unchecked_stores_truncate(tmp_path):
    small, narrow, _ = kernel(tmp_path, "b[0] = h[0] = n", checked=False)(0x1FF80)
    assert (small[0], narrow[0]) == (0x80, -128)
