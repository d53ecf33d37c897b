"""How often the audit names the true cause of a lasting fault, and how often its correction is wrong.

Every human recording with a gyro, 20 s long and moving for 10 s, is audited as it is and with each fault.
The cause is true if a finding of that fault's code is there, names the faulty channels, and no finding of
another cause offers a correction. A correction is wrong if the corrected signal is further from the clean one
than a quarter of that sensor's RMS. A shift in time is wrong if it is over 30 ms off, since sound sensors are
up to 20 ms apart themselves. A fault is mended if the corrected signal is within a tenth.

    python -m benchmarks.diagnosis [--every N] [--elsewhere] [--fault NAME]...
"""

import argparse
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np

import s2s_host
from benchmarks.accuracy import cases, recordings
from s2s_host._audit.corrections import combined, corrected
from s2s_host._sim.lasting_faults import LASTING
from support.corpus import streams
from support.folders import datasets_dir

LONGEST_S = 40


@dataclass
class Outcome:
    named: bool
    wrong: bool
    mended: bool
    ready: bool
    findings: list


def distance(signals, clean):
    """The larger of the two sensors' RMS errors, over the clean signal's RMS, where both were measured."""
    pairs = [(signals.accel, clean.accel)] + ([] if clean.gyro is None else [(signals.gyro, clean.gyro)])
    return max(np.sqrt(np.nanmean((ours - true) ** 2) / np.nanmean(true**2)) for ours, true in pairs)


def outcome(clean, fault, segment, rng):
    """`fault` is None for the sound recording."""
    laid = LASTING[fault].lay(clean, rng) if fault else None
    signals = laid.signals if laid else clean
    audit = recordings.audited(signals, segment)
    correction = combined(audit.findings)
    error = distance(corrected(signals, correction), laid.mendable or clean if laid else clean)
    wrong = bool(correction and error > 0.25)
    if laid and laid.late_ms and correction.keys() == {"gyro_shift_ms"}:
        wrong = abs(correction["gyro_shift_ms"] + laid.late_ms) > 30
    true = [one for one in audit.findings if laid and one.code in LASTING[fault].codes]
    named = bool(true) and set(laid.channels) <= {name for one in true for name in one.channels}
    return Outcome(named and not wrong, wrong, bool(error < 0.1), audit.state == "ready", audit.findings)


def in_corpus():
    for stream in filter(recordings.eligible, streams()):
        yield stream.source, stream.path.name, cases.segment_of(stream), cases.recording(stream)


def elsewhere():
    """Devices that the corpus lacks: a phone while its wearer walks or takes stairs, and a Fitbit."""
    for path in sorted((datasets_dir() / "hapt").glob("acc_*"))[::4]:
        recording = s2s_host.load(path, path.with_name(path.name.replace("acc", "gyro")))
        start_s = next(one.start_s for one in recording.annotations if one.label.startswith("walking"))
        yield "hapt", path.name, "torso", recording.signals.between(start_s, np.inf)
    for path in sorted((datasets_dir() / "weda_fall").glob("D*/*_accel.csv")):
        signals = s2s_host.load(path, path.with_name(path.name.replace("accel", "gyro"))).signals
        if np.isfinite(signals.gyro).all() and sum(map(cases.is_moving, cases.cut(signals))) >= 3:
            yield "weda_fall", f"{path.parent.name}/{path.name}", "forearm", signals


def recordings_to_try(found, every):
    for *about, signals in list(found)[every // 2 :: every]:
        yield *about, replace(signals.between(signals.t[0], signals.t[0] + LONGEST_S), emg=None)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--every", type=int, default=1, help="take every Nth recording")
    parser.add_argument("--fault", action="append", choices=["sound", *LASTING])
    parser.add_argument("--elsewhere", action="store_true", help="use devices from outside the corpus")
    parser.add_argument("--misses", action="store_true", help="print each miss")
    options = parser.parse_args()
    by_fault, by_source = defaultdict(Counter), defaultdict(Counter)
    chosen = elsewhere() if options.elsewhere else in_corpus()
    for source, file, segment, clean in recordings_to_try(chosen, options.every):
        for name in options.fault or ["sound", *LASTING]:
            fault = None if name == "sound" else name
            rng = np.random.default_rng(list(f"{name} {file}".encode()))
            found = outcome(clean, fault, segment, rng)
            invertible = bool(fault and LASTING[fault].invertible)
            counts = {
                "all": 1,
                "faulted": bool(fault),
                "named": found.named,
                "wrong": found.wrong,
                "ready": found.ready,
            }
            counts |= {"invertible": invertible, "mended": invertible and found.mended}
            by_fault[name].update(counts)
            by_source[source].update(counts)
            if options.misses and (
                found.wrong or (not found.named if fault else not found.ready) or invertible > found.mended
            ):
                said = [
                    (one.code, one.state[0], one.correction) for one in found.findings if one.state != "ready"
                ]
                verdict = "WRONG" if found.wrong else "unmended" if found.named else "missed"
                print(verdict, name, file, segment, str(said)[:150])
    for title, table in (
        ("Fault", by_fault),
        ("Source", by_source),
        ("", {"All": sum(by_fault.values(), Counter())}),
    ):
        print(f"\n{title:18} Recordings  True cause  Wrong cure  Mended  Ready")
        for name, n in table.items():
            shares = [
                (n["named"], n["faulted"], 12),
                (n["wrong"], n["all"], 12),
                (n["mended"], n["invertible"], 8),
                (n["ready"], n["all"], 7),
            ]
            print(
                f"{name:18} {n['all']:10}"
                + "".join(f"{f'{100 * a / b:.1f} %' if b else '':>{width}}" for a, b, width in shares)
            )


if __name__ == "__main__":
    main()
