"""An EMG channel that the laws call bad never leaves as good, though its window is accepted."""

from dataclasses import replace

import numpy as np
import pytest

import s2s_host
from s2s_host._audit.policy import Policy
from s2s_host._audit.recording import audit
from s2s_host._training.export import describe
from s2s_host._training.selection import select
from support.auditing import arm, loaded

ROWS = slice(2560, 5120)  # the second window alone, which is too little for the audit to call noise
FAULTS = {
    "flat": lambda own: 0 * own,
    "saturated": lambda own: own.clip(-0.3 * own.std(), 0.3 * own.std()),
    "hum": lambda own: own + 5 * own.std() * np.sin(2 * np.pi * 50 * np.arange(len(own)) / 1000),
    "noise": lambda own: np.random.default_rng(0).normal(0, own.std(), len(own)),
}


@pytest.mark.parametrize("status", FAULTS)
def test_it_is_masked_or_named_wherever_it_goes(status):
    signals = arm(15.36, emg_channels=2)
    channels = signals.emg.channels.copy()
    channels[ROWS, 1] = FAULTS[status](channels[ROWS, 1])
    recording = loaded(replace(signals, emg=replace(signals.emg, channels=channels)))
    whole = audit(recording)
    assert whole.windows[1].verdict.bad_channels() == {"emg1": status}
    assert whole.windows[1].verdict.tier != "REJECTED"
    assert [window.bad_emg for window in whole.windows] == [(), (1,), (), (), (), ()]

    empty = np.zeros(channels.shape, bool)
    empty[ROWS, 1] = True
    assert (np.isnan(select(whole, Policy("BRONZE")).content.emg.values) == empty).all()
    assert describe(select(whole, Policy(None)))["windows"][1]["bad_emg"] == ["emg1"]
    [sensor] = s2s_host.dataset(recording).card["recordings"][0]["sensors"]
    assert sensor["masked_channels"] == {"emg1": [f"emg-{status}"]}
