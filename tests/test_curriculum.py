from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from samples import pixel_font

import helpers
from helpers.designer.canvas import CANVASES
from helpers.designer.curriculum import DesignerCurriculum, training_fonts
from helpers.designer.data import split_specimens, without_twins
from helpers.designer.shelves import shelve, unpacked
from helpers.errors import InputError
from helpers.fonts.anatomy import Anatomy, topology
from helpers.fonts.bitmap import ASCII, CAPITALS
from helpers.fonts.invented import invent, skeletons
from helpers.fonts.material import Specimen, crossed, restyled, specimens
from helpers.fonts.ornaments import (
    heavy_on_the_left,
    heavy_row,
    knocked_out,
    ornament,
    shadowed,
    with_quirk,
)
from helpers.fonts.strokes import Pen, draw
from helpers.presets import prepare

COLUMNS, ROWS = {"l": 0, "c": 2, "r": 4}, {"b": 0, "m": 2, "t": 4}
generators = st.integers(0, 10_000).map(np.random.default_rng)


def rows(glyph):
    return " ".join("".join(".#"[on] for on in row) for row in glyph.ink.tolist())


@pytest.mark.parametrize(
    ("strokes", "pen", "expected"),
    [
        ("lb lt) rt) rb; lm rm", Pen(), ".###. #...# ##### #...# #...#"),
        ("lb lt) rt) rb; lm rm", Pen(corners=(0, 0, 0, 1)), "####. #...# ##### #...# #...#"),
        ("lb lt) rt) rb", Pen(2, 1), ".####. ##..## ##..## ##..## ##..##"),
        ("lb lt} rt} rb", Pen(), "..#.. .#.#. #...# #...# #...#"),
        ("lt ~ cb |", Pen(), "#...# #...# #...# .#.#. ..#.."),
        ("lt' rt'; ct cb_", Pen(serifs=True), "##### #.#.# ..#.. ..#.. .###."),
        ("lt lb[ r-1b", Pen(round_stems=True), "#... #... #... #... .###"),
    ],
)
def test_strokes_draw_known_letters(strokes, pen, expected):
    glyph = draw(strokes, COLUMNS, ROWS, pen)
    assert (rows(glyph), glyph.bottom) == (expected, 0)


def test_skeletons_cover_every_character():
    assert set(skeletons()) == set(ASCII)


@given(generators)
def test_an_invented_font_is_well_formed(rng):
    font, _ = invent(rng)
    assert len(font) > 70
    assert all(Anatomy().allows(*item) for item in font.items() if item[0] not in "ABDEFGHNPQRTY")
    assert {(font[c].top, font[c].bottom) for c in "EFHLT" if c in font} == {(font["T"].top, 0)}
    capitals = [font[char].picture for char in CAPITALS if char in font]
    assert len(set(capitals)) == len(capitals)


@given(generators)
def test_only_small_and_open_capitals_may_break_their_anatomy(rng):
    usual = {
        char: [option for option in options if option.trait not in ("small", "open")]
        for char, options in skeletons().items()
    }
    with patch("helpers.fonts.invented.skeletons", return_value=usual):
        font, _ = invent(rng)
    assert all(Anatomy().allows(*item) for item in font.items())


@given(generators)
def test_ornaments_keep_every_glyph_and_a_quirk_its_anatomy(rng):
    font = pixel_font("6x10")
    decorated, quirky = ornament(font, rng), with_quirk(font, rng)
    assert all(decorated[char].ink.any() for char in font)
    assert quirky != font
    assert all(topology(quirky[char].ink) == topology(font[char].ink) for char in font)


def test_known_ornaments():
    corner = draw("lm lb cb", COLUMNS, ROWS, Pen())
    assert rows(heavy_on_the_left(corner, 1)) == "##.. ##.. ####"
    assert rows(heavy_row(corner, 1, 1)) == "#.. #.. ### ###"
    tile = knocked_out(corner, 4, rounded=True)
    assert (rows(tile), tile.bottom) == (".###. ##### #.### #.### #...# .###.", 0)
    assert rows(shadowed(corner, hollow=True)) == "###... #.##.. #.###. #...## ###### .#####"


def test_box_drawings_are_not_taken_for_a_lowercase():
    terminal = [font.glyphs for font in specimens() if font.name == "tech14"]
    assert terminal
    assert not any(char.islower() for glyphs in terminal for char in glyphs)


def test_lots_differ_and_each_keeps_the_shares_and_holds_no_test_font():
    plan = DesignerCurriculum(inventions=32, cuts=1, refit=True)
    with patch("helpers.designer.curriculum._LOT", 16):
        (first, weights), (second, _) = (training_fonts(plan, lot) for lot in range(plan.lots))
    invented = [[font for font in lot if not font.name] for lot in (first, second)]
    assert not any(a.glyphs == b.glyphs for a in invented[0] for b in invented[1])
    assert sum(weights) == pytest.approx(1)
    test = split_specimens()["test"]
    assert not {font.family for font in first} & {font.family for font in test}
    assert len(without_twins(test, [font for font in first if font.name])) == len(test)


def test_lots_share_out_the_cuts_of_a_large_family():
    family = [Specimen(name, "kin", pixel_font("6x10"), True, True) for name in "abcdefghi"]
    lots = [restyled(family, 6, "H", lot, lots=5) for lot in range(5)]
    assert sorted(font.name for lot in lots for font in lot) == sorted("abcdefghi" * 2)


def test_a_shelf_gives_back_the_pixels_of_its_fonts():
    glyphs = {char: glyph for char, glyph in pixel_font("6x13").items() if char != "!"}
    shelves = shelve([Specimen("", "", glyphs, True, True)], [1.0])
    used = [pair for pair in zip(shelves, CANVASES) if len(pair[0].bits)]
    assert [shelf.weight.item() for shelf, _ in used] == [1, 0.25]
    for shelf, canvas in used:
        assert np.array_equal(unpacked(shelf.bits, canvas)[0], canvas.paint(glyphs))
        assert shelf.present[0].tolist() == [char in glyphs for char in ASCII]


def test_only_fonts_with_the_same_h_and_o_trade_letters():
    plain, other = pixel_font("6x10"), pixel_font("6x13")
    cousin = other | {char: plain[char] for char in "HO"}
    fonts = [Specimen("", "", glyphs, True, True) for glyphs in [plain, cousin] * 10 + [other]]
    *kin, stranger = crossed(fonts, np.random.default_rng(0), share=1)
    assert stranger.glyphs == other
    assert {font.glyphs["Q"].picture for font in kin[::2]} == {
        f["Q"].picture for f in (plain, other)
    }
    assert all(font.glyphs["B"] == plain["B"] for font in kin[::2])


def test_training_goes_on_from_a_model_of_the_same_shape():
    run = prepare("designer", start="designer", inventions=10, cuts=1, batch=1)
    shipped = helpers.load_model("designer").state_dict()
    assert all(torch.equal(shipped[k], v.cpu()) for k, v in run.model.state_dict().items())
    drawn = [part.to(run.model.device) for part in run.task.draw(0)]
    assert 0 < run.task.loss(run.model, *drawn) < 0.5  # random weights give over 1
    with pytest.raises(InputError, match="another shape"):
        prepare("designer", start="designer", guess_depth=2)
    with pytest.raises(InputError, match="sum of the shares"):
        prepare("designer", invented_share=0.9)
