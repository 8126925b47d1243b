"""Sheets and font files, as people save them."""

import gzip
import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFilter
from samples import grid, pixel_font, shapes, strip, subset, write_bdf, write_smooth, write_ttf

from helpers.designer.drawing import EXAMPLE, Drawing, read_drawing
from helpers.errors import InputError
from helpers.fonts.bitmap import ASCII, Glyph, magnified
from helpers.fonts.sheet import read_sheet
from helpers.pictures import png_bytes

DRAWN = subset("6x10", "AEGRS")
INK = grid(DRAWN, gap=1, margin=1)
WHITE, BLACK, CLEAR = (255, 255, 255, 255), (0, 0, 0, 255), (0, 0, 0, 0)


def coloured(ink, pen=BLACK, paper=WHITE):
    return Image.fromarray(np.where(ink[..., None], pen, paper).astype(np.uint8))


def read(picture, chars="AEGRS", **options):
    picture = coloured(picture) if isinstance(picture, np.ndarray) else picture
    return shapes(read_sheet(png_bytes(picture), chars, **options).glyphs)


def with_guides(colour, scale=1, across=True):
    pixels = np.array(coloured(INK.repeat(scale, 0).repeat(scale, 1)))
    pixels[:, :: 9 * scale] = colour
    if across:
        pixels[:: 11 * scale] = colour
    return Image.fromarray(pixels)


