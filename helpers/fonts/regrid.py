"""Recover pixel fonts from pictures of them enlarged by any factor, such as the paper's."""

from statistics import mode

import numpy as np

from helpers.fonts.bitmap import CAPITALS, Bitmap, Glyph, Glyphs

_STRICT_MISS = 0.35  # of a font pixel; nearer to a half, hinted stems come out uneven


def _runs(ink: Bitmap) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal rows starts, and its length."""
    starts = np.flatnonzero(np.r_[True, (ink[1:] != ink[:-1]).any(1)])
    return starts, np.diff(starts, append=len(ink))


def recover_grid(cells: Bitmap, *, strict: bool = False) -> Glyphs | None:
    """The small bitmaps that these 26 letters are an enlargement of, if there are any.

    A few may be off by a row or column, unless `strict`, which refuses any font in doubt.
    """
    inks = [Glyph.cropped(cell, 0, 0, 0).ink for cell in cells]
    if not all(ink.size for ink in inks):
        return None
    found = [(_runs(ink), _runs(ink.T)) for ink in inks]
    lengths = np.concatenate([length for axes in found for _, length in axes])
    scales = np.arange(1.8, 9, 0.02)[:, None]
    misses = np.abs(lengths - np.maximum(np.round(lengths / scales), 1) * scales)
    error = np.mean(misses**2, 1)
    fits = (np.mean(misses < 1.05, 1) >= 0.95) & (error < 0.3)
    if not fits.any() or np.mean(lengths == 1) > 0.15:
        return None
    best = np.where(fits, (error + 0.05) / scales[:, 0], np.inf).argmin()
    scale = scales[best, 0]
    small = [
        ink[np.ix_(*(s.repeat(np.maximum(np.round(n / scale), 1).astype(int)) for s, n in axes))]
        for ink, axes in zip(inks, found)
    ]
    if strict:
        drift = np.abs([np.divide(big.shape, scale) - ink.shape for big, ink in zip(inks, small)])
        if max(misses[best].max() / scale, drift.max()) > _STRICT_MISS:
            return None
    height = mode(len(ink) for ink in small)  # a taller letter is taken to descend
    return {c: Glyph(ink, 0, min(len(ink), height), 0) for c, ink in zip(CAPITALS, small)}
