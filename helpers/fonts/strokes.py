"""Draw a glyph from strokes between named columns and rows, with a rectangular pen.

`lb lt) rt) rb; lm rm` is an A. A point names a column and a row, each with an optional offset, as
in `r-1t`. Strokes are separated by `;`, and a final `|` adds the mirror image. Lines are straight,
but after `~` they run upright, then at 45 degrees, then level. A mark may follow a point:

    )  the font's corner            _  a foot serif
    (  the same, but never square   <  a serif to the left
    }  one size rounder             '  a beak, pointing to the middle row
    [  a stem's corner, which few fonts round, with a serif to the left
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby, pairwise

import numpy as np

from helpers.fonts.bitmap import Glyph

Point = tuple[int, int]
_POINT = re.compile(r"(~ )?([a-zA-Z])([+-]\d)?([a-zA-Z])([+-]\d)?([)(}\[_<']?)")


@dataclass(frozen=True)
class Pen:
    """`corners` holds the radius at the lower left, upper left, lower right and upper right.

    With `flat_bowls`, small bowls such as those of B and S get a smaller one.
    """

    width: int = 1
    height: int = 1
    corners: tuple[int, ...] = (1, 1, 1, 1)
    round_stems: bool = False
    flat_bowls: bool = False
    serifs: bool = False

    def radius(self, mark: str, right: bool, upper: bool) -> int:
        size = self.corners[2 * right + upper]
        sizes = {")": size, "(": max(size, 1), "}": max(size + 1, 2), "[": size * self.round_stems}
        return sizes.get(mark, 0)


def draw(strokes: str, columns: dict[str, int], rows: dict[str, int], pen: Pen) -> Glyph:
    """The glyph, with the pen's lower left pixel on the strokes. Row offsets count pen heights."""
    path: set[Point] = set()
    for stroke in _parse(strokes):
        stops = [
            ((columns[x] + dx, rows[y] + dy * pen.height), knee + mark)
            for knee, x, dx, y, dy, mark in stroke
        ]
        path.update(_trace(stops, pen))
        if pen.serifs:
            path.update(p for stop in stops for p in _serif(*stop, rows["m"], pen.height))
    if strokes.endswith("|"):
        path |= {(columns["r"] - x, y) for x, y in path}
    xs, ys = np.array(list(path)).T
    xs, top = xs - xs.min(), int(ys.max())
    ink = np.zeros((top - ys.min() + pen.height, xs.max() + pen.width), bool)
    for down, across in np.ndindex(pen.height, pen.width):
        ink[top - ys + down, xs + across] = True
    return Glyph(ink, 0, top + pen.height, ink.shape[1] + 1)


@cache
def _parse(strokes: str) -> list[list[tuple[str, str, int, str, int, str]]]:
    return [
        [(k, x, int(dx or 0), y, int(dy or 0), m) for k, x, dx, y, dy, m in _POINT.findall(stroke)]
        for stroke in strokes.split(";")
    ]


def _trace(stops: list[tuple[Point, str]], pen: Pen) -> Iterator[Point]:
    points, marks = zip(*(next(same) for _, same in groupby(stops, lambda stop: stop[0])))
    route = [points[0]]
    for index, (point, mark) in enumerate(zip(points[1:], marks[1:]), 1):
        if mark.startswith("~"):
            route += _knees(route[-1], point)
        if index + 1 == len(points):
            route.append(point)
        else:
            # A side with a corner at each end gives each of them half.
            shares = 1 + (index > 1), 1 + (index + 2 < len(points))
            route += _corner(points[index - 1], point, points[index + 1], shares, mark, pen)
    yield route[0]
    for start, end in pairwise(route):
        yield from _line(start, end)


def _corner(
    before: Point, point: Point, after: Point, shares: tuple[int, int], mark: str, pen: Pen
) -> list[Point]:
    """The points that round a right angle; any other angle stays sharp."""
    x, y = point
    ax, ay, bx, by = before[0] - x, before[1] - y, after[0] - x, after[1] - y
    if ax * ay or bx * by or ax * bx + ay * by:
        return [point]
    a, b = abs(ax + ay), abs(bx + by)
    size = min(pen.radius(mark, ax + bx < 0, ay + by < 0), a // shares[0], b // shares[1])
    if pen.flat_bowls and size > 1 and min(a * 2 // shares[0], b * 2 // shares[1]) < 3 * size:
        size -= 1
    steps = [(3, 0), (2, 1), (1, 1), (1, 2), (0, 3)] if size == 3 else [(size, 0), (0, size)]
    return [(x + i * ax // a + j * bx // b, y + i * ay // a + j * by // b) for i, j in steps]


def _knees(start: Point, end: Point) -> list[Point]:
    across, up = end[0] - start[0], end[1] - start[1]
    run = min(abs(across), abs(up))
    return [
        (start[0], end[1] - (run if up > 0 else -run)),
        (start[0] + (run if across > 0 else -run), end[1]),
    ]


@cache
def _line(start: Point, end: Point) -> list[Point]:
    """A line in runs of equal length, as a pixel artist draws it."""
    count = max(abs(b - a) for a, b in zip(start, end)) + 1
    xs, ys = (
        [
            a + (2 * i + 1) * (abs(b - a) + 1) // (2 * count) * (1 if b > a else -1)
            for i in range(count)
        ]
        for a, b in zip(start, end)
    )
    return list(zip(xs, ys))


def _serif(point: Point, mark: str, middle: int, step: int) -> list[Point]:
    x, y = point
    left, beak = [(x - 1, y)], [(x, y + step * (1 if y < middle else -1))]
    return {"_": [*left, (x + 1, y)], "<": left, "[": left, "'": beak}.get(mark[-1:], [])
