"""The quadratic energy of a Gaussian, fitted to rows with holes. Its minimum has a closed form."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

_ITERATIONS, _TOLERANCE = 25, 0.01
_SEARCHED_ROWS = 2000
_RIDGES = (1e4, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.03)
_CHUNK = 512


@dataclass(frozen=True)
class Quadratic:
    """E(z) = (z - mean) . precision (z - mean) / 2, for standardised rows in float64."""

    mean: Tensor
    precision: Tensor

    def _hidden_blocks(self, known: Tensor, visible: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each row's hidden columns (padded to one count), and the curvature and slope there."""
        columns = visible.byte().argsort(dim=1, stable=True)[:, : int((~visible).sum(1).max())]
        hidden = ~visible.gather(1, columns)
        block = self.precision[columns[:, :, None], columns[:, None]]
        block = block.where(hidden[:, :, None] & hidden[:, None], torch.eye(columns.shape[1]))
        slope = ((known - self.mean) * visible) @ self.precision
        return columns, block, slope.gather(1, columns) * hidden

    def minimise(self, known: Tensor, visible: Tensor) -> Tensor:
        """The rows, with hidden entries at their conditional means."""
        filled = []
        for rows, shown in zip(known.double().split(_CHUNK), visible.split(_CHUNK)):
            columns, block, slope = self._hidden_blocks(rows, shown)
            step = torch.cholesky_solve(slope[..., None], torch.linalg.cholesky(block))[..., 0]
            filled.append(rows.where(shown, self.mean).scatter_add(1, columns, -step))
        return torch.cat(filled).to(known.dtype)

    def refitted(self, known: Tensor, visible: Tensor, ridge: float, iterations: int) -> Self:
        """Expectation-maximisation, with `ridge` imaginary rows whose columns are unrelated."""
        count, width = known.shape
        for _ in range(iterations):
            filled = self.minimise(known, visible)
            scatter = (centred := filled - filled.mean(0)).T @ centred + ridge * torch.eye(width)
            for rows, shown in zip(known.split(_CHUNK), visible.split(_CHUNK)):
                columns, block, _ = self._hidden_blocks(rows, shown)
                doubt = torch.linalg.inv(block) * ~shown.gather(1, columns)[..., None]
                places = columns[:, :, None] * width + columns[:, None]
                scatter.view(-1).index_add_(0, places.flatten(), doubt.flatten())
            before = self.precision.diagonal()
            self = type(self)(filled.mean(0), torch.linalg.inv(scatter / (count + ridge)))
            if (self.precision.diagonal() / before - 1).abs().max() < _TOLERANCE:
                break
        return self

    @classmethod
    def unrelated(cls, width: int) -> Self:
        return cls(torch.zeros(width).double(), torch.eye(width).double())


def fit_quadratic(known: Tensor, visible: Tensor, ridge: float) -> Quadratic:
    return Quadratic.unrelated(known.shape[1]).refitted(known.double(), visible, ridge, _ITERATIONS)


def choose_ridge(known: Tensor, visible: Tensor) -> float:
    """The ridge that best predicts rows that were not fitted. The rows come in random order."""
    known, visible = known[:_SEARCHED_ROWS].double(), visible[:_SEARCHED_ROWS]
    count, width = known.shape
    folds = torch.arange(count) % 5
    errors = torch.zeros(len(_RIDGES))
    for fold in range(5 if known.numel() < 20_000 else 1):
        held, energy = folds == fold, Quadratic.unrelated(width)
        # Each cell of a held-out row is hidden once, along with a tenth of the others.
        turn = (torch.arange(count)[held, None] + torch.arange(width)) % min(width, 10)
        for index, ridge in enumerate(_RIDGES):  # each starts where the last one ended
            energy = energy.refitted(known[~held], visible[~held], ridge, _ITERATIONS // 5)
            for hide in (turn == part for part in range(min(width, 10))):
                miss = energy.minimise(known[held], visible[held] & ~hide) - known[held]
                errors[index] += miss[visible[held] & hide].square().sum()
    return _RIDGES[errors.argmin()]
