"""Read TTF, OTF, WOFF, WOFF2, BDF and PCF files as bitmaps, through FreeType."""

import ctypes
import gzip
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import freetype
import numpy as np
from fontTools.ttLib import TTFont
from numpy.typing import NDArray

from helpers.errors import InputError
from helpers.files import Pathlike
from helpers.fonts import lattice
from helpers.fonts.bitmap import ASCII, Glyph, Glyphs

SUFFIXES = (".ttf", ".otf", ".otb", ".woff", ".woff2", ".bdf", ".pcf", ".bdf.gz", ".pcf.gz")
MAX_BYTES = 64 * 2**20
# Copyright, trademark, maker, designer, their URLs, licence and its URL.
NOTICE_IDS = (0, 7, 8, 9, 11, 12, 13, 14)

_SYMBOL_PAGE = 0xF000
_UNHINTED = freetype.FT_LOAD_NO_HINTING | freetype.FT_LOAD_NO_BITMAP


class _Property(ctypes.Structure):
    _fields_ = (("type", ctypes.c_int), ("atom", ctypes.c_char_p))


def is_font_file(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES)


class FontFile:
    """One font file. Whatever is wrong with it raises `InputError`."""

    def __init__(self, path: Pathlike) -> None:
        self.path = Path(path)
        with self._reading():
            opener = gzip.open if self.path.suffix.lower() == ".gz" else open
            with opener(self.path, "rb") as file:
                self.content = file.read(MAX_BYTES + 1)
            if len(self.content) > MAX_BYTES:
                raise ValueError(f"it is larger than {MAX_BYTES >> 20} MB")
            if self.content.startswith(b"wOF"):
                font, unpacked = TTFont(io.BytesIO(self.content)), io.BytesIO()
                font.flavor = None
                font.save(unpacked)
                self.content = unpacked.getvalue()
            if self.content.endswith(b"ENDFONT"):  # FreeType ignores a BDF's unfinished last line
                self.content += b"\n"
            self.face = freetype.Face(io.BytesIO(self.content))
            self.indices = self._read_charmap()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # parsers fail on damaged files in every way there is
            cause = str(error).removeprefix("FT_Exception:").strip(" ()") or type(error).__name__
            raise InputError(
                f"{self.path.name} is unreadable as a font ({cause}). "
                "Export it again as TTF, OTF, WOFF2, BDF or PCF."
            ) from error

    def _read_charmap(self) -> dict[str, int]:
        face = self.face
        by_encoding = {charmap.encoding: charmap for charmap in face.charmaps}
        unicode = by_encoding.get(freetype.FT_ENCODING_UNICODE)
        if not by_encoding:
            return {}
        face.set_charmap(unicode or by_encoding.get(freetype.FT_ENCODING_MS_SYMBOL) or 0)
        codes = {code: index for code, index in face.get_chars() if index and code < 0x110000}
        if not any(ord(char) in codes for char in ASCII):
            codes = {c - _SYMBOL_PAGE * (c >> 8 == 0xF0): index for c, index in codes.items()}
        return {chr(code): index for code, index in codes.items() if code >= 32}

    @property
    def family(self) -> str:
        return self._name(16) or self._name(1) or self._text(self.face.family_name) or "Untitled"

    @property
    def notices(self) -> dict[int, str]:
        """Copyright and licence text, by OpenType name ID."""
        found = {key: self._name(key) for key in NOTICE_IDS}
        return {key: text for key, text in found.items() if text}

    @cached_property
    def _tables(self) -> TTFont | None:
        return TTFont(io.BytesIO(self.content), lazy=True) if self.face.is_sfnt else None

    def _name(self, key: int) -> str:
        with self._reading():
            if self._tables is None:
                return self.x11_property({0: "COPYRIGHT", 13: "NOTICE"}.get(key, ""))
            return ("name" in self._tables and self._tables["name"].getDebugName(key)) or ""

    def x11_property(self, name: str) -> str:
        """A text property of a BDF or PCF font; empty if it has none."""
        found = _Property()  # freetype-py does not wrap this call
        failed = freetype.raw._lib.FT_Get_BDF_Property(
            self.face._FT_Face, name.encode(), ctypes.byref(found)
        )
        return "" if failed or found.type != 1 else self._text(found.atom)

    @staticmethod
    def _text(raw: bytes | None) -> str:
        # The X11 formats specify Latin-1, and newer editors write UTF-8.
        try:
            return (raw or b"").decode()
        except UnicodeDecodeError:
            return (raw or b"").decode("latin-1")

    def _corners(self, index: int) -> lattice.Points:
        self.face.load_glyph(index, freetype.FT_LOAD_NO_SCALE)
        outline = self.face.glyph.outline
        points = np.array(outline.points, float).reshape(-1, 2)
        contours = np.split(points, np.array(outline.contours[:-1], int) + 1)
        return np.concatenate([lattice.corners(contour) for contour in contours])

    @cached_property
    def _grid(self) -> tuple[float, float] | None:
        """(pitch, vertical offset) in font units, if the outlines trace pixels."""
        sample = [char for char in ASCII if char in self.indices] or list(self.indices)[:94]
        with self._reading():
            outlines = [p for char in sample if len(p := self._corners(self.indices[char]))]
        pitch = lattice.find_pitch(outlines) if outlines else None
        if pitch is None:
            return None
        return pitch, lattice.phase(np.concatenate(outlines)[:, 1], pitch)

    @property
    def native_size(self) -> float | None:
        """Pixels to the em at which a pixel font is exact; None for a smooth font."""
        if not self.face.is_scalable:
            return self.face.available_sizes[0].height
        return self._grid and self.face.units_per_EM / self._grid[0]

    @property
    def line_metrics(self) -> tuple[int, int]:
        """A pixel font's ascent and descent, in pixels."""
        face = self.face
        if self._tables is not None and face.is_scalable and self._grid:
            return round(face.ascender / self._grid[0]), round(-face.descender / self._grid[0])
        face.select_size(0)
        return face.size.ascender // 64, -face.size.descender // 64

    def pixels(self, chars: Iterable[str]) -> Glyphs:
        """The glyphs of a pixel font, on its own grid."""
        with self._reading():
            if self.face.is_scalable:
                return {char: self._trace(self.indices[char]) for char in chars}
            self.face.select_size(0)
            return {char: self._render(self.indices[char], 0) for char in chars}

    def _trace(self, index: int) -> Glyph:
        assert self._grid
        pitch, rise = self._grid
        corners = self._corners(index)
        advance = round(self.face.glyph.advance.x / pitch)
        slide = lattice.phase(corners[:, 0], pitch)
        # A transform scales exactly, where FreeType would round a fractional size.
        self.face.set_pixel_sizes(0, 64)
        scale = round(0x10000 * self.face.units_per_EM / pitch / 64)
        shift = freetype.Vector(round(-64 * slide / pitch), round(-64 * rise / pitch))
        self.face.set_transform(freetype.Matrix(scale, 0, 0, scale), shift)
        glyph = self._render(index, _UNHINTED)
        self.face.set_transform(freetype.Matrix(0x10000, 0, 0, 0x10000), freetype.Vector(0, 0))
        return Glyph(glyph.ink, glyph.left, glyph.top, advance)

    def rasterise(self, chars: Iterable[str], size: float, *, hinted: bool = False) -> Glyphs:
        """Outline glyphs at `size` pixels to the em, without anti-aliasing."""
        flags = freetype.FT_LOAD_FORCE_AUTOHINT if hinted else _UNHINTED
        with self._reading():
            self.face.set_char_size(round(size * 64))
            return {
                char: self._render(self.indices[char], flags | freetype.FT_LOAD_TARGET_MONO)
                for char in chars
            }

    def _render(self, index: int, flags: int) -> Glyph:
        self.face.load_glyph(index, flags | freetype.FT_LOAD_RENDER)
        slot = self.face.glyph
        advance = round(slot.advance.x / 64)
        return Glyph.cropped(_ink(slot.bitmap), slot.bitmap_left, slot.bitmap_top, advance)


def _ink(bitmap: freetype.Bitmap) -> NDArray[np.bool_]:
    if not bitmap.rows or not bitmap.width:
        return np.zeros((0, 0), bool)
    # `bitmap.buffer` builds a Python list, which takes longer than the rendering.
    rows = np.ctypeslib.as_array(bitmap._FT_Bitmap.buffer, (bitmap.rows, bitmap.pitch))
    if bitmap.pixel_mode == freetype.FT_PIXEL_MODE_MONO:
        return np.unpackbits(rows, axis=1, count=bitmap.width).view(bool)
    return rows[:, : bitmap.width] >= 128
