"""Lighter, heavier and larger cuts of a pixel font, which stray further than `restyle` does."""

from functools import partial

import numpy as np

from helpers.fonts.anatomy import topology
from helpers.fonts.bitmap import CAPITALS, Bitmap, Glyph, Glyphs
from helpers.fonts.restyle import Style, bolder, redrawn, taller, wider

_MOST_SPOILT = 1  # capitals whose parts or holes may change, as those of a Q often do


def stem_width(glyph: Glyph) -> int:
    """Of the first upright stroke: the adjacent columns that are nearly the fullest."""
    stems = glyph.ink.sum(0) >= 0.75 * glyph.ink.sum(0).max()
    return int(np.append(stems[stems.argmax() :], False).argmin())


def _on_its_side(glyph: Glyph, style: Style) -> Glyph:
    """Apply to the bars what `style` does to the stems. The foot stays where it is."""
    ink = style(Glyph(glyph.ink[::-1].T, 0, 0, 0)).ink.T[::-1]
    return redrawn(glyph, ink, len(ink) - glyph.height)


def lighter(glyph: Glyph) -> Glyph:
    """Thin upright strokes by a pixel, where they have one to spare."""
    ink = np.pad(glyph.ink, ((0, 0), (1, 1)))
    return redrawn(glyph, glyph.ink & (ink[:, 2:] | ~ink[:, :-2]))


def smoothly_doubled(glyph: Glyph) -> Glyph:
    """Twice the size, with half steps on the diagonals (the Scale2x rule)."""
    ink = np.pad(glyph.ink, 1)
    rows, columns = (ink[:-2, 1:-1], ink[2:, 1:-1]), (ink[1:-1, :-2], ink[1:-1, 2:])
    on_a_slope = (rows[0] != rows[1]) & (columns[0] != columns[1])
    large: Bitmap = np.empty((2 * glyph.height, 2 * glyph.width), bool)
    for y, x in np.ndindex(2, 2):
        large[y::2, x::2] = np.where(on_a_slope & (rows[y] == columns[x]), rows[y], glyph.ink)
    return Glyph.cropped(large, 2 * glyph.left, 2 * glyph.top, 2 * glyph.advance)


def _if_legible(font: Glyphs, style: Style) -> Glyphs:
    """`font` in that style, less the glyphs that it spoils; unchanged if it spoils the capitals."""
    new = {char: style(glyph) for char, glyph in font.items()}
    spoilt = {char for char in font if topology(new[char].ink) != topology(font[char].ink)}
    if len(spoilt & set(CAPITALS)) > _MOST_SPOILT:
        return font
    return {char: glyph for char, glyph in new.items() if char.isupper() or char not in spoilt}


def reweigh(font: Glyphs, rng: np.random.Generator) -> Glyphs:
    """`font` with a random few of these changes, or with none."""
    height, stem = font["H"].top, stem_width(font["H"])
    extra = int(rng.integers(1, 3))
    lighter_bars, bolder_bars = (partial(_on_its_side, style=s) for s in (lighter, bolder))
    taller_bowls: list[Style] = [
        partial(taller, change=extra, low=height // 2, high=height),
        partial(taller, change=extra, low=0, high=(height + 1) // 2),
    ]
    doubling: list[Style] = [smoothly_doubled, lighter_bars, lighter]
    options: list[tuple[float, list[Style]]] = [
        (0.1 * (height > 4), taller_bowls),
        (0.1, [partial(wider, change=extra)]),
        (0.2 * (stem > 1), [lighter]),
        (0.08, [partial(wider, change=1), bolder]),
        (0.2 * (stem > 1 and height > 6), [bolder_bars]),
        (0.06 * (height > 6), [bolder, bolder_bars]),
        (0.08 * (height < 9), doubling[: rng.integers(1, 4)]),
    ]
    for chance, styles in options:
        if rng.random() < chance:
            for style in styles:
                font = _if_legible(font, style)
    return font
