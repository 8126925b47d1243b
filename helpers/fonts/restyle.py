"""Derive new pixel fonts from real ones, as a designer makes a bold, a tall or an outlined cut."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from helpers.fonts.bitmap import Bitmap, Glyph, Glyphs, magnified, slanted

Style = Callable[[Glyph], Glyph]


def redrawn(glyph: Glyph, ink: Bitmap, rise: int = 0) -> Glyph:
    advance = glyph.advance + ink.shape[1] - glyph.width
    return Glyph.cropped(ink, glyph.left, glyph.top + rise, advance) if ink.any() else glyph


def bolder(glyph: Glyph) -> Glyph:
    """Thicken upright strokes by a pixel, without closing one-pixel gaps."""
    ink = np.pad(glyph.ink, ((0, 0), (1, 2)))
    return redrawn(glyph, ink[:, 1:-1] | (ink[:, :-2] & ~ink[:, 2:]))


def outlined(glyph: Glyph) -> Glyph:
    ink = np.pad(glyph.ink, 1)
    return redrawn(glyph, ndimage.binary_dilation(ink, np.ones((3, 3))) & ~ink, 2)


def wider(glyph: Glyph, change: int) -> Glyph:
    """Add or remove a column in each counter: a run of equal columns that is not a stem."""
    ink = glyph.ink
    has_stem = (ink[:-2] & ink[1:-1] & ink[2:]).sum(0) > 0
    repeated = (ink[:, :-1] == ink[:, 1:]).all(0) & ~has_stem[1:] & (glyph.height > 2)
    starts = repeated & ~np.r_[False, repeated][:-1]
    return redrawn(glyph, ink.repeat(1 + change * np.r_[starts, False], 1))


def taller(glyph: Glyph, change: int, low: int, high: int) -> Glyph:
    """Add or remove the plainest row between two heights, if the glyph spans them."""
    rows = np.arange(max(glyph.top - high, 0), min(glyph.top - low, glyph.height) - 1)
    if glyph.top < high or not rows.size:
        rise = change * (glyph.bottom >= low + 1)
        return Glyph(glyph.ink, glyph.left, glyph.top + rise, glyph.advance)
    ink = glyph.ink
    cost = 4 * (ink[rows] != ink[rows + 1]).sum(1) + ink[rows + 1].sum(1)
    counts = np.ones(glyph.height, int)
    counts[rows[cost.argmin()] + 1] += change
    return redrawn(glyph, ink.repeat(counts, 0), change)


def restyle(font: Glyphs, rng: np.random.Generator) -> Glyphs:
    """`font` with a random few of these changes, each made to every glyph."""
    height = font["H"].top
    lower, upper, width = (int(c) for c in rng.choice([-1, 0, 1], 3, p=[0.35, 0.3, 0.35]))
    if height < 7:
        lower, upper = abs(lower) * (height > 4), abs(upper) * (height > 4)
    run, zoom = int(rng.integers(2, 5)), ((1, 2), (2, 2), (2, 1))[rng.integers(3)]
    options: list[tuple[float, Style]] = [
        (abs(upper), lambda g: taller(g, upper, height // 2, height)),
        (abs(lower), lambda g: taller(g, lower, 0, (height + 1) // 2)),
        (abs(width), lambda g: wider(g, width)),
        (0.3 * abs(width), lambda g: wider(g, width)),
        (0.2, bolder),
        (0.06 * (height < 9), lambda g: magnified(g, *zoom)),
        (0.04, lambda g: slanted(g, run)),
        (0.03, outlined),
    ]
    for chance, style in options:
        if rng.random() < chance:
            font = {char: style(glyph) for char, glyph in font.items()}
    return font
