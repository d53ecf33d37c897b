"""Drafts a dataset's description, by reading some of its recordings and noting what the readers ask for."""

import re
from collections import Counter
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import tomlkit

from s2s_host._core.recording import Recording
from s2s_host._core.words import counted
from s2s_host._io import read
from s2s_host._io.contents import Contents, Examiner
from s2s_host._io.description import RIVALS, UNKNOWN, VERSION, Settings, unknown_keys
from s2s_host._io.discovery import discover
from s2s_host._io.infer_pattern import Field, escaped, infer_pattern
from s2s_host._io.label_columns import choose_label
from s2s_host._io.layouts import Layout, words_of
from s2s_host._io.lookup import Lookup
from s2s_host._io.pattern import match
from s2s_host._io.request import CHOICES, Overrides, Source, Unused

_MOST_TRIED = 12
_QUESTIONS = {
    "accel_columns": 'x, y and z, by name or by number from 1, such as [1, 2, 3]; or "none"',
    "gyro_columns": 'x, y and z; or "none"',
    "emg_columns": 'a list or "none"; for EMG alone write "all", and "none" for the two above',
    "rate_hz": "samples a second; or name a time_column in its place",
    "emg_rate_hz": "samples a second",
    "accel_unit": "m/s2, g or mg; for raw counts write accel_scale, the m/s2 of one count, in its place",
    "gyro_unit": "rad/s, deg/s or mdeg/s; for raw counts write gyro_scale, the rad/s of one, in its place",
    "time_unit": "s, ms, us or ns",
    "decimal": "point or comma",
}
# These let a trial reading go on to its next question. Nothing that depends on them is written down.
_STAND_INS: dict[str, Any] = {"rate_hz": 100.0, "emg_rate_hz": 1000.0, "time_unit": "s", "decimal": "point"}
_STAND_INS |= {"accel_unit": "m/s2", "gyro_unit": "rad/s"}
_SPAN_COLUMNS = {
    "label_column": r"label|activity|class|gesture",
    "start_column": r"start|begin|onset|from|first",
    "stop_column": r"stop|end|offset|\bto\b|last",
}


@dataclass(frozen=True)
class Draft:
    text: str
    missing: list[str]  # the keys that are marked as not worked out
    recordings: int
    unused: list[Unused]


@dataclass(frozen=True)
class _Trial:
    source: Source
    recording: Recording | None
    asked: list[str]  # the keywords that the readers wanted
    problem: str = ""  # why it could not be read even so


def draft(folder: Path, flags: Overrides) -> Draft:
    """What `flags` say is written in as it is. Any description that is already there is not consulted."""
    flags = replace(flags, description="none")
    found, examiner = discover([folder], flags), Examiner()
    if not found.sources:  # Any table may then be one, once its columns are named.
        found = discover([folder], replace(flags, emg_columns=("all",)))
    contents = {one.paths[0]: examiner.contents(one.paths[0], False) for one in found.sources}
    files = [one.paths[0] for one in found.sources] + [folder / one.name for one in found.unused]
    tables = [path for path in files if _may_be_span_table(path, examiner)]
    sources = [one for one in found.sources if one.paths[0] not in tables and not one.problem]
    if not sources:
        reasons = [f"; {one.name}: {one.reason}" for one in found.unused] + [
            f"; {one.problem}" for one in found.sources if one.problem
        ]
        raise ValueError(f"there are no recordings in {folder}{''.join(reasons[:3])}")

    document = _shipped(sources, contents, flags)
    if document is None:
        document = tomlkit.document()
        document.add(
            tomlkit.comment(f'A draft by `s2s-host describe`. Check it, and replace each "{UNKNOWN}".')
        )
        document["version"] = VERSION
        layouts = [contents[one.paths[0]].layout for one in sources]
        labels = _labels(layouts, tables, examiner, flags)
        _add_pattern(document, folder, sources, bool(labels), flags)
        _add_settings(document, sources, layouts, flags)
        if labels:
            document["labels"] = labels
    _add_flags(document, flags)
    unused = [one for one in found.unused if folder / one.name not in tables]
    return Draft(tomlkit.dumps(document), list(unknown_keys(document)), len(sources), unused)


def _shipped(sources: list[Source], contents: dict[Path, Contents], flags: Overrides) -> Any:
    """The shipped description that all the recordings fit, if there is one."""
    lookup = Lookup(replace(flags, description=None))
    known = [lookup.recognised(one.paths[0], contents[one.paths[0]].layout) for one in sources]
    if known[0] is None or any(one is None or one.path != known[0].path for one in known):
        return None
    document, description = tomlkit.parse(known[0].path.read_text("utf-8")), known[0].description
    if len(description.pattern) > 1:
        fitting = (
            next(p for p in description.pattern if match(p, one.paths[0]) is not None) for one in sources
        )
        used = sorted(set(fitting), key=description.pattern.index)
        document["pattern"] = used if used[1:] else used[0]
    if not (description.labels.table or description.labels.column):
        document.pop("labels", None)
    if not (description.rate_hz or description.time_column or flags.rate_hz):
        _put(document, "emg_rate_hz", UNKNOWN, _QUESTIONS["emg_rate_hz"])
    return document


