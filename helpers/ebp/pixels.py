"""An image as a set of pixel values at their coordinates: completion by a conditional process."""

from typing import Any

import torch
from torch import Tensor

from helpers.ebp.objective import Objective
from helpers.ebp.process import Process, ProcessConfig, draw_theta
from helpers.ebp.task import prepare
from helpers.errors import InputError, check_number
from helpers.files import Pathlike
from helpers.hardware import default_device
from helpers.images import Images
from helpers.masks import pixel_masks
from helpers.training import Preset, Recipe, Run, describe_data

# Pixel values sit on a few levels, where a density could grow without bound. Noise spreads them.
DEQUANTISATION = 0.06
PRESET = Preset(
    ProcessConfig(index_size=2, components=4, least_scale=0.05, index_detail=14, value_detail=3),
    Recipe(steps=2500, batch=20, checks=5, rate=4e-3, weight_decay=0.02, gap=1e9),
    Objective(draws=2, kl_weight=0.3),  # each step explains under a third of the pixels
)


def coordinates(shape: tuple[int, ...], device: torch.device) -> Tensor:
    """(H x W, 2), in [-1, 1]."""
    return torch.cartesian_prod(*(torch.linspace(-1, 1, side, device=device) for side in shape))


class PixelSets:
    """Contexts are random pixels or halves. `jitter` mirrors and shifts, for scarce photographs."""

    scored_points = 256

    def __init__(self, images: Images, device: torch.device, jitter: bool) -> None:
        self.pool = torch.cat([images.train, images.validation]).to(device).flatten(2).mT
        self.spans = {
            "train": (0, len(images.train)),
            "validation": (len(images.train), len(self.pool)),
        }
        self.shape, self.jitter = (images.train.shape[2], images.train.shape[3]), jitter
        self.places = coordinates(self.shape, device)
        self.description = describe_data(images.name, images.train) | {"jitter": jitter}

    def draw(self, split: str, count: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        chosen = torch.randint(*self.spans[split], (count,), generator=generator)
        scattered, half, top = (
            pixel_masks(k, count, self.shape, generator) for k in ("pixels", "half", "top")
        )
        kind = torch.rand(count, 1, 1, 1, generator=generator)
        context = scattered.where(kind < 0.6, top.where(kind < 0.85, half)).flatten(1)
        order = torch.randperm(context.shape[1], generator=generator).expand(count, -1)
        moves = torch.rand(count, 5, generator=generator) - 0.5
        return chosen, order, context, moves * (self.jitter and split == "train")

    def realise(self, *drawn: Tensor) -> tuple[Tensor, Tensor | None, Tensor, Tensor]:
        chosen, order, context, moves = drawn
        (height, width), (down, across, mirror, gain, bias) = self.shape, moves.T[..., None]
        rows = (order // width + (5 * down).round().long()).clamp(0, height - 1)
        columns = (order % width + (5 * across).round().long()).clamp(0, width - 1)
        columns = torch.where(mirror > 0, width - 1 - columns, columns)
        x = self.pool[chosen[:, None], rows * width + columns] / 127.5 - 1
        x = x * (1 + 0.4 * gain[..., None]) + 0.3 * bias[..., None]
        return (
            x + DEQUANTISATION * torch.randn_like(x),
            self.places[order],
            x,
            context.gather(1, order),
        )


def prepare_pixels(
    images: Images, out: Pathlike | None = None, progress: bool = True, **settings: Any
) -> Run:
    plan = PRESET.changed(value_size=images.train.shape[1], **settings)
    return prepare(
        plan, PixelSets(images, default_device(), len(images.train) < 2000), out, progress
    )


def complete_images(
    model: Process, images: Tensor, visible: Tensor, samples: int = 8, seed: int = 0
) -> Tensor:
    """(samples, B, C, H, W) completions of `images` in [0, 1], given `visible` (B, 1, H, W).

    Each draws theta, then shows every hidden pixel's mean given that theta.
    """
    check_number("samples", samples, 1, whole=True)
    if images.ndim != 4 or visible.shape != (len(images), 1, *images.shape[2:]):
        raise InputError(
            f"images must be (B, C, H, W) and visible (B, 1, H, W), not {tuple(images.shape)} "
            f"and {tuple(visible.shape)}."
        )
    generator, found = torch.Generator(model.device).manual_seed(seed), []
    size = 256 if model.device.type == "cuda" else 2
    for some, shown in zip(
        images.to(model.device).split(size), visible.to(model.device).split(size)
    ):
        t = coordinates(images.shape[2:], model.device).expand(len(some), -1, -1)
        posterior = model.infer(2 * some.flatten(2).mT - 1, t, shown.flatten(1))
        means = [
            model.expect(draw_theta(posterior, generator), t, generator) for _ in range(samples)
        ]
        guesses = ((torch.stack(means).mT + 1) / 2).clamp(0, 1).unflatten(3, images.shape[2:])
        found.append(some.where(shown, guesses).to(images.device))
    return torch.cat(found, 1)
