"""Fonts and sheets for the tests, written by other code than the code under test."""

import subprocess
import sys
from functools import cache

import numpy as np
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib.tables._c_m_a_p import CmapSubtable
from PIL import ImageFont

from helpers.fonts.bitmap import load_glyph_sets
from helpers.fonts.datasets import CORPUS

SPEN = [sys.executable, "-m", "helpers.cli"]


def spen(*arguments):
    return subprocess.run([*SPEN, *map(str, arguments)], capture_output=True, text=True)


@cache
def pixel_font(name):
    """The glyphs of one of the corpus's pixel fonts."""
    names = [
        line.split(",")[0] for line in (CORPUS / "fonts.csv").read_text("utf-8").splitlines()[1:]
    ]
    return next(g for row, g in load_glyph_sets(CORPUS / "pixel.npz") if names[int(row)] == name)


def subset(name, chars):
    return {char: pixel_font(name)[char] for char in chars}


def ink(rows):
    """The bitmap of a picture such as ".#. #.#"."""
    return np.array([[pixel == "#" for pixel in row] for row in rows.split()])


def write_ttf(path, glyphs, unit=100, family="Sample", symbol=False, **names):
    """One square for each pixel, on a 16-pixel em."""
    builder = FontBuilder(round(16 * unit))
    order = {f"g{ord(char)}": glyph for char, glyph in glyphs.items()}
    builder.setupGlyphOrder([".notdef", *order])
    builder.setupCharacterMap({ord(char): f"g{ord(char)}" for char in glyphs})
    outlines = {".notdef": TTGlyphPen(None).glyph()}
    for name, glyph in order.items():
        pen = TTGlyphPen(None)
        for row, column in np.argwhere(glyph.ink):
            x, y = glyph.left + column, glyph.top - row
            corners = [
                (round(a * unit), round(b * unit))
                for a, b in ((x, y), (x + 1, y), (x + 1, y - 1), (x, y - 1))
            ]
            pen.moveTo(corners[0])
            for corner in corners[1:]:
                pen.lineTo(corner)
            pen.closePath()
        outlines[name] = pen.glyph()
    builder.setupGlyf(outlines)
    metrics = {name: (round(g.advance * unit), round(g.left * unit)) for name, g in order.items()}
    builder.setupHorizontalMetrics(metrics | {".notdef": (0, 0)})
    builder.setupHorizontalHeader(ascent=round(12 * unit), descent=-round(4 * unit))
    builder.setupNameTable({"familyName": family, "styleName": "Regular", **names})
    builder.setupOS2()
    builder.setupPost()
    if symbol:
        table = CmapSubtable.newSubtable(4)
        table.platformID, table.platEncID, table.language = 3, 0, 0
        table.cmap = {0xF000 + ord(char): f"g{ord(char)}" for char in glyphs}
        builder.font["cmap"].tables = [table]
    builder.font.flavor = "woff2" if path.suffix == ".woff2" else None
    builder.save(path)
    return path


def write_bdf(path, glyphs, family="Sample", notice=b"none"):
    lines = ["STARTFONT 2.1", "FONT sample", "SIZE 16 72 72", "FONTBOUNDINGBOX 16 16 0 -4"]
    lines += ["STARTPROPERTIES 4", f'FAMILY_NAME "{family}"', 'COPYRIGHT "@"', "FONT_ASCENT 12"]
    lines += ["FONT_DESCENT 4", "ENDPROPERTIES", f"CHARS {len(glyphs)}"]
    for char, g in glyphs.items():
        lines += ["STARTCHAR c", f"ENCODING {ord(char)}", "SWIDTH 500 0", f"DWIDTH {g.advance} 0"]
        lines += [f"BBX {g.width} {g.height} {g.left} {g.bottom}", "BITMAP"]
        lines += [*(bytes(np.packbits(row)).hex() for row in g.ink), "ENDCHAR"]
    path.write_bytes("\n".join([*lines, "ENDFONT\n"]).encode().replace(b"@", notice))
    return path


def write_smooth(path):
    """The outline font that comes with Pillow."""
    path.write_bytes(ImageFont.load_default(10).font_bytes)
    return path


def grid(glyphs, cell=(8, 10), columns=99, gap=0, margin=0, baseline=7):
    """Ink in equal cells, at each glyph's own bearing."""
    (width, height), columns = cell, min(columns, len(glyphs))
    rows = -(-len(glyphs) // columns)
    ink = np.zeros((rows * (height + gap) - gap, columns * (width + gap) - gap), bool)
    for index, g in enumerate(glyphs.values()):
        x, y = (
            index % columns * (width + gap) + g.left,
            index // columns * (height + gap) + baseline - g.top,
        )
        ink[y : y + g.height, x : x + g.width] = g.ink
    return np.pad(ink, margin)


def strip(glyphs, gap=1):
    """Ink side by side, with no margin."""
    top, bottom = max(g.top for g in glyphs.values()), min(g.bottom for g in glyphs.values())
    parts = [np.pad(g.ink, ((top - g.top, g.bottom - bottom), (0, gap))) for g in glyphs.values()]
    return np.hstack(parts)[:, :-gap]


def shapes(glyphs):
    """What a sheet can say about its glyphs: ink and height, but no spacing."""
    return {
        char: (glyph.top, glyph.ink.tolist()) for char, glyph in glyphs.items() if glyph.ink.size
    }
