"""The parts and holes that a letter should have."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from scipy import ndimage

from helpers.fonts.bitmap import Bitmap, Glyph, Glyphs, count_parts

# Only characters on which nearly all fonts agree. The others may have any count.
_HOLES = (
    dict.fromkeys("CEFGHIJKLNSTUVXYZcfhijklnrstuvxyz12357", 0)
    | dict.fromkeys("ADOPRbdeopq69", 1)
    | dict.fromkeys("B8", 2)
)
_PARTS = dict.fromkeys('ij!?:;="', 2)
_SIDES = ndimage.generate_binary_structure(2, 1)


def is_open(char: str) -> bool:
    """Whether nearly all fonts draw this character without a hole."""
    return _HOLES.get(char) == 0


def count_strokes(ink: Bitmap) -> np.ndarray:
    """The strokes that each row crosses."""
    return (np.diff(ink, prepend=False) & ink).sum(-1)


def count_stems(ink: Bitmap) -> int:
    """The most strokes that one row crosses."""
    return int(count_strokes(ink).max(initial=0))


def topology(ink: Bitmap) -> tuple[int, int]:
    """The counts of parts and of holes."""
    return _topology(ink.shape, ink.tobytes())


@lru_cache(2**16)  # small glyphs recur
def _topology(shape: tuple[int, int], pixels: bytes) -> tuple[int, int]:
    paper = np.ones((shape[0] + 2, shape[1] + 2), bool)
    paper[1:-1, 1:-1] = ~np.frombuffer(pixels, bool).reshape(shape)
    return count_parts(~paper), ndimage.label(paper, _SIDES)[1] - 1


@dataclass(frozen=True)
class Anatomy:
    """Which counts a design keeps to. A stencil breaks the parts, and an open form the holes."""

    parts: bool = True
    holes: bool = True

    @classmethod
    def of(cls, drawn: Glyphs) -> Self:
        rules = cls(holes=False), cls(parts=False)
        return cls(*(all(rule.allows(*item) for item in drawn.items()) for rule in rules))

    def allows(self, char: str, glyph: Glyph) -> bool:
        """Whether an i has its dot, an O is closed, a K is in one piece, and so on."""
        parts, holes = topology(glyph.ink)
        whole = not self.parts or char in "%0" or parts == _PARTS.get(char, 1)
        return whole and (not self.holes or holes == _HOLES.get(char, holes))
