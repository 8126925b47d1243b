"""Make nearly symmetric glyphs exactly so, and let brackets mirror each other.

The model fixes each half of a glyph by itself, and a lopsided T is the first flaw that one sees.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from helpers.fonts.bitmap import Bitmap, Glyph, Glyphs, overlap

_ACROSS, _DOWN, _TURNED = (1,), (0,), (0, 1)
_LETTERS = {_ACROSS: "AHIMOTUVWXYovwx8", _DOWN: "BCDEHIKOX", _TURNED: "Sosxz"}
_SIGNS = {_ACROSS: '*^+="', _DOWN: "()[]{}<>+", _TURNED: "%/\\#"}
_PARTNERS = dict(zip("([{</)]}>\\", ")]}>\\([{</"))
_NEARLY = 0.8  # in IoU
_LEAST_EDGE = 0.9  # the share of its perimeter that an evened glyph must keep


class Symmetry:
    """Letters keep a symmetry only if most of the drawn ones that could have it do."""

    def __init__(self, drawn: Glyphs) -> None:
        self.chars = dict(_SIGNS)
        for axes, letters in _LETTERS.items():
            kept = [_mirroring(g.ink, axes) == 1 for char, g in drawn.items() if char in letters]
            if 2 * sum(kept) > len(kept):
                self.chars[axes] += letters

    def evened(self, char: str, glyph: Glyph, merit: Callable[[Glyph], float]) -> Glyph | None:
        """`glyph` with its due symmetry, from its better half. None if it is too far from that."""
        rules = [axes for axes, chars in self.chars.items() if char in chars]
        for axes in rules if glyph.ink.size else ():
            ink, order = glyph.ink, np.arange(glyph.ink.size).reshape(glyph.ink.shape)
            first = order <= np.flip(order, axes)
            wholes = [np.where(half, ink, np.flip(ink, axes)) for half in (first, ~first)]
            near = [Glyph.cropped(w, 0, glyph.top, 0) for w in wholes if _is_faithful(w, ink)]
            if not near:
                return None
            glyph = max(near, key=merit)
        return glyph


def mirrored_partner(char: str, font: Glyphs) -> Iterator[Glyph]:
    """The mirror image of the other bracket or slash, if `font` has it and stands upright."""
    partner, upright = font.get(_PARTNERS.get(char, "")), font.get("H")
    if partner and upright and _mirroring(upright.ink, _ACROSS) >= _NEARLY:
        yield replace(partner, ink=partner.ink[:, ::-1].copy(), left=0)


def _is_faithful(even: Bitmap, ink: Bitmap) -> bool:
    """Close to `ink`, and with its gaps still open: a small s would fill up to a block."""
    ours, theirs = (
        sum(np.diff(each, axis=axis, prepend=False, append=False).sum() for axis in (0, 1))
        for each in (even, ink)
    )
    return overlap(even, ink) >= _NEARLY and bool(ours >= _LEAST_EDGE * theirs)


def _mirroring(ink: Bitmap, axes: tuple[int, ...]) -> float:
    return overlap(ink, np.flip(ink, axes))
