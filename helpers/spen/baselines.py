"""Completions that need no training."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from helpers.metrics import iou
from helpers.spen.completers import check_fonts

THRESHOLDS = torch.arange(1, 100) / 100


@dataclass(frozen=True)
class AverageBaseline:
    """Eq. 8: each letter's mean training image, cut at the threshold that validates best."""

    mean: Tensor
    validation_curve: Tensor

    @classmethod
    def fit(cls, train: Tensor, validation: Tensor) -> Self:
        mean = train.mean(0)
        cuts = (mean >= THRESHOLDS[:, None, None, None]).float()
        both = torch.einsum("tlhw,flhw->tfl", cuts, validation)
        either = cuts.sum((2, 3))[:, None] + validation.sum((2, 3)) - both
        return cls(mean, 100 * (both / either.clamp(min=1)).mean((1, 2)))

    @property
    def threshold(self) -> float:
        return round(THRESHOLDS[self.validation_curve.argmax()].item(), 2)

    @property
    def letters(self) -> Tensor:
        return (self.mean >= self.threshold).float()

    def score(self, glyphs: Tensor) -> float:
        """Mean IoU in points. No mask matters, as the guess ignores the visible letters."""
        return 100 * iou(self.letters, glyphs).mean().item()

    def complete(self, glyphs: Tensor, visible: Tensor) -> Tensor:
        check_fonts(glyphs, visible)
        return torch.where(visible[..., None, None], glyphs, self.letters.to(glyphs))


@dataclass(frozen=True)
class NearestFont:
    """Copy the hidden letters of the training font whose visible letters overlap most."""

    train: Tensor

    @property
    def device(self) -> torch.device:
        return self.train.device

    def complete(self, glyphs: Tensor, visible: Tensor) -> Tensor:
        check_fonts(glyphs, visible)
        shown = visible[..., None, None]
        known = torch.where(shown, glyphs, 0).flatten(1)
        both = known @ self.train.flatten(1).T
        either = known.sum(1, keepdim=True) + visible.float() @ self.train.sum((2, 3)).T - both
        return torch.where(shown, glyphs, self.train[(both / either.clamp(min=1)).argmax(1)])
