"""Write a pixel font as TTF, OTF or WOFF2, with outlines that trace its pixels."""

import io
import re
import unicodedata
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from fontTools.agl import UV2AGL
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import newTable
from fontTools.ttLib.tables.O_S_2f_2 import Panose
from fontTools.ttLib.tables.ttProgram import Program

from helpers.fonts.bitmap import Glyph, PixelFont, is_monospaced

UNIT = 64  # font units to a pixel
Point = tuple[int, int]
# Any program longer than seven bytes stops FreeType's autohinter from moving the edges.
_PREPARATION = ["PUSHW[ ]", "511", "SCANCTRL[ ]", "PUSHB[ ]", "4", "SCANTYPE[ ]", "RTG[ ]"]


def contours(glyph: Glyph) -> Iterator[list[Point]]:
    """The corners of each edge of the ink, in pixels with y up, and with ink to the right."""
    ink = np.pad(glyph.ink, 1)
    # (neighbour that must be blank, corner at which the edge starts, its direction)
    sides = (
        ((-1, 0), (0, 0), (1, 0)),
        ((0, 1), (1, 0), (0, -1)),
        ((1, 0), (1, -1), (-1, 0)),
        ((0, -1), (0, -1), (0, 1)),
    )
    edges = {
        ((glyph.left + column - 1 + x, glyph.top - row + 1 + y), direction): None
        for (down, across), (x, y), direction in sides
        for row, column in np.argwhere(ink & ~np.roll(ink, (-down, -across), (0, 1))).tolist()
    }
    while edges:
        first = edge = next(iter(edges))
        corners = []
        while True:
            (x, y), (dx, dy) = edge
            end = x + dx, y + dy
            # Turning right first keeps pixels that touch at a corner in separate contours.
            edge = next(
                (end, turn) for turn in ((dy, -dx), (dx, dy), (-dy, dx)) if (end, turn) in edges
            )
            del edges[edge]
            corners += [end] * (edge[1] != (dx, dy))
            if edge == first:
                break
        yield corners


def postscript_name(family: str) -> str:
    """Printable ASCII without delimiters, at most 63 long; shortened names stay distinct."""
    plain = unicodedata.normalize("NFKD", family)
    name = re.sub("[^A-Za-z0-9]", "", plain)
    if len(name) > 46 or not name or any(c.isalpha() and not c.isascii() for c in plain):
        name = f"{name[:46] or 'Font'}{zlib.crc32(family.encode()):08X}"
    return f"{name}-Regular"


def _draw(glyph: Glyph, pen: Any, clockwise: bool) -> None:
    for corners in contours(glyph):
        first, *rest = [(x * UNIT, y * UNIT) for x, y in corners[:: 1 if clockwise else -1]]
        pen.moveTo(first)
        for point in rest:
            pen.lineTo(point)
        pen.closePath()


def _notdef(font: PixelFont) -> Glyph:
    model = font.glyphs["H"]
    box = np.ones((max(model.height, 3), max(model.width, 3)), bool)
    box[1:-1, 1:-1] = False
    return Glyph(box, model.left, max(model.top, 3), model.advance)


def outline_bytes(font: PixelFont, suffix: str) -> bytes:
    """The file for `suffix`: ".ttf", ".otf" or ".woff2"."""
    assert font.size
    codes = sorted(map(ord, font.glyphs))
    cmap = {
        code: UV2AGL.get(code, f"uni{code:04X}" if code < 0x10000 else f"u{code:X}")
        for code in codes
    }
    glyphs = {".notdef": _notdef(font)} | {
        name: font.glyphs[chr(code)] for code, name in cmap.items()
    }
    name, fixed = postscript_name(font.family), is_monospaced(font.glyphs)
    builder = FontBuilder(font.size * UNIT, isTTF=suffix != ".otf")
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(cmap)
    if builder.isTTF:
        _add_truetype(builder, glyphs)
    else:
        pens = {key: T2CharStringPen(glyph.advance * UNIT, None) for key, glyph in glyphs.items()}
        for key, pen in pens.items():
            _draw(glyphs[key], pen, clockwise=False)
        strings = {key: pen.getCharString() for key, pen in pens.items()}
        builder.setupCFF(name, {"FullName": name, "isFixedPitch": fixed}, strings, {})
    builder.setupHorizontalMetrics(
        {key: (g.advance * UNIT, g.left * UNIT) for key, g in glyphs.items()}
    )
    ascent, descent = font.ascent * UNIT, font.descent * UNIT
    builder.setupHorizontalHeader(ascent=ascent, descent=-descent)
    names = {
        1: font.family,
        2: "Regular",
        3: f"1.000;{name}",
        4: font.family,
        5: "Version 1.000",
        6: name,
    }
    names[10] = f"A pixel font. It is sharp at {font.size} px and at whole multiples of that."
    builder.setupNameTable(names | font.notices, mac=False)
    builder.setupOS2(
        version=4,
        fsType=0,
        fsSelection=0b1100_0000,  # regular, and use the typographic metrics
        sTypoAscender=ascent,
        sTypoDescender=-descent,
        usWinAscent=ascent,
        usWinDescent=descent,
        sxHeight=font.glyphs["x"].top * UNIT,
        sCapHeight=font.glyphs["H"].top * UNIT,
        yStrikeoutSize=UNIT,
        yStrikeoutPosition=(font.glyphs["x"].top + 1) // 2 * UNIT,
        ulCodePageRange1=1,  # Latin 1; Windows lists no font without a code page
        panose=Panose(bFamilyType=2, bProportion=9 * fixed),
    )
    builder.setupPost(isFixedPitch=int(fixed), underlinePosition=-UNIT, underlineThickness=UNIT)
    builder.updateHead(lowestRecPPEM=font.size)
    builder.font.flavor = "woff2" if suffix == ".woff2" else None
    buffer = io.BytesIO()
    builder.save(buffer)
    return buffer.getvalue()


def _add_truetype(builder: FontBuilder, glyphs: dict[str, Glyph]) -> None:
    pens = {name: TTGlyphPen(None) for name in glyphs}
    for name, pen in pens.items():
        _draw(glyphs[name], pen, clockwise=True)
    builder.setupGlyf({name: pen.glyph() for name, pen in pens.items()})
    builder.font["prep"] = preparation = newTable("prep")
    preparation.program = Program()
    preparation.program.fromAssembly(_PREPARATION)
    builder.font["maxp"].maxStackElements = 2
