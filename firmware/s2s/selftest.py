"""Checks the installed firmware on the chip that will run it. The app never imports this.

By hand: mpremote exec "from s2s import selftest; selftest.run()"
"""

import gc
import math
import time
from binascii import crc32, hexlify, unhexlify

from micropython import const

from s2s.dsp import fft, scalar, vector
from s2s.window import Setup, Window, zeros

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable, Iterator

    from s2s.sensors import Imu

# RFC 8032, section 7.1, test 2.
_SEED = "4ccd089b28ff96da9db6c346ec114e0f5b8a319f35aba624da8cf6ed4fb8a6fb"
_ED25519 = (
    "92a009a9f0d4cab8720e820b5f642540a2b27b5416503f8fb3762223ebdb69da"
    "085ac1e43e15996e458f3613d0f11d8c387b2eaeb4302aeeb00d291612bb0c00"
)
_HMAC = "67e840259ed578c26bc66c275362de98856990fd43145d0818d9ad62237ff6a2"  # same key and message

# CRC-32 of the results on CPython. The tests hold those results against the float64 reference.
KERNELS_CRC = 0xDF049B76
LAWS_CRC = 0x0F920519

_SIZE = const(256)
_GRAVITY_ROWS = const(16)


class Failed(Exception):
    pass


def run(firmware_sha256: str | None = None, key_id: str | None = None) -> bool:
    """Print a line for each check, and return whether none failed. The host gives what it expects."""
    results = [
        report("files", lambda: check_files(firmware_sha256)),
        report("signature", check_signatures),
        report("key", lambda: check_key(key_id)),
        report("kernels", check_kernels),
        report("ulab", check_against_ulab),
        report("laws", check_laws),
        report("sensors", check_sensors),
    ]
    return all(results)


def report(name: str, check: Callable[[], str | None]) -> bool:
    gc.collect()
    try:
        detail = check()
    except Exception as error:  # whatever went wrong, the other checks still have something to say
        print("FAIL " + name + ":", error if isinstance(error, Failed) else repr(error))
        return False
    print("pass " + name + ": " + detail if detail else "skip " + name + ": not in this build")
    return True


def check_files(expected: str | None) -> str:
    from s2s.lineage import digests, package_folder

    digest = digests(package_folder())[0]
    if expected and digest != expected:
        raise Failed("the files on the board differ from those sent")
    return "firmware " + digest[:16]


