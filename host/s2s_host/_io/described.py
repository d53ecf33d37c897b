"""Applies a dataset's description and its path pattern to one recording, before and after it is read."""

from dataclasses import dataclass, replace
from pathlib import Path

from s2s_host._core.names import segment_name
from s2s_host._core.recording import Annotation, Recording
from s2s_host._io.description import Description, Labels, as_overrides
from s2s_host._io.layouts import file_role, segment_in, words_of
from s2s_host._io.lookup import mismatch, path_fields
from s2s_host._io.pattern import canonical
from s2s_host._io.request import Overrides, Source, flag
from s2s_host._io.signed_labels import labelled_by_path
from s2s_host._io.span_table import annotations_from, duration_s


@dataclass(frozen=True)
class Plan:
    """All that the flags, the description and the path say about one source."""

    source: Source
    overrides: Overrides  # for the readers
    fields: dict[str, str]
    segment: str | None
    labels: Labels
    notes: list[str]


def plan(source: Source, flags: Overrides, segment: str | None = None) -> Plan:
    """`segment` picks one of the described sensors, if the source does not."""
    described = source.described
    description = described.description if described else Description()
    fields = path_fields(source.paths, described, flags)
    if fields is None:
        raise ValueError(f"{source.paths[0]}: {mismatch(described, flags)}")
    notes = [described.note] if described else []
    if description.names_sensor_columns and not (source.sensor or flags.accel_columns or "sensor" in fields):
        wanted = flags.sensor or segment
        sensor = (
            chosen_sensor(description, wanted, not flags.sensor)
            if wanted
            else next(iter(description.sensors))
        )
        source = replace(source, sensor=sensor)
        if not wanted and len(description.sensors) > 1:
            names = ", ".join(description.sensors)
            notes.append(
                f"the file holds the IMUs {names}. This is {source.sensor}; {flag('sensor')} picks another"
            )
    labels = description.labels
    if flags.label_column or (flags.pattern and "label" in fields):
        # Names that the user did not write are not put on labels that the user chose.
        is_theirs = described and not described.is_recognised
        labels = replace(labels if is_theirs else Labels(), column=flags.label_column, table=None)
    settings = description.settings_for(
        source.sensor or fields.get("sensor"), _all_fields(source, fields), flags
    )
    overrides = replace(
        as_overrides(settings, flags), label_column=labels.column, pattern=None, description=None
    )
    is_one_triple = overrides.accel_columns and overrides.gyro_columns == overrides.accel_columns
    if is_one_triple and len(source.paths) == 1 and not flags.gyro_columns:
        if file_role(source.paths[0].stem)[0] == "gyro":
            raise ValueError(
                f"{source.paths[0]} holds a gyro: give it together with the accelerometer's file"
            )
        overrides = replace(overrides, gyro_columns=())
        notes.append("it has no gyro, since the gyro's file was not given with it")
    segment = segment_name(settings.segment) if settings.segment else None
    segment = segment or segment_in(fields.get("segment") or fields.get("sensor") or "")
    return Plan(source, overrides, fields, segment, labels, notes)


def _all_fields(source: Source, fields: dict[str, str]) -> dict[str, str]:
    """The description's rules speak of its own pattern's fields, even if a flag gives another pattern."""
    return fields | (path_fields(source.paths, source.described, Overrides()) or {})


def chosen_sensor(description: Description, wanted: str, is_segment: bool = False) -> str:
    """One of the described sensors: by its name, by its segment, or by its number from 1."""
    sensors = description.sensors
    for matches in (
        [name for name in sensors if words_of(name) == words_of(wanted)],
        [name for name, own in sensors.items() if words_of(own.segment or "") == words_of(wanted)],
        [
            name
            for name, own in sensors.items()
            if segment_in(own.segment or name) == (segment_in(wanted) or "")
        ],
        [name for number, name in enumerate(sensors, 1) if wanted == str(number)],
    ):
        if len(matches) == 1:
            return matches[0]
    problem = f"no one IMU was worn on the {wanted}" if is_segment else f"there is no IMU {wanted!r}"
    raise ValueError(f"{problem}. Choose from {', '.join(sensors)} with {flag('sensor')}")


def completed(recording: Recording, planned: Plan) -> Recording:
    """With its segment, metadata and labels. A signed take's own segment and metadata stand."""
    source, fields, notes = planned.source, planned.fields, list(planned.notes)
    metadata = {**recording.metadata, **fields, **source.metadata}
    if recording.provenance:
        notes += [
            f"its {key} is {text!r}, as the take says, and not {metadata[key]!r}, as its path says"
            for key, text in recording.metadata.items()
            if metadata[key] != text
        ]
        metadata |= recording.metadata
    annotations = _annotations(recording, planned, notes)
    if "label" in fields and not (planned.labels.column or planned.labels.table):
        del metadata["label"]  # it is the annotation
    if source.described and source.described.description.splits:
        subject = _all_fields(source, fields).get("subject", "")
        if split := source.described.description.split_of(subject):
            metadata["split"] = split
        else:
            notes.append(f"subject {subject} is in none of the description's splits")
    return replace(
        recording,
        segment=recording.segment if recording.provenance else planned.segment or recording.segment,
        metadata=metadata,
        annotations=_named(annotations, planned.labels, notes),
        reading=replace(recording.reading, notes=(*recording.notes, *notes)),
    )


def label_table_of(planned: Plan) -> Path | None:
    source = planned.source
    if not (planned.labels.table and source.described):
        return None
    return source.described.label_table(source.paths[0], _all_fields(source, planned.fields))


def _annotations(recording: Recording, planned: Plan, notes: list[str]) -> list[Annotation]:
    source, table = planned.source, planned.labels.table
    if table and source.described:
        if (path := label_table_of(planned)) is None:
            raise ValueError(
                f"{source.paths[0]}: its label table, {table.file}, is neither beside nor above it"
            )
        return annotations_from(path, table, _all_fields(source, planned.fields), recording, notes)
    if "label" in planned.fields and not planned.labels.column:
        if recording.provenance:
            return labelled_by_path(recording, planned.fields["label"], duration_s(recording), notes)
        if recording.annotations:
            notes.append("the label in its path takes the place of the labels in the file")
        return [Annotation(0.0, duration_s(recording), planned.fields["label"])]
    return list(recording.annotations)


def _named(annotations: list[Annotation], labels: Labels, notes: list[str]) -> tuple[Annotation, ...]:
    names = {canonical(code): name for code, name in labels.names.items()}
    unlabelled = set(map(canonical, labels.unlabelled))
    kept = [one for one in annotations if canonical(one.label) not in unlabelled]
    if names and (nameless := sorted({one.label for one in kept if canonical(one.label) not in names})):
        notes.append(
            f"labels that the description has no name for, kept as they are: {', '.join(nameless[:12])}"
        )
    return tuple(one._replace(label=names.get(canonical(one.label), one.label)) for one in kept)
