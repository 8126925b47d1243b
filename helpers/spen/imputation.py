"""`impute`: fill a table's NaNs with a SPEN that learns from the table itself.

The first guess blends the minimum of a quadratic energy, which holds the linear relations between
columns, with what similar rows hold. A step down a learned energy refines it. All that is not
linear is kept only as far as held-out cells bear it out.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from helpers.errors import InputError, check_number
from helpers.spen.inference import Energy, trained_iterates, weighted_loss
from helpers.spen.model import EnergyModel, InferenceConfig
from helpers.spen.quadratic import Quadratic, choose_ridge, fit_quadratic
from helpers.training import Recipe, Run, epoch_indices, seeded, step_generator

MIN_ROWS, MAX_COLUMNS = 10, 500
_FITTED_ROWS, _SCORED_ROWS = 10_000, 2000
_WIDTH = 128
_NEIGHBOURS = 24


class TableSpen(EnergyModel):
    kind = "table"

    def __init__(self, quadratic: Quadratic, rows: Tensor, seen: Tensor) -> None:
        super().__init__(InferenceConfig(inference_steps=1, inner_rate=0.3, bounded=False))
        self.remember(quadratic, rows, seen)
        columns = rows.shape[1]
        self.sharpness, self.locality = nn.Parameter(torch.zeros(())), nn.Parameter(torch.zeros(()))
        self.row, self.mask = nn.Linear(columns, _WIDTH), nn.Linear(columns, _WIDTH, bias=False)
        self.hidden = nn.ModuleList(nn.Linear(_WIDTH, _WIDTH) for _ in range(2))
        self.readout = nn.Linear(_WIDTH, _WIDTH)
        for weight in self.readout.parameters():  # so that training starts at the first guess
            nn.init.zeros_(weight)

    def remember(self, quadratic: Quadratic, rows: Tensor, seen: Tensor) -> None:
        self.quadratic, self.rows, self.seen = quadratic, quadratic.minimise(rows, seen), seen

    def begin(self, known: Tensor, visible: Tensor) -> tuple[Tensor, Energy]:
        linear, shown = self.quadratic.minimise(known, visible), visible.float()
        start = linear.lerp(self._from_neighbours(linear, shown), (4 * self.locality - 1).sigmoid())
        return start, partial(self.energy, self.mask(1 - shown))

    def _from_neighbours(self, linear: Tensor, shown: Tensor) -> Tensor:
        """The weighted mean of what similar rows hold: one mean-shift step on a kernel energy."""
        known = linear * shown
        distances = torch.addmm(known.square().sum(1, True), shown, self.rows.square().T)
        distances = distances.addmm_(known, self.rows.T, alpha=-2).clamp_(min=1e-3)
        nearest = distances.topk(min(_NEIGHBOURS, len(self.rows)), largest=False)
        # In training the nearest row is the row itself, with the answer in it.
        distances, index = (part[:, int(self.training) :] for part in nearest)
        weights = (-(4 * self.sharpness + 1).exp() * distances / distances[:, 5:6]).softmax(1)
        weights = weights[..., None] * self.seen[index]
        return ((weights * self.rows[index]).sum(1) + 1e-4 * linear) / (weights.sum(1) + 1e-4)

    def energy(self, context: Tensor, rows: Tensor) -> Tensor:
        h = F.silu(2 * self.row(rows.asinh()) + context)
        for layer in self.hidden:
            h = h + F.silu(layer(F.dropout(h, 0.1, self.training)))
        return (h * self.readout(h)).sum(1)


@dataclass
class _TableTask:
    """Hide some of the `taught` cells and predict them. The `held` cells only score."""

    values: Tensor
    taught: Tensor
    held: Tensor
    recipe: Recipe
    floor = -float("inf")

    def __post_init__(self) -> None:
        self.description: dict[str, Any] = {}

    def draw(self, step: int) -> tuple[Tensor, ...]:
        rows = epoch_indices(len(self.values), self.recipe, step)
        generator = step_generator(self.recipe.seed, step)
        noise = torch.rand(len(rows), self.values.shape[1], generator=generator)
        return rows, noise < max(0.15, 1 / noise.shape[1])

    def loss(self, model: TableSpen, *drawn: Tensor) -> Tensor:
        (rows, hide), truth = drawn, self.values[drawn[0]]
        iterates = trained_iterates(model(truth, self.taught[rows] & ~hide))
        errors = weighted_loss(
            [F.huber_loss(x, truth, reduction="none", delta=2) for x in iterates]
        )
        return (errors * (asked := self.taught[rows] & hide)).sum() / asked.sum().clamp(min=1)

    def _scored(self) -> list[Tensor]:
        return [part[:_SCORED_ROWS] for part in (self.values, self.taught, self.held)]

    def scores(self, model: TableSpen) -> tuple[float, float]:
        values, taught, held = self._scored()
        miss = (model(values, taught)[-1] - values)[held]
        return (-100 * miss.square().mean().item(),) * 2

    @torch.no_grad()
    def trust(self, model: TableSpen) -> float:
        """How far to go beyond the linear guess: what fits the held cells, less when in doubt."""
        values, taught, held = self._scored()
        start = model.quadratic.minimise(values, taught)[held]
        step, wanted = model(values, taught)[-1][held] - start, values[held] - start
        size = step.square().sum().clamp(min=1e-12)
        share = step @ wanted / size
        error = (step * (wanted - share * step)).norm() / size
        return (share - error / 2).clamp(0, 1).item()


def _fill(values: Tensor, observed: Tensor, seed: int, progress: bool) -> Tensor:
    """Standardised `values`, zero where missing, with the missing ones estimated."""
    generator = step_generator(seed)
    rows = torch.randperm(len(values), generator=generator)
    rows = rows[observed[rows].any(1)][:_FITTED_ROWS]
    sample, seen = values[rows], observed[rows]
    share = min(0.15, 8000 / seen[:_SCORED_ROWS].numel())
    held = seen & (torch.rand(seen.shape, generator=generator) < share)
    held[_SCORED_ROWS:] = False
    ridge = choose_ridge(sample, seen)
    whole = fit_quadratic(sample, seen, ridge)
    if held.sum() < 30 or len(rows) < MIN_ROWS or values.shape[1] == 1:
        return whole.minimise(values, observed)
    steps = int(np.clip(len(rows), 200, 1000))
    recipe = Recipe(steps, 128, rate=4e-3, weight_decay=0.1, gap=1e9, seed=seed, bfloat16=False)
    with seeded(seed):
        model = TableSpen(fit_quadratic(sample * ~held, seen & ~held, ridge), sample, seen & ~held)
    task = _TableTask(sample, seen & ~held, held, recipe)
    trust = task.trust(Run(model, task, recipe, progress=progress).finish())
    model.remember(whole, sample, seen)
    filled = whole.minimise(values, observed)
    with torch.no_grad():
        for rows in (observed.any(1) & ~observed.all(1)).nonzero()[:, 0].split(1024):
            filled[rows] = filled[rows].lerp(model(values[rows], observed[rows])[-1], trust)
    return filled


def _numbers(table: Any) -> np.ndarray:
    """The table as float64. Raises `InputError` if it cannot be filled."""
    if np.ndim(table) != 2:
        raise InputError(f"The table must have rows and columns, not {np.ndim(table)} axes.")
    frame = pd.DataFrame(table).infer_objects()
    if len(frame) < MIN_ROWS or not 0 < frame.shape[1] <= MAX_COLUMNS:
        raise InputError(
            f"The table has {len(frame)} rows and {frame.shape[1]} columns. "
            f"It needs at least {MIN_ROWS} rows, and 1 to {MAX_COLUMNS} columns."
        )
    for name, column in frame.items():
        if column.isna().all():
            raise InputError(f"Column {name!r} is entirely missing. Drop it.")
        if column.dtype.kind not in "biuf":
            raise InputError(f"Column {name!r} is not numeric ({column.dtype}). Drop or encode it.")
    numbers = frame.to_numpy(float, na_value=np.nan)
    if len(infinite := np.argwhere(np.isinf(numbers))):
        row, column = infinite[0]
        raise InputError(
            f"Column {frame.columns[column]!r} is infinite in row {frame.index[row]}. Make it NaN."
        )
    return numbers


def impute(table: Any, seed: int = 0, progress: bool = False) -> Any:
    """A copy of a 2-D array or DataFrame with its NaNs filled. Observed values are untouched.

    Estimates stay within each column's observed range, and do not depend on its units.
    """
    check_number("seed", seed, 0, whole=True)
    numbers = _numbers(table)
    missing, low, high = np.isnan(numbers), np.nanmin(numbers, 0), np.nanmax(numbers, 0)
    varied, estimates = high > low, np.tile(low, (len(numbers), 1))
    if missing[:, varied].any():
        unit = (numbers - low)[:, varied] / (high - low)[varied]
        mean, spread = np.nanmean(unit, 0), np.nanstd(unit, 0)
        # Rounding removes the last digits, in which a change of units would otherwise show.
        standard = torch.from_numpy(np.nan_to_num((unit - mean) / spread).round(5)).float()
        with torch.inference_mode(False), torch.enable_grad():
            filled = _fill(standard.clone(), torch.from_numpy(~missing[:, varied]), seed, progress)
        estimates[:, varied] += (filled.double().numpy() * spread + mean) * (high - low)[varied]
    estimates = estimates.clip(low, high)
    if not isinstance(table, pd.DataFrame):
        dtype = np.asarray(table).dtype
        return np.where(missing, estimates, numbers).astype(dtype if dtype.kind == "f" else float)
    result = table.copy()
    for index in np.flatnonzero(missing.any(0)):
        column = table.iloc[:, index].infer_objects()
        values = estimates[:, index] if column.dtype.kind == "f" else estimates[:, index].round()
        result.isetitem(
            index, column.mask(missing[:, index], pd.array(values).astype(column.dtype))
        )
    return result
