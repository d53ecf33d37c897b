"""Writes host/twin/constants.h from the reference's modules, so that no constant is copied by hand."""

import re
from pathlib import Path

import numpy as np

from s2s_host._laws import maths, v2
from s2s_host._laws.v1 import coupling, emg, heartbeat, integrity, lead, limits, motion, rigid, spectrum

FOLDER = Path(__file__).resolve().parents[1] / "host" / "twin"
TARGET = FOLDER / "constants.h"
# In C, a constant has its module's prefix, and no leading underscore.
_MODULES = {
    "AXES": v2.axes,
    "COUPLING": coupling,
    "EMG": v2.emg,
    "HEARTBEAT": heartbeat,
    "HUM": emg,
    "INTEGRITY": integrity,
    "LEAD": lead,
    "LIMB": v2.limb,
    "LIMITS": limits,
    "MATHS": maths,
    "MOTION": motion,
    "RIGID": rigid,
    "RIPPLE": v2.lead,
    "SPECTRUM": spectrum,
    "WIRING": v2.wiring,
}


def source() -> str:
    code = "".join(path.read_text("utf-8") for path in FOLDER.glob("*.[ch]") if path != TARGET)
    used = set(re.findall(r"\w+", code))
    lines = ["/* The reference's constants. Written by tools/make_twin_constants.py: do not edit. */", ""]
    for prefix, module in _MODULES.items():
        for own, value in vars(module).items():
            if (name := f"{prefix}_{own.lstrip('_')}") not in used:
                continue
            if np.ndim(value):
                values = ", ".join(repr(one + 0) for one in np.ravel(value).tolist())
                lines.append(f"static const double {name}[] = {{{values}}};")
            else:
                lines.append(f"#define {name} {value!r}")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    TARGET.write_text(source(), "utf-8")
