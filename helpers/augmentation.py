"""Random changes that make a small training set go further."""

import torch
from torch import Tensor
from torch.nn import functional as F

#: With fewer training images than this, they are jittered.
SCARCE_IMAGES = 2000


def warp(images: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """Resample (B, C, H, W) at the source `rows` (B, H) and `columns` (B, W); blank outside."""
    padded = F.pad(images, (0, 1, 0, 1))
    height, width = images.shape[2:]
    rows = torch.where((rows >= 0) & (rows < height), rows, height)
    columns = torch.where((columns >= 0) & (columns < width), columns, width)
    places = (rows[:, :, None] * (width + 1) + columns[:, None]).flatten(1)[:, None]
    return padded.flatten(2).gather(2, places.expand(-1, images.shape[1], -1)).view_as(images)


def draw_moves(count: int, generator: torch.Generator) -> Tensor:
    """The random part of `jittered`. Zeros leave an image as it is."""
    return torch.rand(count, 7, 1, generator=generator) - 0.5


def jittered(images: Tensor, moves: Tensor) -> Tensor:
    """Shift, stretch, mirror and relight images (B, C, H, W) in [0, 1]."""
    down, across, tall, wide, mirror, gain, bias = moves.unbind(1)

    def sources(side: int, zoom: Tensor, shift: Tensor) -> Tensor:
        steps = torch.arange(side, device=images.device) - (side - 1) / 2
        return (steps * zoom + side * (0.5 + 0.15 * shift)).clamp(0, side - 1).long()

    rows = sources(images.shape[2], 1 + 0.2 * tall, down)
    columns = sources(images.shape[3], (1 + 0.2 * wide) * (1 - 2 * (mirror > 0)), across)
    lit = (warp(images, rows, columns) - 0.5) * (1 + 0.4 * gain[..., None, None])
    return (lit + 0.5 + 0.2 * bias[..., None, None]).clamp(0, 1)
