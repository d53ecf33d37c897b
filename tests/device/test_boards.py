import json
from dataclasses import replace
from pathlib import Path

import pytest

from s2s_host._device import budget
from s2s_host._device.boards import UnusableBoard, load_board, shipped
from s2s_host._device.chips import CHIPS
from s2s_host._device.flashes import FlashLog
from s2s_host._device.image import KEY, build_image, parse_key_file, write_key_file
from s2s_host._device.remote import Probe
from s2s_host._sim.runtime import load, source_dir
from s2s_host._trust.keys import UnusableKey
from s2s_host._trust.ledger import UnusableStore
from support.bench import run_board

GOLDEN = Path(__file__).resolve().parents[1] / "golden"
MPY_ARCHITECTURES = {"armv6m": 4, "armv7m": 5, "xtensawin": 10, "rv32imc": 11}


def edited(tmp_path, name, *changes):
    text = shipped()[name].read_text()
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    (tmp_path / "mine.toml").write_text(text)
    return str(tmp_path / "mine.toml")


def test_the_eight_boards_ship():
    assert set(shipped()) == {
        "pico",
        "pico-w",
        "pico2",
        "pico2-w",
        "nano-rp2040",
        "esp32",
        "esp32-s3",
        "esp32-c3",
    }


@pytest.mark.parametrize("name", shipped())
def test_a_shipped_board_works_with_three_channels_and_its_suggested_gate(tmp_path, name):
    board = load_board(edited(tmp_path, name, "channels = 1", "channels = 3", "# gate", "gate"))
    assert board.name == name
    assert board.gate is not None
    budget.check_link(board)


@pytest.mark.parametrize("name", shipped())
def test_every_file_compiles_for_the_board(tmp_path, name):
    board = load_board(name)
    sources = {
        f"lib/{path.relative_to(source_dir()).with_suffix('.mpy')}"
        for path in source_dir().glob("s2s/**/*.py")
    }
    for architecture in CHIPS[board.chip].architectures:
        code = build_image(board, architecture, tmp_path).code()
        assert set(code) == sources
        assert {content[2] >> 2 for content in code.values()} == {0, MPY_ARCHITECTURES[architecture]}


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("pico", "version = 1", "version = 2\nnew = 1", "has version 2"),
        ("pico", "version = 1", "", "version is missing"),
        ("pico", "version = 1", "version = ", "not valid TOML"),
        ("pico", "sda = 4", "sdaa = 4", "unknown key imu.sdaa; did you mean sda"),
        ("pico", "sda = 4", 'sda = "4"', "imu.sda must be a whole number"),
        ("pico", "led = 25", "led = true", "led must be a whole number"),
        ("pico", "sda = 4", "sda = 6", "I2C bus 0 cannot use GPIO 6 and 5"),
        ("pico", "led = 25", "led = 30", "no such pin"),
        ("pico", "led = 25", "led = 26", "emg.pins already uses it"),
        ("pico", "[26, 27, 28]", "[22]", "no ADC; use GPIO 26 to 29"),
        ("pico", "[26, 27, 28]", "[]", "too few for 1 EMG"),
        ("pico", "[26, 27, 28]", '["A0"]', r"emg.pins\[0\] must be a GPIO number"),
        ("pico", "channels = 1", "channels = -1", "0 to 3 channels"),
        ("pico", "rate_hz = 100\n", "rate_hz = 0\n", "48 to 1000"),
        ("pico", "rate_hz = 100\n", "rate_hz = 80\n", "multiple of 50"),
        ("pico", "rate_hz = 1000", "rate_hz = 1005", "steps of 10"),
        ("pico", "accel_g = 16", "accel_g = 3", "2 or 4 or 8 or 16"),
        ("pico", '"forearm"', '"tail"', "unknown segment"),
        ("pico", '"armv6m"', '"xtensawin"', "must be armv6m"),
        ("pico", 'name = "pico"', 'name = "../x"', "name must be"),
        ("esp32", "[34, 35, 36]", "[25]", "ADC2"),
        ("esp32", "led = 2", "led = 35", "input only"),
        ("esp32", "led = 2", "led = 6", "flash memory"),
        ("esp32", "led = 2", "gate = 5", "while booting"),
        ("esp32", '"uart"', '"usb"', "link must be uart"),
        ("esp32-c3", "[3, 4, 2]", "[5]", "ADC2"),
        ("esp32-c3", "bus = 0", "bus = 1", "no I2C bus 1"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, old, new, words):
    with pytest.raises(UnusableBoard, match=f"mine.toml.*{words}"):
        load_board(edited(tmp_path, name, old, new))


@pytest.mark.parametrize("channels", [0, 1, 3])
def test_the_budget_counts_the_bytes_that_the_encoder_sends(channels):
    board = load_board("pico")
    board = replace(board, emg=replace(board.emg, channels=channels))
    shapes, limits, setup = load("s2s.window"), load("s2s.limits"), board.setup()
    encoder = load("s2s.wire").Encoder(
        setup, load("s2s.crypto").signer("ed25519", bytes(32)), b"{}", lambda: None
    )
    window = shapes.Window(setup)
    window.emg_count = 2560 if channels else 0
    for samples in (window.imu, window.emg):
        for i in range(len(samples)):
            samples[i] = 0x0101  # no zero bytes, which is the worst case for COBS
    sent = encoder.window(0, bytes(24), window, shapes.Verdict(limits.LAW_COUNT, limits.MEASUREMENT_COUNT))
    assert 0 <= budget.frame_bytes(board) - sent <= 3


