"""Writes a dataset in the Brain Imaging Data Structure, version 1.11: IMUs as `motion`, and EMG as `emg`.

Each unbroken stretch of one label is a run, and its label is the task. Users' own words stand only in
JSON files. File names and tables get the safe labels of `safe_labels`.
"""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from s2s_host._core.signals import Floats
from s2s_host._core.windows import Windows
from s2s_host._training.arrays import encodable
from s2s_host._training.card import Card, text_of
from s2s_host._training.plan import Plan
from s2s_host._training.takes import IMU

BIDS_VERSION = "1.11.0"
_LONGEST_LABEL = 32
_UNKNOWN = "n/a"
_ROWS_AT_ONCE = 1 << 14
_BDF_RANGE = (-(1 << 23), (1 << 23) - 1)
_VOLTS = {"v": "V", "mv": "mV", "uv": "uV", "µv": "uV"}
_SCANS = {
    "start_s": {"Description": "When the run begins in the recording that it was cut from.", "Units": "s"},
    "suspect": {"Description": "Whether the data contradicts the task.", "Levels": {"0": "no", "1": "yes"}},
    "bridged": {"Description": "How many values were lost or bad. In EMG, a line bridges them."},
}


def safe_labels(names: Iterable[str]) -> dict[str, str]:
    """Letters and digits for each name, and never the same for two, even where a disk ignores case."""
    plain = {
        name: re.sub("[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", name)) for name in sorted(set(names))
    }
    plain = {name: label[:_LONGEST_LABEL] if name else "none" for name, label in plain.items()}
    counts = Counter(label.lower() for label in plain.values())
    taken, labels = {"", *counts}, {}
    for name, label in plain.items():
        if not label or counts[label.lower()] > 1:
            while label.lower() in taken:
                label += "x" + hashlib.sha256(ascii(name).encode()).hexdigest()[:6]
            taken.add(label.lower())
        labels[name] = label
    return labels


def write_bids(plan: Plan, card: Card, folder: Path) -> None:
    subjects = safe_labels(card["subjects"])
    sessions = safe_labels(one.take.metadata.get("session", "") for one in plan.placed)
    tasks, splits = safe_labels(card["labels"]), safe_labels(plan.splits.values())
    runs: Counter[str] = Counter()
    scans: dict[Path, list[list[object]]] = {}
    for placed in plan.placed:
        take, loaded = placed.take, plan.loaded(placed)
        entities = [f"sub-{subjects[take.subject]}"]
        entities += [f"ses-{sessions[take.metadata.get('session', '')]}"] if any(sessions) else []
        home, prefix = folder.joinpath(*entities), "_".join(entities)
        for own in loaded.stretches(placed):
            label, start_s = placed.labels[placed.span[own.start]], float(placed.start_s[own.start])
            stem = f"{prefix}_task-{tasks[label]}"
            runs[stem] += 1
            for kind, signal in card["signals"].items():
                stretch = loaded.joined(kind, placed.places[own])
                sidecar = {
                    "TaskName": encodable(label) or "none",
                    "SamplingFrequency": signal["rate_hz"],
                    "SourceRecording": encodable(take.name),
                }
                write = _write_motion if kind == IMU else _write_emg
                path = write(home, stem, runs[stem], stretch, signal, sidecar)
                seconds = f"{stretch.values.shape[1] / signal['rate_hz']:.6f}"
                events = home / f"{path.rpartition('_')[0]}_events.tsv"
                _write_table(events, ["onset", "duration", "trial_type"], [[0, seconds, tasks[label]]])
                facts = [f"{start_s:.6f}", int(placed.suspect[own].any()), int((~stretch.measured).sum())]
                scans.setdefault(home / f"{prefix}_scans.tsv", []).append([path, *facts])
    for table, rows in scans.items():
        _write_table(table, ["filename", *_SCANS], rows)
    _write_json(folder / "scans.json", _SCANS)
    people = [
        [f"sub-{safe}", splits.get(plan.splits.get(name, ""), _UNKNOWN)] for name, safe in subjects.items()
    ]
    _write_table(folder / "participants.tsv", ["participant_id", "split"], people)
    _write_json(folder / "participants.json", {"split": {"Description": "For training or for testing."}})
    names = {"sub": subjects, "ses": sessions if any(sessions) else {}, "task": tasks, "split": splits}
    _write_json(folder / "code" / "s2s.labels.json", names)
    description = {
        "Name": "Wearable sensor recordings",
        "BIDSVersion": BIDS_VERSION,
        "DatasetType": "raw",
        "GeneratedBy": [{"Name": "s2s-host", "Version": card["s2s_host"]}],
    }
    _write_json(folder / "dataset_description.json", description)
    (folder / "README").write_text(text_of(card), "utf-8")


