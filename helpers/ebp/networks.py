"""The parts of a process.

Shapes: B sets of n points with values x (d numbers) at indices t. A decoder turns (theta, t) into
features (B, L, 1, C) at L locations, and values are laid out (B, L, K, d), K to a location. A
conditional process has a location for each point; an unconditional one has one for the whole set.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Waves(nn.Module):
    """Coordinates with fixed random Fourier features, so that fine detail is learned early."""

    frequencies: Tensor

    def __init__(self, inputs: int, count: int, scale: float) -> None:
        super().__init__()
        spread = scale * 8 ** -torch.linspace(0, 1, count)
        self.register_buffer("frequencies", torch.randn(inputs, count) * spread)
        self.size = inputs + 2 * count

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            angles = x @ self.frequencies
        return torch.cat([x, angles.sin(), angles.cos()], -1)


class SetEncoder(nn.Module):
    """q(theta | set): a network on each point, pooled, so that order and count do not matter."""

    def __init__(
        self, index_size: int, value_size: int, width: int, latent: int, detail: float
    ) -> None:
        super().__init__()
        self.waves = Waves(index_size or value_size, 32, detail if index_size else detail / 3)
        self.place = nn.Linear(self.waves.size, width)
        self.value = nn.Linear(value_size, width)
        self.pointwise = nn.Sequential(
            nn.SiLU(), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, 2 * width)
        )
        self.head = nn.Sequential(
            nn.Linear(4 * width + 1, 2 * width), nn.SiLU(), nn.Linear(2 * width, 2 * latent)
        )

    def points(self, x: Tensor, t: Tensor | None) -> Tensor:
        if t is None:
            return self.pointwise(2 * (self.place(self.waves(x)) + self.value(x)))
        return self.pointwise(4 * self.place(self.waves(t)) * self.value(x))

    def pool(self, points: Tensor, visible: Tensor) -> Tensor:
        """Max and mean over the visible points, each normalised, and their log count."""
        shown, count = visible.to(points.dtype), visible.sum(1, keepdim=True)
        # As a pooling layer and a product, these cost far less than `where` and `amax`.
        column = (points + 1e4 * (shown[..., None] - 1))[:, :, None].permute(0, 3, 1, 2)
        pooled = (
            F.adaptive_max_pool2d(column, 1).flatten(1),
            (shown[:, None] @ points)[:, 0] / count,
        )
        normalised = [F.layer_norm(part.float(), part.shape[-1:]) for part in pooled]
        return torch.cat([*normalised, count.log() / 2 - 2], 1)

    def forward(self, points: Tensor, visible: Tensor) -> torch.distributions.Normal:
        mean, spread = self.head(self.pool(points, visible)).float().chunk(2, 1)
        return torch.distributions.Normal(
            mean, 0.005 + (2 * spread - 2).sigmoid(), validate_args=False
        )


class Decoder(nn.Module):
    """Features of (theta, t): a network on t whose layers theta scales and shifts."""

    def __init__(
        self, index_size: int, width: int, latent: int, detail: float, depth: int = 3
    ) -> None:
        super().__init__()
        self.style = nn.Sequential(
            nn.Linear(latent, 2 * width), nn.SiLU(), nn.Linear(2 * width, 2 * width * depth)
        )
        self.waves = Waves(index_size or 1, 32, detail)
        self.first = nn.Linear(self.waves.size, width)
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(depth))

    def forward(self, theta: Tensor, t: Tensor | None) -> Tensor:
        h = self.first(self.waves(theta.new_zeros(len(theta), 1, 1) if t is None else t))
        styles = self.style(theta)[:, None].chunk(2 * len(self.layers), -1)
        for layer, scale, shift in zip(self.layers, styles[::2], styles[1::2]):
            h = h + layer(F.silu(torch.addcmul(shift, h, 1 + scale)))
        return h[:, :, None]


def pick(log_weights: Tensor, generator: torch.Generator | None) -> Tensor:
    """An index into the last axis, drawn in proportion to the weights."""
    race = torch.empty_like(log_weights).exponential_(generator=generator)
    return (log_weights - race.log()).argmax(-1)


@dataclass(frozen=True)
class Mixture:
    """Equally weighted diagonal Gaussians (B, L, M, d) at each location.

    Equal weights make a draw differentiable in every parameter, and its density is exact.
    """

    means: Tensor
    log_scales: Tensor

    def log_density(self, x: Tensor) -> Tensor:
        """Each component's log density is linear in (x^2, x), so one product gives them all."""
        (components, size), precision = self.means.shape[-2:], (-2 * self.log_scales).exp()
        pull = self.means * precision
        level = -(self.means * pull / 2 + self.log_scales).sum(-1)[:, :, None]
        with torch.autocast(x.device.type, enabled=False):
            each = level + torch.cat([-x.square() / 2, x], -1) @ torch.cat([precision, pull], -1).mT
        with torch.no_grad():  # `exp` is ten times slower where it underflows
            each.clamp_(min=each.amax(-1, keepdim=True) - 30)
        return each.logsumexp(-1) - math.log(components) - size / 2 * math.log(2 * math.pi)

    def sample(self, count: int, generator: torch.Generator | None = None) -> Tensor:
        """(B, L, count, d). Components take turns from a random first one, to cut variance."""
        *locations, components, size = self.means.shape
        device = self.means.device
        first = torch.randint(components, (*locations, 1), generator=generator, device=device)
        turns = torch.arange(count, device=device) * max(components // count, 1)
        chosen = ((first + turns) % components)[..., None].expand(-1, -1, -1, size)
        noise = torch.randn(chosen.shape, generator=generator, device=device)
        return self.means.gather(2, chosen) + self.log_scales.gather(2, chosen).exp() * noise

    def sample_near(self, seen: Tensor, noise: float, generator: torch.Generator | None) -> Tensor:
        """For each of `seen` (B, L, K, d), a draw of its value before Gaussian `noise`."""
        means, variances = self.means[:, :, None], (2 * self.log_scales).exp()[:, :, None]
        total = variances + noise**2
        fit = -((seen[..., None, :] - means).square() / total + total.log()).sum(-1) / 2
        chosen = pick(fit, generator)[..., None, None]
        mean, variance = (x.take_along_dim(chosen, 3)[..., 0, :] for x in (means, variances))
        trust = variance / (variance + noise**2)
        spread = torch.randn(seen.shape, generator=generator, device=seen.device)
        return mean.lerp(seen, trust) + noise * trust.sqrt() * spread

    def detach(self) -> "Mixture":
        return Mixture(self.means.detach(), self.log_scales.detach())


class MixtureHead(nn.Module):
    def __init__(self, width: int, components: int, value_size: int, least_scale: float) -> None:
        super().__init__()
        self.out = nn.Linear(width, 2 * components * value_size)
        self.anchors = nn.Parameter(0.3 * torch.randn(components, value_size))
        self.least_scale = least_scale

    def forward(self, features: Tensor) -> Mixture:
        with torch.autocast(features.device.type, enabled=False):
            raw = self.out(features[:, :, 0].float()).unflatten(-1, (2, *self.anchors.shape))
        means, spreads = raw.unbind(2)
        return Mixture(
            self.anchors + 0.25 * means, (self.least_scale + 0.3 * F.softplus(spreads)).log()
        )


class PointEnergy(nn.Module):
    """A network on x whose layers the decoder's features scale and shift."""

    def __init__(self, features: int, width: int, value_size: int, detail: float) -> None:
        super().__init__()
        self.waves = Waves(value_size, width // 4, detail)
        self.style = nn.Linear(features, 4 * width)
        self.first, self.second = nn.Linear(self.waves.size, width), nn.Linear(width, width)
        self.out = nn.Linear(width, 1, bias=False)

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        scale, shift, next_scale, next_shift = style.chunk(4, -1)
        h = F.silu(torch.addcmul(shift, self.first(self.waves(x)), 1 + scale))
        h = F.silu(torch.addcmul(next_shift, self.second(h), 1 + next_scale))
        return 4 * self.out(h)[..., 0].float()
