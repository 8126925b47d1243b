import io
import json
import re
import string
from dataclasses import replace

import numpy as np
import ots
import pytest
from fontTools.pens.areaPen import AreaPen
from fontTools.ttLib import TTFont
from hypothesis import given
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageDraw, ImageFont
from samples import pixel_font, shapes, spen, subset, write_bdf, write_ttf

import helpers
from helpers.designer.data import learned_and_held_out, split_specimens, without_twins
from helpers.designer.decoding import Decoder
from helpers.designer.drawing import EXAMPLE, Drawing, read_drawing
from helpers.designer.evaluation import evaluate_designer, overlaps
from helpers.designer.lines import Lines
from helpers.designer.symmetry import Symmetry, mirrored_partner
from helpers.errors import InputError
from helpers.fonts.anatomy import Anatomy, count_stems, topology
from helpers.fonts.bitmap import ASCII, CAPITALS, Glyph, PixelFont, slanted
from helpers.fonts.material import Specimen
from helpers.fonts.outlines import contours, outline_bytes, postscript_name
from helpers.views.editor import Editor

DIAMOND = Glyph(np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], bool), -1, 12, 5)
SUPPLIED = subset("helvR10", "AEGRS") | {"é": DIAMOND, "😀": replace(DIAMOND, ink=~DIAMOND.ink)}
DASH = Glyph(np.ones((1, 5), bool), 0, -1, 6)
OUTLINES = [".ttf", ".otf", ".woff2"]


@pytest.fixture(scope="module")
def completed(tmp_path_factory):
    notices = {"copyright": "© Someone", "licenseDescription": "Free to use"}
    source = write_ttf(tmp_path_factory.mktemp("font") / "five letters.ttf", SUPPLIED, **notices)
    return helpers.complete_font(source, family='Café (8px) "<b>"')


@given(arrays(bool, (6, 7)))
def test_contours_enclose_exactly_the_ink(ink):
    area = sum(
        x1 * y0 - x0 * y1
        for corners in contours(Glyph(ink, -2, 4, 7))
        for (x0, y0), (x1, y1) in zip(corners, corners[1:] + corners[:1])
    )
    assert area == 2 * ink.sum()


def test_every_glyph_is_there_distinct_and_on_consistent_lines(completed):
    glyphs = completed.font.glyphs
    assert {char: glyphs[char] for char in SUPPLIED} == SUPPLIED
    assert len({g.picture for g in map(glyphs.get, ASCII) if g.ink.any()}) == 94
    assert {(glyphs[c].top, glyphs[c].bottom) for c in "BCDFHKLMNOPTUVWXYZ"} == {
        (glyphs["E"].top, 0)
    }
    assert len({(glyphs[c].top, glyphs[c].bottom) for c in "acemnorsuvwxz"}) == 1
    assert all(glyphs[c].bottom < 0 for c in "gjpqy")
    assert glyphs["i"].advance < glyphs["M"].advance
    assert glyphs[" "].advance > 1
    assert set(completed.least_sure()) <= set(string.ascii_letters + string.digits) - set(SUPPLIED)


@pytest.mark.parametrize("suffix", [*OUTLINES, ".bdf"])
def test_a_saved_font_reads_back_pixel_for_pixel(completed, tmp_path, suffix):
    (path,) = completed.save(tmp_path / f"out{suffix}")
    again = read_drawing(path).font
    assert again.glyphs == completed.font.glyphs
    assert again.notices[0] == "© Someone"
    assert again.notices[13] == "Free to use"


@pytest.mark.parametrize("suffix", OUTLINES)
def test_outline_files_are_legal(completed, tmp_path, suffix):
    (path,) = completed.save(tmp_path / f"out{suffix}")
    assert ots.sanitize(path, tmp_path / "clean", capture_output=True).returncode == 0
    font = TTFont(path)
    names, os2, head = font["name"], font["OS/2"], font["head"]
    assert all(names.getDebugName(key) for key in range(1, 7))
    assert names.getDebugName(1) == 'Café (8px) "<b>"'
    assert (os2.fsType, font["post"].isFixedPitch, font.getGlyphOrder()[0]) == (0, 0, ".notdef")
    assert os2.usWinAscent == font["hhea"].ascent >= head.yMax
    assert -os2.usWinDescent == font["hhea"].descent <= head.yMin
    font.getGlyphSet()["O"].draw(pen := AreaPen())
    assert (pen.value > 0) == (suffix == ".otf")


