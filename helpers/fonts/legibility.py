"""The marks by which a reader knows the signs that small grids most often blur."""

from collections.abc import Callable

import numpy as np

from helpers.fonts.anatomy import count_stems, count_strokes, topology
from helpers.fonts.bitmap import Bitmap, Glyphs


def _has_rays(ink: Bitmap) -> bool:
    """Four or more tips around an inked centre, and more than a plus."""
    rim = np.r_[ink[0, :-1], ink[:-1, -1], ink[-1, :0:-1], ink[:0:-1, 0]]
    tips, centre = (rim & ~np.roll(rim, 1)).sum(), ink[len(ink) // 2, ink.shape[1] // 2]
    return bool(tips >= 4 and centre and np.count_nonzero(count_strokes(ink) > 1) >= 2)


def _is_struck_through(ink: Bitmap) -> bool:
    """An S, with a stem that stands out above and below it."""
    ends = ink[[0, -1]]
    is_narrow = 2 * ends.sum(1).max() <= ink.shape[1] and not ends[:, [0, -1]].any()
    return bool(is_narrow and count_stems(ink.T) >= 3)


_MARKS: dict[str, Callable[[Bitmap], bool]] = {
    "*": _has_rays,
    "$": _is_struck_through,
    "#": lambda ink: topology(ink)[1] > 0 and bool((count_strokes(ink[[0, -1]]) == 2).all()),
    "%": lambda ink: topology(ink)[0] == 3 or topology(ink)[1] >= 2,
    "&": lambda ink: topology(ink)[1] > 0,
    "@": lambda ink: count_stems(ink.T) >= 3,
    "^": lambda ink: count_stems(ink[-1:]) == 2,
}
MARKED = "".join(_MARKS)


def is_legible(char: str, ink: Bitmap) -> bool:
    """Whether a * has its rays, a $ its stem, and so on. Most characters always pass."""
    return char not in _MARKS or (bool(ink.size) and _MARKS[char](ink))


def legible(glyphs: Glyphs) -> Glyphs:
    return {char: glyph for char, glyph in glyphs.items() if is_legible(char, glyph.ink)}
