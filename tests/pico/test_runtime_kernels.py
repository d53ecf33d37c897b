"""The Thumb kernels of capture and framing give what the portable ones give."""

from pathlib import Path

SCRIPT = Path(__file__).with_name("runtime_kernels_on_board.py")


def test_thumb_equals_portable(uf2):
    from pico.script import library, run_script

    builds = library(thumb=True), library(thumb=False)
    for name in "cobs", "sensors/mpu", "sensors/emg_ring":
        assert builds[0][f"lib/s2s/{name}.mpy"] != builds[1][f"lib/s2s/{name}.mpy"]
    thumb, portable = (run_script(uf2, SCRIPT, files) for files in builds)
    assert thumb.returncode == portable.returncode == 0, thumb.stdout + portable.stdout
    assert {line.split()[0] for line in thumb.stdout.splitlines()} == {"cobs", "mpu", "emg"}
    assert thumb.stdout.splitlines() == portable.stdout.splitlines()
