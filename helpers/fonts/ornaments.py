"""Give every glyph of a font one decoration, so that a model learns to copy what it is shown."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import ndimage

from helpers.fonts.anatomy import topology
from helpers.fonts.bitmap import Bitmap, Glyph, Glyphs, magnified, slanted
from helpers.fonts.restyle import Style, bolder, outlined, redrawn, wider
from helpers.fonts.weights import stem_width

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


def engraved(glyph: Glyph, nib: tuple[int, int] = (3, 3), hatched: bool = False) -> Glyph:
    """Strokes as broad as the `nib` hollowed out, or chequered inside."""
    inside = ndimage.binary_erosion(glyph.ink, np.ones(nib))
    kept = hatched & (np.indices(inside.shape).sum(0) % 2 == 0)
    return redrawn(glyph, glyph.ink & (kept | ~inside))


def stencilled(glyph: Glyph, stem: int | None) -> Glyph:
    """Bars cut beside a first `stem` this wide, or else in the middle. Upright strokes stay."""
    column = glyph.width // 2 if stem is None else stem
    ink = glyph.ink.copy()
    if column < glyph.width - 1 and ink[:, column].mean() < 0.8:
        ink[:, column] = False
    return redrawn(glyph, ink)


def bolder_in_part(glyph: Glyph, height: int, below: bool) -> Glyph:
    """Bold only below or above a `height`, as in the letters on cheques."""
    is_bold = (glyph.top - np.arange(glyph.height) <= height) == below
    ink = np.where(is_bold[:, None], bolder(glyph).ink, np.pad(glyph.ink, ((0, 0), (0, 1))))
    return redrawn(glyph, ink)


def unsteady(font: Glyphs, rng: np.random.Generator, monospaced: bool | None) -> Glyphs:
    """`font` with a few glyphs out of step, so that a model does not copy every accident."""
    share = rng.uniform(0.05, 0.35)
    odd = [char for char in font if rng.random() < share]
    quirky = with_quirk({char: font[char] for char in [*odd, *"AEGRS"]}, rng)
    font = font | {char: quirky[char] for char in odd}
    changes = rng.choice([-1, 0, 1], len(font), p=[share / 3, 1 - share, 2 * share / 3])
    return {
        char: wider(glyph, change) if change and not monospaced else glyph
        for (char, glyph), change in zip(font.items(), changes.tolist())
    }


def _neighbourhoods(glyph: Glyph) -> np.ndarray:
    return ndimage.correlate(np.pad(glyph.ink, 1).astype(int), _BITS, mode="constant")


def _flipped(glyph: Glyph, codes: list[int], may_break: bool) -> Glyph:
    places = (_neighbourhoods(glyph)[..., None] == codes).any(2)
    places[[0, -1]] = False  # keep the baseline and the heights
    if not places.any():
        return glyph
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
    """`font` with a quirk or two, or with a decoration, or with both."""
    kind = rng.random()
    if kind < 0.65:
        font = with_quirk(font, rng, rng.random() < 0.25)
        font = with_quirk(font, rng) if rng.random() < 0.4 else font
    for style in _decoration(font, rng) if kind > 0.55 else []:
        font = {char: style(glyph) for char, glyph in font.items()}
    return font


def _decoration(font: Glyphs, rng: np.random.Generator) -> list[Style]:
    """Styles to apply in turn."""
    height, stem, step = font["H"].top, stem_width(font["H"]), int(rng.integers(2, 5))
    screens: list[Callable[[np.ndarray, np.ndarray], Bitmap]] = [
        lambda y, x: (y + x) % 2 == 0,
        lambda y, x: ((y + x) % 2 == 0) | (y >= height // 2),
        lambda y, x: (y % 2 == 0) | (y >= height // 2 + step),
        lambda y, x: y != height // 3,
    ]
    screen: Style = partial(screened, keep=screens[rng.integers(len(screens))])
    heavy_left: Style = partial(heavy_on_the_left, extra=max(3 - stem, 1))
    broad: list[Style] = [bolder] * max(3 - stem, 0)
    options: list[tuple[float, list[Style]]] = [
        (3, [partial(heavy_on_the_left, extra=step // 2)]),
        (2, [partial(heavy_row, height=1 if rng.random() < 0.6 else height, extra=step // 2)]),
        (1.5, [partial(bolder_in_part, height=height // 2 + step % 2, below=rng.random() < 0.8)]),
        (0.7, [partial(knocked_out, height=height, rounded=step > 3)]),
        (1.5, [outlined]),
        (0.4, [outlined, outlined]),
        (1.5, [partial(shadowed, hollow=True)]),
        (0.7, [partial(shadowed, hollow=False)]),
        (2, [partial(slanted, run=step)]),
        (1.5, [heavy_left, engraved]),
        (1.5, [*broad, partial(engraved, nib=(3 + 2 * (step > 3), 3), hatched=step == 2)]),
        (1.5, [partial(stencilled, stem=stem if step > 2 else None)]),
        (1.5, [*broad[:1], screen]),
        (0.5 * (height < 8), [partial(magnified, rows=2, columns=2), screen]),
    ]
    odds = np.array([chance for chance, _ in options])
    return options[rng.choice(len(options), p=odds / odds.sum())][1]
