"""Names each EMG channel's faults, and judges the windows without the channels that have them.

A fault costs only its channel, unless no other is left. Version 2 of the laws sees to that for the faults
that one window shows. Those that need a whole recording are added here, as are all under version 1.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from s2s_host._audit.emg import faults, hum
from s2s_host._audit.emg.faults import Flags
from s2s_host._audit.emg.measures import MAINS_HZ, ChannelQuality, Measures, measure, table
from s2s_host._audit.emg.rejudging import without_channels
from s2s_host._audit.stretches import spread
from s2s_host._core.blocks import chunks, from_blocks
from s2s_host._core.clock import period_s
from s2s_host._core.recording import Finding, Span, State, Window, is_forged, merged
from s2s_host._core.signals import Emg, Signals
from s2s_host._core.words import when
from s2s_host._laws.lawset import LawSet
from s2s_host._laws.wording import FAILURES

MASKED = "emg-masked"
LEAD_OFF = "emg-lead-off"
# What is said of each fault, and the advice. A channel that has several in a window is given the first.
_WORDING = {
    MASKED: ("masked, with no values", "Leave it out of training; `s2s-host dataset` does."),
    LEAD_OFF: (
        "off the skin, by the board's lead-off flags",
        "Press the electrodes back on, and check their leads and the bias electrode.",
    ),
    "emg-flat": ("flat", FAILURES["emg_flat"][1]),
    "emg-saturated": ("saturated", FAILURES["emg_saturated"][1]),
    "emg-hum": ("swamped by mains hum", FAILURES["emg_hum"][1]),
    "copied": (
        "identical",
        "Dry the skin between the electrodes, and check that each channel is read from its own pin.",
    ),
    "emg-artefact": (
        "swamped by motion artefact, below 10 Hz",
        "Tape the electrodes and their cables down, and clean the skin.",
    ),
    "emg-noise": ("noise in place of muscle", "Check that the electrodes touch the skin, and their leads."),
}
_REVIEW_SHARE, _QUARANTINE_SHARE = 0.2, 0.5  # of the windows, as for a law's check
_MOST_PROVEN = 8  # windows in which hum is removed, to prove that it can be
_LEAST_HUM_SHARE = 0.05  # where the mains swamps one channel, it is also removed from others with this much


@dataclass(frozen=True)
class Examined:
    windows: list[Window]
    findings: list[Finding]
    channels: tuple[ChannelQuality, ...]
    sound: Signals  # without the EMG channels that are often bad

    def beyond(self, known: Sequence[Finding]) -> list[Finding]:
        """The findings, less the masks that a mended copy already gives its reasons for."""
        explained = {name for finding in known for name in finding.channels}
        return [one for one in self.findings if one.code != MASKED or not explained.issuperset(one.channels)]


def examine(
    laws: LawSet, recorded: Signals, steady: Signals, windows: list[Window], domain: str | None
) -> Examined:
    """`windows` were judged with all the channels. `steady` is `recorded` with its clock mended."""
    emg = steady.emg
    places = [at for at, window in enumerate(windows) if window.emg_rows and not is_forged(window)]
    if emg is None or not places or not (width := emg.channels.shape[1]):
        return Examined(list(map(_with_its_statuses, windows)), [], (), steady)
    own = [windows[at] for at in places]
    flags, measures = _flags(laws, emg, own)
    bad = np.any(list(flags.values()), axis=0)
    # A channel that was masked on purpose takes nothing else with it.
    spoilt = bad.all(1) & ~(flags[MASKED].all(1) & steady.has_imu)
    findings = list(_findings(laws, emg, own, flags, measures, spoilt))
    judged, left_out = list(windows), {}
    for row in np.flatnonzero(bad.any(1)):
        window = replace(own[row], bad_emg=tuple(np.flatnonzero(bad[row] & ~flags[MASKED][row]).tolist()))
        if spoilt[row]:
            new = (code for code in flags if flags[code][row].any() and code not in window.faults)
            window = replace(window, faults=(*window.faults, *new))
        left_out[places[row]] = np.flatnonzero(flags[MASKED][row] if spoilt[row] else bad[row]).tolist()
        judged[places[row]] = window
    judged = list(map(_with_its_statuses, without_channels(laws, recorded, judged, left_out, domain)))
    statuses = (pair for at in places for pair in faults.statuses_of(judged[at].verdict).items())
    noisy = {pair for pair in statuses if pair[1] == "emg-noise"}  # with or without a finding
    codes = [
        tuple(code for code in flags if flags[code][:, number].any() or (number, code) in noisy)
        for number in range(width)
    ]
    often = (bad.mean(0) > _REVIEW_SHARE) | flags[MASKED].any(0)
    sound = _with_channels(steady, np.flatnonzero(~often).tolist()) if often.any() else steady
    return Examined(judged, findings, table([one for one in measures if one], codes), sound)


def _with_its_statuses(window: Window) -> Window:
    """Whatever the laws call bad is masked, also where it gives no finding, as in a forged window."""
    bad = tuple(sorted({*window.bad_emg, *window.lead_off, *faults.statuses_of(window.verdict)}))
    return window if bad == window.bad_emg else replace(window, bad_emg=bad)


def masked(emg: Emg, windows: Sequence[Window], first_row: int = 0) -> Emg:
    """With NaN for each window's bad channels. `emg` holds the recording's rows from `first_row` on."""
    if not any(window.bad_emg for window in windows):
        return emg
    channels = np.array(emg.channels)
    for window in windows:
        rows = slice(window.emg_rows.start - first_row, window.emg_rows.stop - first_row)
        channels[rows, list(window.bad_emg)] = np.nan
    return replace(emg, channels=channels)


def _part(emg: Emg, window: Window) -> Emg:
    rows = slice(window.emg_rows.start, window.emg_rows.stop)
    return Emg(emg.t[rows], emg.channels[rows], emg.kind)


def _flags(laws: LawSet, emg: Emg, windows: list[Window]) -> tuple[dict[str, Flags], list[Measures | None]]:
    flags = {code: np.zeros((len(windows), emg.channels.shape[1]), bool) for code in _WORDING}
    measures = []
    for row, window in enumerate(windows):
        part = _part(emg, window)
        measures.append(measure(part))
        flags[MASKED][row] = np.isnan(part.channels).any(0)
        flags[LEAD_OFF][row, list(window.lead_off)] = True
        for number, code in faults.by_the_laws(laws, part, window.verdict):
            flags[code][row, number] = True
    if known := [one for one in measures if one]:
        rows = [one is not None for one in measures]
        flags["copied"][rows] |= faults.copies(known, emg.kind)
        flags["emg-artefact"][rows] |= faults.artefacts(known)
        flags["emg-noise"][rows] |= faults.noise(known, emg.kind)
    named = np.zeros_like(flags[MASKED])
    for own in flags.values():
        own &= ~named
        named |= own
    return flags, measures


def _findings(
    laws: LawSet,
    emg: Emg,
    windows: list[Window],
    flags: dict[str, Flags],
    measures: list[Measures | None],
    spoilt: Flags,
) -> Iterator[Finding]:
    """Channels share a finding only if they share its spans, so that masking it takes no sound sample."""
    cures = _hum_cures(laws, emg, windows, flags, measures)
    for code, flagged in flags.items():
        groups: dict[tuple[tuple[Span, ...], bool, int], list[int]] = {}
        for number in np.flatnonzero(flagged.any(0)).tolist():
            hit = [windows[row] for row in np.flatnonzero(flagged[:, number])]
            spans = _empty_spans(emg, hit, number) if code == MASKED else ((w.start_s, w.stop_s) for w in hit)
            pair = _first_twin(measures, flagged[:, number], number) if code == "copied" else 0
            is_cured = code == "emg-hum" and f"emg{number}" in cures
            groups.setdefault((tuple(merged(spans, 1e-3)), is_cured, pair), []).append(number)
        for (own_spans, is_cured, pair), numbers in groups.items():
            names, rows = tuple(f"emg{number}" for number in numbers), flagged[:, numbers[0]]
            what, advice = _WORDING[code]
            if code == "copied" and len(names) == 1:
                what += " to another channel" if pair == numbers[0] else f" to emg{pair}"
            if is_cured:
                what, advice = f"{what} at {cures[names[0]]} Hz", f"`s2s-host fix` removes it. {advice}"
            subject = f"{', '.join(names[:-1])} and {names[-1]} are" if names[1:] else f"{names[0]} is"
            message = f"{subject} {what}, {when(own_spans, emg.t)}"
            if (rows & spoilt).any():
                message += f"; no EMG channel is left in {(rows & spoilt).sum()} of {len(rows)} windows"
            correction = {"emg_hum": cures} if is_cured else {}
            yield Finding(code, message, advice, _state(rows, spoilt), correction, names, own_spans)


def _state(rows: Flags, spoilt: Flags) -> State:
    if (rows & spoilt).mean() > _QUARANTINE_SHARE:
        return "quarantined"
    return "review" if rows.mean() > _REVIEW_SHARE else "ready"


def _empty_spans(emg: Emg, windows: list[Window], number: int) -> Iterator[tuple[float, float]]:
    for window in windows:
        part = _part(emg, window)
        edges = np.append(part.t, max(window.stop_s, part.t[-1] + period_s(part.t)))
        for start, stop in faults.runs(np.isnan(part.channels[:, number])):
            yield window.start_s if start == 0 else float(edges[start]), float(edges[stop])


def _first_twin(measures: list[Measures | None], rows: Flags, number: int) -> int:
    """The lowest of a channel and those that it is identical to."""
    known = (one for one, hit in zip(measures, rows, strict=True) if one and hit)
    if not (closest := max(known, key=lambda one: one.likeness[number], default=None)):
        return number
    twin = int(closest.twin[number])
    return min(number, twin, int(closest.twin[twin]))


def _hum_cures(
    laws: LawSet, emg: Emg, windows: list[Window], flags: dict[str, Flags], measures: list[Measures | None]
) -> dict[str, int]:
    """The mains frequency, for each channel that has hum and is sound without it."""
    known = [one for one in measures if one]
    if not (flags["emg-hum"].any() and known):
        return {}
    with np.errstate(all="ignore"):
        shares = np.nan_to_num([one.hum / one.power for one in known]).mean(0)
    mains = int(shares[:, flags["emg-hum"].any(0)].sum(1).argmax())
    humming = np.flatnonzero(flags["emg-hum"].any(0) | (shares[mains] > _LEAST_HUM_SHARE)).tolist()
    passes = np.ones(emg.channels.shape[1], bool)
    after: list[Measures] = []
    for window in spread([windows[row] for row in np.flatnonzero(flags["emg-hum"].any(1))], _MOST_PROVEN):
        part = _part(emg, window)
        part = replace(part, channels=part.channels.copy())
        for number in humming:
            before = set(faults.alone(laws, part, number)) - {"emg-hum", "emg-noise"}
            part.channels[:, number] = hum.cleaned(part.t, part.channels[:, number], MAINS_HZ[mains])
            # Taking a tone from a flat or clipped channel would only hide that it is.
            passes[number] &= not before and set(faults.alone(laws, part, number)) <= {"emg-noise"}
        after += filter(None, [measure(part)])
    if after:  # a lifted electrode picks up hum, and has no muscle under it
        passes &= faults.noise(after, emg.kind).mean(0) < 0.5
    return {f"emg{number}": MAINS_HZ[mains] for number in humming if passes[number]}


def _with_channels(signals: Signals, numbers: list[int]) -> Signals:
    if (emg := signals.emg) is None or not numbers:
        return replace(signals, emg=None) if signals.has_imu else signals
    parts = list(chunks(len(emg.t)))
    lengths = (part.stop - part.start for part in parts)
    channels = from_blocks(lengths, (len(numbers),), lambda at: emg.channels[parts[at]][:, numbers])
    return replace(signals, emg=replace(emg, channels=channels))
