"""The marks by which a reader knows the characters that small grids most often blur."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from helpers.fonts.anatomy import count_stems, count_strokes, topology
from helpers.fonts.bitmap import Bitmap, Glyph, Glyphs


def _has_rays(ink: Bitmap) -> bool:
    """Four or more tips around an inked centre, and more than a plus."""
    rim = np.r_[ink[0, :-1], ink[:-1, -1], ink[-1, :0:-1], ink[:0:-1, 0]]
    tips, centre = (rim & ~np.roll(rim, 1)).sum(), ink[len(ink) // 2, ink.shape[1] // 2]
    return bool(tips >= 4 and centre and np.count_nonzero(count_strokes(ink) > 1) >= 2)


def _has_three_bars(ink: Bitmap) -> bool:
    return count_stems(ink.T) >= 3


def _is_struck_through(ink: Bitmap) -> bool:
    """An S, with a stem that stands out above and below it."""
    ends = ink[[0, -1]]
    is_narrow = 2 * ends.sum(1).max() <= ink.shape[1] and not ends[:, [0, -1]].any()
    return bool(is_narrow and _has_three_bars(ink))


_MARKS: dict[str, Callable[[Bitmap], bool]] = {
    "*": _has_rays,
    "$": _is_struck_through,
    "#": lambda ink: topology(ink)[1] > 0 and bool((count_strokes(ink[[0, -1]]) == 2).all()),
    "%": lambda ink: topology(ink)[0] == 3 or topology(ink)[1] >= 2,
    "&": lambda ink: topology(ink)[1] > 0,
    "@": _has_three_bars,
    "^": lambda ink: count_stems(ink[-1:]) == 2,
    "5": _has_three_bars,
}
MARKED = "".join(_MARKS)


def is_legible(char: str, ink: Bitmap) -> bool:
    """Whether a * has its rays, a $ its stem, and so on. Most characters always pass."""
    return char not in _MARKS or (bool(ink.size) and _MARKS[char](ink))


def legible(glyphs: Glyphs) -> Glyphs:
    return {char: glyph for char, glyph in glyphs.items() if is_legible(char, glyph.ink)}


def five_from(s: Glyph) -> Iterator[Glyph]:
    """A square S with its bowl's corners cut: on a small grid, the one clear 5 that is no copy."""
    if _has_three_bars(s.ink) and s.ink[0].all() and s.ink[-1].all():
        ink = s.ink.copy()
        bowl_top = np.flatnonzero(np.diff(ink[:, -1], prepend=False))[-1]
        ink[[bowl_top, -1], -1] = False
        yield replace(s, ink=ink, left=0)
