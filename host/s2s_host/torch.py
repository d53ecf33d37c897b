"""PyTorch tools: a dataset of judged windows, a best-first sampler, and a differentiable physics loss.

Needs the `torch` extra. docs/datasets.md has the details.
"""

from s2s_host._core import extras

try:
    extras.require("torch", "torch", __name__)
except extras.MissingExtra as _missing:
    raise ImportError(str(_missing), name="torch") from None

from s2s_host._training.dataset import CurriculumSampler, Window, WindowDataset
from s2s_host._training.loss import physics_loss

__all__ = ["CurriculumSampler", "Window", "WindowDataset", "physics_loss"]
