"""An image as a set of pixel values at their coordinates: completion by a conditional process."""

from typing import Any

import torch
from torch import Tensor

from helpers.augmentation import SCARCE_IMAGES, draw_moves, jittered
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
    Recipe(steps=3000, batch=20, checks=5, rate=4e-3, weight_decay=0.02, gap=1e9),
    Objective(draws=2),
)


def coordinates(shape: tuple[int, ...], device: torch.device) -> Tensor:
    """(H x W, 2), in [-1, 1]."""
    return torch.cartesian_prod(*(torch.linspace(-1, 1, side, device=device) for side in shape))


class PixelSets:
    """Contexts are random pixels or halves."""

    scored_points = 256

    def __init__(self, images: Images, device: torch.device) -> None:
        self.pool = torch.cat([images.train, images.validation]).to(device)
        self.spans = {
            "train": (0, len(images.train)),
            "validation": (len(images.train), len(self.pool)),
        }
        self.shape = images.train.shape[2], images.train.shape[3]
        self.jitter = len(images.train) < SCARCE_IMAGES
        self.places = coordinates(self.shape, device)
        self.description = describe_data(images.name, images.train) | {"jitter": self.jitter}

    def draw(self, split: str, count: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        chosen = torch.randint(*self.spans[split], (count,), generator=generator)
        scattered, half, top = (
            pixel_masks(k, count, self.shape, generator) for k in ("pixels", "half", "top")
        )
        kind = torch.rand(count, 1, 1, 1, generator=generator)
        context = scattered.where(kind < 0.6, top.where(kind < 0.85, half)).flatten(1)
        order = torch.randperm(context.shape[1], generator=generator).expand(count, -1)
        moves = draw_moves(count, generator)
        return chosen, order, context, moves * (self.jitter and split == "train")

    def realise(self, *drawn: Tensor) -> tuple[Tensor, Tensor | None, Tensor, Tensor]:
        chosen, order, context, moves = drawn
        images = jittered(self.pool[chosen] / 255, moves)
        x = 2 * images.flatten(2).mT.take_along_dim(order[..., None], 1) - 1
        noisy = x + DEQUANTISATION * torch.randn_like(x)
        return noisy, self.places[order], x, context.gather(1, order)


def prepare_pixels(
    images: Images, out: Pathlike | None = None, progress: bool = True, **settings: Any
) -> Run:
    plan = PRESET.changed(value_size=images.train.shape[1], **settings)
    return prepare(plan, PixelSets(images, default_device()), out, progress)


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
        means = [model.expect(draw_theta(posterior, generator), t) for _ in range(samples)]
        guesses = ((torch.stack(means).mT + 1) / 2).clamp(0, 1).unflatten(3, images.shape[2:])
        found.append(some.where(shown, guesses).to(images.device))
    return torch.cat(found, 1)
