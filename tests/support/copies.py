"""The ways in which samples change on being copied. Each takes rows and their rate, and gives both anew."""

import numpy as np
from scipy.signal import resample_poly


def interpolated(rows, rate_hz, ratio=1.28):
    at = np.arange(0.37, len(rows) - 1, 1 / ratio)
    return np.column_stack([np.interp(at, np.arange(len(rows)), one) for one in rows.T]), rate_hz * ratio


def rescaled(rows, rate_hz):
    """With a gain and an offset of its own for each channel, and saved to five digits."""
    rows = rows * np.linspace(0.1, 3, rows.shape[1]) + 1
    step = 1e-5 * np.abs(rows).max(axis=0)
    return np.rint(rows / step) * step, rate_hz


COPIES = {
    "unchanged": lambda rows, rate_hz: (rows, rate_hz),
    "rescaled": rescaled,
    "interpolated up": interpolated,
    "interpolated down": lambda rows, rate_hz: interpolated(rows, rate_hz, 0.8),
    "filtered down": lambda rows, rate_hz: (resample_poly(rows, 3, 5, padtype="line"), rate_hz * 0.6),
    "every other row": lambda rows, rate_hz: (rows[::2], rate_hz / 2),
}
