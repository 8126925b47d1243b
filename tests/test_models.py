import pickle
from dataclasses import replace

import pytest
import torch

import helpers
from helpers.errors import InputError
from helpers.masks import random_masks
from helpers.models import SHIPPED, shipped_models
from helpers.storage import read_tensors, write_tensors
from helpers.training import step_generator

GLYPHS, VISIBLE = torch.zeros(2, 26, 32, 32), torch.ones(2, 26, dtype=torch.bool)


@pytest.mark.parametrize("name", ["fast", "autoencoder", "paper", "best"])
def test_visible_letters_return_and_hidden_slots_are_ignored(name, few_fonts):
    model, glyphs = helpers.load_model(name), few_fonts.test.glyphs[:2]
    visible = random_masks(2, 5, step_generator(0))
    completed = model.complete(glyphs, visible)
    assert torch.equal(completed[visible], glyphs[visible])
    assert torch.equal(
        completed, model.complete(glyphs.where(visible[..., None, None], torch.nan), visible)
    )
    assert ((completed >= 0) & (completed <= 1)).all()
    assert helpers.evaluate(model, few_fonts.test.glyphs, 1, [13]).mean > 45


def test_views_average_the_guesses_of_shifted_fonts(few_fonts):
    model, glyphs = helpers.load_model("best"), few_fonts.test.glyphs[:1]
    visible, model.low_precision = helpers.letters_mask("AEGRS")[None], False
    model.config = replace(model.config, views=2)
    averaged = model.complete(glyphs, visible, steps=0)
    model.config = replace(model.config, views=1)
    plain = model.complete(glyphs, visible, steps=0)
    shifted = model.complete(glyphs.roll((-1, -1), (2, 3)), visible, steps=0).roll((1, 1), (2, 3))
    expected = ((plain.logit(1e-7) + shifted.logit(1e-7)) / 2).sigmoid()
    torch.testing.assert_close(averaged, expected, atol=0.01, rtol=0)


def test_completion_works_in_any_autograd_mode_and_dtype(fast, few_fonts):
    glyphs, visible = few_fonts.test.glyphs, random_masks(4, None, step_generator(0))
    expected = fast.complete(glyphs, visible)
    with torch.inference_mode():
        assert torch.equal(fast.complete(glyphs.clone(), visible.clone()), expected)
    assert torch.equal(fast.complete(glyphs.double(), visible), expected.double())
    assert torch.equal(fast.trace(glyphs, visible).iterates[-1], expected)
    assert fast.complete(glyphs[:0], visible[:0]).shape == (0, 26, 32, 32)


@pytest.mark.parametrize(
    ("glyphs", "visible", "message"),
    [
        (GLYPHS[0], VISIBLE, r"shape \(B, 26, 32, 32\)"),
        (GLYPHS, VISIBLE[0], "visible must be"),
        (GLYPHS, VISIBLE.float(), "bool"),
        (GLYPHS.numpy(), VISIBLE, "torch tensors"),
        (GLYPHS.long(), VISIBLE, "float"),
        (GLYPHS, VISIBLE & torch.tensor([[True], [False]]), "Sample 1 has nothing visible"),
        (GLYPHS + 255, VISIBLE, "from 0 to 1"),
        (GLYPHS * torch.nan, VISIBLE, "NaN"),
    ],
)
def test_bad_input_is_explained(fast, glyphs, visible, message):
    with pytest.raises(InputError, match=message):
        fast.complete(glyphs, visible)


def test_a_saved_model_comes_back_whole(fast, tmp_path):
    helpers.save_model(fast, tmp_path)
    again = helpers.load_model(tmp_path)
    assert (again.config, again.record) == (fast.config, fast.record)
    torch.testing.assert_close(again.state_dict(), fast.state_dict(), atol=0, rtol=0)


def test_bad_model_files_are_explained(tmp_path):
    path, whole = tmp_path / "model.safetensors", SHIPPED / "fast.safetensors"
    for content in (whole.read_bytes()[:-100], b"", pickle.dumps({"a": 1})):
        path.write_bytes(content)
        with pytest.raises(InputError, match="truncated, damaged"):
            helpers.load_model(tmp_path)
    tensors, header = read_tensors(whole)
    write_tensors(path, tensors, header | {"format": 2})
    with pytest.raises(InputError, match="Upgrade"):
        helpers.load_model(path)
    write_tensors(path, dict(list(tensors.items())[1:]), header)
    with pytest.raises(InputError, match="disagree"):
        helpers.load_model(path)
    with pytest.raises(InputError, match=r"no model at 'bets'.*best"):
        helpers.load_model("bets")


def test_shipped_models_load_and_fit_in_30_megabytes():
    assert all(helpers.load_model(name).record["ended"] for name in shipped_models())
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) <= 30e6