@pytest.mark.parametrize("suffix", [".ttf", ".otf"])
@pytest.mark.parametrize("zoom", [1, 2])
def test_freetype_renders_it_exactly_with_default_hinting(completed, suffix, zoom):
    font = completed.font
    face = ImageFont.truetype(io.BytesIO(outline_bytes(font, suffix)), zoom * font.size)
    for char in ASCII + "é":
        page, glyph = Image.new("L", (80, 80)), font.glyphs[char]
        ImageDraw.Draw(page).text((10, 50), char, 255, face, anchor="ls")
        assert set(np.unique(page)) == {0, 255}
        found = Glyph.cropped(np.array(page) > 0, -10, 50, round(face.getlength(char)))
        assert found == Glyph(
            np.kron(glyph.ink, np.ones((zoom, zoom))),
            zoom * glyph.left,
            zoom * glyph.top,
            zoom * glyph.advance,
        )


def test_the_bmfont_atlas_holds_every_glyph(completed, tmp_path):
    listing, picture = completed.save(tmp_path / "game.fnt")
    atlas, text = np.array(Image.open(picture))[..., 3] > 0, listing.read_text("utf-8")
    base, found = int(re.search(r"base=(\d+)", text)[1]), {}
    for line in re.findall("^char .*", text, re.MULTILINE):
        code, x, y, width, height, left, down, advance, *_ = map(int, re.findall(r"-?\d+", line))
        found[chr(code)] = Glyph.cropped(
            atlas[y : y + height, x : x + width], left, base - down, advance
        )
    assert found == completed.font.glyphs
    assert f'file="{picture.name}"' in text


@pytest.mark.parametrize("family", ["Café (8px)", "点阵", "x" * 63, "[]/%", "8 bit"])
def test_postscript_names_are_legal(family):
    assert re.fullmatch(r"[A-Za-z0-9-]{9,63}", postscript_name(family))


def test_a_monospaced_source_stays_monospaced_and_is_completed_well(tmp_path):
    truth = pixel_font("6x10")
    font = helpers.complete_font(write_bdf(tmp_path / "a.bdf", truth), "iMWE").font
    assert {glyph.advance for glyph in font.glyphs.values()} == {6}
    assert all(glyph.left >= 0 and glyph.left + glyph.width <= 6 for glyph in font.glyphs.values())
    tables = TTFont(io.BytesIO(outline_bytes(font, ".ttf")))
    assert (tables["post"].isFixedPitch, tables["OS/2"].panose.bProportion) == (1, 9)
    assert overlaps(font.glyphs, truth, CAPITALS).mean() > 0.75


@pytest.mark.parametrize("chars", ["H", "ace", "1", CAPITALS[1:], ASCII])
def test_any_subset_works_with_the_same_weights(tmp_path, chars):
    font = helpers.complete_font(write_bdf(tmp_path / "a.bdf", subset("6x9", chars)), rounds=3).font
    assert set(shapes(font.glyphs)) == set(ASCII)
    assert all(-font.descent <= g.bottom <= g.top <= font.ascent for g in font.glyphs.values())


def test_alternatives_differ_and_a_seed_repeats(completed):
    first = completed.alternatives("k", seed=1)
    assert len(first) >= 6
    assert all(first.count(glyph) == 1 for glyph in first)
    assert first == completed.alternatives("k", seed=1)
    assert completed.font.glyphs["k"] not in first
    assert completed.with_glyph("k", first[0]).font.glyphs["k"] == first[0]
    one, same, other = (
        helpers.complete_font(completed.drawing, seed=seed, rounds=2).font for seed in (1, 1, 2)
    )
    assert one == same != other


