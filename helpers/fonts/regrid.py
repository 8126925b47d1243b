"""Recover pixel fonts from pictures of them enlarged by any factor, such as the paper's."""

from statistics import mode

import numpy as np

from helpers.fonts.bitmap import CAPITALS, Bitmap, Glyph, Glyphs

_PITCHES = np.arange(200, 800) / 100  # under two, rounded edges would fit any grid
_MOST_MISS = 0.45  # of a font's pixel; rounding also keeps a miss within one of the picture's


def _edges(ink: Bitmap) -> np.ndarray:
    """The rows that differ from the one above."""
    return np.flatnonzero(np.diff(ink, axis=0, prepend=False, append=False).any(1))


def _find_pitch(cells: Bitmap) -> float | None:
    """The size of a pixel, if one explains every run of equal rows or columns, and their sums."""
    edges = [_edges(ink) for cell in cells for ink in (cell, cell.T)]
    lengths = np.concatenate([np.r_[np.diff(found), np.ptp(found)] for found in edges])
    pitches = _PITCHES[:, None]
    misses = np.abs(lengths - np.round(lengths / pitches).clip(1) * pitches)
    fits = (misses < np.minimum(_MOST_MISS * pitches, 1.05)).all(1)
    if not fits.any():
        return None
    fits &= 0.8 * _PITCHES[fits].max() < _PITCHES  # half of the true size fits too
    return float(_PITCHES[np.where(fits, np.square(misses).mean(1), np.inf).argmin()])


def _shrunk(ink: Bitmap, pitch: float) -> Bitmap:
    """One row for each pixel of the font, from the first ink to the last."""
    edges = _edges(ink)
    return ink[edges[:-1]].repeat(np.round(np.diff(edges) / pitch).astype(int), 0)


def on_own_grid(cells: Bitmap) -> Glyphs | None:
    """The capitals (26, H, W) in their own pixels; None if the grid is unclear.

    The paper's rendering lifts a letter that has a tail, so one that ends low hangs from the top.
    """
    if not cells.any((1, 2)).all() or not (pitch := _find_pitch(cells)):
        return None
    top, baseline = (mode(_edges(cell)[end] for cell in cells) for end in (0, -1))
    glyphs = {}
    for char, cell in zip(CAPITALS, cells):
        ink = _shrunk(_shrunk(cell, pitch).T, pitch).T
        if ink.shape != tuple(round(np.ptp(_edges(side)) / pitch) for side in (cell, cell.T)):
            return None
        rise = baseline - _edges(cell)[-1]
        height = (baseline - top) / pitch if rise < 0 else rise / pitch + len(ink)
        glyphs[char] = Glyph(ink, 0, round(height), ink.shape[1] + 1)
    return glyphs
