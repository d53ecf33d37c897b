"""What the two EMG experiments share: mending without labels, and the classifier."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline

import s2s_host

Floats = NDArray[np.float64]
_WINDOW_S = 0.2
_RESAMPLES = 10_000


@dataclass(frozen=True)
class Trial:
    subject: int
    session: str
    repetition: int
    gesture: int
    rate_hz: int
    samples: Floats  # (rows, channels)


def folder_of(dataset: str) -> Path:
    return Path(os.environ["S2S_DATASETS"], dataset)


def mended(files: Sequence[Sequence[Trial]]) -> list[tuple[list[Trial], dict[str, Any]]]:
    """Runs `s2s-host fix` on files that each hold these trials end to end. Gives them back with its account.

    A file's path tells its subject and session. Its number is drawn at random, so nothing tells its gesture.
    """
    numbers = np.random.default_rng(0).permutation(len(files))
    names = [f"s{own[0].subject}/{own[0].session}/{n}.csv" for own, n in zip(files, numbers, strict=True)]
    with tempfile.TemporaryDirectory() as scratch:
        for name, trials in zip(names, files, strict=True):
            path = Path(scratch, "in", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            samples = np.vstack([trial.samples for trial in trials])
            header = ",".join(f"emg{number}" for number in range(samples.shape[1]))
            np.savetxt(path, samples, "%.10g", ",", header=header, comments="")
        command = [sys.executable, "-m", "s2s_host", "fix", "in", "--out", "out", "--json"]
        command += ["--emg-rate", str(files[0][0].rate_hz), "--pattern", "s{subject}/{session}/{take}.csv"]
        done = subprocess.run(command, cwd=scratch, stdout=subprocess.PIPE, text=True, check=False)
        accounts = {Path(one["name"]).name: one for one in json.loads(done.stdout)["recordings"]}
        results = []
        for name, trials in zip(names, files, strict=True):
            account = accounts[Path(name).name]
            emg = s2s_host.load(*(Path(scratch, file) for file in account["files"])).emg_raw
            assert emg is not None
            edges = np.cumsum([len(trial.samples) for trial in trials])[:-1]
            parts = np.split(np.array(emg["channels"], float).T, edges)
            own = [replace(trial, samples=part) for trial, part in zip(trials, parts, strict=True)]
            results.append((own, account))
    return results


def classifier(trials: Sequence[Trial]) -> Pipeline:
    """A linear discriminant. A masked channel's features take their mean in training."""
    model = make_pipeline(SimpleImputer(keep_empty_features=True), LinearDiscriminantAnalysis())
    return model.fit(*_examples(trials))


def accuracy(model: Pipeline, trials: Sequence[Trial]) -> float:
    """In % of the windows."""
    return 100 * float(model.score(*_examples(trials)))


def _examples(trials: Sequence[Trial]) -> tuple[Floats, NDArray[np.int64]]:
    """The logarithms of each channel's mean absolute value and mean absolute step, over 200 ms."""
    features = []
    for trial in trials:
        size, (rows, channels) = round(_WINDOW_S * trial.rate_hz), trial.samples.shape
        windows = trial.samples[: rows // size * size].reshape(-1, size, channels)
        sizes = np.hstack((np.abs(windows).mean(1), np.abs(np.diff(windows, axis=1)).mean(1)))
        features.append(np.log(sizes + 1e-6))
    return np.vstack(features), np.repeat([trial.gesture for trial in trials], list(map(len, features)))


def interval(values: Sequence[float] | Floats, sign: str = "") -> str:
    """The mean of independent values, and its 95 % percentile bootstrap interval."""
    means = np.random.default_rng(0).choice(values, (_RESAMPLES, len(values))).mean(1)
    low, high = np.quantile(means, (0.025, 0.975))
    return f"{np.mean(values):{sign}.1f} ({low:{sign}.1f} to {high:{sign}.1f})"


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in (headings, *rows)]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]])
