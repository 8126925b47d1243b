"""Whole ASCII fonts on a small grid, as training material."""

import numpy as np

from helpers.fonts.bitmap import ASCII, CAPITALS, MAX_CELL, Glyphs
from helpers.fonts.reader import FontFile
from helpers.fonts.render import strokes_break


def native_glyphs(font: FontFile) -> Glyphs:
    """The printable ASCII glyphs of a pixel font."""
    return _usable(font.pixels(char for char in ASCII if char in font.indices))


def small_renderings(font: FontFile, seed: int, attempts: int = 3) -> list[Glyphs]:
    """An outline font, hinted, at random capital heights of 7 to 18 px where it stays whole."""
    chars = [char for char in ASCII if char in font.indices]
    large = font.rasterise(CAPITALS, 100)
    heights = np.random.default_rng(seed).choice([7, 8, 9, 10, 11, 12, 14, 18], attempts, False)
    found = []
    for height in heights:
        glyphs = font.rasterise(chars, round(100 * height / large["H"].height), hinted=True)
        if not strokes_break([glyphs[c].ink for c in CAPITALS], [g.ink for g in large.values()]):
            found.append(_usable(glyphs))
    return found


def _usable(glyphs: Glyphs) -> Glyphs:
    """Without blank and oversized glyphs, and without stand-ins that share one picture."""
    kept = {c: g for c, g in glyphs.items() if 0 < max(g.ink.shape) <= MAX_CELL}
    pictures = [(g.ink.shape, g.top, g.ink.tobytes()) for g in kept.values()]
    return {
        char: glyph
        for (char, glyph), picture in zip(kept.items(), pictures)
        if char in CAPITALS or pictures.count(picture) <= 4
    }