def _write_motion(
    home: Path, stem: str, run: int, stretch: Windows, signal: dict[str, Any], sidecar: dict[str, Any]
) -> str:
    """Returns the data file's path within `home`."""
    stem, rows = f"motion/{stem}_tracksys-imu_run-{run}", []
    points = safe_labels(name[:-3] for name in signal["channels"])
    for name, unit in zip(signal["channels"], signal["units"], strict=True):
        point = points[name[:-3]] if name[:-3] else "imu"
        rows.append([f"{point}_{name[-2:]}", name[-1], "ACCEL" if name[-2] == "a" else "GYRO", point, unit])
    _write_table(home / f"{stem}_channels.tsv", ["name", "component", "type", "tracked_point", "units"], rows)
    kinds = Counter(row[2] for row in rows)
    counts = {f"{kind}ChannelCount": kinds[kind] for kind in ("ACCEL", "GYRO")}
    counts |= {"MotionChannelCount": len(rows), "TrackedPointsCount": len(points)}
    _write_json(home / f"{stem}_motion.json", sidecar | counts | {"MissingValues": _UNKNOWN})
    with (home / f"{stem}_motion.tsv").open("w", encoding="ascii", newline="") as file:
        for first in range(0, stretch.values.shape[1], _ROWS_AT_ONCE):
            own = slice(first, first + _ROWS_AT_ONCE)
            cells = np.where(stretch.measured[0, own], stretch.values[0, own].astype(str), _UNKNOWN)
            file.writelines("\t".join(row) + "\n" for row in cells.tolist())
    return f"{stem}_motion.tsv"


def _write_emg(
    home: Path, stem: str, run: int, stretch: Windows, signal: dict[str, Any], sidecar: dict[str, Any]
) -> str:
    """As BDF, whose 24 bits hold whole counts exactly, and anything else to one part in 16 million."""
    import edfio

    stem, values, rate_hz = f"emg/{stem}_run-{run}", stretch.values[0], signal["rate_hz"]
    units = [_VOLTS.get(unit.lower(), _UNKNOWN) for unit in signal["units"]]
    rows = [[f"emg{number}", "EMG", unit] for number, unit in enumerate(units)]  # BDF's names are short
    _write_table(home / f"{stem}_channels.tsv", ["name", "type", "units"], rows)
    # Records all have one length, and their duration is written in eight characters.
    least = min(len(values), max(1, round(rate_hz / 10)))
    sizes = np.arange(least, len(values) + 1)
    size = int(sizes[len(values) % sizes == 0][0])
    record_s = float(f"{size / rate_hz:.7f}"[:8])
    signals = [
        edfio.BdfSignal(
            column.astype(float),
            size / record_s,
            label=name,
            physical_dimension="" if unit == _UNKNOWN else unit,
            **_ranges(column.astype(float)),
        )
        for (name, _, unit), column in zip(rows, values.T, strict=True)
    ]
    edfio.Bdf(signals, data_record_duration=record_s).write(home / f"{stem}_emg.bdf")
    details = {
        "EMGChannelCount": len(rows),
        "EMGPlacementScheme": "Other",
        "EMGPlacementSchemeDescription": "The recordings do not say where the electrodes were.",
        "EMGReference": _UNKNOWN,
        "PowerLineFrequency": _UNKNOWN,
        "RecordingDuration": len(values) / rate_hz,
        "RecordingType": "continuous",
        "SoftwareFilters": _UNKNOWN,
        "SourceChannels": [encodable(name) for name in signal["channels"]],
        "SourceKind": signal["form"],
    }
    _write_json(home / f"{stem}_emg.json", sidecar | details)
    return f"{stem}_emg.bdf"


def _ranges(column: Floats) -> dict[str, Any]:
    peak = float(np.abs(column).max())
    if peak <= _BDF_RANGE[1] and (column == np.rint(column)).all():
        return {"physical_range": _BDF_RANGE, "digital_range": _BDF_RANGE}
    return {"physical_range": (-peak, peak)}


def _write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Every cell is a number, a safe label or a word of ours."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join("\t".join(map(str, row)) + "\n" for row in (header, *rows)).encode())


def _write_json(path: Path, content: object) -> None:
    path.write_bytes(json.dumps(content, indent=1).encode() + b"\n")
