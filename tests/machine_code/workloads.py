"""Work for the firmware to do while its kernels' calls are recorded."""

import sys
from array import array
from dataclasses import asdict, replace
from functools import partial
from itertools import islice, product
from unittest.mock import Mock, patch

import numpy as np

from drivers.imu_bench import CHIPS, Bench
from machine_code.calls import Recorder
from s2s_host._core.signals import LOST, BoardSetup, BoardWindow
from s2s_host._sim.board import board_windows
from s2s_host._sim.body import simulate
from s2s_host._sim.wearable import fill_window
from support import windows

_SETUP = BoardSetup(emg_channels=1)


def _judge(firmware, run):
    shapes = firmware.load("s2s.window")
    setup = shapes.Setup(**asdict(run.setup))
    laws, target = firmware.load("s2s.laws").Laws(setup), shapes.Window(setup)
    for window in run.windows:
        fill_window(target, window)
        laws.judge(target)


def _moving(count, fault=None, seed=0):
    found = board_windows(simulate(3 * count + 3, seed), _SETUP, fault, seed)
    return windows.Run("moving", _SETUP, list(islice(found, count)))


def _resting(count):
    """A still arm with a pulse, for long enough that the heartbeat is sought."""
    rng = np.random.default_rng(0)
    rows = rng.normal(0, 2, (count * _SETUP.imu_samples, 6))
    rows[:, 2] += 9.81e9 / _SETUP.accel_scale + 8 * np.sin(np.arange(len(rows)) * np.pi / 83) ** 20
    emg = rng.normal(2048, 5, (count, 10 * _SETUP.imu_samples, 1)).astype(np.int16)
    imu = np.split(rows.astype(np.int16), count)
    return windows.Run(
        "resting", _SETUP, [BoardWindow(*pair, 100_000) for pair in zip(imu, emg, strict=True)]
    )


def _two_muscles():
    """Only several EMG channels are compared with each other."""
    setup = replace(_SETUP, emg_channels=2, emg_rate_hz=200)
    return windows.Run("two", setup, list(board_windows(simulate(3, 0, emg_channels=2), setup)))


def _damaged():
    """Lost rows, a spike, a jump and a gyro clipped at zero, which each have kernels of their own."""
    run = _moving(1, seed=1)
    (window,) = run.windows
    window.imu[200:, 0] += 3000
    window.imu[100, 1] += 9000
    window.imu[:, 3] = window.imu[:, 3].clip(0)
    window.imu[40:43] = window.emg[400:430] = LOST
    return run


def _sign(firmware, seed, lengths):
    rng = np.random.default_rng(seed)
    for algorithm in ("ed25519", "hmac-sha256"):
        signer = firmware.load("s2s.crypto").signer(algorithm, rng.bytes(32))
        for length in lengths:
            signer.sign(rng.bytes(length), bytearray(signer.size))


def _frame(firmware, payload):
    stuffer = firmware.load("s2s.cobs").Stuffer(len(payload))
    stuffer.begin()
    for start in range(0, len(payload), 333):
        stuffer.add(memoryview(payload), start, min(start + 333, len(payload)))
    stuffer.end()


def _read_imus(firmware, seed):
    rng = np.random.default_rng(seed)

    def any_counts(_index, _t_us=0):
        return [int(rng.choice([-32768, -1, 0, 32767, *rng.integers(-32768, 32768, 8)])) for _ in range(6)]

    for name in CHIPS:
        bench = Bench(name, any_counts)
        bench.start(firmware.load("s2s.sensors.find"))
        for wait_ms in (10, 50, 130):
            bench.after(wait_ms)


def _read_emg(firmware, seed, columns, repeats):
    """Rows from a ring that wraps, with late and missing readings, and at last one that has been lapped."""
    rng, module = np.random.default_rng(seed), firmware.load("s2s.sensors.emg_ring")
    flags = rng.choice([0] * 30 + [module.LATE, module.MISSING], 520)
    ring = module.EmgRing(array("H", rng.integers(4096, size=520) | flags), 512, 8, columns, repeats)
    shapes = firmware.load("s2s.window")
    window = shapes.Window(shapes.Setup(**asdict(replace(_SETUP, emg_channels=len(columns)))))
    for readings in (30, 400, 400, 700):
        ring._unread += readings
        ring.append_to(window, 1000)


