"""Cut a sheet or strip into glyphs, find its enlargement, and stand them on a baseline."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from statistics import median_low

import numpy as np
from numpy.typing import ArrayLike

from helpers.errors import InputError
from helpers.fonts.bitmap import DESCENDING, Bitmap, Glyph, Glyphs, count_parts, stands
from helpers.fonts.sheet_ink import read_colours, readings

Span = tuple[int, int]
#: A glyph's row in the sheet, and its ink with `left` and `top` as the sheet's x and -y.
Placed = tuple[int, Glyph]

_STACKED = "ij:;=!?\"'.,-_`~^"  # a row of only these may have blank lines within it
_MAX_PIECES = 20_000
_LEAST_SCAN_LINES = 5


@dataclass(frozen=True)
class Sheet:
    """Glyphs without spacing, and whether they stood centred in equal cells."""

    glyphs: Glyphs
    centred: bool


def read_sheet(content: bytes, chars: str, cell: tuple[int, int] | None = None) -> Sheet:
    """The glyphs `chars`, in reading order. `cell` is (width, height) in the picture's pixels."""
    inks = [ink for ink in readings(read_colours(content)) if ink.any()]
    placed = _declared_cells(inks[0], cell, chars) if cell else _likeliest(inks, chars)
    glyphs = [glyph for _, glyph in placed]
    centres = [2 * glyph.left + glyph.width for row, glyph in placed if row == placed[0][0]]
    scale, steps = _enlargement(placed), np.diff(centres)
    uneven = np.ptp([glyph.width for glyph in glyphs]) > 2 * scale
    centred = len(steps) > 1 and np.ptp(steps) <= 2 * scale and uneven
    small = [(row, Glyph(g.ink[::scale, ::scale], 0, g.top // scale, 0)) for row, g in placed]
    return Sheet(_on_baseline(small, chars), bool(centred))


def _likeliest(inks: list[Bitmap], chars: str) -> list[Placed]:
    """Of the cuts that give the right count, the one that looks most like `chars`.

    The plain reading may look odd, as a stencil font does. Any other must look right, or a wrong
    count could be made to fit by reading the paper as ink.
    """
    best, least = [], float("inf")
    for cutter, ink in product((_at_gaps, _on_grid), inks):
        for placed in cutter(ink, chars):
            misshapen, split = _oddities([glyph for _, glyph in placed], chars)
            plain = cutter is _at_gaps and ink is inks[0]
            oddity = misshapen + split
            if oddity == 0:
                return placed
            if oddity < least and (misshapen <= 0.34 if plain else oddity <= 0.1):
                best, least = placed, oddity
    if not best:
        raise InputError(_mismatch(inks[0], chars))
    return best


def _oddities(glyphs: list[Glyph], chars: str) -> tuple[float, float]:
    """The shares of the letters and digits that have unlikely proportions, and too many parts."""
    letters = [(char, g) for char, g in zip(chars, glyphs) if char.isascii() and char.isalnum()]
    tallest = max((g.height for _, g in letters), default=0)
    misshapen = sum(
        g.height < 0.45 * tallest
        or g.width > 4 * g.height
        or (char not in "Iijl1" and (g.ink.all() or 6 * g.width < g.height))
        for char, g in letters
    )
    split = sum(count_parts(g.ink) > 1 + (char in "ij0") for char, g in letters)
    return misshapen / max(len(letters), 1), split / max(len(letters), 1)


def _runs(inked: ArrayLike) -> list[Span]:
    edges = np.flatnonzero(np.diff(np.r_[False, inked, False])).tolist()
    return list(zip(edges[::2], edges[1::2]))


def _cut(ink: Bitmap, rows: Span, columns: Span) -> Glyph:
    return Glyph.cropped(ink[slice(*rows), slice(*columns)], columns[0], -rows[0], 0)


def _row_choices(ink: Bitmap, chars: str) -> Iterator[list[Span]]:
    """The rows as blank lines part them; then with dots and accents joined to their letters."""
    bands = _join_scan_lines(ink, _runs(ink.any(1)))
    tallest = max(end - start for start, end in bands)
    yield bands
    for widest in sorted({below[0] - above[1] for above, below in pairwise(bands)})[:8]:
        joined = bands[:1]
        for start, end in bands[1:]:
            short, tall = sorted((joined[-1][1] - joined[-1][0], end - start))
            fits = end - joined[-1][0] <= 1.3 * tallest or set(chars) <= set(_STACKED)
            if start - joined[-1][1] <= widest and (fits or short <= 0.45 * tall):
                joined = [*joined[:-1], (joined[-1][0], end)]
            else:
                joined = [*joined, (start, end)]
        yield joined


def _join_scan_lines(ink: Bitmap, bands: list[Span]) -> list[Span]:
    """Bands that are each one row of pixels, enlarged or not, are the lines of a dotted font."""
    if len(bands) < _LEAST_SCAN_LINES or any((ink[a:b] != ink[a]).any() for a, b in bands):
        return bands
    gap = min(below[0] - above[1] for above, below in pairwise(bands))
    return [band for _, band in _join([(0, band) for band in bands], gap)]


def _pieces(ink: Bitmap, bands: list[Span]) -> list[tuple[int, Span]]:
    return [(row, run) for row, band in enumerate(bands) for run in _runs(ink[slice(*band)].any(0))]


def _at_gaps(ink: Bitmap, chars: str) -> Iterator[list[Placed]]:
    """Glyphs parted by blank columns. Some span several pieces: quotation marks, and stencils."""
    for bands in _row_choices(ink, chars):
        if len(pieces := _pieces(ink, bands)) > _MAX_PIECES:
            return
        gaps = sorted({b[0] - a[1] for (i, a), (j, b) in pairwise(pieces) if i == j})
        inner = [small for small, large in pairwise(gaps) if large >= 2 * small]
        tallest = max(end - start for start, end in bands)
        for widest in (0, *inner[:1]):
            joined = _join(pieces, widest)
            if len(joined) == len(chars) + 1 and (at := chars.find('"')) >= 0:
                left, right = (_cut(ink, bands[row], run) for row, run in joined[at : at + 2])
                if (
                    abs(left.bottom - right.bottom) + abs(left.height - right.height)
                    <= left.height / 2
                ):
                    joined[at : at + 2] = _join(joined[at : at + 2], 2 * left.height)
            whole = [end - start for row, (start, end) in joined if (row, (start, end)) in pieces]
            limit = 1.3 * max([width for width in whole if 4 * width > tallest] or [tallest])
            if len(joined) == len(chars) and (
                not widest or all(b - a <= limit for _, (a, b) in joined)
            ):
                yield [(row, _cut(ink, bands[row], columns)) for row, columns in joined]


def _join(pieces: list[tuple[int, Span]], widest: int) -> list[tuple[int, Span]]:
    joined = pieces[:1]
    for row, (start, end) in pieces[1:]:
        last_row, (first, last) = joined[-1]
        if row == last_row and start - last <= widest:
            joined[-1] = row, (first, end)
        else:
            joined.append((row, (start, end)))
    return joined


def _cells(ink: Bitmap, width: int, height: int) -> list[Placed]:
    grid = ink.reshape(-1, height, ink.shape[1] // width, width).any((1, 3))
    return [
        (row, _cut(ink, (row * height, (row + 1) * height), (column * width, (column + 1) * width)))
        for row, column in np.argwhere(grid).tolist()
    ]


def _fitting_cells(ink: Bitmap, count: int) -> Iterator[tuple[int, int]]:
    """Cell sizes that tile the picture and leave exactly `count` cells inked."""
    heights, widths = ([size for size in range(3, n + 1) if n % size == 0] for n in ink.shape)
    for height in heights:
        bands = ink.reshape(-1, height, ink.shape[1]).max(1)
        for width in widths:
            if (
                bands.reshape(len(bands), -1, width).any(2).sum() == count
                and width <= 2.5 * height <= 10 * width
            ):
                yield width, height


def _on_grid(ink: Bitmap, chars: str) -> Iterator[list[Placed]]:
    """Equal cells whose edges cut through few strokes; some neighbours may touch."""
    for width, height in _fitting_cells(ink, len(chars)):
        between_rows, between_columns = (
            (view[size - 1 : -1 : size] & view[size::size]).reshape(-1, along).any(1).sum()
            for view, size, along in ((ink, height, width), (ink.T, width, height))
        )
        if between_rows <= 0.2 * len(chars) and between_columns <= 0.5 * len(chars):
            yield _cells(ink, width, height)


def _declared_cells(ink: Bitmap, cell: tuple[int, int], chars: str) -> list[Placed]:
    if ink.shape[1] % cell[0] or ink.shape[0] % cell[1]:
        problem = f"Cells of {cell[0]}x{cell[1]} do not tile it."
    elif len(placed := _cells(ink, *cell)) != len(chars):
        problem = f"{len(placed)} of its cells hold ink, but chars names {len(chars)}."
    else:
        return placed
    fits = ", ".join(f"{width}x{height}" for width, height in _fitting_cells(ink, len(chars)))
    advice = f"These cells would fit: {fits}." if fits else "Crop it, or leave the cell size out."
    raise InputError(
        f"{problem} It is {ink.shape[1]}x{ink.shape[0]}, and one row of {len(chars)} such cells "
        f"would be {len(chars) * cell[0]}x{cell[1]}. {advice}"
    )


def _mismatch(ink: Bitmap, chars: str) -> str:
    found = len(_pieces(ink, list(_row_choices(ink, chars))[-1]))
    return (
        f"It seems to hold {found} glyphs, but chars names {len(chars)} ({chars}). List the drawn "
        "glyphs in reading order with --chars. If glyphs touch or come apart, leave a wider gap "
        "between them, or give the grid with --cell WIDTHxHEIGHT."
    )


def _enlargement(placed: list[Placed]) -> int:
    """The largest whole number that every stroke, gap and rise within a row is a multiple of."""
    lengths = [b.top - a.top for (i, a), (j, b) in pairwise(placed) if i == j]
    for _, glyph in placed:
        for ink in (glyph.ink, glyph.ink.T):
            lengths += [len(ink), *(np.flatnonzero((ink[1:] != ink[:-1]).any(1)) + 1)]
    return int(np.gcd.reduce(lengths))


def _on_baseline(placed: list[Placed], chars: str) -> Glyphs:
    rows: dict[int, Glyphs] = {}
    for char, (row, glyph) in zip(chars, placed):
        rows.setdefault(row, {})[char] = glyph
    baselines = {
        row: median_low(bottoms)
        for row, glyphs in rows.items()
        if (bottoms := [g.bottom for char, g in glyphs.items() if stands(char)])
    }
    if len(baselines) > 1:  # rows evenly spaced carry the baseline to those without letters
        slope, offset = np.polyfit(list(baselines), list(baselines.values()), 1)
        if all(abs(slope * row + offset - value) < 0.01 for row, value in baselines.items()):
            baselines = {row: round(slope * row + offset) for row in rows}
    heights = [g.height for char, (_, g) in zip(chars, placed) if char.isupper() or char.isdigit()]
    height = median_low(heights) if heights else max(glyph.height for _, glyph in placed)
    found: Glyphs = {}
    for row, glyphs in rows.items():
        guesses = [g.bottom - _usual_bottom(char, g.height, height) for char, g in glyphs.items()]
        baseline = baselines.get(row, median_low(guesses))
        found |= {char: Glyph(g.ink, 0, g.top - baseline, g.width) for char, g in glyphs.items()}
    return found


def _usual_bottom(char: str, height: int, capital_height: int) -> int:
    if char in DESCENDING:
        return -round(0.27 * height)
    if char in "'\"`^*":
        return capital_height - height
    if char in "_,;":
        return -1
    return min(capital_height - height, 0) if char.isalnum() else (capital_height - height) // 2
