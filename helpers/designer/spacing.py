"""Side bearings and advances that follow the drawn glyphs."""

from dataclasses import dataclass, replace
from statistics import median_low
from typing import Self

from helpers.designer.canvas import NARROW
from helpers.designer.finishes import Finishes, Tiles
from helpers.fonts.bitmap import Glyph, Glyphs


@dataclass(frozen=True)
class Spacing:
    """Blank columns `left` and `right` of the ink. With a `cell`, ink is centred in that width."""

    left: int
    right: int
    cell: int | None

    @classmethod
    def of(cls, drawn: Glyphs, monospaced: bool) -> Self:
        """The spacing that these glyphs' own metrics show."""
        typical = [g for char, g in drawn.items() if char not in NARROW] or list(drawn.values())
        if monospaced:
            left, cell = min(g.left for g in typical), max(g.width for g in drawn.values())
            advance = max(g.advance for g in drawn.values())
            if all(char in NARROW for char in drawn):
                left, cell = 0, max(advance - 1, cell)
            left = max(min(left, advance - cell), 0)
            return cls(left, advance - left - cell, cell)
        rights = [g.advance - g.left - g.width for g in typical]
        return cls(median_low(g.left for g in typical), median_low(rights), None)

    @classmethod
    def plain(cls, drawn: Glyphs, monospaced: bool, gap: int | None = None) -> Self:
        """Spacing for bare ink: `gap` columns after a glyph.

        The default is a tenth of its height, and at least a pixel or, in a dotted font, a dot.
        """
        if gap is None:
            dots = [layer.gap for layer in Finishes.of(drawn).layers if isinstance(layer, Tiles)]
            gap = max(round(max(glyph.top for glyph in drawn.values()) / 10), 1, *dots)
        return cls(0, gap, max(glyph.width for glyph in drawn.values()) if monospaced else None)

    def apply(self, glyph: Glyph) -> Glyph:
        width = self.cell or glyph.width
        left = self.left + (width - glyph.width) // 2
        return replace(glyph, left=left, advance=max(self.left + width + self.right, 1))

    def space(self, glyphs: Glyphs) -> Glyph:
        """A word space: one cell, or about half a capital."""
        width = self.cell or max(round(glyphs["H"].width * 0.55), 2)
        return Glyph.blank(max(self.left + width + self.right, 2))


def looks_monospaced(ink: Glyphs) -> bool:
    """Whether bare ink was drawn for one width: letters equally wide, narrow ones spread out."""
    widths = [g.width for char, g in ink.items() if char.isalnum() and char not in NARROW]
    narrow = [g.width for char, g in ink.items() if char in "il"]
    if narrow and widths:
        return (
            2 * min(narrow) >= max(widths) - 1
            and max(widths) <= median_low(widths) + 1
            and min(narrow) > 1
        )
    return len(widths) > 1 and len(set(widths)) == 1
