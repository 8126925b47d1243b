import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from sklearn.datasets import load_iris

import helpers
from helpers.augmentation import jittered
from helpers.errors import InputError
from helpers.images import load_images
from helpers.masks import pixel_masks
from helpers.spen.quadratic import Quadratic, fit_quadratic
from helpers.studies.images import biharmonic, score_inpainting
from helpers.studies.imputation import score_imputers
from helpers.training import step_generator

IRIS = load_iris(as_frame=True).data[::2]
HOLED = IRIS.mask(np.random.default_rng(0).random(IRIS.shape) < 0.2)


def test_the_quadratic_minimum_is_the_conditional_mean():
    energy = Quadratic(
        torch.tensor([1.0, 2.0]).double(), torch.tensor([[1, 0.8], [0.8, 1]]).double().inverse()
    )
    visible = torch.tensor([[True, False], [False, False], [True, True]])
    filled = energy.minimise(torch.tensor([[3.0, 0], [0, 0], [5, 6]]), visible)
    torch.testing.assert_close(filled, torch.tensor([[3, 3.6], [1, 2], [5, 6]]))


def test_em_recovers_a_covariance_through_the_holes():
    covariance = torch.tensor([[1, 0.9, 0], [0.9, 1, 0.3], [0, 0.3, 1]])
    rows, visible = (
        torch.randn(7000, 3) @ torch.linalg.cholesky(covariance).T,
        torch.rand(7000, 3) < 0.7,
    )
    torch.testing.assert_close(
        fit_quadratic(rows * visible, visible, 1.0).precision.inverse().float(),
        covariance,
        atol=0.06,
        rtol=0,
    )


def test_impute_touches_only_the_holes_and_ignores_units():
    table = HOLED.assign(
        constant=[7.0, np.nan, 7.0] * 25,
        whole=range(75),
        counted=pd.array([1, None, 3] * 25, "Int64"),
    )
    table.iloc[4, :5], table.index = np.nan, [f"row {n % 70}" for n in range(75)]
    before, filled = table.copy(), helpers.impute(table)
    pd.testing.assert_frame_equal(table, before)
    pd.testing.assert_frame_equal(filled.mask(table.isna().to_numpy()), table)
    assert filled.notna().all(axis=None)
    assert (filled["constant"] == 7).all()
    scale = 10.0 ** np.array([-9, 0, 3, 12, 0, 1, 2])
    other_units = (
        helpers.impute((table.to_numpy(float, na_value=np.nan) + 273) * scale) / scale - 273
    )
    np.testing.assert_allclose(other_units[:, :5], filled.iloc[:, :5], rtol=1e-6)


def test_impute_finds_a_curve_that_a_linear_model_cannot():
    angle = np.random.default_rng(0).uniform(0, 6, (300, 1))
    scores = score_imputers(np.sin(angle * [1, 1, 2, 2, 3, 3] + [0, 1.5] * 3), seed=0)
    assert scores["spen"] < min(1.05 * scores["knn"], 0.8 * scores["iterative"])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (HOLED.assign(name="x"), "'name' is not numeric"),
        (HOLED.assign(when=pd.Timestamp(0)), "'when' is not numeric"),
        (HOLED.assign(gone=np.nan), "'gone' is entirely missing"),
        (HOLED.assign(huge=np.inf), "'huge' is infinite in row 0"),
        (HOLED[:3], "3 rows"),
        (np.zeros(50), "1 axes"),
        (np.zeros((20, 501)), "501 columns"),
    ],
)
def test_tables_that_cannot_be_filled_are_explained(table, message):
    with pytest.raises(InputError, match=message):
        helpers.impute(table)


def test_the_shipped_inpainter_beats_biharmonic_inpainting():
    methods = {"spen": helpers.load_model("inpainter").complete, "biharmonic": biharmonic}
    table = pd.DataFrame(score_inpainting(methods, load_images(), 20)).pivot_table(
        "mse", "mask", "method"
    )
    assert (table["spen"] < table["biharmonic"]).all()


@pytest.mark.parametrize("preset", ["inpainter", "pixel-process"])
def test_a_folder_of_colour_pictures_trains(tmp_path, preset):
    for index in range(10):
        mode, suffix = (("RGB", "jpg"), ("RGBA", "png"), ("P", "GIF"))[index % 3]
        Image.new("RGB", (40 + index, 50), (25 * index, 0, 200)).convert(mode).save(
            tmp_path / f"{index}.{suffix}"
        )
    images = load_images(tmp_path)
    assert images.train.shape == (7, 3, 32, 32)
    model = helpers.train(preset, images, steps=2, checks=1, batch=2, progress=False)
    if preset == "inpainter":
        truth, visible = images.test / 255, pixel_masks("box", 2, (32, 32), step_generator(0))
        assert torch.equal(
            model.complete(truth.where(visible, torch.nan), visible) * visible, truth * visible
        )
        with pytest.raises(InputError, match=r"takes images \(B, 3, 32, 32\)"):
            model.complete(truth[:, :1], visible)
    (tmp_path / "broken.png").write_text("no")
    with pytest.raises(InputError, match=r"broken\.png is unreadable"):
        load_images(tmp_path)


def test_jitter_without_moves_changes_nothing_and_can_mirror():
    images, moves = torch.rand(2, 3, 6, 9), torch.zeros(2, 7, 1)
    torch.testing.assert_close(jittered(images, moves), images)
    moves[:, 4] = 0.3
    torch.testing.assert_close(jittered(images, moves), images.flip(3))
