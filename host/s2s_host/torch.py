"""PyTorch tools: a dataset of judged windows, a best-first sampler, and a differentiable physics loss.

Needs the `torch` extra. docs/training.md has the details.
"""

from s2s_host import _extras

try:
    _extras.require("torch", "torch", __name__)
except _extras.MissingExtra as _missing:
    raise ImportError(str(_missing), name="torch") from None

from s2s_host._training.curriculum import CurriculumSampler
from s2s_host._training.dataset import Window, WindowDataset
from s2s_host._training.loss import physics_loss

__all__ = ["CurriculumSampler", "Window", "WindowDataset", "physics_loss"]
