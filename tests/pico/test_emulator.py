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


def test_the_fast_path_agrees_with_rp2040js():
    if not (TOOLS / "node_modules").is_dir():
        pytest.skip("needs rp2040js: run make pico")
    done = subprocess.run(["node", TOOLS / "check-thumb.js"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_script_counts_exact_cycles(uf2, tmp_path):
    from pico.script import library, run_script

    (script := tmp_path / "script.py").write_text(COUNTING)
    done = run_script(uf2, script, library())
    assert done.returncode == 0, done.stdout
    loop, awake, elapsed = map(int, done.stdout.split())
    assert loop == 3000  # a subtraction takes one cycle, and a taken branch two
    assert elapsed == pytest.approx(12_500_000, rel=0.02)
    assert awake < elapsed / 10


def test_a_script_that_raises_fails(uf2, tmp_path):
    from pico.script import run_script

    (script := tmp_path / "script.py").write_text("raise ValueError(open('note').read())")
    done = run_script(uf2, script, {"note": b"from a file"})
    assert done.returncode != 0
    assert "ValueError: from a file" in done.stdout
