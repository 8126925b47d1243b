"""Glyphs and fonts on their own pixel grid."""

import io
import string
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from helpers.files import Pathlike, write_atomically

CAPITALS = string.ascii_uppercase
ASCII = "".join(map(chr, range(33, 127)))
DESCENDING = "gjpqy"
MAX_CELL = 32

Bitmap = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Glyph:
    """Ink cropped to its box, which starts `left` of the pen and `top` above the baseline."""

    ink: Bitmap
    left: int
    top: int
    advance: int

    @classmethod
    def blank(cls, advance: int) -> Self:
        return cls(np.zeros((0, 0), bool), 0, 0, advance)

    @classmethod
    def cropped(cls, ink: Bitmap, left: int, top: int, advance: int) -> Self:
        """The glyph of a bitmap that may have blank margins."""
        rows, columns = np.flatnonzero(ink.any(1)), np.flatnonzero(ink.any(0))
        if not rows.size:
            return cls.blank(advance)
        box = ink[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        return cls(box, left + int(columns[0]), top - int(rows[0]), advance)

    @property
    def height(self) -> int:
        return self.ink.shape[0]

    @property
    def width(self) -> int:
        return self.ink.shape[1]

    @property
    def bottom(self) -> int:
        """Height of the lowest ink above the baseline; negative for a descender."""
        return self.top - self.height

    @property
    def picture(self) -> tuple[int, int, bytes]:
        """A key that glyphs share if only their spacing differs."""
        return self.top, self.width, self.ink.tobytes()

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Glyph)
            and (self.left, self.top, self.advance) == (other.left, other.top, other.advance)
            and np.array_equal(self.ink, other.ink)
        )


def stands(char: str) -> bool:
    """Whether a character rests on the baseline in nearly every font."""
    return char in ".:!?#&%" or (char.isascii() and char.isalnum() and char not in DESCENDING + "Q")


def stamp(canvas: Bitmap, ink: Bitmap, row: int, column: int) -> None:
    """Add `ink` to `canvas` with its corner at (row, column), clipping what falls outside."""
    ink = ink[max(-row, 0) :, max(-column, 0) :]
    window = canvas[max(row, 0) :, max(column, 0) :][: ink.shape[0], : ink.shape[1]]
    window |= ink[: window.shape[0], : window.shape[1]]


def overlap(ours: Bitmap, theirs: Bitmap) -> float:
    """The IoU of two bitmaps, and 0 if both are blank."""
    return int((ours & theirs).sum()) / max(int((ours | theirs).sum()), 1)


def count_parts(ink: Bitmap) -> int:
    """Connected pieces of ink; pixels that touch at a corner are connected."""
    from scipy import ndimage  # slow to import, and most users of this module never need it

    return ndimage.label(ink, np.ones((3, 3)))[1] if ink.size else 0


def enlarge(ink: Bitmap, scale: float) -> Bitmap:
    """Nearest-neighbour scaling by any factor."""
    rows, columns = (
        np.minimum((np.arange(max(round(n * scale), 1)) + 0.5) / scale, n - 1).astype(int)
        for n in ink.shape
    )
    return ink[np.ix_(rows, columns)]


def magnified(glyph: Glyph, rows: int, columns: int) -> Glyph:
    ink = glyph.ink.repeat(rows, 0).repeat(columns, 1)
    return Glyph(ink, glyph.left * columns, glyph.top * rows, glyph.advance * columns)


def slanted(glyph: Glyph, run: int) -> Glyph:
    """The glyph leaning one pixel to the right for every `run` rows above the baseline."""
    shifts = np.arange(glyph.top - 1, glyph.bottom - 1, -1) // run
    ink = np.zeros((glyph.height, glyph.width + shifts[0] - shifts[-1]), bool)
    for row, shift in enumerate(shifts - shifts[-1]):
        ink[row, shift : shift + glyph.width] = glyph.ink[row]
    return Glyph.cropped(ink, glyph.left + int(shifts[-1]), glyph.top, glyph.advance)


Glyphs = dict[str, Glyph]


def raised(glyphs: Glyphs, rows: int) -> Glyphs:
    """The same glyphs, `rows` higher."""
    return {char: replace(g, top=g.top + rows) for char, g in glyphs.items()}


def is_monospaced(glyphs: Glyphs) -> bool:
    """Whether the printable ASCII glyphs share one advance."""
    return (
        len({glyph.advance for char, glyph in glyphs.items() if char in ASCII and glyph.ink.size})
        == 1
    )


@dataclass
class PixelFont:
    """Glyphs by character, with what a source file said about itself.

    `size` is the em in pixels, and `notices` holds copyright and licence text by OpenType name ID.
    """

    glyphs: Glyphs
    family: str = "Untitled"
    size: int | None = None
    ascent: int = 0
    descent: int = 0
    notices: dict[int, str] = field(default_factory=dict)


def save_glyph_sets(path: Pathlike, fonts: Sequence[Glyphs], names: Sequence[str]) -> None:
    """Pack the glyphs of many fonts into one compressed NumPy file."""
    rows = [(index, char, g) for index, font in enumerate(fonts) for char, g in font.items()]
    boxes = [(i, ord(c), g.height, g.width, g.left, g.top, g.advance) for i, c, g in rows]
    buffer = io.BytesIO()
    np.savez_compressed(
        buffer,
        names=np.array(names),
        boxes=np.array(boxes, np.int16).T.copy(),
        ink=np.concatenate([np.packbits(glyph.ink) for _, _, glyph in rows]),
    )
    write_atomically(path, buffer.getvalue())


def load_glyph_sets(path: Pathlike) -> list[tuple[str, Glyphs]]:
    """The (name, glyphs) pairs that `save_glyph_sets` packed."""
    with np.load(path) as packed:
        fonts: list[tuple[str, Glyphs]] = [(name, {}) for name in packed["names"].tolist()]
        bits, boxes = np.unpackbits(packed["ink"]).view(bool), packed["boxes"].T.tolist()
    start = 0
    for index, code, height, width, left, top, advance in boxes:
        ink = bits[start : start + height * width].reshape(height, width)
        fonts[index][1][chr(code)] = Glyph(ink, left, top, advance)
        start += -(-ink.size // 8) * 8
    return fonts
