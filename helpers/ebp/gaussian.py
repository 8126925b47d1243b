"""The Gaussian process as a special case: E = (x - theta . phi(t))^2 / 2 sigma^2, theta ~ N(0, I).

Theta integrates out, leaving x ~ N(0, K + sigma^2 I) with K = phi phi^T.
"""

from dataclasses import dataclass
from itertools import product
from typing import Self

import torch
from torch import Tensor
from torch.distributions import MultivariateNormal, Normal

_FEATURES = 24


@dataclass(frozen=True)
class GaussianProcess:
    """Values x and indices t are (B, n, 1). phi is a row of bumps, so K is nearly an RBF kernel."""

    amplitude: float
    length: float
    noise: float

    def phi(self, t: Tensor) -> Tensor:
        bumps = (-((t - torch.linspace(-3, 3, _FEATURES)) / self.length).square()).exp()
        return self.amplitude * torch.nn.functional.normalize(bumps, dim=-1)

    def energy(self, x: Tensor, t: Tensor, theta: Tensor) -> Tensor:
        return (x - self.phi(t) @ theta[..., None])[..., 0].square() / (2 * self.noise**2)

    def marginal(self, t: Tensor) -> MultivariateNormal:
        covariance = self.phi(t) @ self.phi(t).mT + self.noise**2 * torch.eye(t.shape[1])
        return MultivariateNormal(torch.zeros(t.shape[:2]), covariance)

    def predictive(self, context_x: Tensor, context_t: Tensor, x: Tensor, t: Tensor) -> Tensor:
        """log p(x | t, context) at values x (B, n, K), through the posterior over theta."""
        seen, asked = self.phi(context_t) / self.noise, self.phi(t)
        covariance = torch.linalg.inv(seen.mT @ seen + torch.eye(_FEATURES))
        mean = asked @ covariance @ seen.mT @ context_x / self.noise
        variance = (asked @ covariance * asked).sum(-1, keepdim=True) + self.noise**2
        return Normal(mean, variance.sqrt()).log_prob(x)

    @classmethod
    def fit(cls, x: Tensor, t: Tensor) -> Self:
        """The settings on a grid with the highest marginal likelihood."""
        grid = product(
            (0.01, 0.1, 0.3, 0.6, 1.0), (0.4, 0.8, 1.6, 3.2), torch.logspace(-1, 0.3, 20).tolist()
        )
        return max(
            (cls(*settings) for settings in grid),
            key=lambda gp: gp.marginal(t).log_prob(x[..., 0]).sum().item(),
        )
