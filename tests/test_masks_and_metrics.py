import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from helpers.errors import InputError
from helpers.masks import PIXEL_MASKS, letters_mask, pixel_masks, random_masks
from helpers.metrics import bootstrap_interval, iou, mean_over_hidden
from helpers.spen.baselines import AverageBaseline, NearestFont
from helpers.spen.evaluation import PUBLISHED, evaluate
from helpers.training import step_generator


@given(st.integers(1, 25), st.integers(0, 1000))
def test_fixed_masks_show_exactly_that_many_letters(count, seed):
    assert (random_masks(8, count, step_generator(seed)).sum(1) == count).all()


def test_mixed_masks_cover_1_to_25_and_every_letter_alike():
    masks = random_masks(4000, None, step_generator(0))
    assert set(masks.sum(1).tolist()) == set(range(1, 26))
    assert (masks.float().mean(0) - 0.5).abs().max() < 0.04


@pytest.mark.parametrize("letters", ["", "abc", "A1", 123])
def test_letters_must_be_capitals(letters):
    with pytest.raises(InputError, match="capitals"):
        letters_mask(letters)


@given(st.sampled_from([*PIXEL_MASKS, "top", "mixed"]), st.integers(0, 1000))
def test_pixel_masks_show_some_and_hide_some(kind, seed):
    shares = pixel_masks(kind, 4, (28, 32), step_generator(seed)).float().mean((1, 2, 3))
    assert ((shares > 0) & (shares < 1)).all()


def test_iou_known_answers():
    a, b = torch.tensor([[1.0, 1, 0, 0]]), torch.tensor([[0.0, 1, 1, 0]])
    assert [
        iou(*pair).item() for pair in ((a, b), (a, a), (a, 1 - a), (0 * a, 0 * a))
    ] == pytest.approx([1 / 3, 1, 0, 1])


def test_only_hidden_parts_are_averaged():
    assert (
        mean_over_hidden(torch.tensor([[9.0, 1, 2]]), torch.tensor([[True, False, False]])) == 1.5
    )


def test_bootstrap_interval_is_about_two_standard_errors():
    low, high = bootstrap_interval(torch.randn(400))
    assert high - low == pytest.approx(2 * 1.96 / 20, rel=0.15)


def test_the_published_curve_has_the_published_mean():
    assert round(sum(PUBLISHED) / len(PUBLISHED), 2) == 71.46


def test_average_baseline_picks_the_threshold_that_validates_best():
    train = torch.zeros(4, 26, 32, 32)
    train[:, :, 0, 0], train[:2, :, 0, 1], train[0, :, 0, 2] = 1, 1, 1
    baseline = AverageBaseline.fit(train, train[1:2])
    assert baseline.threshold == 0.26
    assert baseline.score(train[1:2]) == 100


def test_nearest_font_is_perfect_on_its_own_training_fonts(few_fonts):
    glyphs = few_fonts.train.glyphs
    assert evaluate(NearestFont(glyphs), glyphs, masks=1, counts=[5]).mean == 100


def test_evaluation_never_shows_a_model_the_hidden_letters(few_fonts):
    class Cheat:
        def complete(self, glyphs, visible):
            return glyphs

    assert evaluate(Cheat(), few_fonts.test.glyphs, masks=1).mean == 0
