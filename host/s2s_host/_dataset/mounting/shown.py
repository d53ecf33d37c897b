"""A mounting as plain data, and as a line for people."""

from typing import Any

import numpy as np

from s2s_host._dataset.mounting.take import Mounting

_MOST_BLIND = 0.35  # an axis within 20° of the determined directions counts as determined


def as_json(mounting: Mounting | None) -> dict[str, Any] | None:
    if mounting is None:
        return None
    lever = mounting.first
    known = np.linalg.norm(lever.blind, axis=0) <= _MOST_BLIND

    def by_axis(values_m: Any) -> list[float | None]:
        return [round(float(value), 4) if sure else None for value, sure in zip(values_m, known, strict=True)]

    at_s = mounting.changed_at_s
    return {
        "lever_arm_m": by_axis(lever.arm_m),
        "uncertainty_m": by_axis(np.sqrt(lever.covariance.diagonal())),
        "length_m": round(lever.length_m, 4),
        "length_uncertainty_m": round(lever.error_m(lever.arm_m), 4),
        "undetermined": lever.blind.round(3).tolist(),
        "changed_at_s": None if at_s is None else round(at_s, 3),
    }


def line(shown: dict[str, Any]) -> str:
    """From what `as_json` gives."""
    axes = [
        f"{axis} undetermined" if value is None else f"{axis} {100 * value:.1f} ± {100 * error:.1f}"
        for axis, value, error in zip("xyz", shown["lever_arm_m"], shown["uncertainty_m"], strict=True)
    ]
    length = f"{100 * shown['length_m']:.1f} ± {100 * shown['length_uncertainty_m']:.1f} cm"
    bound = "at least " if shown["undetermined"] else ""
    when = "" if shown["changed_at_s"] is None else ", before the change"
    return f"lever arm {bound}{length} ({', '.join(axes)}){when}"
