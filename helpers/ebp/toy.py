"""One-dimensional toy processes whose true density is known, and densities by quadrature."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from helpers.ebp.objective import Objective
from helpers.ebp.process import Process, ProcessConfig, draw_theta
from helpers.ebp.task import prepare
from helpers.errors import check_choice
from helpers.files import Pathlike
from helpers.training import Preset, Recipe

NOISE, POINTS = 0.1, 30
GRID = torch.linspace(-3, 3, 241)
#: The two branches at t, given a set's own two uniform numbers u. Only "family" reads them.
BRANCHES: dict[str, Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]] = {
    "lines": lambda t, u: (0 * t + 0.5, 0 * t - 0.5),
    "waves": lambda t, u: ((2 * t).sin(), (2 * t).cos()),
    "circle": lambda t, u: ((4 - t**2).sqrt(), -(4 - t**2).sqrt()),
    "family": lambda t, u: (
        (0.3 + 0.7 * u[:, :1]) * (t + 2 * math.pi * u[:, 1:]).sin() + 0.6,
        (0.3 + 0.7 * u[:, :1]) * (t + 2 * math.pi * u[:, 1:]).sin() - 0.6,
    ),
}
PRESET = Preset(
    ProcessConfig(
        latent=8, width=48, components=4, least_scale=0.05, index_detail=2, value_detail=4
    ),
    Recipe(steps=600, batch=24, rate=5e-3, weight_decay=0.01, checks=3, gap=1e9, bfloat16=False),
    Objective(),
)
# Unpenalised, the energy outruns a sampler that learns only from it, and diverges.
_ALGORITHM_1 = {"energy": "free", "estimator": "nci", "energy_penalty": 0.1}
#: The default and what it is compared with. "authors" has their entropy weight and penalty.
RECIPES: dict[str, dict[str, Any]] = {
    "ebp": {},
    "np": {"energy": "gaussian"},
    "ranked, free energy": {"energy": "free"},
    "algorithm 1": _ALGORITHM_1,
    "algorithm 1, leapfrog": _ALGORITHM_1 | {"dynamics": "leapfrog", "dynamics_steps": 3},
    "algorithm 1, unpenalised": _ALGORITHM_1 | {"energy_penalty": 0, "rate": 1e-3},
    "authors": _ALGORITHM_1
    | {"energy_penalty": 0, "rate": 1e-3, "entropy_weight": 0.01, "gradient_penalty": 1},
}


@dataclass(frozen=True)
class Toy:
    """Sets of 30 points at t ~ U(-2, 2). Each point picks one of two branches by a fair coin."""

    name: str = "lines"
    scored_points = POINTS

    def __post_init__(self) -> None:
        check_choice("toy", self.name, BRANCHES)

    @property
    def description(self) -> dict[str, Any]:
        return {"dataset": self.name}

    def sample(
        self, count: int, generator: torch.Generator, points: int = POINTS
    ) -> tuple[Tensor, Tensor, Tensor]:
        """x and t, both (count, points, 1), and each set's own numbers (count, 2)."""
        own = torch.rand(count, 2, generator=generator)
        t, coin = torch.rand(2, count, points, generator=generator)
        x = torch.where(coin < 0.5, *BRANCHES[self.name](4 * t - 2, own))
        x = x + NOISE * torch.randn(x.shape, generator=generator)
        return x[..., None], 4 * t[..., None] - 2, own

    def log_density(self, x: Tensor, t: Tensor, own: Tensor) -> Tensor:
        """The truth at values x (B, n, K), for indices t (B, n, 1)."""
        branches = torch.stack(BRANCHES[self.name](t[..., 0], own))[..., None]
        return torch.distributions.Normal(branches, NOISE).log_prob(x).logsumexp(0) - math.log(2)

    def draw(self, split: str, count: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        x, t, _ = self.sample(count, generator)
        return (
            x,
            t,
            torch.arange(POINTS) < torch.randint(1, POINTS, (count, 1), generator=generator),
        )

    def realise(self, *drawn: Tensor) -> tuple[Tensor, Tensor | None, Tensor, Tensor]:
        x, t, context = drawn
        return x, t, x, context


def train_toy(
    toy: Toy, out: Pathlike | None = None, progress: bool = True, **settings: Any
) -> Process:
    return prepare(PRESET.changed(**settings), toy, out, progress).finish().cpu()


@torch.no_grad()
def predictive(
    model: Process, context_x: Tensor, context_t: Tensor, x: Tensor, t: Tensor, thetas: int = 16
) -> Tensor:
    """log p(x | t, context) at values x (B, n, K), with each Z found by quadrature on `GRID`."""
    posterior, generator = model.infer(context_x, context_t), torch.Generator().manual_seed(0)
    values = torch.cat([x, GRID.expand(*x.shape[:2], -1)], 2)[..., None]
    each = []
    for _ in range(thetas):
        energy, _ = model.given(draw_theta(posterior, generator), t)
        wanted, grid = (-energy(values)).split([x.shape[2], len(GRID)], 2)
        each.append(wanted - grid.logsumexp(2, keepdim=True) - (GRID[1] - GRID[0]).log())
    return torch.stack(each).logsumexp(0) - math.log(thetas)