def test_nothing_is_overwritten_unasked_and_the_input_never(completed, tmp_path):
    (tmp_path / "game_0.png").write_text("mine")
    with pytest.raises(InputError, match=r"game_0\.png exists"):
        completed.save(tmp_path / "game.fnt")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    completed.save(tmp_path / "game.fnt", overwrite=True)
    (tmp_path / "link.ttf").symlink_to(completed.drawing.source)
    with pytest.raises(InputError, match="never overwritten"):
        completed.save(tmp_path / "link.ttf", overwrite=True)
    with pytest.raises(InputError, match="format"):
        completed.save(tmp_path / "out.svg")


def test_the_command_completes_the_example(tmp_path):
    done = spen("complete", EXAMPLE, "-o", tmp_path / "my font.ttf", "-o", tmp_path / "look.png")
    font = read_drawing(tmp_path / "my font.ttf").font
    assert f"Native size: {font.size} px" in done.stdout
    assert read_drawing(EXAMPLE).font.glyphs == {char: font.glyphs[char] for char in "AEGRS"}
    failed = spen("complete", EXAMPLE, "--chars", "AEG", "-o", tmp_path / "b.ttf")
    assert failed.returncode == 1
    assert failed.stderr.startswith("spen: AEGRS.png: It seems to hold 5 glyphs")


def test_topology_counts_parts_and_holes():
    font = pixel_font("6x13")
    assert [topology(font[char].ink) for char in "BOi="] == [(1, 2), (1, 1), (2, 0), (2, 0)]


def test_a_design_is_held_only_to_the_anatomy_that_it_keeps():
    font = pixel_font("6x13")
    assert Anatomy.of(subset("6x13", "AEGRS")) == Anatomy(parts=True, holes=True)
    assert Anatomy.of({"E": font["="]}) == Anatomy(parts=False, holes=True)
    open_form = Anatomy.of({"O": font["C"]})
    assert open_form.allows("D", font["C"])
    assert not open_form.allows("D", font["="])


def test_lines_follow_the_drawn_glyphs_and_else_most_drafts():
    low, high = pixel_font("6x10"), pixel_font("9x15")
    drafts = [*high.items(), *high.items(), *low.items()]
    assert [Lines({}, drafts).missed_by("p", font["p"]) for font in (low, high)] == [2, 0]
    assert [Lines(subset("6x10", "n"), drafts).missed_by("o", f["o"]) for f in (low, high)] == [
        0,
        1,
    ]


@pytest.mark.parametrize("name", ["5x7", "helvB08", "Px_ATI_8x8"])
def test_q_has_a_tail(name):
    glyphs = helpers.complete_font(Drawing(PixelFont(subset(name, "AEGRS")), False)).font.glyphs
    assert overlaps({"O": glyphs["Q"]}, glyphs, "O") < 0.93


@pytest.mark.parametrize("name", ["6x10", "helvR10", "helvB08"])
def test_brackets_come_in_pairs_and_m_and_w_have_three_stems(name):
    drawn = subset(name, "AEGRS)")
    glyphs = helpers.complete_font(Drawing(PixelFont(drawn), False)).font.glyphs
    for left, right in ("()", "[]", "{}", "<>", "/\\"):
        assert glyphs[left].top == glyphs[right].top
        assert np.array_equal(glyphs[left].ink, glyphs[right].ink[:, ::-1])
    assert all(count_stems(glyphs[char].ink) >= 3 for char in "MWmw")


def test_a_lopsided_letter_is_evened_only_in_a_symmetric_design():
    font = pixel_font("6x10")
    ink = font["T"].ink.copy()
    ink[1, 0] = True
    lopsided = replace(font["T"], ink=ink)

    def evened(drawn, glyph, sign=1):
        return Symmetry(drawn).evened("T", glyph, lambda g: -sign * g.ink.sum())

    assert evened({"A": font["A"]}, lopsided).picture == font["T"].picture
    assert evened({"A": font["A"]}, lopsided, sign=-1).ink[1].tolist() == [1, 0, 1, 0, 1]
    assert evened({"A": font["R"]}, lopsided) == lopsided
    assert evened({"A": font["A"]}, font["L"]) is None


