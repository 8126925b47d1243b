"""Training fonts painted on the canvases that hold them, at one bit for each pixel."""

from typing import NamedTuple, Self

import joblib
import numpy as np
import torch
from torch import Tensor

from helpers.designer.canvas import CANVASES, Canvas, canvas_for, extent
from helpers.designer.curriculum import DesignerCurriculum, training_fonts
from helpers.designer.model import SPACINGS
from helpers.fonts.bitmap import ASCII
from helpers.fonts.material import Specimen

_ON_THE_NEXT = 0.25  # the weight of a font on a canvas one size too large


class Shelf(NamedTuple):
    """The fonts of one canvas. `bits` is (fonts, glyphs, bytes), and `present` (fonts, glyphs)."""

    bits: Tensor
    present: Tensor
    spacing: Tensor
    weight: Tensor

    def to(self, device: torch.device) -> Self:
        """Only the pixels move, as fonts are chosen on the CPU."""
        return self._replace(bits=self.bits.to(device))


def unpacked(bits: Tensor, canvas: Canvas) -> Tensor:
    """Some of a shelf's `bits`, as float images (..., H, W)."""
    height, width = canvas.shape
    pixels = bits[..., None] >> torch.arange(7, -1, -1, dtype=torch.uint8, device=bits.device) & 1
    return pixels.flatten(-2)[..., : height * width].unflatten(-1, canvas.shape).float()


def _least_canvas(font: Specimen) -> int:
    """The index of the first that holds the letters, and is no smaller than a completion's."""
    letters = {char: glyph for char, glyph in font.glyphs.items() if char.isalnum()}
    chosen = canvas_for({char: letters[char] for char in "AEGRS"}, font.monospaced)
    needed = Canvas(*map(max, extent(letters), chosen))
    return sum(not canvas.holds(needed) for canvas in CANVASES)


def shelve(fonts: list[Specimen], weights: list[float]) -> list[Shelf]:
    """Each font on the least canvas that holds its letters, and more rarely on the next."""
    least = np.array([_least_canvas(font) for font in fonts])
    shelves = []
    for size, canvas in enumerate(CANVASES):
        rows = np.flatnonzero((least == size) | (least == size - 1))
        cells = np.array([canvas.paint(fonts[row].glyphs) for row in rows], bool)
        bits = np.packbits(cells.reshape(len(rows), len(ASCII), np.prod(canvas.shape)), 2)
        spacing = np.array([SPACINGS.index(fonts[row].monospaced) for row in rows], int)
        weight = np.array(weights)[rows] * np.where(least[rows] == size, 1, _ON_THE_NEXT)
        shelves.append(Shelf(*map(torch.from_numpy, (bits, bits.any(2), spacing, weight))))
    return shelves


def _shelve_lot(plan: DesignerCurriculum, lot: int) -> list[Shelf]:
    return shelve(*training_fonts(plan, lot))


def stock(plan: DesignerCurriculum) -> list[Shelf]:
    """All the fonts of a curriculum, whichever number of cores makes them."""
    lots = joblib.Parallel(min(plan.lots, joblib.cpu_count()))(
        joblib.delayed(_shelve_lot)(plan, lot) for lot in range(plan.lots)
    )
    return [Shelf(*map(torch.cat, zip(*shelves))) for shelves in zip(*lots)]
