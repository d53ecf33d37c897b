"""How often the gathered evidence alone accuses a miswired gyro, and a sound one.

The rule for its limit: the lowest multiple of 100 at which it accuses at most 0.2 % of the sound windows.
Each source of the corpus is scored under the limit that the others give, and other devices under that of all.
A second table gives the windows that the shipped laws reject for any reason, beside version 1.
"""

from dataclasses import dataclass, replace

import numpy as np

from benchmarks import diagnosis
from benchmarks.accuracy import cases
from s2s_host._laws.maths import resample
from s2s_host._laws.sequence import Sequence
from s2s_host._laws.v1 import limits, motion
from s2s_host._laws.v2 import wiring
from s2s_host._laws.versions import laws_of
from s2s_host._laws.window import from_signals
from support import in_memory
from support.corpus import streams
from support.folders import folder_named_by

LIMITS = range(400, 1300, 100)
MOST_ACCUSED = 0.002
LONGEST_S = 80  # of each recording from another device
LEGS = ("thigh", "shank", "foot")
MISTAKES = {"negated": (1,), "swapped": (5, 6, 7), "one axis negated": (2, 3, 4)}
_MATRICES = np.array([np.eye(3), *wiring.RIVALS.values()])
_HUGADB_SENSORS = ("RF", "RS", "RT", "LF", "LS", "LT")
_HUGADB_SOUND = {"03_00": ("LF", "LS", "LT"), "05_00": ("RT", "LS", "LT"), "18_03": ("RT",)}
_HUGADB_SI = np.repeat((9.80665 / 16384, np.radians(1 / 16.384)), 3)


@dataclass
class Take:
    source: str
    segment: str
    points: list[int]
    gains: list[list]  # by mistake, with 0 for none, then by window
    counted: np.ndarray  # the windows in clear motion, from the third that moves
    windows: list

    def accused(self, mistake, limit):
        """Every limit of the state is in proportion to the first, so scaling the gains moves them all."""
        state, named = {}, []
        for gain, points in zip(self.gains[mistake], self.points, strict=True):
            scaled = None if gain is None else gain * wiring.MISWIRED_ABOVE / limit
            state = wiring.measure(scaled, points, state, None)
            named.append(state["miswiring"])
        return np.array(named)

    def rejected(self, mistake, version):
        """Of the counted windows, judged in order with the rest."""
        sequence = Sequence(laws_of(version))
        wired = (replace(one, gyro=one.gyro @ _MATRICES[mistake], emg=None) for one in self.windows)
        return np.array([sequence.judge(one, self.segment).tier == "REJECTED" for one in wired])[self.counted]


def take(source, segment, windows):
    gains, counts, clear = [[] for _ in _MATRICES], [], []
    windows = list(filter(cases.has_sound_timestamps, windows))
    for signals in windows:
        window = from_signals(signals)
        points = resample(window.imu, window.points)
        moving = motion.measure(points, window.point_hz)["motion_permille"] >= limits.MOVING[1].least
        for row, matrix in zip(gains, _MATRICES, strict=True):
            wired = np.vstack((points[:3], matrix @ points[3:]))
            row.append(wiring.gains(wired, window.point_hz, window.rate_hz) if moving else None)
        counts.append(window.points)
        clear.append(cases.is_moving(signals))
    moved = np.cumsum([gain is not None for gain in gains[0]])
    return Take(source, segment, counts, gains, np.array(clear, bool) & (moved >= 3), windows)


def in_corpus():
    for stream in streams():
        if stream.kind == "human" and (signals := cases.recording(stream)).gyro is not None:
            yield take(stream.source, cases.segment_of(stream), cases.cut(signals))


