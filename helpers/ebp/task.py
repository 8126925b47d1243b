"""Train a process on any source of sets, with the project's training loop."""

import math
from dataclasses import asdict
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.distributions import Normal, kl_divergence

from helpers.ebp.process import Process, draw_theta
from helpers.files import Pathlike
from helpers.hardware import default_device
from helpers.training import Preset, Run, seeded, step_generator

_SCORED_SETS = 64


class Sets(Protocol):
    """A source of sets."""

    @property
    def description(self) -> dict[str, Any]:
        """What identifies the data."""

    def draw(self, split: str, count: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        """The random choices for `count` sets of "train" or "validation", on the CPU."""

    def realise(self, *drawn: Tensor) -> tuple[Tensor, Tensor | None, Tensor, Tensor]:
        """Values x and indices t to explain, x as the encoder sees it, and the context mask.

        The points come in random order. Only the first `scored_points` are explained.
        """

    @property
    def scored_points(self) -> int: ...


class ProcessTask:
    """A conditional process learns to complete: its prior is q(theta | context), not N(0, I)."""

    floor = -float("inf")

    def __init__(self, sets: Sets, plan: Preset) -> None:
        self.sets, self.recipe, self.objective = sets, plan.recipe, plan.curriculum
        self.description = asdict(plan.curriculum) | sets.description

    def draw(self, step: int) -> tuple[Tensor, ...]:
        return self.sets.draw("train", self.recipe.batch, step_generator(self.recipe.seed, step))

    def _encode(
        self, model: Process, *drawn: Tensor
    ) -> tuple[Tensor, Tensor | None, Normal, Normal]:
        x, t, seen, context = self.sets.realise(*drawn)
        points, count = model.encoder.points(seen, t), self.sets.scored_points
        from_context = model.encoder(points, context)
        if t is None:
            zeros = torch.zeros_like(from_context.loc)
            return x[:, :count], None, from_context, Normal(zeros, zeros + 1, validate_args=False)
        return (
            x[:, :count],
            t[:, :count],
            model.encoder(points, torch.ones_like(context)),
            from_context,
        )

    def loss(self, model: Process, *drawn: Tensor) -> Tensor:
        return self.objective.loss(model, *self._encode(model, *drawn))

    def scores(self, model: Process) -> tuple[float, float]:
        """An estimate of the ELBO, in hundredths of a nat a point. It ranks checkpoints only."""
        found = []
        for split in ("train", "validation"):
            drawn = self.sets.draw(split, _SCORED_SETS, step_generator(0))
            x, t, posterior, prior = self._encode(model, *(part.to(model.device) for part in drawn))
            generator = torch.Generator(model.device).manual_seed(0)
            theta, data = draw_theta(posterior, generator), model.by_location(x)
            _, weights = model.propose(theta, t, 1024 if t is None else 16, generator)
            own = -model.given(theta, t)[0](data)
            log_z = weights.logsumexp(2, keepdim=True) - math.log(weights.shape[2])
            kl = kl_divergence(posterior, prior).sum(1).mean() / x.shape[1]
            found.append(100 * ((own - log_z).mean() - self.objective.kl_weight * kl).item())
        return found[0], found[1]


def prepare(plan: Preset, sets: Sets, out: Pathlike | None = None, progress: bool = True) -> Run:
    with seeded(plan.recipe.seed):
        model = Process(plan.model).to(default_device())
    return Run(model, ProcessTask(sets, plan), plan.recipe, out, progress)
