"""Which parts of a sample a model may see. True means visible."""

import torch
from torch import Tensor

from helpers.errors import InputError, check_number
from helpers.fonts.bitmap import CAPITALS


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
