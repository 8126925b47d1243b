"""Which parts of a sample a model may see. True means visible."""

from string import ascii_uppercase as CAPITALS

import torch
from torch import Tensor

from helpers.errors import InputError, check_choice, check_number

PIXEL_MASKS = ("pixels", "box", "half", "strokes")


def random_masks(
    samples: int, count: int | None, generator: torch.Generator, parts: int = len(CAPITALS)
) -> Tensor:
    """(samples, parts) masks with `count` parts visible: the paper's fixed mode.

    With `count=None`, its mixed mode: each sample draws its own count from 1 to `parts - 1`.
    """
    if count is not None:
        check_number("The count of visible letters", count, 1, parts - 1, whole=True)
    counts = count or torch.randint(1, parts, (samples, 1), generator=generator)
    return torch.rand(samples, parts, generator=generator).argsort(1) < counts


def letters_mask(letters: str) -> Tensor:
    """The (26,) mask that shows `letters`."""
    if not isinstance(letters, str) or not letters or set(letters) - set(CAPITALS):
        raise InputError(f"Name the visible letters with capitals from A to Z, not {letters!r}.")
    return torch.tensor([letter in letters for letter in CAPITALS])


def pixel_masks(
    kind: str,
    samples: int,
    shape: tuple[int, int],
    generator: torch.Generator,
    share: float | None = None,
) -> Tensor:
    """(samples, 1, H, W) masks for images.

    "pixels" shows a random `share` of them (drawn for each sample if None), "box" hides a box of a
    third to a half of each side, "half" shows one half, "top" the top one, and "strokes" hides
    three brush strokes. "mixed" draws one of `PIXEL_MASKS` for each sample.
    """
    check_choice("mask", kind, (*PIXEL_MASKS, "top", "mixed"))

    def uniform(*size: int) -> Tensor:
        return torch.rand(samples, *size, generator=generator)

    axes = [(torch.arange(side) + 0.5) / side for side in shape]
    places = torch.stack(torch.meshgrid(*axes, indexing="ij"))
    match kind:
        case "mixed":
            every = torch.stack([pixel_masks(k, samples, shape, generator) for k in PIXEL_MASKS])
            return every[(uniform() * len(every)).long(), torch.arange(samples)]
        case "pixels":
            shares = 0.02 * 45 ** uniform(1, 1, 1) if share is None else torch.tensor(share)
            noise = uniform(1, *shape)
            return noise <= shares.maximum(noise.amin((2, 3), keepdim=True))
        case "box":
            sides = 1 / 3 + uniform(2, 1, 1) / 6
            corner = uniform(2, 1, 1) * (1 - sides)
            return ((places < corner) | (places > corner + sides)).any(1, keepdim=True)
        case "half" | "top":
            halves = torch.cat([places < 0.5, places >= 0.5])
            return halves[(uniform(1) * 4 * (kind == "half")).long()]
    # Each stroke is a quadratic Bezier curve, sampled densely and given a width.
    along = torch.linspace(0, 1, 16)[:, None]
    curves = torch.hstack([(1 - along) ** 2, 2 * along * (1 - along), along**2]) @ uniform(3, 3, 2)
    distances = torch.cdist(places.flatten(1).T.expand(samples, -1, -1), curves.flatten(1, 2))
    return distances.amin(2).view(samples, 1, *shape) > 0.05 + 0.05 * uniform(1, 1, 1)
