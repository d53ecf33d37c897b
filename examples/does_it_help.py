"""Does filtering or weighting by physics help a classifier? docs/figures.md has the method and the result.

    python examples/does_it_help.py [FOLDER]

FOLDER holds wrist recordings with a gyro, named SUBJECT_ACTIVITY.imu.csv. It defaults to
$S2S_CORPUS/spar_watch.
"""

import argparse
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.utils.data import DataLoader

import s2s_host

# These two modules are private and may change. Only `with_fault` uses them, to break data on purpose.
from s2s_host._core.signals import Signals
from s2s_host._sim.faults import FAULTS, inject
from s2s_host._training.dataset import WindowDataset

WINDOW_NS = 2_560_000_000
FOLDS = 3
BATCH = 32
# Fixed scales and clipped gradients keep one wild window from ruining the arm that has no filter.
SCALES = torch.tensor([9.81, 9.81, 9.81, 2.0, 2.0, 2.0])
IMU_FAULTS = [name for name, fault in FAULTS.items() if fault.needs != "emg"]
BASELINE = "no filter"

Flags = NDArray[np.bool_]
Peer = Callable[[s2s_host.Recording], bool]


@dataclass(frozen=True)
class Clip:
    """One window as a recording of its own, so that both filters judge the same samples and no others."""

    recording: s2s_host.Recording
    subject: str
    activity: str


@dataclass(frozen=True)
class Judged:
    """One row for each clip."""

    imu: Tensor
    weights: Tensor
    ours: Flags  # what our filter keeps
    peers: Flags | None


def read_clips(folder: Path) -> list[Clip]:
    clips = []
    for path in sorted(folder.glob("*_*.imu.csv")):
        subject, activity = path.name.removesuffix(".imu.csv").split("_", 1)
        recording = s2s_host.load(path, segment="wrist")
        if "gyro" not in recording.imu_raw:
            raise ValueError(f"{path} has no gyro")
        stamps = recording.imu_raw["timestamps_ns"]
        places = (stamps - stamps[0]) // WINDOW_NS
        for place in np.unique(places)[:-1]:  # the last is not whole
            imu_raw = {key: rows[places == place] for key, rows in recording.imu_raw.items()}
            clip = replace(recording, name=f"{path.name} {place}", imu_raw=imu_raw, emg_raw=None)  # type: ignore[call-arg]
            clips.append(Clip(clip, subject, activity))
    subjects = {clip.subject for clip in clips}
    if len(subjects) < FOLDS or any(len({c.activity for c in clips if c.subject == s}) < 2 for s in subjects):
        raise ValueError(f"{folder} needs SUBJECT_ACTIVITY.imu.csv for {FOLDS} subjects, 2 activities each")
    return clips


def with_fault(clip: Clip, clips: list[Clip], rng: np.random.Generator) -> Clip:
    """A fault that borrows samples takes them from the same subject, so that none cross the split."""

    def signals(one: Clip) -> Signals:
        raw = one.recording.imu_raw
        return Signals((raw["timestamps_ns"] - raw["timestamps_ns"][0]) / 1e9, raw["accel"], raw["gyro"])

    donors = [other for other in clips if other.subject == clip.subject and other.activity != clip.activity]
    broken = inject(
        str(rng.choice(IMU_FAULTS)), signals(clip), rng, signals(donors[rng.integers(len(donors))])
    )
    imu_raw = {
        "timestamps_ns": np.rint(broken.t * 1e9).astype(int),
        "accel": broken.accel,
        "gyro": broken.gyro,
    }
    return replace(clip, recording=replace(clip.recording, imu_raw=imu_raw))  # type: ignore[call-arg]


def find_peer() -> Peer | None:
    try:
        from s2s_standard_v1_3 import PhysicsEngine
    except ImportError:
        return None

    def accepts(recording: s2s_host.Recording) -> bool:
        imu_raw = {key: rows.tolist() for key, rows in recording.imu_raw.items()}
        with np.errstate(all="ignore"):
            result = PhysicsEngine().certify(imu_raw=imu_raw, emg_raw=None, segment="forearm")
        return result["tier"] in ("BRONZE", "SILVER", "GOLD")

    return accepts


def judge(clips: list[Clip], peer: Peer | None) -> Judged:
    recordings = [clip.recording for clip in clips]
    everything = WindowDataset(recordings, min_tier=None, include_quarantined=True)
    batch = next(iter(DataLoader(everything, batch_size=len(everything))))
    kept = [window.recording for window in WindowDataset(recordings).windows]
    peers = np.array([peer(recording) for recording in recordings]) if peer else None
    return Judged(batch["imu"], batch["weight"], np.isin(batch["recording"], kept), peers)


def arms(data: Judged, training: Flags, rng: np.random.Generator) -> dict[str, tuple[Flags, Tensor]]:
    """The windows that each arm trains on, and their weights."""

    def as_many_at_random(kept: Flags) -> Flags:
        shuffled = np.zeros_like(kept)
        shuffled[training] = rng.permutation(kept[training])
        return shuffled

    equal = torch.ones_like(data.weights)
    chosen = {
        BASELINE: (training, equal),
        "our filter": (training & data.ours, equal),
        "random, as many as ours": (as_many_at_random(data.ours), equal),
        "our weights": (training, data.weights),
    }
    if data.peers is not None:
        chosen["peer's filter"] = (training & data.peers, equal)
        chosen["random, as many as the peer's"] = (as_many_at_random(data.peers), equal)
    return chosen


def features(imu: Tensor) -> Tensor:
    return (imu / SCALES).transpose(1, 2).contiguous()


