import h5py
import numpy as np
import pytest
import torch

import helpers
from helpers.clouds import load_clouds
from helpers.ebp import cloud_metrics as metrics
from helpers.ebp import shapes
from helpers.errors import InputError
from helpers.studies.clouds import score_denoising

RNG = np.random.default_rng(0)
PAIR = np.array([[[0.0, 0, 0], [1, 0, 0]]])
TETRAHEDRON = "OFF4 4 0\n0 0 0\n1 0 0\n0 1 0\n0 0 1\n3 0 1 2\n3 0 1 3\n3 0 2 3\n3 1 2 3\n"


def test_chamfer_is_squared_and_summed_and_emd_is_neither():
    other = np.array([[[0.0, 0, 0], [3, 0, 0]]])
    assert metrics.chamfer_matrix(PAIR, other) == pytest.approx(1 / 2 + 4 / 2)
    assert metrics.emd_matrix(PAIR, other[:, ::-1]) == pytest.approx(1)


def test_collection_scores_known_answers():
    def at(*places):
        return np.array([[[x, 0.0, 0]] for x in places])

    assert metrics.compare(at(0, 1), at(3, 10), metrics.emd_matrix) == {
        "mmd": 5.5,
        "cov": 50,
        "nna": 75,
    }
    assert metrics.compare(at(0, 9), at(0, 9), metrics.chamfer_matrix) == {
        "mmd": 0,
        "cov": 100,
        "nna": 0,
    }


def test_jsd_runs_from_zero_to_one_bit_on_the_published_grid():
    assert len(metrics.occupancy_grid()) == 10_144
    assert (
        metrics.jsd(PAIR / 4, PAIR / 4),
        metrics.jsd(PAIR / 4, -PAIR / 4 - 0.1),
    ) == pytest.approx((0, 1))


@pytest.mark.parametrize("bad", [PAIR[0], PAIR[:, :0], PAIR * np.nan])
def test_bad_clouds_are_refused(bad):
    with pytest.raises(InputError):
        metrics.chamfer_matrix(bad, PAIR)


@pytest.mark.parametrize(
    ("classes", "splits", "names"),
    [
        (("02691156", "03001627"), ("train", "val", "test"), ["airplane", "chair"]),
        (("bed", "sofa"), ("train", "test"), ["bed", "sofa"]),
    ],
)
def test_pc15k_folders_load_upright_with_the_evaluation_rows(tmp_path, classes, splits, names):
    cloud = RNG.random((15_000, 3)) * (0.1, 1, 0.1)
    cloud[10_000:, 1] *= -1
    for name in classes:
        for split in splits:
            (folder := tmp_path / name / split).mkdir(parents=True)
            for index in range(3 if split == "train" else 1):
                np.save(folder / f"{index}.npy", cloud)
    data = load_clouds(tmp_path)
    assert (data.classes, data.test.points.shape) == (names, (2, 2048, 3))
    assert data.train.points[..., 2].mean() > 0.4 > -0.4 > data.test.points[..., 2].mean()
    model = helpers.train(
        "cloud-process", data, steps=2, checks=1, width=8, components=2, progress=False
    )
    assert shapes.generate(model, shapes.codes(model, data.test.points), 7).shape == (2, 7, 3)
    np.save(folder.with_name("train") / "bad.npy", cloud * np.nan)
    with pytest.raises(InputError, match=r"bad\.npy holds NaN"):
        load_clouds(tmp_path)


def test_modelnet_meshes_load_even_with_a_fused_header(tmp_path):
    for name in ("train/a", "train/b", "test/c"):
        (path := tmp_path / "cone" / f"{name}.off").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(TETRAHEDRON)
    assert load_clouds(tmp_path).of_class("test", "cone").norm(dim=2).max() == pytest.approx(1)


def test_modelnet_hdf5_loads(tmp_path):
    for split, count in (("train", 4), ("test", 2)):
        with h5py.File(tmp_path / f"ply_data_{split}0.h5", "w") as file:
            file["data"], file["label"] = (
                RNG.random((count, 2048, 3)),
                np.arange(count)[:, None] % 2,
            )
    assert load_clouds(tmp_path).test.labels.tolist() == [0, 1]


def test_the_shipped_process_denoises_and_prefers_real_clouds():
    model, clean = helpers.load_model("cloud-process"), load_clouds().of_class("test", "G")[:6]
    scores = score_denoising(model, clean)
    assert scores["after"] < 0.6 * scores["before"]
    real, uniform = (
        shapes.cloud_energies(model, x) for x in (clean, 1.6 * torch.rand_like(clean) - 0.8)
    )
    assert real.max() < uniform.min()