@pytest.mark.parametrize(("channels", "rate_hz"), [(0, 200), (1, 200), (1, 2000), (3, 1000)])
def test_the_firmware_streams_in_5_kb_less_heap_than_the_budget_asks_for(tmp_path, channels, rate_hz):
    board = load_board("esp32")  # which, like the unix port, keeps machine code off the heap
    board = replace(board, emg=replace(board.emg, channels=channels, rate_hz=rate_hz))
    assert run_board(tmp_path, 4, board.config("test"), free_bytes=budget.heap_bytes(board) - 5000).checked


def found(machine, architecture, version=(1, 25, 0), mpy=0x306, wide=False, name="micropython"):
    return Probe(name, list(version), architecture << 10 | mpy, machine, wide, 200_000, [], {}, [])


@pytest.mark.parametrize(
    ("name", "machine", "number", "expected"),
    [
        ("pico", "Raspberry Pi Pico W with RP2040", 4, "armv6m"),
        ("pico2", "Raspberry Pi Pico2 with RP2350", 7, "armv6m"),
        ("pico2", "Raspberry Pi Pico2 with RP2350-RISCV", 11, "rv32imc"),
        ("esp32", "Generic ESP32 module with ESP32", 10, "xtensawin"),
        ("esp32", "TinyPICO with ESP32-PICO-D4", 10, "xtensawin"),
        ("esp32-s3", "Generic ESP32S3 module with ESP32-S3", 10, "xtensawin"),
        ("esp32-c3", "ESP32C3 module with ESP32C3", 11, "rv32imc"),
    ],
)
def test_the_architecture_follows_the_board(name, machine, number, expected):
    assert found(machine, number).architecture_for(load_board(name)) == expected


@pytest.mark.parametrize(
    ("name", "probe", "words"),
    [
        ("pico", found("Pico with RP2040", 4, version=(1, 24, 1)), "1.25 or later"),
        ("pico", found("Pico with RP2040", 4, version=(9, 0, 0), name="circuitpython"), "runs circuitpython"),
        ("pico", found("linux", 2, wide=True), "64-bit"),
        ("pico", found("linux", 1), "cannot load"),
        ("pico", found("Pico2 with RP2350", 7), "is an rp2040"),
        ("esp32", found("Generic ESP32S3 module with ESP32S3", 10), "is an esp32,"),
        ("esp32-c3", found("ESP32C3 module with ESP32C3", 0), "cannot load"),
    ],
)
def test_another_board_is_refused(name, probe, words):
    with pytest.raises(UnusableBoard, match=words):
        probe.architecture_for(load_board(name))


def test_the_golden_board_gives_the_golden_config():
    config = load_board(str(GOLDEN / "board-v1.toml")).config("0123456789abcdef")
    assert config == json.loads((GOLDEN / "s2s_board-v1.json").read_text())


def test_the_golden_key_file(tmp_path):
    golden = (GOLDEN / "s2s_key-v1.json").read_bytes()
    assert parse_key_file(golden) == ("ed25519", bytes(range(32)))
    write_key_file(tmp_path, "ed25519", bytes(range(32)))
    assert (tmp_path / KEY).read_bytes() == golden
    with pytest.raises(UnusableKey, match="version 2"):
        parse_key_file(golden.replace(b": 1,", b": 2,"))
    with pytest.raises(UnusableKey, match="damaged"):
        parse_key_file(golden[:-9])


def test_the_golden_flash_log(tmp_path):
    golden, log = (GOLDEN / "flashes-v1.json").read_text(), FlashLog(tmp_path)
    log.path.write_text(golden)
    (flash,) = log.entries()
    log.path.unlink()
    log.add(flash)
    assert log.path.read_text() == golden
    for text, words in ((golden.replace(": 1,", ": 2,", 1), "version 2"), (golden[:99], "damaged")):
        log.path.write_text(text)
        with pytest.raises(UnusableStore, match=words):
            log.add(flash)
        assert log.path.read_text() == text


def test_a_pin_that_the_build_lacks_is_refused():
    probe = replace(found("ESP32 with SPIRAM", 10), absent_pins=[16, 17])
    probe.check_pins(load_board("esp32"))
    with pytest.raises(UnusableBoard, match=r"gate cannot be GPIO 16: .*PSRAM"):
        probe.check_pins(replace(load_board("esp32"), gate=16))


@pytest.mark.parametrize(
    ("name", "version", "count"),
    [("esp32-s3", (1, 26, 0), 1), ("esp32-s3", (1, 26, 1), 0), ("esp32", (1, 25, 0), 0)],
)
def test_an_s3_whose_usb_loses_bytes_is_warned_of(name, version, count):
    assert len(found("", 10, version).warnings(load_board(name))) == count
