"""Invent plain pixel fonts from `data/skeletons.txt`, as there are few real ones to learn from."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from helpers.files import DATA
from helpers.fonts.anatomy import Anatomy
from helpers.fonts.bitmap import Glyph, Glyphs
from helpers.fonts.legibility import MARKED, is_legible
from helpers.fonts.strokes import Pen, draw

_HEIGHTS = {5: 20, 6: 9, 7: 22, 8: 12, 9: 14, 10: 8, 11: 6, 12: 5, 13: 2, 14: 3, 16: 1, 18: 1}
_WHIM = 0.25  # how often a character ignores the traits of its font


class _Skeleton(NamedTuple):
    trait: str
    odds: tuple[float, float]
    width: str
    strokes: str


@cache
def skeletons() -> dict[str, list[_Skeleton]]:
    found = defaultdict(list)
    _, table = (DATA / "skeletons.txt").read_text().split("\n\n", 1)
    for line in filter(None, table.splitlines()):
        char, trait, classic, blocky, width, strokes = line.split(maxsplit=5)
        found[char].append(_Skeleton(trait, (float(classic), float(blocky)), width, strokes))
    return dict(found)


class _Design:
    """One font's pen and proportions. Widths and columns are measured between pen centres."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        height = self.pick(_HEIGHTS)
        self.blocky = self.pick({0: 6, 1: 4 if height < 9 else 2.5})
        self.monospaced = self.pick({0: 3, 1: 1})
        thick = self.pick({1: 60, 2: 33, 3: 8 * (height > 6)})
        thin = min(self.pick({1: 9, 2: 10, 3: 3}), thick, (height - 2) // 3)
        aspect = rng.lognormal(np.log(0.82 if height < 7 else 0.68), 0.2)
        aspect *= self.pick({2: 5, 3: height < 10}) / 2
        width = max(round(height * aspect + 0.9 * (thick - 1)) - thick, thick + 1)
        room = min(width - thick, height - 4)
        radius = self.pick(
            {
                0: 10 if self.blocky else 0.5,
                1: 10,
                2: 1.5 * (room > 2) + 5 * (room > 3),
                3: 3 * (room > 5),
            }
        )
        rounded = (rng.random(4) < 0.5) | (rng.random() > (0.2 if self.blocky else 0.03))
        serifs = not self.blocky and height > 6 and room > 2 and rng.random() < 0.18
        soft = not serifs and rng.random() < 0.12
        self.pen = Pen(
            thick, thin, tuple((radius * rounded).tolist()), soft, rng.random() < 0.6, serifs
        )
        self.widths, self.rows = self._widths(width), self._rows(height, radius)
        self.short_bar, self.g_bar = self.pick({0: 3, 1: 6, 2: 1.5}), self.pick({0: 6, 1: 3})

    def pick(self, odds: Mapping[int, float]) -> int:
        totals = list(accumulate(odds.values()))
        return list(odds)[bisect(totals, self.rng.random() * totals[-1])]

    def _widths(self, normal: int) -> dict[str, int]:
        gap, free = self.pen.width + 1, not self.monospaced

        def centred(width: int, grow: float, stay: float = 0.7) -> int:
            """An even width has a middle column."""
            return width + width % 2 * self.pick(
                {1: grow * free / self.pen.width**2, -1: 1, 0: stay}
            )

        def less(width: int, odds: float) -> int:
            return max(width - self.pick({0: 1, 1: odds * (0.3 + 0.7 * free)}), gap)

        lower = less(normal, 0.6)
        wide = max(normal + self.pick({0: 5, 1: 2, 2: 3, 4: 0.5}), 2 * gap)
        wide = wide + wide % 2 if free and self.rng.random() > 0.15 else normal
        odd = centred(normal, 3)
        widths = {"n": normal, "o": odd, "w": wide, "l": lower}  # w is wide, and l lowercase
        return widths | {
            "e": less(normal, 0.3),  # E, F and L
            "j": less(normal, 0.8),
            "T": centred(normal, 1.5, 0),
            "W": wide + 2 * free * self.pick({0: 1, 1: 1}),
            "v": centred(lower, 2),
            "k": normal + free * self.pick({0: 4, 1: 3 if normal == 3 else 0.8}),  # N
            "X": self.pick({normal: 1} | {odd: 3}),
            "f": less(lower, 4),
            "u": max(wide, lower),  # m and w
            "d": self.pick({lower: 1} | {normal: 3}),  # digits
            "p": gap,  # a pair of strokes, and a little more
            "P": gap + 2,
            "3": max(2 * gap, normal // 2 * 2),  # three strokes
            "1": 0,  # one stroke, two, a slab and a wide slab
            "2": 1,
            "s": 2,
            "S": 4,
        }

    def _rows(self, height: int, radius: int) -> dict[str, int]:
        thin, pick = self.pen.height, self.pick
        top, gap = height - thin, thin + 1

        def bar(row: int) -> int:
            return min(max(row, gap), top - gap)

        middle = bar((top + pick({0: 1, 1: 3})) // 2 + pick({0: 16, 1: 3, -1: 1}))
        hook = max(radius, 1) * pick({0: 5 if self.blocky else 1.5, 1: 2 if height < 7 else 4})
        small = min(max(round(height * self.rng.uniform(0.64, 0.8)) - thin, 2 * gap), top - 1)
        dot = max(self.pen.width - thin, 0) * (height > 6) * pick({0: 1, 1: 2})
        drop = -max(round(height * self.rng.uniform(0.15, 0.3) + 0.35), thin)
        return {
            "b": 0,  # the baseline
            "t": top,
            "m": middle,
            "a": bar(middle - pick({0: 5, 1: 4, 2: height > 7})),  # the bars of A, P and G
            "p": bar(middle - pick({0: 7, 1: 2.5})),
            "g": bar(middle - pick({0: 7, 1: 2})),
            "A": max(top // 3, 1),
            "u": top - hook * (height > 5),  # the ends of C, of S and of J
            "v": hook * (height > 5),
            "U": max(top - hook, min(middle + gap, top)),
            "V": min(hook, max(middle - gap, 0)),
            "J": max(radius, thin) + pick({0: 3, 1: 1}),
            "x": small,  # the top and middle of small letters, ascenders and descenders
            "n": (small + 1) // 2,
            "h": top + pick({0: 8, 1: 1}),
            "d": drop,
            "o": max(drop + gap, 0),  # the bottom of the bowl of g
            "i": max(top, small + gap),  # the dots of i, of ! and of :
            "D": dot,
            "I": dot + gap,
            "C": small - thin + dot,
        }

    def places(self, right: int) -> tuple[dict[str, int], dict[str, int]]:
        """The columns and rows of a glyph this wide."""
        top, centre = self.rows["t"], right // 2
        columns = {"l": 0, "r": right, "c": centre, "q": (right + 1) // 4, "i": round(centre / 3)}
        inner = self.pen.width + 1
        columns |= {"E": max(right - self.short_bar, 1)}
        columns |= {"G": min(max(centre + self.g_bar, inner), right)}
        high = min((top + right + 1) // 2, top)
        # The ends of 45-degree lines: to the centre, across from the top, and across the middle.
        slopes = {"k": max(top - centre, 0), "K": min(centre, top), "z": max(top - right, 0)}
        return columns, self.rows | slopes | {"e": high, "f": max(high - right, 0)}

    def suits(self, char: str, skeleton: _Skeleton) -> bool:
        if char == "&":  # in a tall font, its skeleton reads as an R
            return self.rows["t"] < 7
        is_low = self.rows["x"] < 2 * (self.pen.height + 1)
        return char not in "aesz" or is_low == (skeleton.trait == "squat")

    def drawn(self, char: str, skeleton: _Skeleton) -> Glyph | None:
        """None if the grid cannot hold it."""
        pen = replace(self.pen, width=1, height=1) if skeleton.trait == "fine" else self.pen
        glyph = draw(skeleton.strokes, *self.places(self.widths[skeleton.width]), pen)
        cell = self.widths["n"] + self.pen.width + 1
        is_cramped = char in MARKED and self.monospaced and glyph.width > cell
        return None if is_cramped or _is_blot(glyph, pen) else glyph


def _is_blot(glyph: Glyph, pen: Pen) -> bool:
    block = pen.height + 2, 2 * pen.width + 1
    fits = glyph.height >= block[0] and glyph.width >= block[1]
    return fits and bool(sliding_window_view(glyph.ink, block).all((2, 3)).any())


def invent(rng: np.random.Generator) -> tuple[Glyphs, bool]:
    """A font, and whether it is monospaced. Characters that its grid cannot hold are left out."""
    design, anatomy = _Design(rng), Anatomy()
    # Gumbel noise picks by the odds, and sharing it makes the choices agree.
    taste: dict[str, float] = defaultdict(rng.gumbel)
    taste["bare"] += -2.5 if design.monospaced else 0.3
    taste["full"] += 1 if design.monospaced else -0.5
    glyphs: Glyphs = {}
    taken = set()
    for char, options in skeletons().items():
        whim = rng.random() < _WHIM and char not in "Iil"
        scores = [
            np.log(option.odds[design.blocky] + 1e-9)
            + (rng.gumbel() if whim else taste[option.trait])
            for option in options
        ]
        for index in np.argsort(scores)[::-1]:
            option = options[index]
            if not design.suits(char, option) or not (glyph := design.drawn(char, option)):
                continue
            is_copy = char not in "0l|" and glyph.picture in taken
            is_sound = option.trait in ("small", "open") or anatomy.allows(char, glyph)
            if is_sound and not is_copy and is_legible(char, glyph.ink):
                glyphs[char] = glyph
                taken.add(glyph.picture)
                break
    return glyphs, bool(design.monospaced)
