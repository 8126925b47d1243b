"""The grid on which the designer model sees glyphs: on one baseline, with ink from column 0."""

import math
from typing import NamedTuple

import numpy as np

from helpers.fonts.bitmap import ASCII, Bitmap, Glyph, Glyphs, stamp

X_HEIGHT_LETTERS = "acegmnopqrsuvwxyz"
NARROW = "Iijl1ftr!\"'(),.:;[]`{|}"
WIDE = "MWmw@%"


class Canvas(NamedTuple):
    """Rows above and below the baseline, and columns."""

    above: int
    below: int
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.above + self.below, self.width

    def holds(self, other: "Canvas") -> bool:
        return all(ours >= theirs for ours, theirs in zip(self, other))

    def paint(self, glyphs: Glyphs, chars: str = ASCII) -> Bitmap:
        """(len(chars), H, W), blank for the characters that `glyphs` lacks."""
        cells = np.zeros((len(chars), *self.shape), bool)
        for cell, char in zip(cells, chars):
            if char in glyphs:
                stamp(cell, glyphs[char].ink, self.above - glyphs[char].top, 0)
        return cells

    def total(self, values: np.ndarray, glyph: Glyph) -> float:
        """The sum of `values` (H, W) under the glyph's ink."""
        return values[self.paint({"A": glyph}, "A")[0]].sum()

    def lift(self, cell: Bitmap) -> Glyph:
        """The glyph in one cell, without spacing."""
        glyph = Glyph.cropped(cell, 0, self.above, 0)
        return Glyph(glyph.ink, 0, glyph.top, glyph.width)


#: The sizes that the model trains on.
CANVASES = (
    Canvas(8, 2, 8),
    Canvas(8, 4, 10),
    Canvas(10, 4, 12),
    Canvas(12, 4, 14),
    Canvas(16, 6, 20),
    Canvas(26, 8, 30),
)


def extent(glyphs: Glyphs) -> Canvas:
    """The least canvas that holds these glyphs."""
    found = glyphs.values()
    return Canvas(
        max(g.top for g in found), max(-g.bottom for g in found), max(g.width for g in found)
    )


def canvas_for(drawn: Glyphs, monospaced: bool | None) -> Canvas:
    """A canvas with room for the ascenders, descenders and wide letters that are yet to come."""
    seen = extent(drawn)
    tall = max(g.top * (1.4 if char in X_HEIGHT_LETTERS else 1) for char, g in drawn.items())
    widths = [g.width * (1 if monospaced or char in WIDE else 1.4) for char, g in drawn.items()]
    if all(char in NARROW for char in drawn):
        widths.append(tall)
    needed = Canvas(math.ceil(tall) + 1, max(seen.below, round(tall / 4)), math.ceil(max(widths)))
    beyond = Canvas(*(max(n + n % 2, most) for n, most in zip(needed, CANVASES[-1])))
    return next((canvas for canvas in CANVASES if canvas.holds(needed)), beyond)