def test_evening_does_not_fill_a_small_s():
    small = Glyph(np.array([[1, 1, 1, 1], [1, 1, 1, 1], [0, 0, 0, 1], [1, 1, 1, 1]], bool), 0, 4, 5)
    symmetry = Symmetry(subset("6x10", "S"))
    assert symmetry.evened("s", small, lambda glyph: glyph.ink.sum()) is None


def test_a_slanted_font_does_not_mirror_its_brackets():
    upright = subset("6x13", "H(")
    assert len(list(mirrored_partner(")", upright))) == 1
    assert not list(mirrored_partner(")", {char: slanted(g, 3) for char, g in upright.items()}))


def test_the_best_guess_is_likelier_than_hot_samples():
    drawn = subset("6x10", "AEGRS")
    decoder = Decoder.for_glyphs(helpers.load_model("designer"), drawn, monospaced=True)
    cold, hot = (decoder.drafts(drawn, "KMW", 3, 0, 4, heat).log_likelihood for heat in (0, 2))
    assert cold.shape == (3, 3)
    assert (hot.mean(0) < cold.mean(0)).all()
    assert (cold < 0).all()


def test_a_drawing_without_a_name_is_untitled():
    saved = json.loads(read_drawing(EXAMPLE).to_json()) | {"family": None}
    assert Drawing.from_json(json.dumps(saved)).font.family == "Untitled"


def test_held_out_families_and_their_twins_stay_out_of_training():
    train, validation, test = split_specimens().values()
    assert not {font.family for font in train} & {font.family for font in validation + test}
    assert len(without_twins(test, train)) == len(test) > 0


def test_a_refit_adds_the_validation_fonts_and_no_test_font():
    train, _, test = split_specimens().values()
    fonts, held_out = learned_and_held_out(refit=True)
    assert held_out == test
    assert len(fonts) > len(learned_and_held_out(refit=False)[0]) == len(train)
    assert not {font.family for font in fonts} & {font.family for font in test}
    assert len(without_twins(test, fonts)) == len(test)


def test_capitals_of_unknown_spacing_are_scored_without_being_seen():
    glyphs = subset("6x10", CAPITALS)
    fonts = [
        Specimen(name, name, found, None, True)
        for name, found in (("real", glyphs), ("dashes", glyphs | dict.fromkeys("BCD", DASH)))
    ]
    scores = evaluate_designer(helpers.load_model("designer"), fonts, alternatives=0)
    assert set(scores["class"]) == {"capitals"}
    real, dashes = scores.query("method == 'designer'").set_index("font")["iou"][["real", "dashes"]]
    assert real > 70
    assert dashes == pytest.approx(real - 100 * 3 / 21, abs=4)


def test_the_editor_paints_undoes_and_autosaves(tmp_path):
    editor = Editor(EXAMPLE, autosave=tmp_path)
    before = editor.drawing
    editor.paint("L", [[0, 1, 0]] * 7 + [[0, 1, 1]], above=8)
    assert shapes(editor.completed.font.glyphs)["L"] == (8, [[True, False]] * 7 + [[True, True]])
    editor.lock("x")
    assert read_drawing(editor.autosave).font.glyphs == editor.drawing.font.glyphs
    editor.upload("work.json", editor.download(".json")[1])
    assert set(editor.drawing.ascii) == set("AEGRSLx")
    for _ in range(3):
        editor.undo()
    assert editor.drawing == before


def test_the_editor_shows_a_bad_upload_and_keeps_the_work():
    editor = Editor(autosave=None)
    editor.paint("I", [[1]] * 7, above=7)
    editor._receive(editor, {"action": "upload", "arguments": ["x.png", ""]}, [b"junk"])
    assert "damaged" in editor.view["problem"]
    assert editor.view["locked"] == "I"
