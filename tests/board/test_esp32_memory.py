"""An original ESP32's default set-up fits, with its machine code.

The sizes of its memory are from a user's log of MicroPython 1.27, taken once the heap had doubled.
"""

import json
from dataclasses import replace

import pytest

from machine_code.kernels import _MpyFile
from s2s_host._device import budget
from s2s_host._device.boards import UnusableBoard, load_board
from s2s_host._device.mpy import compile_firmware
from s2s_host._device.remote import Probe
from support.bench import run_board, run_script
from support.micropython import BUILD

ESP32 = load_board("esp32")
DOUBLED_HEAP_BYTES = 112_000
FREE_BYTES = 162_000  # that heap and the largest block, less what a bare interpreter has taken
SPARE_FOR_CODE_BYTES = 25_000
BLOCK_OVERHEAD_BYTES = 16

# Tells what is loaded at the first large buffer, and at the first step of the main loop.
_WATCH_LOADING = """
import gc, sys
from s2s import boot, window
from s2s.app import App
def tell():
    gc.collect()
    print(dumps([gc.mem_free(), [name for name in sys.modules if name.startswith("s2s.")]]))
make = window.Window.__init__
def first_buffer(*arguments):
    window.Window.__init__ = make
    tell()
    make(*arguments)
def first_step(app):
    tell()
    raise KeyboardInterrupt
window.Window.__init__, App.step = first_buffer, first_step
boot.main()
""".lstrip()


def machine_code(architecture, thumb=False):
    """Its bytes in each module that has some."""
    folder, sizes = compile_firmware(architecture, BUILD / "mpy", thumb=thumb), {}
    for path in folder.rglob("*.mpy"):
        name = ".".join(path.relative_to(folder).with_suffix("").parts).removesuffix(".__init__")
        functions = [code for kind in _MpyFile(path.read_bytes()).code.values() for code in kind]
        sizes[name] = sum(len(code) + BLOCK_OVERHEAD_BYTES for code in functions)
    return {name: size for name, size in sizes.items() if size}


@pytest.fixture(scope="module")
def loading(tmp_path_factory):
    """The free heap and the modules, at the first buffer and once streaming. This IMU has the most code."""
    config = ESP32.config("test")
    lines = run_script(
        tmp_path_factory.mktemp("esp32"), 3, config, _WATCH_LOADING, imu="lsm6dsox", free_bytes=FREE_BYTES
    )
    return [json.loads(line) for line in lines]


def test_all_machine_code_is_loaded_before_any_buffer_and_before_the_heap_takes_its_room(loading):
    (free_bytes, early), (_, streaming) = loading
    assert {"s2s.dsp.fft", "s2s.crypto.field", "s2s.sensors.emg_ring"} <= set(early)
    assert not (set(streaming) - set(early)) & machine_code("xtensawin").keys()
    assert FREE_BYTES - free_bytes < 0.8 * DOUBLED_HEAP_BYTES


@pytest.mark.parametrize(
    ("name", "architecture"),
    [
        ("esp32", "xtensawin"),
        ("esp32-c3", "rv32imc"),
        ("pico", "armv6m"),
    ],
)
def test_machine_code_is_charged_at_its_size(loading, name, architecture):
    sizes = machine_code(architecture, thumb=True)
    loaded = sum(sizes.get(module, 0) for module in loading[1][1])
    assert 0.9 < loaded / budget.machine_code_bytes(load_board(name)) <= 1


def test_the_default_streams_even_if_the_heap_never_grows_past_its_largest_block(tmp_path):
    left = FREE_BYTES + SPARE_FOR_CODE_BYTES - budget.machine_code_bytes(ESP32)
    run = run_board(tmp_path, 8, ESP32.config("test"), free_bytes=left)
    assert len(run.checked) >= 2 and run.summary.ok and not run.words


def test_flash_counts_each_block_once_and_refuses_with_the_arithmetic():
    bare = Probe("micropython", [1, 27, 0], 0, "ESP32", False, FREE_BYTES, [], {}, [])
    shared = [[15_072, 14_336], [113_840, 53_248]]
    probe = replace(
        bare, data_blocks=[[7288, 224], [101_000, 23_552], *shared], code_blocks=[*shared, [10_848, 9728]]
    )
    assert probe.room_bytes == FREE_BYTES + 23_552 + 14_336 + 9728 - 4000
    budget.check_heap(ESP32, probe.room_bytes, thumb=False)
    needed = budget.heap_bytes(ESP32) + 44_400
    with pytest.raises(UnusableBoard, match=f"= {needed} B, and {FREE_BYTES} B are free"):
        budget.check_heap(ESP32, bare.room_bytes, thumb=False)
    with pytest.raises(UnusableBoard, match="does not fit"):
        budget.check_heap(replace(ESP32, emg=replace(ESP32.emg, rate_hz=2000)), probe.room_bytes, thumb=False)
