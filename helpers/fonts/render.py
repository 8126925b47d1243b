"""Render a font's capitals as the paper does, and reject what is not a usable alphabet."""

from collections import Counter
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFont
from scipy import ndimage

from helpers.errors import InputError
from helpers.fonts.bitmap import (
    CAPITALS,
    Bitmap,
    Glyph,
    Glyphs,
    count_parts,
    enlarge,
    slanted,
    stamp,
)
from helpers.fonts.reader import FontFile

SIDE = 32
WIDEST_PLUS_TALLEST = 50
_PROBE_SIZE = 100
# Greek and Cyrillic fonts on the Latin codes match on the other letters, but not on these.
_ONLY_LATIN = [CAPITALS.index(letter) for letter in "CDFGJLPQRSUVW"]
MIN_LIKENESS = 0.3


def render_capitals(font: FontFile) -> Bitmap:
    """(26, 32, 32): one size for the font, each letter centred, no anti-aliasing."""
    if missing := [letter for letter in CAPITALS if letter not in font.indices]:
        raise InputError(f"missing letters: {''.join(missing)}")
    smooth = font.native_size is None
    probe = font.rasterise(CAPITALS, _PROBE_SIZE) if smooth else font.pixels(CAPITALS)
    _check_alphabet(probe)
    widest = max(glyph.width for glyph in probe.values())
    tallest = max(glyph.height for glyph in probe.values())
    scale = min(WIDEST_PLUS_TALLEST / (widest + tallest), (SIDE - 1) / max(widest, tallest))
    if smooth:
        letters = [glyph.ink for glyph in font.rasterise(CAPITALS, _PROBE_SIZE * scale).values()]
    else:
        letters = [enlarge(glyph.ink, scale) for glyph in probe.values()]
    if strokes_break(letters, [glyph.ink for glyph in probe.values()]):
        raise InputError(f"too thin: strokes break up at {SIDE} px")
    cells = np.zeros((len(CAPITALS), SIDE, SIDE), bool)
    for cell, ink in zip(cells, letters):
        stamp(cell, ink, (SIDE - ink.shape[0]) // 2, (SIDE - ink.shape[1]) // 2)
    return cells


def strokes_break(small: list[Bitmap], large: list[Bitmap]) -> bool:
    """Whether a letter vanishes, or over a quarter of them fall into more pieces, when small."""
    broken = [count_parts(a) > count_parts(b) for a, b in zip(small, large)]
    return not all(ink.any() for ink in small) or sum(broken) > len(broken) / 4


def _check_alphabet(capitals: Glyphs) -> None:
    if blank := [letter for letter, glyph in capitals.items() if not glyph.ink.size]:
        raise InputError(f"missing letters: {''.join(blank)} are blank")
    shapes = Counter((glyph.ink.shape, glyph.ink.tobytes()) for glyph in capitals.values())
    if (repeats := max(shapes.values())) > 3:
        raise InputError(f".notdef boxes: {repeats} letters share one shape")
    if likeness(capitals) < MIN_LIKENESS:
        raise InputError("dingbats: the shapes on A to Z do not read as Latin capitals")


def likeness(capitals: Glyphs) -> float:
    """How well what sets each letter apart from its font correlates with a plain sans serif.

    The best of several readings counts, so that italic, outlined and reversed letters pass.
    """
    ours = _signatures([capitals[letter].ink for letter in CAPITALS])
    match = np.concatenate([(ours * reference).sum(-1) for reference in _references()])
    match = np.concatenate([match, -match])
    return float(np.minimum(match.mean(1), np.median(match[:, _ONLY_LATIN], axis=1)).max())


def _signatures(inks: list[Bitmap]) -> NDArray[np.float64]:
    """(2, 26, pixels) unit vectors: the letters as drawn, and with their holes filled."""
    images = [Image.fromarray(ink).convert("L") for ink in inks]
    drawn = np.array([image.resize((24, 24), Image.Resampling.BOX) for image in images]) / 255
    in_plane = ndimage.generate_binary_structure(2, 1)[None]
    filled = ndimage.binary_fill_holes(drawn > 0.1, in_plane)
    rows = ndimage.gaussian_filter(np.stack([drawn, filled]), (0, 0, 2, 2)).reshape(2, 26, -1)
    rows -= rows.mean(1, keepdims=True)
    rows -= rows.mean(2, keepdims=True)
    return rows / (np.linalg.norm(rows, axis=2, keepdims=True) + 1e-9)


@cache
def _references() -> list[NDArray[np.float64]]:
    """Signatures of Pillow's built-in font, upright and slanted."""
    font = ImageFont.load_default(48)
    masks = [font.getmask(letter) for letter in CAPITALS]
    inks = [np.array(mask).reshape(mask.size[::-1]) > 127 for mask in masks]
    upright = [Glyph.cropped(ink, 0, len(ink), 0) for ink in inks]
    return [_signatures([slanted(glyph, run).ink for glyph in upright]) for run in (1000, 4)]
