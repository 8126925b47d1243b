"""Give every glyph of a font one decoration, so that a model learns to copy what it is shown."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import ndimage

from helpers.fonts.anatomy import topology
from helpers.fonts.bitmap import Bitmap, Glyph, Glyphs, magnified, slanted
from helpers.fonts.restyle import Style, outlined, redrawn

_BITS = 2 ** np.arange(9).reshape(3, 3)


def shadowed(glyph: Glyph, hollow: bool) -> Glyph:
    """A shadow to the lower right: behind an outline, or set off from the ink."""
    ink = np.pad(glyph.ink, ((1, 2), (1, 2)))
    body = ndimage.binary_dilation(ink, np.ones((3, 3))) if hollow else np.roll(ink, 1, (0, 1))
    shadow = np.roll(body, 1, (0, 1))
    return redrawn(glyph, (body | shadow) & ~ink if hollow else ink | (shadow & ~body), 3)


def screened(glyph: Glyph, keep: Callable[[np.ndarray, np.ndarray], Bitmap]) -> Glyph:
    """Only the ink that `keep` accepts, given its row above the baseline and its column."""
    rows = glyph.top - 1 - np.arange(glyph.height)
    return redrawn(glyph, glyph.ink & keep(rows[:, None], np.arange(glyph.width)))


def heavy_on_the_left(glyph: Glyph, extra: int) -> Glyph:
    """A wider first stem, as in engraved and Art Deco letters."""
    counts = np.ones(glyph.width, int)
    stems = glyph.ink.sum(0)
    counts[np.argmax(stems >= 0.6 * stems.max())] += extra
    return redrawn(glyph, glyph.ink.repeat(counts, 1))


def heavy_row(glyph: Glyph, height: int, extra: int) -> Glyph:
    """The row just under `height` repeated, which weighs down the foot or the head of a letter."""
    row = glyph.top - height
    if not 0 <= row < glyph.height:
        return replace(glyph, top=glyph.top + extra * (row > 0))
    return redrawn(glyph, glyph.ink.repeat(1 + extra * (np.arange(glyph.height) == row), 0), extra)


def knocked_out(glyph: Glyph, height: int, rounded: bool) -> Glyph:
    """Paper-coloured on a tile of ink, which is at least as high as a capital of this `height`."""
    margins = 1 + max(height - glyph.top, 0), 1 + max(glyph.bottom, 0)
    tile = ~np.pad(glyph.ink, (margins, (1, 1)))
    tile[np.ix_([0, -1], [0, -1])] = not rounded
    return redrawn(glyph, tile, margins[0] + 1)


def _neighbourhoods(glyph: Glyph) -> np.ndarray:
    return ndimage.correlate(np.pad(glyph.ink, 1).astype(int), _BITS, mode="constant")


def _flipped(glyph: Glyph, codes: list[int], may_break: bool) -> Glyph:
    places = np.isin(_neighbourhoods(glyph), codes)
    places[[0, -1]] = False  # keep the baseline and the heights
    changed = redrawn(glyph, np.pad(glyph.ink, 1) ^ places, 1)
    return changed if may_break or topology(changed.ink) == topology(glyph.ink) else glyph


def with_quirk(font: Glyphs, rng: np.random.Generator, may_break: bool = False) -> Glyphs:
    """Flip the centre of one 3x3 pattern throughout, which makes a serif, a notch or a fillet.

    If it `may_break` strokes, it can also make a stencil's gap.
    """
    samples = [font[char] for char in "AEGRS"]
    counts = Counter(code for g in samples for code in np.unique(_neighbourhoods(g)).tolist())
    for code in rng.permutation([code for code, count in counts.items() if count > 1]):
        pattern = code & _BITS > 0
        if (pattern == pattern[0]).all() or (pattern[:, 0] == pattern.T).all():
            continue  # part of a straight edge
        mirrors = [pattern, pattern[:, ::-1], pattern[::-1], pattern[::-1, ::-1]]
        codes = [(mirror * _BITS).sum() for mirror in mirrors[: rng.choice([1, 2, 4])]]
        pairs = [(glyph.ink, _flipped(glyph, codes, may_break).ink) for glyph in samples]
        shown = sum(old.tobytes() != new.tobytes() for old, new in pairs)
        if shown > 1 and all(len(old) == len(new) for old, new in pairs):
            return {char: _flipped(glyph, codes, may_break) for char, glyph in font.items()}
    return font


def ornament(font: Glyphs, rng: np.random.Generator) -> Glyphs:
    """`font` with a quirk or two, or with one decoration."""
    if rng.random() < 0.6:
        font = with_quirk(font, rng, rng.random() < 0.3)
        return with_quirk(font, rng) if rng.random() < 0.4 else font
    height, step = font["H"].top, int(rng.integers(2, 5))
    zoom = 2 if height < 8 else 1
    screens: list[Callable[[np.ndarray, np.ndarray], Bitmap]] = [
        lambda y, x: (y + x) % 2 == 0,
        lambda y, x: y % 2 == 0,
        lambda y, x: (y % 2 == 0) & (x % 2 == 0) if zoom > 1 else y != height // 3,
    ]
    screen = screens[rng.integers(3)]
    options: list[tuple[float, Style]] = [
        (3, partial(heavy_on_the_left, extra=step // 2)),
        (2, partial(heavy_row, height=1 if rng.random() < 0.6 else height, extra=step // 2)),
        (1.5, partial(knocked_out, height=height, rounded=step > 3)),
        (2, outlined),
        (2, partial(shadowed, hollow=True)),
        (0.7, partial(shadowed, hollow=False)),
        (1.5, lambda g: slanted(g, step)),
        (1.5 * (zoom > 1), lambda g: screened(magnified(g, zoom, zoom), screen)),
    ]
    odds = np.array([chance for chance, _ in options])
    _, style = options[rng.choice(len(options), p=odds / odds.sum())]
    return {char: style(glyph) for char, glyph in font.items()}
