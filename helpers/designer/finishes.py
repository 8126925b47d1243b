"""Effects that a designer lays over plain letters: an outline, a plate, or dots for pixels.

The model draws plain letters best. So an effect that explains the drawn glyphs is taken off them,
and put on the new ones.
"""

from dataclasses import dataclass, replace
from itertools import product, takewhile
from statistics import median_low
from typing import Protocol, Self

import numpy as np
from scipy import ndimage

from helpers.fonts.anatomy import is_open
from helpers.fonts.bitmap import Bitmap, Glyph, Glyphs, count_parts, overlap, stands

_LARGEST_TILE = 4
_REACH = 3  # of an outline or its shadow
_COVERED = 1, 0.97  # how often the nib must lie on the drawn glyph; the second forgives slips
# The IoU that an effect needs with the drawn glyphs. Plain bold letters nearly have solid tiles,
# and outlines are often retouched.
_SOLID, _DOTTED, _OUTLINED = 0.99, 0.95, 0.8
_LEAST_LETTERS, _LEAST_HEIGHT = 3, 5
_LEAST_CORE = 4  # rows; the eye of a closed G has fewer


class Finish(Protocol):
    def strip(self, glyph: Glyph) -> Glyph:
        """The plain glyph beneath."""

    def apply(self, glyph: Glyph) -> Glyph:
        """The finished glyph, without spacing."""


@dataclass(frozen=True)
class Rise:
    """Some fonts hang above or below their nominal baseline. The model expects them on it."""

    rows: int

    @classmethod
    def fit(cls, drawn: Glyphs) -> Self:
        return cls(median_low([g.bottom for char, g in drawn.items() if stands(char)] or [0]))

    def strip(self, glyph: Glyph) -> Glyph:
        return replace(glyph, top=glyph.top - self.rows)

    def apply(self, glyph: Glyph) -> Glyph:
        return replace(glyph, top=glyph.top + self.rows)


