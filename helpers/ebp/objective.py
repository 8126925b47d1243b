"""Neural Collapsed Inference, as one loss whose gradient makes both updates of Algorithm 1.

log Z = max over samplers of E[log weight], where log weight = -E(x) - kinetic change - log q holds
the entropy term. The energy and encoder raise -E(data) - log Z - KL; the sampler raises its bound.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.distributions import Normal, kl_divergence

from helpers.ebp.process import Process
from helpers.errors import check_choice, check_number
from helpers.spen.inference import Energy, gradient


@dataclass(frozen=True)
class Objective:
    """How to estimate log Z, and how to regularise.

    "nci" is Algorithm 1: the mean log weight, and a sampler that sees only the energy. "ranked"
    takes the log of the mean weight with the data point among the draws, which no gap in the
    sampler can exploit, and also fits the initial sampler to the data.
    """

    estimator: str = "ranked"
    draws: int = 4
    entropy_weight: float = 1.0
    gradient_penalty: float = 0.0
    energy_penalty: float = 0.0
    kl_weight: float = 1.0

    def __post_init__(self) -> None:
        check_choice("estimator", self.estimator, ("nci", "ranked"))
        check_number("draws", self.draws, 1, whole=True)
        for name in ("entropy_weight", "gradient_penalty", "energy_penalty", "kl_weight"):
            check_number(name, getattr(self, name), 0)

    def loss(
        self, model: Process, x: Tensor, t: Tensor | None, posterior: Normal, prior: Normal
    ) -> Tensor:
        """Per point, for values x (B, n, d) at indices t."""
        features = model.decoder(posterior.rsample(), t)
        mixture, data = model.mixture(features), model.by_location(x)
        loss = self.kl_weight * kl_divergence(posterior, prior).sum(1).mean() / x.shape[1]
        if model.config.energy == "gaussian":
            return loss - mixture.log_density(data).mean()
        energy = model.energy_of(features, mixture)
        frozen = model.energy_of(features, mixture, frozen=True)
        sampler = model.mixture(features.detach())
        start = sampler.sample(self.draws * data.shape[2])
        drawn, kinetic = model.move(frozen, start)
        log_q = sampler.log_density(start)
        sampler_loss = (frozen(drawn) + kinetic + self.entropy_weight * log_q).mean()
        drawn = drawn.detach()
        real, fake = energy(data), energy(drawn)
        weights = -fake - (kinetic + log_q).detach()
        loss = loss + self.energy_penalty * (real.square().mean() + fake.square().mean())
        if self.gradient_penalty:
            loss = loss + self.gradient_penalty * _penalty(
                energy, data, drawn[:, :, : data.shape[2]]
            )
        if self.estimator == "nci":
            return loss + real.mean() + weights.mean() + sampler_loss
        with torch.no_grad():  # leapfrog is reversible, so this finds where the data came from
            origin, back = model.move(frozen, data, reverse=True)
            data_log_q = sampler.log_density(origin) - back
        own = -real - data_log_q
        ranking = torch.logaddexp(own, weights.logsumexp(2, keepdim=True)) - own
        ranking = ranking.mean() - math.log(1 + weights.shape[2])
        # A ranking is blind to the energy's offset, which drifts until rounding swamps the rest.
        loss = loss + 0.01 * weights.mean(2).square().mean()
        # The data does most of the sampler's teaching: its own bound would drop modes.
        return loss + ranking - mixture.log_density(data).mean() + 0.05 * sampler_loss


def _penalty(energy: Energy, data: Tensor, drawn: Tensor) -> Tensor:
    """(|grad E| - 1)^2 over a whole set, somewhere between the data and the draws."""
    between = data.lerp(drawn, torch.rand(len(data), 1, 1, 1, device=data.device))
    slopes = gradient(energy, between).flatten(1).norm(dim=1)
    return (slopes - 1).square().mean() / (data.shape[1] * data.shape[2])
