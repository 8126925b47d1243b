"""Find the pixel grid on which an outline font was drawn."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]

MAX_ROWS = 48
# (tolerance in pixels, share of corners within it). Exact grids are tried first, so that a coarse
# grid that nearly fits never wins. Some font editors overlap pixels by a few units.
FITS = ((0.04, 0.97), (0.12, 0.93))


def corners(contour: Points) -> Points:
    """The points of a closed contour, less those in the middle of a straight side."""
    points = contour[(contour != np.roll(contour, 1, 0)).any(1)]
    before, after = points - np.roll(points, 1, 0), np.roll(points, -1, 0) - points
    return points[before[:, 0] * after[:, 1] != before[:, 1] * after[:, 0]]


def phase(coordinates: Points, pitch: float) -> float:
    """The offset in [-pitch / 2, pitch / 2] of the grid lines closest to `coordinates`."""
    mean = np.exp(2j * np.pi * coordinates / pitch).sum()
    return float(np.angle(mean) * pitch / (2 * np.pi))


def find_pitch(outlines: Sequence[Points]) -> float | None:
    """The side of one pixel in font units, given each glyph's corners (N, 2); None if smooth."""
    heights = np.concatenate(outlines)[:, 1]
    sides = np.abs(np.concatenate([np.diff(points, axis=0) for points in outlines]))
    # Steps between contours count as slanted too, hence the generous share.
    if np.mean(sides.min(1) <= 0.05 * sides.max(1)) < 0.7:
        return None
    low, high = np.percentile(heights, [3, 97], method="nearest")
    if low == high:
        return None
    # Side bearings are often off the grid, so each glyph is measured from its own left edge.
    x = np.concatenate([points[:, 0] - points[:, 0].min() for points in outlines])
    y = heights - low
    pitches = (high - low) / np.arange(1, MAX_ROWS + 1)
    for tolerance, share in FITS:
        for pitch in pitches:
            misses = [np.abs(axis / pitch - np.round(axis / pitch)) for axis in (x, y)]
            if all(np.mean(miss <= tolerance) >= share for miss in misses):
                steps = np.round(y / pitch)
                return float(np.polyfit(steps, y, 1)[0])
    return None