@dataclass(frozen=True)
class Tiles:
    """Each pixel becomes a `tile`: a dot, a scan line or a wide pixel."""

    tile: Bitmap

    @classmethod
    def fit(cls, drawn: Glyphs) -> Self | None:
        for shape in product(range(_LARGEST_TILE, 0, -1), repeat=2):
            blocks = np.concatenate(
                [_blocks(g, *shape).reshape(-1, *shape) for g in drawn.values()]
            )
            blocks = blocks[blocks.any((1, 2))]
            tile = blocks.mean(0) > 0.5
            fits = tile.size > 1 and overlap(blocks, tile) >= (_SOLID if tile.all() else _DOTTED)
            if fits and cls(tile)._leaves_letters(drawn):
                return cls(tile)
        return None

    @property
    def gap(self) -> int:
        """The blank columns between dots with one left out, or 0 if the tiles touch."""
        blank = int((~self.tile.any(0)).sum())
        return blank and blank + self.tile.shape[1]

    def _leaves_letters(self, drawn: Glyphs) -> bool:
        """Whether the glyphs beneath are whole, and on a grid that can hold an alphabet."""
        plain = list(map(self.strip, drawn.values()))
        # A square bold letter only looks like three wide pixels; its M needs more.
        is_wide = not self.tile.all() or max(glyph.width for glyph in plain) > 3
        is_whole = median_low(count_parts(glyph.ink) for glyph in plain) <= 2
        return is_wide and is_whole and max(glyph.top for glyph in plain) >= _LEAST_HEIGHT

    def strip(self, glyph: Glyph) -> Glyph:
        rows, columns = self.tile.shape
        ink = _blocks(glyph, rows, columns).max((2, 3))
        return Glyph(ink, 0, -(-glyph.top // rows), glyph.advance // columns)

    def apply(self, glyph: Glyph) -> Glyph:
        return Glyph.cropped(np.kron(glyph.ink, self.tile), 0, glyph.top * len(self.tile), 0)


def _blocks(glyph: Glyph, rows: int, columns: int) -> Bitmap:
    """(down, across, rows, columns), cut along the baseline and the left of the ink."""
    margins = (-glyph.top % rows, glyph.bottom % rows), (0, -glyph.width % columns)
    ink = np.pad(glyph.ink, margins)
    return ink.reshape(len(ink) // rows, rows, -1, columns).swapaxes(1, 2)


@dataclass(frozen=True)
class Outline:
    """The letter is paper, in the ink of a `nib` led along it. A lopsided nib casts a shadow.

    With a `plate`, the least (height, width) of a box behind the letter, the nib follows that box.
    """

    nib: Bitmap
    plate: tuple[int, int] | None = None

    @classmethod
    def fit(cls, drawn: Glyphs) -> Self | None:
        rings = [np.pad(glyph.ink, _REACH) for glyph in drawn.values()]
        cores = list(takewhile(np.any, map(_core, rings)))
        if len(cores) < len(rings):
            return None
        # An O is the outline of its counter, so only letters without one are evidence.
        if not any(
            is_open(c) and core.any(1).sum() >= _LEAST_CORE for c, core in zip(drawn, cores)
        ):
            return None
        boxes = [np.outer(core.any(1), core.any(0)) for core in cores]
        height, width = np.median([(box.any(1).sum(), box.any(0).sum()) for box in boxes], 0)
        kinds, fits = ((cores, None), (boxes, (int(height), int(width)))), []
        covers, ink = list(map(np.logical_or, rings, cores)), np.concatenate(rings, None)
        for (bodies, plate), share in product(kinds, _COVERED):
            nib = _nib(bodies, covers, share)
            again = [ndimage.binary_dilation(b, nib) & ~core for b, core in zip(bodies, cores)]
            fits.append((overlap(np.concatenate(again, None), ink), cls(nib, plate)))
        score, best = max(fits, key=lambda fit: fit[0])
        return best if score >= _OUTLINED else None

    @property
    def _depth(self) -> int:
        """How far the outline reaches below a letter."""
        return int(np.flatnonzero(self.nib.any(1))[-1]) - _REACH

    def strip(self, glyph: Glyph) -> Glyph:
        advance = glyph.advance - int(self.nib.any(0).sum()) + 1
        return Glyph.cropped(_core(glyph.ink), 0, glyph.top - self._depth, advance)

    def apply(self, glyph: Glyph) -> Glyph:
        core, body, top = glyph.ink, glyph.ink, glyph.top
        if self.plate:
            top, spare = max(top, self.plate[0]), max(self.plate[1] - glyph.width, 0)
            rows, columns = (top - glyph.top, max(glyph.bottom, 0)), (spare // 2, -(-spare // 2))
            core = np.pad(core, (rows, columns))
            body = np.ones_like(core)
        ring = ndimage.binary_dilation(np.pad(body, _REACH), self.nib) & ~np.pad(core, _REACH)
        return Glyph.cropped(ring, 0, top + _REACH + self._depth, 0)


def _nib(bodies: list[Bitmap], covers: list[Bitmap], share: float) -> Bitmap:
    """The largest nib that, led over `bodies`, stays inside `covers` this `share` of the way."""
    around = [
        cover[y - _REACH : y + _REACH + 1, x - _REACH : x + _REACH + 1]
        for body, cover in zip(bodies, covers)
        for y, x in np.argwhere(body)
    ]
    return np.mean(around, 0) >= share


def _core(ring: Bitmap) -> Bitmap:
    """The enclosed paper nearest to the outside; counters lie deeper."""
    whole = ndimage.binary_fill_holes(np.pad(ring, 1))
    pieces, count = ndimage.label(whole[1:-1, 1:-1] & ~ring, np.ones((3, 3)))
    inward = ndimage.distance_transform_cdt(whole)[1:-1, 1:-1]
    depths = np.array([inward[pieces == piece + 1].min() for piece in range(count)])
    return np.r_[False, depths <= depths.min(initial=_REACH + 1) + 1][pieces]


@dataclass(frozen=True)
class Finishes:
    """The `layers` on a font, outermost first."""

    layers: list[Finish]

    @classmethod
    def of(cls, drawn: Glyphs) -> Self:
        found = cls([Rise.fit(drawn)])
        if sum(map(str.isalnum, drawn)) >= _LEAST_LETTERS:
            for fit in (Tiles.fit, Outline.fit):
                if layer := fit(found.strip(drawn)):
                    found = cls([*found.layers, layer])
        return found

    def strip(self, glyphs: Glyphs) -> Glyphs:
        for layer in self.layers:
            glyphs = {char: layer.strip(glyph) for char, glyph in glyphs.items()}
        return glyphs

    def apply(self, glyph: Glyph) -> Glyph:
        for layer in reversed(self.layers):
            glyph = layer.apply(glyph)
        return glyph
