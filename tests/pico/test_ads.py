"""Eight EMG channels on an emulated Pico: the real commands, PIO program and DMA, and a modelled chip."""

import numpy as np
import pytest

import s2s_host
from support.ads import VOLTS_PER_CODE, muscle_feed, write_muscle_feed
from support.cli import Cli
from support.pico_bench import FLASH_PATIENCE_S, Bench, place, say

WINDOWS = 10  # which outlast a DMA transfer


@pytest.mark.parametrize(("chip", "channels", "rate_hz"), [("ads1298", 8, 250), ("ads1299", 4, 500)])
def test_every_sample_is_the_one_fed(uf2, tmp_path, chip, channels, rate_hz):
    from pico.bridge import emulated_pico
    from pico.feed import recordings, write_feed

    imu, emg = write_feed(tmp_path, recordings()[1]), muscle_feed(chip, rate_hz, clock_ppm=5000)
    emg.rows[100:110, 0] |= 1 << 12 + 2
    write_muscle_feed(tmp_path, chip, emg)
    cli = Cli(tmp_path)
    with emulated_pico(uf2, feed=tmp_path) as port:
        options = ["--emg-chip", chip, "--emg-channels", str(channels), "--emg-rate", str(rate_hz)]
        try:
            flash = cli.start("flash", port, "--board", "pico", *options)
            said = flash.communicate(timeout=FLASH_PATIENCE_S)
            assert flash.returncode == 0, said
            take = Bench(cli, port, imu).listen("take.s2s", WINDOWS)
        finally:
            cli.end_all()
    assert take.result["ok"], take.result
    assert {(w.imu_lost, w.emg_lost, w.emg_late) for w in take.windows} == {(0, 0, 0)}
    place(imu.imu, np.vstack([window.imu for window in take.windows]))
    received = np.vstack([window.emg for window in take.windows])
    row = emg.place(received, range(len(emg.rows)))
    for window in take.windows:
        flagged = emg.rows[np.arange(row, row := row + len(window.emg)) % len(emg.rows), 0] >> 12 & 0xFF
        assert window.lead_off == flagged.max()
    recording = s2s_host.load(tmp_path / "take.s2s", keys=take.events[0].header.identity.hex())
    microvolts = np.transpose(recording.emg_raw["channels"])
    np.testing.assert_allclose(microvolts, received * 8e6 * VOLTS_PER_CODE[chip], rtol=2e-6)
    say(f"{chip}: {len(received)} rows of {channels} channels at {rate_hz} Hz are those fed in; none lost")
