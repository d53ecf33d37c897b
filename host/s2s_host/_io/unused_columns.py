"""Says why each column that is no part of a recording was left out."""

import re
from collections import Counter

from s2s_host._io.layouts import MOTION, Column, Layout, words_of
from s2s_host._io.request import Overrides, flag

_OUR_VERDICTS = {"window", "score", "tier", "authenticity"}
_OTHER_QUANTITIES = {
    "a magnetometer": r"\bmag|compass",
    "an orientation": r"quat|euler|\b(roll|pitch|yaw|q ?[wxyz0-3])\b|orient|attitude|angle",
    "a temperature": r"\btemp(erature)?\b",
    "air pressure": r"pressure|\bbaro",
    "a battery level": r"\bbatt",
    "the heart's activity": r"\b(ecg|ppg|hr|heart ?rate)\b",
}
_SENSORS = {"accel": "accelerometer", "linear": "accelerometer", "gyro": "gyro", "gravity": "gravity"}


def unused_columns(
    layouts: list[Layout], used: list[set[int]], roles: set[str], overrides: Overrides
) -> dict[str, str]:
    """`used` holds each layout's indices that were read, and `roles` what the recording has."""
    reasons = {}
    for layout, indices in zip(layouts, used, strict=True):
        table, names = layout.table, Counter(column.name for column in layout.columns)
        is_export = set(names) >= _OUR_VERDICTS
        in_triples = {c.index for role in MOTION for triple in layout.triples(role).values() for c in triple}
        for column in layout.columns:
            is_padding = column.name == f"column {column.index + 1}" and not any(
                table.first_cells(column.index)
            )
            if column.index in indices or is_padding:
                continue
            name = column.name if names[column.name] == 1 else f"{column.name} (column {column.index + 1})"
            if is_export and column.name in _OUR_VERDICTS:
                reason = "an earlier verdict; the samples are judged afresh"
            elif column.role in MOTION and column.index not in in_triples:
                reason = f"not one of a full x, y and z of {_SENSORS[column.role]} columns"
            else:
                reason = _reason(layout, column, roles, overrides)
            reasons[f"{table.path.name}: {name}" if len(layouts) > 1 else name] = reason
    return reasons


def _reason(layout: Layout, column: Column, roles: set[str], overrides: Overrides) -> str:
    role = column.role
    keyword = f"{'accel' if role == 'linear' else role}_columns"
    given = getattr(overrides, keyword, None)
    is_another_imus = given and role in MOTION and len(layout.imus()) > 1
    if given is not None and not is_another_imus and ("accel" in roles or role == "emg"):
        return f"{flag(keyword)}, or the dataset's description, leaves it out"
    if role in MOTION:
        return _motion_reason(layout, column, roles)
    if role in ("time", "counter"):
        if not any(layout.table.first_cells(column.index)):
            return "it is empty in the first rows"
        return "the samples are timed by another column, or by a rate"
    if role == "label":
        if "label" in roles:
            return "the labels come from another column"
        return f"not chosen as the labels; {flag('label_column')} chooses"
    if role == "metadata" and layout.table.parts:
        return "it does not hold one value throughout the recording, or belongs to another table"
    if role == "metadata":
        return "it does not hold one value throughout the recording"
    words = words_of(column.name)
    for quantity, pattern in _OTHER_QUANTITIES.items():
        if re.search(pattern, words):
            return f"named as {quantity}, which is not judged"
    if "exg" in words:
        return f"it could be EEG, ECG or EMG; if it is EMG, name it with {flag('emg_columns')}"
    if column.unit == "counts" and layout.tool:
        return "raw counts without a calibration"
    return "nothing says that it holds time, acceleration, angular rate, EMG or labels"


def _motion_reason(layout: Layout, column: Column, roles: set[str]) -> str:
    if "accel" not in roles:
        return "the recording is EMG alone, without an accelerometer"
    if column.role == "gravity" and len(layout.imus()) < 2:
        return "gravity was not added to the acceleration, which is taken to hold it"
    if column.role == "linear" and (layout.triples("accel") or len(layout.imus()) < 2):
        return "acceleration without gravity; the acceleration with gravity is used"
    if column.role == "gyro" and "gyro" not in roles:
        return f"its name does not tie it to this accelerometer; {flag('gyro_columns')} does"
    if len(layout.imus()) > 1:
        return f"another IMU's; {flag('sensor')} chooses"
    return f"another set of {_SENSORS[column.role or '']} columns is used"
