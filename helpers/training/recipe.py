"""What a run needs to know: how to optimise, and what to learn."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
import torch
from torch import Tensor

from helpers.errors import check_choice, check_flag, check_number


@dataclass(frozen=True)
class Recipe:
    """Optimiser, schedule and stopping rules.

    The rate warms up, holds, and falls linearly to zero over the last `decay` share of the steps.
    The model is scored `checks` times. After `patience` checks without a better validation score,
    the run stops if the best training score leads the best validation score by `gap` points.
    """

    steps: int = 1000
    batch: int = 16
    optimiser: str = "muon"
    rate: float = 5e-3
    weight_decay: float = 0.05
    warmup: int = 30
    decay: float = 0.8
    clip: float = 1.0
    checks: int = 10
    patience: int = 4
    gap: float = 5.0
    seed: int = 0
    bfloat16: bool = True
    compile: bool = False

    def __post_init__(self) -> None:
        check_choice("optimiser", self.optimiser, ("muon", "adamw"))
        for name in ("steps", "batch", "warmup", "checks", "patience"):
            check_number(name, getattr(self, name), 1, whole=True)
        for name in ("rate", "weight_decay", "clip", "gap"):
            check_number(name, getattr(self, name), 0)
        for name in ("bfloat16", "compile"):
            check_flag(name, getattr(self, name))
        check_number("decay", self.decay, 0, 1)
        check_number("seed", self.seed, 0, 2**32 - 1, whole=True)

    def rate_at(self, step: int) -> float:
        falling = (1 - step / self.steps) / self.decay if self.decay else 1
        return self.rate * min((step + 1) / self.warmup, 1, falling)


@dataclass(frozen=True)
class Preset:
    """Three frozen dataclasses, whose fields together are the settings of a run."""

    model: Any
    recipe: Recipe
    curriculum: Any

    def changed(self, **settings: Any) -> Self:
        """This preset with some settings replaced. A misspelt one is an error."""
        parts = self.model, self.recipe, self.curriculum
        for name in settings:
            check_choice("setting", name, [key for part in parts for key in asdict(part)])
        return type(self)(
            *(
                replace(part, **{k: v for k, v in settings.items() if hasattr(part, k)})
                for part in parts
            )
        )


class Task(Protocol):
    """Data and objective. Scores are in points, and higher is better."""

    #: What identifies the task; a checkpoint of another task is not resumed.
    description: dict[str, Any]
    #: The validation score of a trivial guess. A run that stays below it has stalled.
    floor: float

    def draw(self, step: int) -> tuple[Tensor, ...]:
        """A step's random choices as CPU tensors (B, ...). They depend only on seed and step."""

    def loss(self, model: Any, *drawn: Tensor) -> Tensor:
        """The mean loss per sample. It must not read tensors back, as a CUDA graph replays it."""

    def scores(self, model: Any) -> tuple[float, float]:
        """The training and validation scores."""


def step_generator(*key: int) -> torch.Generator:
    """An independent generator for each key, such as (seed, step), so that resuming is exact."""
    return torch.Generator().manual_seed(int(np.random.SeedSequence(key).generate_state(1)[0]))


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch's global CPU generator, which weight initialisers use, and restore it after."""
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        yield


def describe_data(name: str, train: Tensor) -> dict[str, Any]:
    """What tells one training set from another, for `Task.description`."""
    return {
        "dataset": name,
        "data_hash": hashlib.sha256(train.cpu().contiguous().numpy().data).hexdigest()[:12],
    }


def epoch_indices(size: int, recipe: Recipe, step: int) -> Tensor:
    """The samples of one step, walking through a fresh permutation of `size` in every epoch."""
    first, offset = divmod(step * recipe.batch, size)
    epochs = range(first, first + (offset + recipe.batch - 1) // size + 1)
    orders = [torch.randperm(size, generator=step_generator(recipe.seed, e, 1)) for e in epochs]
    return torch.cat(orders)[offset : offset + recipe.batch]