def train(imu: Tensor, labels: Tensor, weights: Tensor, classes: int, steps: int, seed: int) -> nn.Module:
    """Every arm starts from the same parameters, and takes as many steps of as many windows."""
    torch.manual_seed(seed)
    model = nn.Sequential(
        *(nn.Conv1d(6, 16, 5, stride=2), nn.ReLU()),
        *(nn.Conv1d(16, 32, 5, stride=2), nn.ReLU()),
        *(nn.Conv1d(32, 32, 5, stride=2), nn.ReLU()),
        *(nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(32, classes)),
    )
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01, foreach=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    inputs = features(imu)
    for _ in range(steps if len(inputs) else 0):
        rows = torch.randint(len(inputs), (BATCH,))
        losses = nn.functional.cross_entropy(model(inputs[rows]), labels[rows], reduction="none")
        optimiser.zero_grad()
        torch.autograd.backward((weights[rows] * losses).sum() / weights[rows].sum().clamp(min=1e-6))
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    return model


def macro_f1(labels: Tensor, guesses: Tensor) -> float:
    """In per cent."""
    scores = []
    for label in set(labels.tolist()):
        truly, guessed = labels == label, guesses == label
        scores.append(float(2 * (truly & guessed).sum() / (truly.sum() + guessed.sum())))
    return 100 * float(np.mean(scores))


def run_seed(
    clips: list[Clip], clean: Judged, peer: Peer | None, fault_share: float, steps: int, seed: int
) -> dict[str, tuple[float, float, float]]:
    """For each arm: macro F1, and the per cent of sound and of faulted training windows that it kept."""
    rng = np.random.default_rng(seed)
    subjects = rng.permutation(sorted({clip.subject for clip in clips})).tolist()
    folds = np.array([subjects.index(clip.subject) % FOLDS for clip in clips])
    activities = sorted({clip.activity for clip in clips})
    labels = torch.tensor([activities.index(clip.activity) for clip in clips])
    faulted = rng.permutation(len(clips)) < round(fault_share * len(clips))
    data = clean
    if faulted.any():
        data = judge(
            [with_fault(c, clips, rng) if f else c for c, f in zip(clips, faulted, strict=True)], peer
        )

    guesses: dict[str, Tensor] = {}
    uses: dict[str, NDArray[np.float64]] = {}
    for fold in range(FOLDS):
        tested = torch.from_numpy(folds == fold)
        for arm, (kept, weights) in arms(data, folds != fold, rng).items():
            rows = torch.from_numpy(kept)
            model = train(data.imu[rows], labels[rows], weights[rows], len(activities), steps, seed)
            with torch.no_grad():
                guessed = model(features(clean.imu[tested])).argmax(1)
            guesses.setdefault(arm, torch.zeros_like(labels))[tested] = guessed
            uses[arm] = uses.get(arm, 0) + kept * 100 / (FOLDS - 1)
    return {
        arm: (macro_f1(labels, guesses[arm]), mean(uses[arm][~faulted]), mean(uses[arm][faulted]))
        for arm in guesses
    }


def mean(values: NDArray[np.float64]) -> float:
    return float(values.mean()) if len(values) else np.nan


def show(runs: list[dict[str, tuple[float, float, float]]]) -> None:
    print("| Arm | Sound kept | Faulted kept | Macro F1 ± SD | Against no filter ± SE | Seeds better |")
    print("|---|---|---|---|---|---|")
    for arm in runs[0]:
        f1, sound, faulted = np.array([run[arm] for run in runs]).T
        gain = f1 - [run[BASELINE][0] for run in runs]
        kept = " | ".join("" if np.isnan(one).any() else f"{one.mean():.0f} %" for one in (sound, faulted))
        error = gain.std(ddof=1) / np.sqrt(len(runs))
        paired = "|" if arm == BASELINE else f"{gain.mean():+.1f} ± {error:.1f} | {(gain > 0).sum()}"
        print(f"| {arm} | {kept} | {f1.mean():.1f} ± {f1.std(ddof=1):.1f} | {paired} |")


def main() -> None:
    corpus = os.environ.get("S2S_CORPUS")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path(corpus, "spar_watch") if corpus else None
    )
    parser.add_argument("--seeds", type=int, default=5, help="default: %(default)s")
    parser.add_argument("--steps", type=int, default=300, help="for each model; default: %(default)s")
    parser.add_argument("--faults", type=float, default=0.25, help="share of windows; default: %(default)s")
    args = parser.parse_args()
    if args.folder is None:
        parser.error("name a folder, or set S2S_CORPUS")
    if args.seeds < 2 or args.steps < 1 or not 0 < args.faults < 1:
        parser.error("--seeds must be 2 or more, --steps 1 or more, and --faults between 0 and 1")
    torch.set_num_threads(1)
    peer = find_peer()
    try:
        clips = read_clips(args.folder)
        clean = judge(clips, peer)
    except ValueError as error:
        parser.error(str(error))
    subjects, activities = {clip.subject for clip in clips}, {clip.activity for clip in clips}
    print(f"{len(clips)} windows, {len(subjects)} subjects, {len(activities)} activities, {args.seeds} seeds")
    if peer is None:
        print("s2s-certify is not installed, so the peer's arms are left out. It is the `bench` extra.")
    for share in (0.0, args.faults):
        runs = []
        for seed in range(args.seeds):
            print(f"{100 * share:g} % faults: seed {seed + 1} of {args.seeds}", file=sys.stderr)
            runs.append(run_seed(clips, clean, peer, share, args.steps, seed))
        print(f"\nFaults in {100 * share:g} % of the training windows:\n")
        show(runs)


if __name__ == "__main__":
    main()