def _read_ads(firmware, seed, channels):
    """Any codes, from a ring that wraps and at last is lapped. Some rows lack their sync bits."""
    rng, shapes = np.random.default_rng(seed), firmware.load("s2s.window")
    ring = bytearray(rng.choice([0x00, 0x7F, 0x80, 0xFF, 0xFF, 0x12], 1030).astype(np.uint8))
    rows = firmware.load("s2s.sensors.ads.rows").Rows(ring, 1024, 6, channels, 1000)
    window = shapes.Window(shapes.Setup(emg_channels=channels))
    for count in (5, 30, 200):
        for row in np.flatnonzero(rng.uniform(size=count) < 0.9):
            ring[rows.place(row)] = 0xC1
        rows.unread += count
        rows.append_to(window, count)


def _count_lost(firmware):
    with patch.dict(sys.modules, machine=Mock()):  # the module imports the board's pins
        capture = firmware.load("s2s.sensors.capture")
    samples = array("h", _damaged().windows[0].imu.flat)
    capture._lost_rows(samples, len(samples))


def _preview(firmware):
    """Across the end of a window that has lost rows."""
    shapes = firmware.load("s2s.window")
    setup = shapes.Setup(**asdict(_SETUP))
    window = shapes.Window(setup)
    fill_window(window, _damaged().windows[0])
    np.asarray(window.imu)[:18] = LOST
    sensors = Mock(previous=window)
    firmware.load("s2s.preview").Previews(setup, sensors, Mock(), Mock())._encode(window, 10)


def _check_card(firmware):
    module, rng = firmware.load("s2s.sdcard"), np.random.default_rng(0)
    module._crc7(bytearray(rng.bytes(6)))
    module._crc16(bytearray(rng.bytes(512)))


def one_window(firmware):
    _judge(firmware, _moving(1))


def one_signature(firmware):
    signer = firmware.load("s2s.crypto").signer("ed25519", bytes(32))
    firmware.calls.clear()  # of making the public key
    signer.sign(bytes(45), bytearray(signer.size))


def standard(firmware):
    """Reaches every kernel. The budget counts this, so a change here needs a new budget."""
    for run in (_moving(1), _resting(4), _damaged(), _two_muscles()):
        _judge(firmware, run)
    _sign(firmware, 0, [64])
    _frame(firmware, bytes(range(256)) * 4 + bytes(9) + b"\xff" * 600)
    _read_imus(firmware, 0)
    _read_emg(firmware, 0, [0], 4)
    _read_ads(firmware, 0, 8)
    _count_lost(firmware)
    _preview(firmware)
    _check_card(firmware)


def _capturing(firmware):
    rng = np.random.default_rng(1)
    _read_imus(firmware, 1)
    for seed, layout in enumerate(product(([0], [1, 0], [2, 0, 1]), range(1, 9))):
        _read_emg(firmware, seed, *layout)
    for channels in (1, 5, 8):
        _read_ads(firmware, channels, channels)
    for length in (1, 250, 253, 254, 255, 508, 3000):
        for lowest in (0, 1):
            _frame(firmware, rng.integers(lowest, 256, length, np.uint8).tobytes())


def _simulated(firmware):
    _judge(firmware, _moving(4, seed=2))
    for run in islice(windows.simulated_runs(seed=0, count=0), 1, None):
        _judge(firmware, replace(run, windows=run.windows[:1]))


def _extreme(firmware, seeds):
    for seed in seeds:
        run = windows.extreme_run(seed, fastest=seed == 7)
        _judge(firmware, replace(run, windows=run.windows[:4]))


VARIED = {
    "capturing": _capturing,
    "simulated": _simulated,
    "signing": partial(_sign, seed=1, lengths=[0, 48, 200]),
    **{f"extreme-{n}": partial(_extreme, seeds=range(6 * n, 6 * n + 6)) for n in range(2)},
}


def record(source, workload):
    firmware = Recorder(source)
    workload(firmware)
    return firmware.calls
