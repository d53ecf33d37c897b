"""Train a gesture classifier on a folder of labelled takes, and test it on people whom it has not seen.

    python examples/study.py FOLDER

The takes come from `s2s-host listen --protocol` or `s2s-host demo --protocol`, with two subjects or more, and
their keys must be enrolled. docs/tutorial.md makes such a folder. The example needs scikit-learn.
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

import s2s_host

WINDOW_S = 0.25  # short enough to steer a prosthesis by


def features(windows: NDArray[np.float32]) -> NDArray[np.float32]:
    """The logarithms of each channel's mean absolute value and mean absolute step."""
    centred = windows - windows.mean(1, keepdims=True)
    sizes = np.hstack((np.abs(centred).mean(1), np.abs(np.diff(centred, axis=1)).mean(1)))
    return np.asarray(np.log(sizes + 0.01))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    try:
        data = s2s_host.dataset(parser.parse_args().folder, window_s=WINDOW_S, stride_s=WINDOW_S)
    except ValueError as error:
        parser.error(str(error))
    gestures, subjects = np.unique(data.y), np.unique(data.groups)
    if "X_emg" not in data or len(gestures) < 2 or len(subjects) < 2:
        parser.error("the takes must hold EMG, two gestures or more, and two subjects or more")
    whole = data["mask_emg"].all((1, 2))
    x, y, groups = features(data["X_emg"][whole]), data.y[whole], data.groups[whole]
    print(f"{len(y)} windows of {len(gestures)} gestures from {len(subjects)} subjects")
    if not whole.all():
        print(f"Left out {(~whole).sum()} more, in which a sample was lost or a channel was bad")

    # Windows of one person are alike, so a split that ignored `groups` would flatter the classifier.
    predicted = cross_val_predict(LinearDiscriminantAnalysis(), x, y, groups=groups, cv=LeaveOneGroupOut())
    for subject in np.unique(groups):
        print(
            f"Subject {subject}, held out: {100 * np.mean((predicted == y)[groups == subject]):.0f} % right"
        )
    print(f"Chance is {100 / len(gestures):.0f} %")


if __name__ == "__main__":
    main()