def _add_flags(document: Any, flags: Overrides) -> None:
    for name in ("pattern", *(one.name for one in fields(Settings))):
        if (value := getattr(flags, name, None)) is None:
            continue
        for rival in (other for pair in RIVALS if name in pair for other in pair):
            if getattr(flags, rival) is None:
                document.pop(rival, None)
        _put(document, name, _columns(value) if isinstance(value, tuple) else value, "as given")


def _add_pattern(
    document: Any, folder: Path, sources: list[Source], has_labels: bool, flags: Overrides
) -> None:
    if flags.pattern:
        document["pattern"] = flags.pattern
        return
    by_depth: dict[int, list[Path]] = {}
    for path in dict.fromkeys(one.paths[0] for one in sources):
        by_depth.setdefault(len(path.parts), []).append(path)
    texts, found = [], list[Field]()
    for _, paths in sorted(by_depth.items(), reverse=True):
        inferred = infer_pattern([path.relative_to(folder).as_posix() for path in paths], has_labels)
        try:
            fits = all(match(inferred.text(unknown=""), path) is not None for path in paths)
        except ValueError:
            fits = False
        texts.append(inferred.text() if fits else UNKNOWN)
        found += inferred.fields
    named = {one.name: one for one in found if one.name}
    document.add(tomlkit.nl())
    if not named:
        _remark(
            document,
            'The names show no subject or label. If they hold them: pattern = "{subject}_{label}.csv"',
        )
        return
    for one in (one for one in found if one.name == UNKNOWN or named.get(one.name) is one):
        values = sorted(set(one.values), key=lambda value: (len(value), value))
        basis = f", going by the {one.word!r} before it" if one.word and one.name != UNKNOWN else ""
        _remark(document, f"{{{one.name}}} is {', '.join(values[:6])}{', ...' * bool(values[6:])}{basis}.")
    if UNKNOWN in named:
        _remark(
            document, f"Name each {{{UNKNOWN}}}: label, subject, session, or any other name to keep it as."
        )
    for lacking in ("subject", *([] if has_labels else ["label"])):
        if lacking not in named:
            _remark(document, f"Nothing was found that gives the {lacking}.")
    document["pattern"] = UNKNOWN if UNKNOWN in texts else texts if texts[1:] else texts[0]


