"""An unconditional process over point clouds: train, generate and denoise."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from helpers.clouds import CloudData
from helpers.ebp.dynamics import metropolis
from helpers.ebp.objective import Objective
from helpers.ebp.process import Process, ProcessConfig
from helpers.ebp.task import prepare
from helpers.errors import check_number
from helpers.files import Pathlike
from helpers.hardware import default_device
from helpers.training import Preset, Recipe, Run, describe_data

MAX_NOISE = 0.12
PRESET = Preset(
    ProcessConfig(
        0,
        3,
        latent=64,
        width=256,
        energy_width=64,
        components=128,
        least_scale=0.006,
        value_detail=20,
    ),
    Recipe(steps=6000, batch=32, rate=2.5e-3, weight_decay=0.03, gap=1e9),
    Objective(draws=1, kl_weight=0.2),
)


class CloudSets:
    """The encoder sees a random part of each cloud, a third of the time with noise."""

    def __init__(self, data: CloudData, device: torch.device, points: int = 192) -> None:
        self.pool = torch.cat([data.train.points, data.validation.points]).to(device)
        count = len(data.train.points)
        self.spans = {"train": (0, count), "validation": (count, len(self.pool))}
        self.scored_points = points
        self.description = describe_data(data.name, data.train.points) | {"points": points}

    def draw(self, split: str, count: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        chosen = torch.randint(*self.spans[split], (count,), generator=generator)
        order = torch.randperm(self.pool.shape[1], generator=generator)[: 2 * self.scored_points]
        share, noise, noisy = torch.rand(3, count, 1, generator=generator)
        context = torch.arange(len(order)) < len(order) * (0.25 + 1.5 * share)
        stretch = 1 + 0.2 * (torch.rand(count, 1, self.pool.shape[2], generator=generator) - 0.5)
        return (
            chosen,
            order.expand(count, -1),
            context,
            MAX_NOISE * noise * (noisy < 1 / 3),
            stretch,
        )

    def realise(self, *drawn: Tensor) -> tuple[Tensor, Tensor | None, Tensor, Tensor]:
        chosen, order, context, noise, stretch = drawn
        x = self.pool[chosen[:, None], order] * stretch
        # The points explained are the last, which are the first to be hidden from the encoder.
        return x.flip(1), None, x + noise[..., None] * torch.randn_like(x), context


def prepare_clouds(
    data: CloudData,
    out: Pathlike | None = None,
    progress: bool = True,
    points: int = 192,
    **settings: Any,
) -> Run:
    plan = PRESET.changed(value_size=data.train.points.shape[2], **settings)
    return prepare(plan, CloudSets(data, default_device(), points), out, progress)


def in_chunks(model: Process, function: Any, *batches: Tensor) -> Tensor:
    """`function` on a few clouds at a time, so that memory stays flat."""
    size = 32 if model.device.type == "cuda" else 1
    chunks = zip(*(batch.split(size) for batch in batches))
    return torch.cat(
        [function(*(part.to(model.device) for part in chunk)).cpu() for chunk in chunks]
    )


def codes(model: Process, clouds: Tensor) -> Tensor:
    """The posterior mean of theta for each cloud."""
    model.check_sets(clouds, None, None)
    return in_chunks(model, lambda some: model.infer(some).loc, clouds)


def draw_codes(known: Tensor, count: int, seed: int) -> Tensor:
    """Draws from a Gaussian mixture fitted to `known` codes, which N(0, I) would often miss."""
    from sklearn.mixture import GaussianMixture

    components = int(np.clip(len(known) // 5, 1, 160))  # fewer would blend unlike shapes
    prior = GaussianMixture(components, reg_covar=1e-4, random_state=seed)
    drawn = prior.fit(known.double().repeat(1 + (len(known) == 1), 1)).sample(count)[0]
    return torch.from_numpy(np.random.default_rng(seed).permutation(drawn)).float()


def generate(model: Process, thetas: Tensor, points: int, seed: int = 0) -> Tensor:
    """A cloud of `points` points for each theta."""
    generator = torch.Generator(model.device).manual_seed(seed)
    return in_chunks(model, lambda theta: model.sample(theta, points, generator, choices=4), thetas)


@torch.no_grad()
def cloud_energies(model: Process, clouds: Tensor) -> Tensor:
    """Mean E + log Z a point at each cloud's own theta. Without log Z, thetas do not compare."""
    generator = torch.Generator(model.device).manual_seed(0)

    def normalised(some: Tensor, theta: Tensor) -> Tensor:
        log_z = model.propose(theta, None, 1024, generator)[1].logsumexp(2)[:, 0] - np.log(1024)
        return model.given(theta)[0](some[:, None]).mean((1, 2)) + log_z

    return in_chunks(model, normalised, clouds, codes(model, clouds))


@torch.no_grad()
def denoise(model: Process, noisy: Tensor, noise: float, steps: int = 8, seed: int = 0) -> Tensor:
    """Sample each clean point by MCMC on E(x; theta) + |x - noisy|^2 / 2 noise^2.

    Chains start at a draw from the same posterior under the initial sampler, which is exact, so a
    few Langevin steps are enough.
    """
    check_number("noise", noise, 1e-4)
    generator = torch.Generator(model.device).manual_seed(seed)

    def clean(some: Tensor, theta: Tensor) -> Tensor:
        (energy, mixture), seen = model.given(theta), some[:, None]
        start = mixture.sample_near(seen, noise, generator)

        def posterior(x: Tensor) -> Tensor:
            return energy(x) + (x - seen).square().sum(-1) / (2 * noise**2)

        return metropolis(
            posterior, start, steps, min(noise, 2 * model.config.least_scale), generator
        )[:, 0]

    return in_chunks(model, clean, noisy, codes(model, noisy))