def rainbow():
    pens = np.array(
        [(200, 0, 0, 255), (0, 120, 0, 255), (0, 0, 255, 255), (230, 200, 0, 255), BLACK, BLACK]
    )
    return coloured(INK, pens[np.arange(INK.shape[1]) // 9])


def chequered():
    return coloured(
        INK, BLACK, np.where(np.arange(INK.shape[1])[:, None] // 9 % 2, WHITE, (225, 225, 225, 255))
    )


def palette_with_transparency():
    picture = Image.fromarray(INK.astype(np.uint8)).convert("P")
    picture.putpalette([0, 0, 0, 0, 0, 0])
    picture.info["transparency"] = 0
    return picture


STYLES = {
    "black on clear": coloured(INK, BLACK, CLEAR),
    "white on clear": coloured(INK, WHITE, CLEAR),
    "white on black": coloured(INK, WHITE, BLACK),
    "on magenta": coloured(INK, WHITE, (255, 0, 255, 255)),
    "faint": coloured(INK, (120, 120, 120, 255), (140, 140, 140, 255)),
    "noise under the transparency": coloured(
        INK, BLACK, np.random.default_rng(0).integers(256, size=(*INK.shape, 4)) * (1, 1, 1, 0)
    ),
    "one bit": Image.fromarray(~INK),
    "sixteen bits": Image.fromarray(np.where(INK, 3000, 60000).astype(np.uint16)),
    "indexed": palette_with_transparency(),
    "a colour for each": rainbow(),
    "chequered": chequered(),
    "red guides": with_guides((255, 0, 0, 255)),
    "grey guides": with_guides((128, 128, 128, 255)),
    "black guides": with_guides(BLACK),
    "upright black guides": with_guides(BLACK, across=False),
    "thin guides at 4x": with_guides((0, 0, 255, 255), scale=4),
}


@pytest.mark.parametrize("style", STYLES)
def test_every_style_reads_as_the_clean_sheet(style):
    assert read(STYLES[style]) == shapes(DRAWN)


@pytest.mark.parametrize("suffix", [".gif", ".bmp", ".tiff", ".webp", ".PNG"])
def test_every_lossless_format_gives_the_same_drawing(tmp_path, suffix):
    coloured(INK).save(tmp_path / f"a{suffix}", lossless=True)
    coloured(strip(DRAWN, 3)).save(tmp_path / "b.png")
    assert (
        read_drawing(tmp_path / f"a{suffix}").font.glyphs
        == read_drawing(tmp_path / "b.png").font.glyphs
    )


@given(st.integers(1, 6), st.integers(0, 4), st.integers(0, 9), st.integers(1, 9), st.booleans())
def test_layout_and_enlargement_do_not_matter(scale, gap, margin, columns, inverted):
    glyphs = subset("6x10", 'Hi:"xgA%E')
    ink = np.pad(
        grid(glyphs, (7, 11), columns, gap, baseline=8).repeat(scale, 0).repeat(scale, 1), margin
    )
    found = read(ink ^ inverted, "".join(glyphs))
    assert {c: ink for c, (_, ink) in found.items()} == {
        c: g.ink.tolist() for c, g in glyphs.items()
    }
    assert found["H"][0] == glyphs["H"].top


@pytest.mark.parametrize("name", ["helvR10", "timB14", "Px_IBM_CGA"])
@pytest.mark.parametrize("chars", ['iMl"', "Hxgp", "AEGRS", 'A"i:', ASCII.replace("%", "")])
def test_tight_strips_keep_glyphs_whole_and_on_the_baseline(name, chars):
    glyphs = subset(name, chars)
    assert read(strip(glyphs), chars) == shapes(glyphs)


@pytest.mark.parametrize("tile", [[[0], [1]], [[0, 0], [1, 0]], [[0, 0, 0], [1, 1, 0], [1, 1, 0]]])
@pytest.mark.parametrize("chars", ["AEGRS", "AEGRSaegn2", "Hi!g"])
@pytest.mark.parametrize(("columns", "scale"), [(10, 1), (5, 3)])
def test_dots_and_scan_lines_stay_together(tile, chars, columns, scale):
    glyphs, tile = subset("helvR10", chars), np.array(tile, bool)
    ink = np.kron(grid(glyphs, (12, 16), columns, baseline=12), tile)
    dotted = {
        char: Glyph.cropped(np.kron(glyph.ink, tile), 0, glyph.top * len(tile), 0)
        for char, glyph in glyphs.items()
    }
    assert read(ink.repeat(scale, 0).repeat(scale, 1), chars) == shapes(dotted)
    with pytest.raises(InputError, match="chars names"):
        read(ink, chars[1:])


def test_a_whole_table_with_a_blank_first_cell_and_touching_neighbours():
    glyphs = {" ": Glyph.blank(8)} | pixel_font("Px_IBM_CGA")
    assert read(grid(glyphs, (8, 8), 16), ASCII) == shapes(glyphs)


@pytest.mark.parametrize("chars", ["AEGR", "AEG", "AEGRST", "AEGRSTUVWX"])
@pytest.mark.parametrize("ink", [INK, strip(DRAWN), grid(DRAWN, (12, 12))])
def test_a_wrong_count_is_refused(chars, ink):
    with pytest.raises(InputError, match=f"5 glyphs, but chars names {len(chars)}"):
        read(ink, chars)


def test_two_rows_are_not_taken_for_one():
    with pytest.raises(InputError, match="10 glyphs"):
        read(grid(subset("6x10", "ABCDEFGHIJ"), columns=5))


def test_a_cell_that_does_not_fit_gets_sizes_that_would():
    with pytest.raises(InputError, match=r"41x8.*40x8"):
        read(np.pad(grid(DRAWN, (8, 8)), ((0, 0), (0, 1))), cell=(8, 8))
    assert read(grid(DRAWN, (8, 8)), cell=(8, 8)) == shapes(DRAWN)


def jpeg():
    buffer = io.BytesIO()
    coloured(INK).convert("RGB").save(buffer, "jpeg")
    return buffer.getvalue()


LARGE = coloured(INK.repeat(4, 0).repeat(4, 1))
BAD_FILES = {
    "blank.png": (png_bytes(Image.new("L", (40, 8))), "blank"),
    "soft.png": (png_bytes(LARGE.filter(ImageFilter.GaussianBlur(1))), "blurred"),
    "scaled.png": (png_bytes(coloured(INK).resize((138, 36), Image.Resampling.BICUBIC)), "blurred"),
    "photo.jpg": (jpeg(), "JPEG"),
    "cut.png": (png_bytes(LARGE)[:150], "damaged"),
    "empty.png": (b"", "damaged"),
    "wide.png": (png_bytes(Image.new("1", (5000, 8))), "4096"),
    "tall.png": (
        png_bytes(coloured(strip({c: magnified(g, 5, 3) for c, g in DRAWN.items()}))),
        "32x32",
    ),
    "cut.ttf": (b"\0\1\0\0" + bytes(20), "unreadable"),
    "text.fnt": (b"info face=x", "Neither BMFont nor Windows"),
    "other.json": (b'{"a": 1}', "not a saved drawing"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_files_are_named_with_the_cause(tmp_path, name):
    (tmp_path / name).write_bytes(BAD_FILES[name][0])
    with pytest.raises(InputError, match=f"{name}.*{BAD_FILES[name][1]}"):
        read_drawing(tmp_path / name)


@pytest.mark.parametrize("unit", [64, 100, 128, 62.5])
@pytest.mark.parametrize(
    ("file", "symbol"), [("a b.ttf", False), ("a.ttf", True), ("a.woff2", False)]
)
def test_a_pixel_outline_font_gives_its_exact_bitmaps_and_size(tmp_path, unit, file, symbol):
    glyphs = subset("helvB12", "AEGRSg")
    font = read_drawing(write_ttf(tmp_path / file, glyphs, unit, symbol=symbol)).font
    assert (font.glyphs, font.size) == (glyphs, 16)


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
def test_bdf_keeps_its_copyright_in_either_encoding(tmp_path, encoding):
    font = read_drawing(write_bdf(tmp_path / "a.bdf", DRAWN, notice="© Café".encode(encoding))).font
    assert (font.glyphs, font.notices) == (DRAWN, {0: "© Café"})


def test_bdf_needs_no_final_newline(tmp_path):
    path = write_bdf(tmp_path / "a.bdf", DRAWN)
    path.write_bytes(path.read_bytes().rstrip())
    assert read_drawing(path).font.glyphs == DRAWN


def test_pcf_reads_plain_or_gzipped(tmp_path):
    packed = Path(__file__).parent / "files" / "example.pcf.gz"  # the example, by X.Org's bdftopcf
    (plain := tmp_path / "a.pcf").write_bytes(gzip.decompress(packed.read_bytes()))
    for path in (packed, plain):
        assert read_drawing(path).font.glyphs == read_drawing(EXAMPLE).font.glyphs


def test_a_smooth_font_is_rasterised_at_a_stated_size(tmp_path):
    path = write_smooth(tmp_path / "a.ttf")
    usual, larger = read_drawing(path, "H"), read_drawing(path, "H", size=24)
    assert "16 px" in usual.notes[0]
    assert usual.font.glyphs["H"].height < larger.font.glyphs["H"].height
    with pytest.raises(InputError, match="32x32"):
        read_drawing(path, "H", size=60)


def test_chars_picks_from_a_font_and_states_the_scope(tmp_path):
    path = write_bdf(tmp_path / "a.bdf", DRAWN)
    assert list(read_drawing(path, "A E").font.glyphs) == ["A", "E"]
    with pytest.raises(InputError, match=r"no glyph for Ж.*ASCII"):
        read_drawing(path, "AЖ")
    with pytest.raises(InputError, match="twice"):
        read_drawing(path, "A,E,G")


@pytest.mark.parametrize(
    ("name", "chars", "monospaced"),
    [
        ("6x10", "iMW", True),
        ("6x10", "AEGRS", True),
        ("helvR10", "iMW", False),
        ("helvR10", "AEGRS", False),
    ],
)
def test_a_sheet_s_spacing_follows_its_glyphs(tmp_path, name, chars, monospaced):
    coloured(strip(subset(name, chars))).save(tmp_path / "a.png")
    assert read_drawing(tmp_path / "a.png", chars).monospaced == monospaced


def test_format_1_of_a_saved_drawing_opens():
    saved = """{"format": 1, "monospaced": true, "family": "F", "size": null,
        "ascent": 0, "descent": 0, "notices": {"0": "c"},
        "glyphs": {"L": {"ink": ["#.", "##"], "left": 1, "top": 2, "advance": 4}}}"""
    drawing = Drawing.from_json(saved)
    assert drawing.font.glyphs == {"L": Glyph(np.array([[1, 0], [1, 1]], bool), 1, 2, 4)}
    assert Drawing.from_json(drawing.to_json()) == drawing
