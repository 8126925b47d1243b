"""The designer's fonts, split by family and similarity."""

import zlib
from collections import Counter
from functools import cache

import numpy as np
import torch

from helpers.designer.canvas import CANVASES
from helpers.fonts.bitmap import CAPITALS
from helpers.fonts.datasets import load_fonts
from helpers.fonts.material import Specimen, paper_specimens, specimens
from helpers.fonts.splits import twin_pairs

TWIN_IOU = 0.9
_LARGEST_HELD_OUT_FAMILY = 12


def without_twins(fonts: list[Specimen], others: list[Specimen]) -> list[Specimen]:
    """`fonts`, less those whose capitals nearly match a font in `others`."""
    ours, theirs = (
        torch.from_numpy(np.stack([CANVASES[-2].paint(font.glyphs, CAPITALS) for font in group]))
        for group in (fonts, others)
    )
    twins = set(twin_pairs(ours, theirs, TWIN_IOU)[:, 0].tolist())
    return [font for index, font in enumerate(fonts) if index not in twins]


@cache
def split_specimens() -> dict[str, list[Specimen]]:
    """Train, validation and test fonts. Only fonts drawn in pixels are held out.

    A hash of the family decides, so a font keeps its side whichever other fonts are present.
    """
    sizes = Counter(font.family for font in specimens() if font.drawn)

    def side(family: str) -> str:
        share = zlib.crc32(family.encode()) % 100
        if not 0 < sizes[family] <= _LARGEST_HELD_OUT_FAMILY or share >= 36:
            return "train"
        return "test" if share < 20 else "validation"

    splits: dict[str, list[Specimen]] = {"train": [], "validation": [], "test": []}
    for font in specimens():
        if font.drawn or side(font.family) == "train":
            splits[side(font.family)].append(font)
    splits["train"] = without_twins(splits["train"], splits["validation"] + splits["test"])
    return splits


def learned_and_held_out(refit: bool) -> tuple[list[Specimen], list[Specimen]]:
    """Fonts to train on, and fonts to keep out. A `refit` trains on the validation fonts too."""
    train, validation, test = split_specimens().values()
    return (train + without_twins(validation, test), test) if refit else (train, validation + test)


def unseen_paper_fonts() -> list[Specimen]:
    """More validation fonts: the paper's, less its test split and relatives of any in training.

    Their licences keep them out of training.
    """
    seen = [font for font in learned_and_held_out(refit=True)[0] if font.drawn]
    families = {font.family for font in seen}
    paper = load_fonts("dafont")
    fonts = paper_specimens(paper.train) + paper_specimens(paper.validation)
    return without_twins([font for font in fonts if font.family not in families], seen)