def _add_settings(
    document: Any, sources: list[Source], layouts: list[Layout | None], flags: Overrides
) -> None:
    document.add(tomlkit.nl())
    forms = {(tuple(one.table.header), one.table.width) for one in layouts if one}
    if len(forms) > 1:
        _remark(
            document, f"The files have {len(forms)} different sets of columns, so each is read by its own."
        )
    files = list(dict.fromkeys(one.paths for one in sources))
    chosen = set(files[:: -(-len(files) // _MOST_TRIED)])
    trials = [_tried(one, flags) for one in sources if one.paths in chosen]
    for trial in [one for one in trials if one.problem and not one.asked][:3]:
        _remark(document, f"Could not read {trial.source.name}: {trial.problem}")
    asked = Counter(keyword for trial in trials for keyword in trial.asked)
    read_ones = [(trial, trial.recording) for trial in trials if trial.recording]
    sensors = list(dict.fromkeys(one.sensor for one in sources if one.sensor))
    is_uniform = len(forms) == 1 and len({len(one.paths) for one in sources}) == 1

    for role in ("accel", "gyro", "emg") if is_uniform and not sensors else ():
        columns = {tuple(recording.columns.get(role, ())) for _, recording in read_ones}
        if len(columns) == 1 and (names := columns.pop()) and len(set(names)) == len(names):
            numbers = tuple(re.sub(r"^column (?=\d+$)", "", name) for name in names)
            _put(document, f"{role}_columns", _columns(numbers))
    for role in ("accel", "gyro") if len(forms) == 1 else ():
        # A gyro's unit is shown by how fast gravity turns, which takes the true rate.
        needs = {f"{role}_unit", *(["rate_hz", "time_unit"] if role == "gyro" else [])}
        shown = [one.units.get(role) for trial, one in read_ones if not needs & set(trial.asked)]
        if len(set(shown)) == 1 and shown[0] in CHOICES[f"{role}_unit"]:
            _put(document, f"{role}_unit", shown[0], f"shown by {len(shown)} of the {len(trials)} tried")
            del asked[f"{role}_unit"]
    for keyword, question in _QUESTIONS.items():
        if asked[keyword] and (len(forms) == 1 or asked[keyword] == len(trials)):
            _put(document, keyword, UNKNOWN, question)
        elif asked[keyword]:
            _remark(
                document, f"{asked[keyword]} of the {len(trials)} tried need {keyword}: describe them apart."
            )
    timed = [
        one for trial, one in read_ones if not {"rate_hz", "emg_rate_hz", "time_unit"} & set(trial.asked)
    ]
    if timed:
        low, high = (f"{extreme(one.rate_hz for one in timed):.4g}" for extreme in (min, max))
        rates = low if low == high else f"{low} to {high}"
        _remark(document, f"The rate is {rates} Hz, from {timed[0].columns['time'][0]!r}.")
    _add_segments(document, sensors, [(trial.source.sensor, one) for trial, one in read_ones])


def _add_segments(document: Any, sensors: list[str], recordings: list[tuple[str | None, Recording]]) -> None:
    unplaced = 'Where it was worn is not stated, so the forearm is assumed. Else write: segment = "waist"'
    if not sensors:
        is_in_pattern = "{segment}" in str(document.get("pattern"))
        if not is_in_pattern and not any(one.segment or not one.signals.has_imu for _, one in recordings):
            _remark(document, unplaced)
        return
    tables = tomlkit.table(is_super_table=True)
    for sensor in sensors:
        own = {one.segment for name, one in recordings if name == sensor}
        segment = own.pop() if len(own) == 1 else None
        tables[sensor] = tomlkit.table()
        _put(tables[sensor], "segment", segment or UNKNOWN, "" if segment else 'such as "left thigh"')
    document["sensors"] = tables


def _tried(source: Source, flags: Overrides) -> _Trial:
    """A reader that lacks a fact names the keyword for it, so its errors are the draft's questions."""
    asked: list[str] = []
    while True:
        try:
            return _Trial(source, read(source, flags), asked)
        except ValueError as error:
            keyword = next(iter(re.findall(r"\((\w+)= in Python\)", str(error))), "")
            keyword = keyword.replace("_scale", "_unit")
            if keyword == "accel_columns":
                is_timed = _has_time(source.paths[0]) or flags.rate_hz
                asked += ["accel_columns", "gyro_columns", "emg_columns", *([] if is_timed else ["rate_hz"])]
            elif keyword in _QUESTIONS and keyword not in asked:
                asked.append(keyword)
                if keyword in _STAND_INS:
                    flags = replace(flags, **{keyword: _STAND_INS[keyword]})
                    continue
            return _Trial(source, None, asked, str(error))


def _has_time(path: Path) -> bool:
    layout = Examiner().contents(path, True).layout
    return bool(layout and (layout.having("time") or layout.rate_hz))


def _may_be_span_table(path: Path, examiner: Examiner) -> bool:
    if path.name.startswith(".") or not re.search(r"label|annot", path.stem, re.IGNORECASE):
        return False
    contents = examiner.contents(path, False)
    return contents.layout is not None and not contents.holds and contents.layout.table.width >= 3


def _labels(layouts: list[Layout | None], tables: list[Path], examiner: Examiner, flags: Overrides) -> Any:
    """The [labels] table, which is empty if neither a column nor a table of spans was found."""
    labels = tomlkit.table()
    forms = {tuple(one.table.header): one for one in layouts if one}
    chosen = [choose_label([one], replace(flags, label_column=None), []) for one in forms.values()]
    names = {label[1].name if label else None for label in chosen}
    if column := flags.label_column or (names.pop() if len(names) == 1 else None):
        labels["column"] = column
    elif tables and (layout := examiner.contents(tables[0], False).layout):
        table = tomlkit.table()
        if len({path.name for path in tables}) == 1:
            table["file"] = escaped(tables[0].name)
        else:
            _put(table, "file", UNKNOWN, f"such as {tables[0].name}, with the pattern's fields in braces")
        _remark(
            table, f"It has {counted(layout.table.width, 'column')}, and starts {layout.table.sample[0][:12]}"
        )
        for key, words in _SPAN_COLUMNS.items():
            fitting = [name for name in layout.table.header if re.search(words, words_of(name))]
            table[key] = fitting[0] if len(fitting) == 1 else UNKNOWN
        _put(table, "unit", UNKNOWN, "rows, s or ms")
        _put(table, "join", UNKNOWN, "the column of each pattern field, such as { subject = 1 }; or {}")
        labels["table"] = table
    return labels


def _columns(names: tuple[str, ...]) -> object:
    if names in ((), ("all",)):
        return "all" if names else "none"
    return [int(name) if re.fullmatch(r"[1-9][0-9]{0,8}", name) else name for name in names]


def _put(table: Any, key: str, value: object, remark: str = "") -> None:
    table[key] = tomlkit.item(value).comment(_one_line(remark)) if remark else value


def _remark(table: Any, text: str) -> None:
    table.add(tomlkit.comment(_one_line(text)))


def _one_line(text: str) -> str:
    """A line break in a file's name must not end the comment, and start a key."""
    return text if text.isprintable() else ascii(text)
