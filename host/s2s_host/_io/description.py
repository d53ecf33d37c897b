"""The description of a dataset, s2s.toml: what its files do not say about themselves."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from s2s_host._core.names import segment_name
from s2s_host._core.schema import Bool, MustBe, Then, load_toml, one_of
from s2s_host._io import pattern as patterns
from s2s_host._io.layouts import words_of
from s2s_host._io.request import CHOICES, Overrides

FILE_NAME = "s2s.toml"
VERSION = 1
UNKNOWN = "?"  # a draft's mark for what could not be worked out
SHIPPED = Path(__file__).with_name("descriptions")

# A setting given at one level also sets aside its rival from the levels below.
RIVALS = (("accel_unit", "accel_scale"), ("gyro_unit", "gyro_scale"), ("time_column", "rate_hz"))


def _text(value: object) -> str:
    if type(value) not in (str, int):
        raise ValueError("it must be text in quotes, or a whole number")
    return str(value)


def _columns(value: object) -> tuple[str, ...]:
    if value in ("all", "none"):
        return ("all",) if value == "all" else ()
    if not isinstance(value, list) or not all(type(column) in (str, int) for column in value):
        raise ValueError('it must be a list of names, or of numbers from 1, or else "none"')
    return tuple(map(str, value))


def _triple(value: object) -> tuple[str, ...]:
    columns = _columns(value)
    if columns and (len(columns) != 3 or len(set(columns)) != 3):
        raise ValueError("it must name three different columns, in the order x, y, z")
    return columns


def _segment(text: str) -> str:
    segment_name(text)
    return text  # as it was written, since it may also say which side


def _patterns(value: object) -> tuple[str, ...]:
    several = value if isinstance(value, list) else [value]
    if not all(isinstance(one, str) for one in several):
        raise ValueError("it must be text in quotes, or a list of such")
    return tuple(patterns.checked(str(one)) for one in several)


_Text = Annotated[Any, Then(_text)]
_Rate = Annotated[float, MustBe("a number of samples a second, above 0", ge=1e-3, le=1e9)]
_Scale = Annotated[float, MustBe("the size of one count in SI units, above 0", gt=0, allow_inf_nan=False)]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to read a sensor. All but `segment` are the keywords of `load`."""

    segment: Annotated[str, Then(_segment)] | None = None
    rate_hz: _Rate | None = None
    emg_rate_hz: _Rate | None = None
    time_column: _Text = None
    accel_columns: Annotated[Any, Then(_triple)] = None
    gyro_columns: Annotated[Any, Then(_triple)] = None
    emg_columns: Annotated[Any, Then(_columns)] = None
    time_unit: Annotated[str, one_of(*CHOICES["time_unit"])] | None = None
    accel_unit: Annotated[str, one_of(*CHOICES["accel_unit"])] | None = None
    gyro_unit: Annotated[str, one_of(*CHOICES["gyro_unit"])] | None = None
    accel_scale: _Scale | None = None
    gyro_scale: _Scale | None = None
    emg_kind: Annotated[str, one_of(*CHOICES["emg_kind"])] | None = None
    gravity: Annotated[str, one_of(*CHOICES["gravity"])] | None = None
    decimal: Annotated[str, one_of(*CHOICES["decimal"])] | None = None

    def __post_init__(self) -> None:
        for unit, scale in RIVALS[:2]:
            if getattr(self, unit) and getattr(self, scale):
                raise ValueError(f"give {unit} or {scale}, not both")


@dataclass(frozen=True, kw_only=True)
class Case(Settings):
    """Settings for the files whose pattern fields each have one of these values."""

    when: dict[str, tuple[_Text, ...]]


@dataclass(frozen=True, kw_only=True)
class SpanTable:
    """A file with a row for each labelled span."""

    file: Annotated[str, Then(patterns.checked)]
    label_column: _Text
    start_column: _Text
    stop_column: _Text
    unit: Annotated[str, one_of("rows", "s", "ms")]
    join: dict[str, _Text] = field(default_factory=dict)  # the column that holds each pattern field
    first_row: Annotated[int, MustBe("0 or 1", ge=0, le=1)] = 1
    stop_row_included: Bool = True
    times_from: Annotated[str, one_of("start", "clock")] = "start"


