"""Overlap scores for binary images, and their uncertainty."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor


def iou(guess: Tensor, truth: Tensor) -> Tensor:
    """Intersection over union of images (..., H, W), in [0, 1]; 1 if both are blank.

    Probabilities give the soft IoU, which is differentiable.
    """
    both = (guess * truth).sum((-2, -1))
    either = guess.sum((-2, -1)) + truth.sum((-2, -1)) - both
    return torch.where(either > 0, both / either.clamp(min=1e-6), 1.0)


def mean_over_hidden(values: Tensor, visible: Tensor) -> Tensor:
    """Average (B, ...) values over each sample's hidden parts, giving (B,)."""
    hidden = (~visible).expand_as(values).flatten(1)
    return (values.flatten(1) * hidden).sum(1) / hidden.sum(1).clamp(min=1)


def font_similarity(some: Tensor, others: Tensor) -> Tensor:
    """Whole-font IoU of every pair: (A, ...) and (B, ...) give (A, B)."""
    a, b = some.flatten(1).float(), others.flatten(1).float()
    both = a @ b.T
    return both / (a.sum(1, keepdim=True) + b.sum(1) - both).clamp(min=1)


def bootstrap_interval(scores: ArrayLike, seed: int = 0) -> tuple[float, float]:
    """The 95% percentile-bootstrap interval of the mean of per-font scores."""
    values = np.asarray(scores)
    means = np.random.default_rng(seed).choice(values, (2000, len(values))).mean(1)
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)
