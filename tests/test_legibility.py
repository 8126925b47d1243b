import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import ink, pixel_font, subset

import helpers
from helpers.designer.drawing import EXAMPLE, Drawing
from helpers.fonts.bitmap import Glyph, PixelFont
from helpers.fonts.invented import invent
from helpers.fonts.legibility import MARKED, five_from, is_legible, legible


@pytest.mark.parametrize(
    ("char", "clear", "blurred"),
    [
        ("*", "#.# .#. #.#", "#.# ### .#."),
        ("*", "..#.. #.#.# .###. #.#.# ..#..", "..#.. ..#.. ##### ..#.. ..#.."),
        ("*", "..#.. ##### .###. .#.#. #...#", ".#. #.# #.# .#."),
        ("$", ".#. ### #.. ### ..# ### .#.", "### #.. ### ..# ###"),
        ("#", ".#.#. ##### .#.#. ##### .#.#.", ".#.#. ##### .###. ##### .#.#."),
        ("%", "#...# ...#. ..#.. .#... #...#", "#...# .#.#. ..#.. .#.#. #...#"),
        ("&", ".#... #.#.. .##.# #..#. .##.#", "#### #... ###. #... ####"),
        ("@", ".###. #.#.# #.### #.... .###.", ".###. #.### #.### #.### .###."),
        ("^", ".#. #.#", ".#. ###"),
        ("5", "### #.. ##. ..# ##.", "### ### ..# ..# ###"),
    ],
)
def test_a_sign_is_told_from_its_blur(char, clear, blurred):
    assert is_legible(char, ink(clear))
    assert not is_legible(char, ink(blurred))


@pytest.mark.parametrize("rows", ["#", "###", "# # #", "### ### ###"])
def test_a_block_is_no_sign_but_other_characters_pass(rows):
    glyphs = dict.fromkeys(MARKED + "I", Glyph(ink(rows), 0, 3, 4))
    assert list(legible(glyphs | {"*": Glyph.blank(0)})) == ["I"]


def test_a_well_drawn_font_keeps_all_its_signs():
    assert legible(pixel_font("9x15")) == pixel_font("9x15")


@given(st.integers(0, 10_000).map(np.random.default_rng))
def test_invented_fonts_have_legible_signs_and_an_o(rng):
    font, _ = invent(rng)
    assert legible(font) == font
    assert {"*", "o"} <= font.keys()


@pytest.mark.parametrize("name", ["example", "4x6", "6x10", "helvB08", "Px_ATI_8x8"])
def test_generated_signs_are_legible(name):
    source = EXAMPLE if name == "example" else Drawing(PixelFont(subset(name, "AEGRS")), False)
    glyphs = helpers.complete_font(source).font.glyphs
    assert [char for char in MARKED if not is_legible(char, glyphs[char].ink)] == []


@pytest.mark.parametrize(
    ("s", "fives"),
    [
        ("#### #... #### ...# ####", ["#### #... ###. ...# ###."]),
        ("##### ##... ##### ...## ...## #####", ["##### ##... ####. ...## ...## ####."]),
        (".### #... .##. ...# ###.", []),
        ("### .#. ###", []),
        ("", []),
    ],
)
def test_a_five_is_cut_from_a_square_s(s, fives):
    glyph = Glyph(ink(s), 0, 5, 5) if s else Glyph.blank(0)
    assert [five.ink.tolist() for five in five_from(glyph)] == [ink(f).tolist() for f in fives]


@pytest.mark.parametrize("rounds", [1, 4])
def test_a_square_font_has_a_five_that_is_neither_an_s_nor_a_nine(rounds):
    letters = {
        "A": "##### #...# ##### #...# #...#",
        "E": "##### #.... ####. #.... #####",
        "G": "##### #.... #..## #...# #####",
        "R": "##### #...# ##### #..#. #...#",
        "S": "##### #.... ##### ....# #####",
    }
    drawn = PixelFont({char: Glyph(ink(rows), 0, 5, 6) for char, rows in letters.items()})
    glyphs = helpers.complete_font(Drawing(drawn, False), rounds=rounds).font.glyphs
    assert is_legible("5", glyphs["5"].ink)
    assert glyphs["5"].picture != glyphs["S"].picture
