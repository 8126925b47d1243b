"""Rows of letters as pictures, built directly as arrays so that widgets can redraw at once."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor

BLUE, RED, ORANGE, BLACK, WHITE, GREY = (
    torch.tensor(colour, dtype=torch.float32)
    for colour in (
        (31, 95, 214),
        (214, 39, 40),
        (255, 176, 59),
        (0, 0, 0),
        (255, 255, 255),
        (205, 214, 228),
    )
)


def _in_a_row(cells: Tensor) -> Tensor:
    """(N, H, W, 3) to (H, N x W, 3)."""
    return cells.transpose(0, 1).flatten(1, 2).byte()


def letter_strip(ink: Tensor, visible: Tensor | None = None) -> Tensor:
    """Letters (N, H, W) in black, and the visible ones in blue."""
    shown = torch.zeros(len(ink), dtype=torch.bool) if visible is None else visible
    colours = torch.where(shown[:, None], BLUE, BLACK)[:, None, None]
    return _in_a_row(WHITE + ink.float()[..., None] * (colours - WHITE))


def error_strip(guess: Tensor, truth: Tensor) -> Tensor:
    """Ink that should not be there in red, and missing ink in orange."""
    return _in_a_row(torch.stack([WHITE, ORANGE, RED, GREY])[2 * guess.long() + truth.long()])


def image_strip(images: Tensor, visible: Tensor | None = None) -> Tensor:
    """Images (N, C, H, W) in [0, 1] with a margin, and with hidden pixels in blue."""
    cells = 255 * images.expand(-1, 3, -1, -1).permute(0, 2, 3, 1)
    if visible is not None:
        cells = cells.where(visible[:, 0, :, :, None], BLUE)
    return _in_a_row(torch.nn.functional.pad(cells, (0, 0, 1, 1, 1, 1), value=255))


def to_picture(pixels: Tensor | np.ndarray, zoom: int = 1) -> Image.Image:
    picture = Image.fromarray(np.asarray(pixels))
    return picture.resize((zoom * picture.width, zoom * picture.height), Image.Resampling.NEAREST)
