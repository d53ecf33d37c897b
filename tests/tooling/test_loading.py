import builtins
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from s2s_host._device.mpy import CompileError, compile_firmware
from s2s_host._sim.runtime import Importer, load


@pytest.fixture
def source(tmp_path):
    files = {
        "__init__.py": "",
        "a/__init__.py": "from s2s.a.b import VALUE",
        "a/b.py": "VALUE = 7\ndef typed(x: NeverImported) -> None: ...",
        "c.py": "import struct\nimport s2s.a.b\nfrom s2s import a\nfrom .a import b\n"
        "TOTAL = s2s.a.b.VALUE + a.VALUE + b.VALUE + struct.calcsize('B')",
    }
    for name, text in files.items():
        (tmp_path / "s2s" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "s2s" / name).write_text(text)
    return tmp_path


def test_loading_leaves_no_names_behind():
    assert load("s2s.window").Setup().imu_samples == 256
    assert not [name for name in sys.modules if name.partition(".")[0] in ("s2s", "micropython")]
    assert not [name for name in vars(builtins) if name.startswith(("ptr", "uint", "const", "_viper"))]


def test_the_checked_copy_is_separate():
    assert load("s2s.window") is load("s2s.window")
    assert load("s2s.window") is not load("s2s.window", checked=True)


def test_every_form_of_import_stays_inside_the_firmware(source, monkeypatch):
    monkeypatch.setitem(sys.modules, "s2s", "the user's own module")
    assert Importer(source, checked=False).load("s2s.c").TOTAL == 22
    assert sys.modules["s2s"] == "the user's own module"


@pytest.mark.parametrize("name", ["s2s.absent", "os", ""])
def test_an_unknown_module_is_named(name):
    with pytest.raises(ModuleNotFoundError, match=f"no module named '{name}'"):
        load(name)


def test_a_module_that_failed_is_not_handed_out_half_made(source):
    (source / "s2s/broken.py").write_text("1 / 0")
    importer = Importer(source, checked=False)
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            importer.load("s2s.broken")


def test_compiling_at_once_gives_one_whole_folder(source):
    with ThreadPoolExecutor(4) as pool:
        (folder,) = set(pool.map(lambda _: compile_firmware("armv6m", source / "cache", source), range(4)))
    assert list((source / "cache").iterdir()) == [folder]
    assert sorted(path.name for path in folder.rglob("*.*")) == [*["__init__.mpy"] * 2, "b.mpy", "c.mpy"]


def test_a_changed_source_is_compiled_again(source):
    before = compile_firmware("armv6m", source / "cache", source) / "s2s/c.mpy"
    (source / "s2s/c.py").write_text("TOTAL = 'changed'")
    after = compile_firmware("armv6m", source / "cache", source) / "s2s/c.mpy"
    assert b"changed" in after.read_bytes()
    assert b"changed" not in before.read_bytes()


def test_a_compile_error_names_the_file_and_leaves_nothing(source):
    (source / "s2s/c.py").write_text("def")
    with pytest.raises(CompileError, match=r"s2s/c\.py.*\n(.|\n)*SyntaxError"):
        compile_firmware("armv6m", source / "cache", source)
    assert not list((source / "cache").iterdir())


def test_micropython_is_32_bit_with_a_small_heap_and_passes_bytes(micropython, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import gc, sys, s2s.window\n"
        "print(sys.maxsize, gc.mem_free() + gc.mem_alloc(), s2s.window.__file__, sys.argv[1])\n"
        "sys.stdout.buffer.write(sys.stdin.buffer.read(256))"
    )
    facts, echo = micropython.run(script, 42, stdin=bytes(range(256))).split(b"\n", 1)
    largest, heap, file, argument = facts.split()
    assert (int(largest), argument, echo) == (2**31 - 1, b"42", bytes(range(256)))
    assert 180_000 < int(heap) <= 190 * 1024
    assert file.endswith(b".mpy" if micropython.name == "armhf" else b".py")
