import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import pixel_font, subset

import helpers
from helpers.designer.drawing import EXAMPLE, Drawing
from helpers.fonts.bitmap import Glyph, PixelFont
from helpers.fonts.invented import invent
from helpers.fonts.legibility import MARKED, is_legible, legible


def ink(rows):
    return np.array([[pixel == "#" for pixel in row] for row in rows.split()])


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
