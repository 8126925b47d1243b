from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from samples import ink, pixel_font, subset

import helpers
from helpers.designer.drawing import Drawing
from helpers.designer.finishes import Finishes, Rise
from helpers.designer.spacing import Spacing
from helpers.fonts.bitmap import ASCII, Glyph, PixelFont, magnified, raised
from helpers.fonts.ornaments import knocked_out, screened, shadowed
from helpers.fonts.restyle import outlined

EFFECTS = {
    "outline": outlined,
    "shadow": partial(shadowed, hollow=True),
    "wide pixels": lambda g: magnified(g, 1, 2),
    "scan lines": lambda g: screened(magnified(g, 2, 1), lambda y, x: y % 2 == 0),
    "dots": lambda g: screened(magnified(g, 3, 3), lambda y, x: (y % 3 < 2) & (x % 3 < 2)),
    "enlarged outline": lambda g: magnified(outlined(g), 2, 2),
}


def with_effect(glyphs, effect):
    return {char: EFFECTS[effect](glyph) for char, glyph in glyphs.items()}


def pictures(glyphs):
    return [glyph.picture for glyph in glyphs]


@pytest.mark.parametrize("effect", EFFECTS)
@pytest.mark.parametrize("name", ["6x10", "helvB08"])
@pytest.mark.parametrize("rise", [0, -3])
def test_an_effect_seen_on_five_letters_gives_every_other_glyph(effect, name, rise):
    plain = subset(name, ASCII)
    truth = raised(with_effect(plain, effect), rise)
    finishes = Finishes.of({char: truth[char] for char in "AEGRS"})
    assert pictures(map(finishes.apply, plain.values())) == pictures(truth.values())


@pytest.mark.parametrize("effect", ["shadow", "dots"])
def test_a_font_with_an_effect_is_the_plain_font_with_that_effect(effect):
    plain = subset("6x10", "AEGRS")
    ours, theirs = (
        helpers.complete_font(Drawing(PixelFont(drawn), True))
        for drawn in (with_effect(plain, effect), plain)
    )
    expected = with_effect({char: theirs.font.glyphs[char] for char in ASCII}, effect)
    assert pictures(map(ours.font.glyphs.get, ASCII)) == pictures(expected.values())
    assert len({glyph.advance for glyph in ours.font.glyphs.values()}) == 1
    assert pictures(ours.alternatives("k")) == pictures(
        map(EFFECTS[effect], theirs.alternatives("k"))
    )


@pytest.mark.parametrize("rounded", [False, True])
def test_letters_on_a_plate_get_one_of_the_same_size(rounded):
    plain = pixel_font("6x10")
    truth = {char: knocked_out(plain[char], 7, rounded) for char in "AEGRSLTxp"}
    finishes = Finishes.of({char: truth[char] for char in "AEGRS"})
    assert pictures(finishes.apply(plain[char]) for char in truth) == pictures(truth.values())
    assert finishes.apply(plain["."]).ink.shape == (10, 7)


@pytest.mark.parametrize("rounds", [1, 4])
def test_glyphs_stay_distinct_in_outline(rounds):
    """A five-pixel O and a dotted zero have one outline."""
    letters = {
        "A": ".###. #...# ##### #...# #...#",
        "E": "##### #.... ####. #.... #####",
        "O": ".###. #...# #...# #...# .###.",
        "S": ".#### #.... .###. ....# ####.",
    }
    drawn = {char: outlined(Glyph(ink(rows), 0, 5, 6)) for char, rows in letters.items()}
    done = helpers.complete_font(Drawing(PixelFont(drawn), True), rounds=rounds)
    glyphs = [*map(done.font.glyphs.get, ASCII), *done.alternatives("0", 16)]
    assert len(set(pictures(glyphs))) == len(glyphs) > 94


def test_an_outline_survives_a_slip_of_the_hand():
    drawn = with_effect(subset("6x10", "AEGRS"), "outline")
    ink = drawn["E"].ink.copy()
    ink[0, 0] = False
    finishes = Finishes.of(drawn | {"E": replace(drawn["E"], ink=ink)})
    plain = pixel_font("6x10")["K"]
    assert finishes.apply(plain).picture == outlined(plain).picture


@pytest.mark.parametrize("name", ["4x6", "6x10", "9x15B", "helvB08", "Px_ATI_8x8"])
@pytest.mark.parametrize("chars", ["AEGRS", "ODB08", "HILT", ".:-=", ASCII])
def test_plain_fonts_have_no_effect(name, chars):
    assert list(map(type, Finishes.of(subset(name, chars)).layers)) == [Rise]


@pytest.mark.parametrize(("effect", "gap"), [("dots", 4), ("wide pixels", 1), ("outline", 1)])
def test_dotted_letters_stand_a_dot_apart(effect, gap):
    assert Spacing.plain(with_effect(subset("6x10", "AEGRS"), effect), False).right == gap


def test_a_closed_letter_is_not_taken_for_an_outline():
    drawn = subset("4x6", "ODB") | {"S": pixel_font("4x6")["8"]}
    assert Finishes.of(drawn).layers == [Rise(0)]


def test_square_bold_letters_are_not_taken_for_wide_pixels():
    assert Finishes.of(with_effect(subset("4x6", "EFH"), "wide pixels")).layers == [Rise(0)]


@given(st.lists(arrays(bool, (7, 6)).filter(np.any), min_size=3, max_size=3), st.integers(-4, 12))
def test_any_drawing_keeps_ink_when_stripped(inks, top):
    drawn = {char: Glyph.cropped(ink, 0, top, 7) for char, ink in zip("AEg", inks)}
    finishes = Finishes.of(drawn)
    assert all(finishes.apply(glyph).ink.any() for glyph in finishes.strip(drawn).values())
