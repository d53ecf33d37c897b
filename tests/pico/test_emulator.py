"""The emulator itself, since every figure and finding from it rests on these."""

import subprocess
from pathlib import Path

import pytest

TOOLS = Path(__file__).resolve().parents[2] / "tools" / "pico"

COUNTING = """
import cycles, machine, time
import s2s.window

@micropython.asm_thumb
def spin(r0):
    label(AGAIN)
    sub(r0, 1)
    bne(AGAIN)

def cost(turns):
    state = machine.disable_irq()
    start = cycles.busy()
    spin(turns)
    end = cycles.busy()
    machine.enable_irq(state)
    return cycles.between(start, end)

cost(1)  # fills MicroPython's look-up cache
print(cost(1001) - cost(1))
busy, total = cycles.busy(), cycles.total()
time.sleep_ms(100)
print(cycles.between(busy, cycles.busy()), cycles.between(total, cycles.total()))
"""

PROFILING = """
import machine, profiler

@micropython.asm_thumb
def spin(r0):
    label(AGAIN)
    sub(r0, 1)
    bne(AGAIN)

def thrice_then_raise():
    for _ in range(3):
        spin(100_000)
    raise ValueError

watched = id(spin), id(thrice_then_raise)
state = machine.disable_irq()
for address in watched:
    profiler.watch(address)
try:
    thrice_then_raise()
except ValueError:
    spin(100_000)
machine.enable_irq(state)
for address in watched:
    print("{calls} {own} {whole}".format(**profiler.counts(address)))
"""


def test_the_fast_path_agrees_with_rp2040js():
    if not (TOOLS / "node_modules").is_dir():
        pytest.skip("needs rp2040js: run make pico")
    done = subprocess.run(["node", TOOLS / "check-thumb.js"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_flash_cache_holds_16_kb_in_two_ways():
    script = """import { createFlashCache } from './flash-cache.js';
    const total = (addresses, stall = createFlashCache()) => addresses.map(stall).reduce((a, b) => a + b);
    const sweep = (bytes) => Array.from({ length: bytes / 4 }, (_, word) => 4 * word);
    const twice = (addresses) => [...addresses, ...addresses];
    const cases = [twice(sweep(16384)), twice(sweep(24576)), [0, 8192, 0, 16384, 0], [0, 8192, 16384, 0]];
    console.log(...cases.map((addresses) => String(total(addresses) / 56)));"""
    if not (TOOLS / "node_modules").is_dir():
        pytest.skip("needs rp2040js: run make pico")
    done = subprocess.run(
        ["node", "--input-type=module", "-e", script], cwd=TOOLS, capture_output=True, text=True
    )
    assert done.stdout.split() == ["2048", "6144", "3", "4"], done.stderr


def test_a_script_counts_exact_cycles(uf2, tmp_path):
    from pico.script import library, run_script

    (script := tmp_path / "script.py").write_text(COUNTING)
    done = run_script(uf2, script, library())
    assert done.returncode == 0, done.stdout
    loop, awake, elapsed = map(int, done.stdout.split())
    assert loop == 3000  # a subtraction takes one cycle, and a taken branch two
    assert elapsed == pytest.approx(12_500_000, rel=0.02)
    assert awake < elapsed / 10


def test_the_profiler_parts_a_function_from_those_that_it_calls(uf2, tmp_path):
    from pico.script import library, run_script

    (script := tmp_path / "script.py").write_text(PROFILING)
    done = run_script(uf2, script, library())
    assert done.returncode == 0, done.stdout
    inner, outer = ([int(word) for word in line.split()] for line in done.stdout.splitlines())
    assert inner[0] == 4 and inner[1] == inner[2] == pytest.approx(4 * 300_000, abs=2000)
    assert outer[0] == 1 and outer[2] - outer[1] == pytest.approx(3 * 300_000, abs=1500)
    assert outer[1] < 50_000  # so the call after the exception was not counted as its own


def test_a_script_that_raises_fails(uf2, tmp_path):
    from pico.script import run_script

    (script := tmp_path / "script.py").write_text("raise ValueError(open('note').read())")
    done = run_script(uf2, script, {"note": b"from a file"})
    assert done.returncode != 0
    assert "ValueError: from a file" in done.stdout