def check_signatures() -> str:
    from s2s.crypto import signer

    for algorithm, expected in (("ed25519", _ED25519), ("hmac-sha256", _HMAC)):
        signature = bytearray(len(expected) // 2)
        signer(algorithm, unhexlify(_SEED)).sign(b"r", signature)
        if bytes(signature) != unhexlify(expected):
            raise Failed(algorithm + " gave a wrong signature")
    return "ed25519 and hmac-sha256 give the known answers"


def check_key(expected: str | None) -> str:
    from s2s.boot import load_json
    from s2s.crypto import signer

    key = load_json("s2s_key.json")
    identity = hexlify(signer(key["algorithm"], unhexlify(key["secret"])).identity).decode()
    if expected and identity != expected:
        raise Failed("the board's key is not the one enrolled")
    return "signs as " + identity[:16]


def _noise(seed: int) -> Iterator[int]:
    """From -128 to 127, the same on every chip."""
    while True:
        seed = (seed * 75 + 74) % 65537
        yield (seed >> 4 & 255) - 128


def _wave(at: int, period: int, size: int) -> int:
    """Two parabolas, within 6 % of a sine. Floats would round differently from chip to chip."""
    phase = 2 * at % (2 * period)
    part = phase % period
    height = 4 * size * part // period * (period - part) // period
    return height if phase < period else -height


def kernel_input() -> array:
    """A complex signal of two tones and noise."""
    signal, noise = zeros("i", 2 * _SIZE), _noise(1)
    for i in range(2 * _SIZE):
        signal[i] = _wave(i, 37, 90_000) + _wave(i, 9, 20_000) + 150 * next(noise)
    return signal


def kernel_results() -> tuple[list[int], array, array, array]:
    """Some single numbers; the input normalised; its first half tapered; and its spectrum."""
    signal = kernel_input()
    length = vector.norm(signal, 2 * _SIZE)
    vector.normalise(signal, signal, 2 * _SIZE, length)
    tapered, spectrum = signal[:_SIZE], signal[:]
    fft.hann(tapered, _SIZE, fft.SINES)
    fft.transform(spectrum, fft.SINES)
    numbers = [
        length,
        vector.dot(signal, signal[5:], 300),
        scalar.root(length),
        scalar.muldiv(length, 987_654, 12_345),
    ]
    return numbers, signal, tapered, spectrum


def kernels_crc() -> int:
    numbers, signal, tapered, spectrum = kernel_results()
    return crc32(spectrum, crc32(tapered, crc32(signal, crc32(str(numbers).encode()))))


def check_kernels() -> str:
    if kernels_crc() != KERNELS_CRC:
        raise Failed("the fixed-point kernels gave a wrong answer")
    return "the fixed-point kernels give the known answer"


def check_against_ulab() -> str | None:
    try:
        from ulab import numpy as np  # type: ignore[import-not-found]
    except ImportError:
        return None

    numbers, signal, tapered, spectrum = kernel_results()
    exact = np.array(list(kernel_input()))
    length = math.sqrt(np.dot(exact, exact))
    exact = exact * (vector.UNIT / length)
    taper = 8 - 8 * np.cos(np.array(range(_SIZE)) * (2 * math.pi / _SIZE))
    try:
        real, imaginary = np.fft.fft(exact[:_SIZE], exact[_SIZE:])
    except TypeError:  # a build whose FFT takes and gives one complex array
        both = np.fft.fft(exact[:_SIZE] + exact[_SIZE:] * complex(0, 1))
        real, imaginary = np.real(both), np.imag(both)
    in_order = [spectrum[half + place] for half in (0, _SIZE) for place in fft.PLACES]
    worst = 0.0
    for name, fixed, floats in (
        ("norm", numbers[:1], np.array([length])),
        ("dot", numbers[1:2], np.array([np.dot(exact[:300], exact[5:305])])),
        ("root", numbers[2:3], np.sqrt(np.array([length]))),
        ("muldiv", numbers[3:], np.array([length]) * (987_654 / 12_345)),
        ("normalise", list(signal), exact),
        ("hann", list(tapered), exact[:_SIZE] * taper),
        ("transform", in_order, np.concatenate((real, imaginary)) / 16),
    ):
        error = np.max(abs(np.array(fixed) - floats)) / np.max(abs(floats))
        if not error <= 0.002:  # `norm` is good to 0.1 %, and `dot` takes its error twice
            raise Failed(f"{name} is {100 * error:.2f} % off ulab's floats")
        worst = max(worst, error)
    return f"the kernels are within {100 * worst:.3f} % of ulab's floats"


def known_window() -> tuple[Setup, Window]:
    """Swings, a little tremor and bursts of EMG: enough to run the laws, though no limb moves so."""
    setup = Setup(emg_channels=1, emg_rate_hz=500)
    window, noise = Window(setup), _noise(2)
    for i in range(setup.imu_samples):
        swing, turn = _wave(i, 110, 700), _wave(i + 27, 110, 1900)
        row = (
            swing + _wave(i, 10, 12),
            swing // 5,
            2048 - swing * swing // 4096,
            turn // 7,
            turn,
            turn // -4,
        )
        for axis in range(6):
            window.imu[6 * i + axis] = row[axis] + next(noise) // 24
    window.emg_count = 5 * setup.imu_samples
    for i in range(window.emg_count):
        window.emg[i] = 2048 + next(noise) * (20 + abs(_wave(i + 30, 550, 200))) // 64
    return setup, window


def laws_crc() -> int:
    from s2s.laws import Laws

    setup, window = known_window()
    verdict = Laws(setup).judge(window)
    head = bytes((verdict.tier, verdict.score, verdict.domain))
    return crc32(verdict.measurements, crc32(verdict.outcomes, crc32(head)))


def check_laws() -> str:
    if laws_crc() != LAWS_CRC:
        raise Failed("a known window was judged wrongly")
    return "a known window gets its known verdict"


def check_sensors() -> str:
    from s2s.boot import load_json
    from s2s.sensors import SensorError
    from s2s.sensors.bus import open_bus
    from s2s.sensors.find import find_imu

    config = load_json("s2s_board.json")["imu"]
    try:
        imu = find_imu(open_bus(config), config)
    except SensorError as error:
        raise Failed(error.args[0])
    if imu.chip.startswith("lsm6dso"):
        check_gravity(imu)
    return f"{imu.chip}, id 0x{imu.chip_id:02x}, at {imu.rate_mhz // 1000} Hz"


def check_gravity(imu: Imu) -> None:
    """Tells an LSM6DSO32 from an LSM6DSOX, which has the same id. Movement makes it say nothing."""
    rows = zeros("h", 6 * _GRAVITY_ROWS)
    imu.start()
    time.sleep_ms(1_100_000 * _GRAVITY_ROWS // imu.rate_mhz + 20)
    count = imu.read(rows, 0, min(imu.waiting(), _GRAVITY_ROWS))
    lengths = [math.sqrt(sum(axis * axis for axis in rows[6 * at : 6 * at + 3])) for at in range(count)]
    in_g = [length * imu.accel_scale / 9.80665e9 for length in lengths]
    if in_g and imu.chip == "lsm6dsox" and all(0.45 < one < 0.55 for one in in_g):
        raise Failed('at rest it reads 0.5 g, so it is an LSM6DSO32: put chip = "lsm6dso32" under [imu]')
    if in_g and imu.chip == "lsm6dso32" and all(1.8 < one < 2.2 for one in in_g):
        raise Failed("at rest it reads 2 g, so it is no LSM6DSO32: take chip out from under [imu]")
