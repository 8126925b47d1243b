import gzip
import os
from dataclasses import replace

import numpy as np
import pytest
import torch
from samples import pixel_font, subset, write_bdf, write_smooth, write_ttf

import helpers
from helpers.errors import InputError
from helpers.fonts.bitmap import CAPITALS, Glyph, enlarge, stamp
from helpers.fonts.datasets import CORPUS
from helpers.fonts.reader import FontFile
from helpers.fonts.regrid import recover_grid
from helpers.fonts.render import render_capitals
from helpers.fonts.splits import TWIN_IOU, assign_splits, family_key
from helpers.metrics import font_similarity
from helpers.spen.baselines import AverageBaseline
from helpers.spen.extra import TWIN_SHAPE, closest_shape, enlarged, on_own_grid


def test_the_corpus_is_large_licensed_and_credited(corpus):
    index = corpus.index
    assert len(index) >= 1000
    assert index[["source", "family", "licence"]].notna().all(axis=None)
    assert not index["file"].str.contains(r"dpi/lu").any()
    notices = {path.stem for path in (CORPUS / "licences").iterdir()}
    assert set(index["source"]) - notices == {"texlive-fonts-extra"}
    assert {"OFL-1.1", "Apache-2.0"} <= notices


def test_no_family_or_twin_crosses_a_split(corpus):
    assert (
        corpus.index.groupby(corpus.index["family"].map(family_key))["split"].nunique().max() == 1
    )
    held_out = torch.cat([corpus.validation.glyphs, corpus.test.glyphs])
    assert font_similarity(held_out, corpus.train.glyphs).max() < TWIN_IOU
    assert font_similarity(corpus.validation.glyphs, corpus.test.glyphs).max() < TWIN_IOU


def test_links_chain_across_families_and_twins():
    splits = assign_splits(list("aabcdefgh"), torch.tensor([[1, 2], [2, 3]]))
    assert len(set(splits[:4])) == 1
    assert set(splits) == {"train", "validation", "test"}


@pytest.mark.parametrize("smooth", [False, True])
def test_rendering_centres_each_letter_at_one_size(tmp_path, smooth):
    path = (
        write_smooth(tmp_path / "a.ttf")
        if smooth
        else write_bdf(tmp_path / "a.bdf", pixel_font("6x13"))
    )
    glyphs = [Glyph.cropped(cell, 0, 32, 0) for cell in render_capitals(FontFile(path))]
    assert 46 <= max(g.width for g in glyphs) + max(g.height for g in glyphs) <= 52
    assert all(
        abs(2 * g.left + g.width - 32) <= 1 and abs(g.top + g.bottom - 32) <= 1 for g in glyphs
    )


def test_a_folder_reports_each_bad_file_and_keeps_the_rest(tmp_path):
    good, noise = pixel_font("6x13"), np.random.default_rng(0).random((26, 9, 9)) < 0.5
    write_ttf(tmp_path / "a.ttf", good, family="Alpha")
    write_ttf(tmp_path / "b.woff2", pixel_font("helvB12"), family="Bravo")
    (tmp_path / "deep").mkdir()
    packed = gzip.compress(
        write_bdf(tmp_path / "c.tmp", pixel_font("timR14"), "Charlie").read_bytes()
    )
    (tmp_path / "deep/c.BDF.gz").write_bytes(packed)
    write_bdf(tmp_path / "twin.bdf", good)
    write_bdf(tmp_path / "few.bdf", subset("6x13", "ABC"))
    write_bdf(tmp_path / "boxes.bdf", dict.fromkeys(CAPITALS, good["O"]))
    write_bdf(tmp_path / "dings.bdf", {c: Glyph(ink, 0, 9, 9) for c, ink in zip(CAPITALS, noise)})
    (tmp_path / "cut.ttf").write_bytes((tmp_path / "a.ttf").read_bytes()[:200])
    (tmp_path / "empty.woff2").touch()
    fonts = helpers.load_fonts(tmp_path)
    assert sorted(fonts.index["name"]) == ["a", "b", "c"]
    assert [len(split) for split in (fonts.train, fonts.validation, fonts.test)] == [1, 1, 1]
    assert {file: reason.split(":")[0] for file, reason in fonts.rejected.to_numpy()} == {
        "twin.bdf": "duplicate",
        "few.bdf": "missing letters",
        "boxes.bdf": ".notdef boxes",
        "dings.bdf": "dingbats",
        "cut.ttf": "unreadable",
        "empty.woff2": "unreadable",
    }


def test_unusable_data_sets_are_named(tmp_path):
    with pytest.raises(InputError, match="Unknown data set 'dafnot'"):
        helpers.load_fonts("dafnot")
    with pytest.raises(InputError, match="no usable"):
        helpers.load_fonts(tmp_path)
    write_smooth(tmp_path / "only.ttf")
    with pytest.raises(InputError, match="no validation fonts"):
        helpers.train("fast", tmp_path)


def test_a_pickle_with_the_wrong_hash_is_never_opened(tmp_path, monkeypatch):
    (tmp_path / "fonts_32_df.zip").write_bytes(b"not the paper's file")
    monkeypatch.setenv("SPEN_DATA", str(tmp_path))
    with pytest.raises(InputError, match="hash"):
        helpers.load_fonts("dafont")


@pytest.mark.skipif(not os.environ.get("SPEN_DATA"), reason="needs the paper's fonts in SPEN_DATA")
def test_the_average_baseline_on_dafont_is_the_published_one():
    fonts = helpers.load_fonts("dafont")
    assert (len(fonts.train), len(fonts.validation), len(fonts.test)) == (716, 180, 180)
    baseline = AverageBaseline.fit(fonts.train.glyphs, fonts.validation.glyphs)
    assert (baseline.threshold, round(baseline.score(fonts.test.glyphs), 2)) == (0.27, 36.27)


def test_twins_are_recognised_at_another_size():
    large = torch.from_numpy(enlarged(pixel_font("6x9"), np.random.default_rng(1)))[None]
    same, other = (torch.from_numpy(on_own_grid(pixel_font(n)))[None] for n in ("6x9", "timR14"))
    assert closest_shape(same, large) > TWIN_SHAPE > closest_shape(other, large)


def test_an_enlarged_font_gives_its_grid_back():
    font = subset("6x9", CAPITALS)
    cells = np.zeros((26, 32, 32), bool)
    for cell, glyph in zip(cells, font.values()):
        cell[: 3 * glyph.height, : 3 * glyph.width] = np.kron(glyph.ink, np.ones((3, 3)))
    assert recover_grid(cells) == {char: replace(g, left=0, advance=0) for char, g in font.items()}


@pytest.mark.parametrize("scale", [2, 2.7, 3.4])
def test_a_strict_grid_is_exact_at_any_scale_and_refuses_a_stray_pixel(scale):
    font = subset("5x7", CAPITALS)
    cells = np.zeros((26, 32, 32), bool)
    for cell, glyph in zip(cells, font.values()):
        stamp(cell, enlarge(glyph.ink, scale), 0, 0)
    found = recover_grid(cells, strict=True)
    assert all(found[char].picture == glyph.picture for char, glyph in font.items())
    cells[CAPITALS.index("L"), 0, 6] = True
    assert recover_grid(cells)
    assert recover_grid(cells, strict=True) is None
