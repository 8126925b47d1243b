"""Langevin and leapfrog dynamics on independent points (..., d), whose energies are (...)."""

import torch
from torch import Tensor

from helpers.spen.inference import Energy, gradient

MAX_KICK = 2.0


def _kick(energy: Energy, x: Tensor, size: Tensor | float) -> Tensor:
    """Half a step's change of momentum. Capping it is a shear too, so volume is still kept."""
    return MAX_KICK * torch.tanh(-size / (2 * MAX_KICK) * gradient(energy, x))


def simulate(
    energy: Energy,
    x: Tensor,
    sizes: Tensor,
    refresh: bool = True,
    generator: torch.Generator | None = None,
) -> tuple[Tensor, Tensor]:
    """One leapfrog step for each of `sizes`; differentiable. Returns x and the kinetic change.

    With `refresh`, each step draws new momenta, which is Langevin dynamics. Every step keeps
    volume, so the entropy of (x, outgoing momenta) is that of the start plus a constant, and

        log weight = -E(x_end) - kinetic change - log q(x_start)

    is an exact importance weight for exp(-E).
    """
    change = v = torch.zeros_like(x)
    for step, size in enumerate(sizes):
        if refresh or not step:
            v = torch.randn(x.shape, generator=generator, device=x.device, dtype=x.dtype)
        middle = v + _kick(energy, x, size)
        x = x + size * middle
        before, v = v, middle + _kick(energy, x, size)
        change = change + (v.square() - before.square()) / 2
    return x, change.sum(-1)


@torch.no_grad()
def metropolis(
    energy: Energy, x: Tensor, steps: int, size: float, generator: torch.Generator | None = None
) -> Tensor:
    """Metropolis-adjusted Langevin steps, which leave exp(-E) exactly invariant."""
    current = energy(x)
    for _ in range(steps):
        proposal, kinetic = simulate(energy, x, x.new_full((1,), size), generator=generator)
        proposed = energy(proposal)
        chance = torch.rand(current.shape, generator=generator, device=x.device)
        accept = chance.log() < current - proposed - kinetic
        x, current = proposal.where(accept[..., None], x), proposed.where(accept, current)
    return x
