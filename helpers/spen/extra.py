"""Extra training fonts for the paper's task: pixel fonts, enlarged as dafont's are."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from helpers.fonts.bitmap import CAPITALS, Bitmap, Glyphs, enlarge, stamp
from helpers.fonts.datasets import Fonts
from helpers.fonts.material import Specimen, restyled, specimens
from helpers.fonts.regrid import recover_grid
from helpers.fonts.restyle import restyle

TWIN_SHAPE = 0.86  # the same font at two sizes scores 0.87 to 0.97


def enlarged(font: Glyphs, rng: np.random.Generator) -> Bitmap:
    """(26, 32, 32) at a random size, with each letter's advance and line box centred."""
    glyphs = [font[letter] for letter in CAPITALS]
    widest, tallest = max(g.width for g in glyphs), max(g.height for g in glyphs)
    scale = min(rng.uniform(35, 49) / (widest + tallest), 30 / widest, 29 / tallest)
    ascent = min(max(g.top for g in glyphs) * scale + rng.uniform(0, 1) ** 2 * 13, 30)
    gap, dotted = rng.uniform(0, 1.1) * scale, scale >= 2.5 and rng.random() < 0.06
    cells = np.zeros((len(CAPITALS), 32, 32), bool)
    for cell, glyph in zip(cells, glyphs):
        ink = enlarge(glyph.ink, scale)
        if dotted:
            rows, columns = ((np.arange(n) + 0.5) % scale < scale - 1 for n in ink.shape)
            ink = ink & rows[:, None] & columns
        line = ascent + round(max(-glyph.bottom, 0) * scale)
        row = int((32 - line) / 2 + ascent) - round(glyph.top * scale)
        stamp(cell, ink, row, int((32 - ink.shape[1] - gap) / 2 + 0.5))
    return cells


def on_own_grid(font: Glyphs) -> Bitmap:
    cells = np.zeros((len(CAPITALS), 32, 32), bool)
    for cell, letter in zip(cells, CAPITALS):
        stamp(cell, font[letter].ink, 0, 0)
    return cells


def redrawn_fonts(train: Tensor, rng: np.random.Generator) -> Tensor:
    """The training fonts again from their own grids: at other sizes, and restyled."""
    grids = [grid for cells in train.bool().numpy() if (grid := recover_grid(cells))]
    cuts = [restyle(grid, rng) if copy >= 8 else grid for grid in grids for copy in range(24)]
    return torch.from_numpy(np.array([enlarged(cut, rng) for cut in cuts], bool)).view(
        -1, 26, 32, 32
    )


def shape_signatures(fonts: Tensor, side: int = 12) -> Tensor:
    """Each letter stretched from its ink box to `side` squared, so that size and place drop out."""

    def resampler(inked: Tensor) -> Tensor:
        first = inked.byte().argmax(-1, keepdim=True)
        length = 32 - inked.flip(-1).byte().argmax(-1, keepdim=True) - first
        samples = (first + length * (torch.arange(3 * side) + 0.5) / (3 * side)).long()
        return F.one_hot(samples, 32).unflatten(2, (side, 3)).float().mean(3)

    parts = [resampler(f.any(3)) @ f.float() @ resampler(f.any(2)).mT for f in fonts.split(64)]
    return torch.cat(parts).flatten(1)


def closest_shape(fonts: Tensor, others: Tensor) -> Tensor:
    """For each font, its highest Tanimoto similarity (IoU, for grey images) to any of `others`."""
    a, b = shape_signatures(fonts), shape_signatures(others)
    both = a @ b.T
    return (both / (a.square().sum(1, keepdim=True) + b.square().sum(1) - both)).amax(1)


def extra_fonts(fonts: Fonts) -> Tensor:
    """Bool (N, 26, 32, 32). The open fonts exclude near-twins of validation and test fonts."""
    rng = np.random.default_rng(0)
    held_out = torch.cat([fonts.validation.glyphs, fonts.test.glyphs]).bool()

    def render(sources: list[Specimen]) -> tuple[Tensor, Tensor]:
        cells = torch.from_numpy(np.stack([enlarged(font.glyphs, rng) for font in sources]))
        # Judged on its own grid too, since dots or uneven pixels can disguise a twin.
        exact = torch.from_numpy(np.stack([on_own_grid(font.glyphs) for font in sources]))
        likeness = closest_shape(cells, held_out).maximum(closest_shape(exact, held_out))
        return cells, likeness < TWIN_SHAPE

    small = [s for s in specimens() if s.corpus_split == "train" and 4 <= s.glyphs["H"].top <= 14]
    sources = [font for font in small if font.drawn] + [f for f in small if not f.drawn][::2]
    cells, distinct = render(sources)
    # A twin's restyled cuts go with it, however different they look.
    parents = [font for font, keep in zip(sources, distinct) if keep and font.drawn]
    cuts, distinct_cuts = render(restyled(parents, 40, CAPITALS))
    return torch.cat([cells[distinct], cuts[distinct_cuts], redrawn_fonts(fonts.train.glyphs, rng)])
