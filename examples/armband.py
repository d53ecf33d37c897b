"""An armband was taken off and put back on turned. Find that, turn it back, and see what a classifier gains.

    python examples/armband.py [FOLDER]

FOLDER is one person of the electrode shift dataset (doi:10.1186/s12984-024-01355-4), with a folder for each
session. It defaults to $S2S_DATASETS/electrode_shift/subject2. The example needs scikit-learn.
"""

import argparse
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import s2s_host

# The files are bare columns of counts, so their rate and what their paths mean have to be said.
READING: dict[str, Any] = {
    "emg_rate_hz": 200,
    "pattern": "subject{subject}/{session}/R_{rep}_C_{label}.csv",
}


def features(windows: NDArray[np.float32]) -> NDArray[np.float32]:
    """The logarithms of each channel's mean absolute value and mean absolute step."""
    sizes = np.hstack((np.abs(windows).mean(1), np.abs(np.diff(windows, axis=1)).mean(1)))
    return np.asarray(np.log(sizes + 0.01))


def accuracy(training: Path, trial: Path, fix: bool) -> float:
    data = s2s_host.dataset(training, trial, fix=fix, **READING)
    sessions = {one["name"]: one["metadata"]["session"] for one in data.card["recordings"]}
    learn = np.array([sessions[name] == training.name for name in data["recording"]])
    model = LinearDiscriminantAnalysis().fit(features(data["X"][learn]), data["y"][learn])
    return float(model.score(features(data["X"][~learn]), data["y"][~learn]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    default = Path(os.environ.get("S2S_DATASETS", "."), "electrode_shift", "subject2")
    parser.add_argument("folder", nargs="?", type=Path, default=default)
    folder = parser.parse_args().folder
    training, trial = folder / "training", folder / "trial_1"
    if not (training.is_dir() and trial.is_dir()):
        parser.error(f"{folder} needs the folders training and trial_1")

    recordings = s2s_host.audit(training, trial, **READING).to_dict()["recordings"]
    findings = (finding for recording in recordings for finding in recording["findings"])
    turns = {finding["message"] for finding in findings if finding["code"] == "emg-rotated"}
    print(f"{trial.name}: {'; '.join(turns) or 'no clear turn'}")
    print(f"Accuracy as recorded: {100 * accuracy(training, trial, fix=False):.0f} %")
    print(f"Accuracy once mended: {100 * accuracy(training, trial, fix=True):.0f} %")


if __name__ == "__main__":
    main()