def elsewhere():
    for source, _, segment, signals in diagnosis.elsewhere():
        yield take(source, segment, cases.cut(signals.between(signals.t[0], signals.t[0] + LONGEST_S)))
    folder = folder_named_by("S2S_DATASETS", "public datasets") / "hugadb"
    for name, sensors in _HUGADB_SOUND.items():
        counts = np.loadtxt(folder / f"HuGaDB_v1_walking_{name}.txt", skiprows=4)
        for sensor in sensors:
            first = 6 * _HUGADB_SENSORS.index(sensor)
            signals = in_memory.imu(counts[:, first : first + 6] * _HUGADB_SI, 58.82)
            yield take("hugadb, other files", LEGS["TSF".index(sensor[1])], cases.cut(signals))


def row(title, scored):
    """`scored` pairs each take with what it names under each mistake."""
    sound = np.concatenate([named[0] for _, named in scored])
    cells = [title, str(len(sound)), f"{100 * np.mean(sound > 0):.2f}"]
    for mistakes in MISTAKES.values():
        found = np.concatenate([named[m][one.counted] for one, named in scored for m in mistakes])
        cells.append(f"{100 * np.mean(found > 0):.1f}" if len(found) else "-")
    right = np.concatenate(
        [(found := named[m][one.counted])[found > 0] == m for one, named in scored for m in range(1, 8)]
    )
    print(f"| {' | '.join(cells)} | {f'{100 * right.mean():.1f}' if len(right) else '-'} |", flush=True)


def rejections(takes):
    """Each take gets one mistake of each kind, and the takes go through that kind's mistakes in turn."""
    columns = [(kind, version) for kind in MISTAKES for version in (1, 2)]
    found = [
        [one.rejected(MISTAKES[kind][number % len(MISTAKES[kind])], version) for kind, version in columns]
        for number, one in enumerate(takes)
    ]
    titles = " | ".join(f"{kind}, version {version}" for kind, version in columns)
    print(f"\n| Rejected, % | Windows | {titles} |\n|{'---|' * (len(columns) + 2)}")
    groups = {
        "corpus": lambda one: True,
        "without dsads": lambda one: one.source != "dsads",
        "legs": lambda one: one.segment in LEGS,
        "legs, without dsads": lambda one: one.segment in LEGS and one.source != "dsads",
    }
    for title, belongs in groups.items():
        flags = np.hstack([flags for one, flags in zip(takes, found, strict=True) if belongs(one)])
        print(f"| {title} | {flags.shape[1]} | {' | '.join(f'{100 * row.mean():.1f}' for row in flags)} |")


def main():
    corpus = [one for one in in_corpus() if one.points]
    false = {limit: [one.accused(0, limit) > 0 for one in corpus] for limit in LIMITS}

    def limit_without(source):
        for limit in LIMITS:
            others = [flags for one, flags in zip(corpus, false[limit], strict=True) if one.source != source]
            if np.concatenate(others).mean() <= MOST_ACCUSED:
                return limit
        return LIMITS[-1]

    def score(takes):
        return [(one, [one.accused(m, held.get(one.source, whole)) for m in range(8)]) for one in takes]

    held, whole = (
        {source: limit_without(source) for source in {one.source for one in corpus}},
        limit_without(None),
    )
    print(
        f"The rule gives {whole}, and {min(held.values())} to {max(held.values())} with a source held out.\n"
    )
    print(
        f"| Accused, % | Windows | Sound | {' | '.join(MISTAKES)} | Of those, named rightly |\n|{'---|' * 7}"
    )
    scored = score(corpus)
    fast = [pair for pair in scored if pair[0].source != "dsads"]
    row("**corpus, held out**", scored)
    row("**without dsads, at 25 Hz**", fast)
    row("**legs**", [pair for pair in scored if pair[0].segment in LEGS])
    row("**legs, without dsads**", [pair for pair in fast if pair[0].segment in LEGS])
    for group in (scored, score(elsewhere())):
        for source in sorted({one.source for one, _ in group}):
            row(source, [pair for pair in group if pair[0].source == source])
    rejections([one for one in corpus if one.counted.any()])


if __name__ == "__main__":
    main()