@dataclass(frozen=True, kw_only=True)
class Labels:
    """With neither a column nor a table, the label is the pattern's {label}."""

    column: _Text = None
    table: SpanTable | None = None
    names: dict[str, str] = field(default_factory=dict)  # by code
    unlabelled: tuple[_Text, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Description(Settings):
    name: str = ""
    pattern: Annotated[Any, Then(_patterns)] = ()  # the first that fits a path is used
    exclude: tuple[str, ...] = ()
    sensors: dict[str, Settings] = field(default_factory=dict)
    cases: tuple[Case, ...] = ()
    labels: Labels = Labels()
    splits: dict[str, tuple[_Text, ...]] = field(default_factory=dict)  # the subjects of each

    def __post_init__(self) -> None:
        super().__post_init__()
        table = self.labels.table
        if table and self.labels.column:
            raise ValueError("labels come from a column or from a table, not from both")
        needs = {
            "splits": ["subject"] if self.splits else [],
            "cases": [name for case in self.cases for name in case.when],
            "labels.table": [*table.join, *patterns.field_names(table.file)] if table else [],
        }
        for key, names in needs.items():
            for pattern in self.pattern or [None]:
                if lacking := [name for name in names if name not in patterns.field_names(pattern)]:
                    raise ValueError(f"{key} needs the pattern to have the field {{{lacking[0]}}}")
        split_of: dict[str, str] = {}
        for split, subjects in self.splits.items():
            for subject in map(patterns.canonical, subjects):
                if split_of.setdefault(subject, split) != split:
                    raise ValueError(f"subject {subject} is in two splits, {split_of[subject]} and {split}")

    @property
    def names_sensor_columns(self) -> bool:
        """Whether it says which sensors stand side by side in each file."""
        return any(one.accel_columns or one.emg_columns for one in self.sensors.values())

    def sensor_named(self, name: str) -> Settings | None:
        return next((own for key, own in self.sensors.items() if words_of(key) == words_of(name)), None)

    def split_of(self, subject: str) -> str | None:
        wanted = patterns.canonical(subject)
        return next((s for s, own in self.splits.items() if wanted in map(patterns.canonical, own)), None)

    def settings_for(self, sensor: str | None, path_fields: Mapping[str, str], flags: Overrides) -> Settings:
        """The dataset's settings, then the sensor's, then those of each case that applies, then the flags."""
        cases = [
            case
            for case in self.cases
            if all(
                patterns.canonical(path_fields.get(name, "")) in map(patterns.canonical, values)
                for name, values in case.when.items()
            )
        ]
        settled: dict[str, Any] = {}
        for level in (self, self.sensor_named(sensor or ""), *cases, flags):
            given = _given(level)
            for pair in RIVALS:
                if given.keys() & pair:
                    settled = {name: value for name, value in settled.items() if name not in pair}
            settled |= given
        return Settings(**settled)


def as_overrides(settings: Settings, flags: Overrides) -> Overrides:
    return replace(flags, **{name: value for name, value in _given(settings).items() if name != "segment"})


def _given(level: object) -> dict[str, Any]:
    values = {one.name: getattr(level, one.name, None) for one in fields(Settings)}
    return {name: value for name, value in values.items() if value is not None}


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def load_description(path: Path, flags: Overrides) -> Description:
    """Raises ValueError, also for a draft with a mark that neither the user nor a flag has settled."""
    return load_toml(path, Description, VERSION, f"the description {path}", partial(_finished, flags))


def _finished(flags: Overrides, document: dict[str, Any]) -> dict[str, Any]:
    settled = {*_given(flags), *(["pattern"] if flags.pattern else [])}
    settled |= {name for pair in RIVALS if settled & set(pair) for name in pair}
    answered = settled & set(unknown_keys(document))
    document = {key: value for key, value in document.items() if key not in answered}
    if missing := list(unknown_keys(document)):
        raise ValueError(f'it is unfinished. Replace the "{UNKNOWN}" of {", ".join(missing)}')
    return document


def unknown_keys(document: Mapping[str, Any], above: str = "") -> Iterator[str]:
    """The keys that a draft marks as not worked out."""
    for key, value in document.items():
        if isinstance(value, Mapping) and key != "names":
            yield from unknown_keys(value, f"{above}{key}.")
        elif value == UNKNOWN or (key == "pattern" and "{" + UNKNOWN in str(value).replace("{{", "")):
            yield above + key
