"""Point clouds: generation, denoising, and a linear probe of the encoder."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from torch import Tensor

from helpers.clouds import CloudData, load_clouds
from helpers.ebp import cloud_metrics, shapes
from helpers.ebp.process import Process
from helpers.studies import Study
from helpers.tables import Row, brief
from helpers.training import seeded, step_generator

NOISE = 0.15
EMD_POINTS = 128  # exact matching is cubic in the points
#: Flat letters need a smaller model than furniture does.
GLYPH_SETTINGS: dict[str, Any] = {
    "width": 96,
    "latent": 24,
    "energy_width": 32,
    "components": 48,
    "steps": 1500,
}


def featured_classes(data: CloudData) -> list[str]:
    featured = [name for name in data.classes if name in ("airplane", "chair", "car", "A", "G")]
    return sorted(featured) or data.classes[:2]


def mixture_clouds(train: Tensor, count: int, points: int, seed: int) -> Tensor:
    """The baseline without theta: one Gaussian mixture for all the points of a class."""
    rng, pooled = np.random.default_rng(seed), train.flatten(0, 1).double().numpy()
    mixture = GaussianMixture(32, tol=1e-2, random_state=seed).fit(rng.choice(pooled, 10_000))
    drawn = rng.permutation(mixture.sample(count * points)[0])
    return torch.from_numpy(drawn).view(count, points, -1)


def score_generation(
    model: Process, data: CloudData, name: str, count: int = 100, seeds: tuple[int, ...] = (0, 1, 2)
) -> Iterator[Row]:
    """As many generated clouds of class `name` as there are references, for each seed."""
    train, reference = data.of_class("train", name), data.of_class("test", name)[:count].numpy()
    count, points = reference.shape[:2]
    known = shapes.codes(model, train)
    distances = {
        "cd": (cloud_metrics.chamfer_matrix, points),
        "emd": (cloud_metrics.emd_matrix, EMD_POINTS),
    }
    real = {key: data.scale * reference[:, :size] for key, (_, size) in distances.items()}
    within = {key: distance(real[key], real[key]) for key, (distance, _) in distances.items()}
    for seed in seeds:
        order = torch.randperm(len(train), generator=step_generator(seed)).repeat(count)[:count]
        candidates = {
            "ebp": shapes.generate(model, shapes.draw_codes(known, count, seed), points, seed),
            "training clouds": train[order],
            "gaussian mixture": mixture_clouds(train, count, points, seed),
        }
        for method, clouds in candidates.items():
            # The JSD grid has radius 0.5.
            row: Row = {"task": "generation", "class": name, "method": method, "seed": seed}
            row["jsd"] = cloud_metrics.jsd(clouds.numpy() / 2, reference / 2)
            for key, (distance, size) in distances.items():
                found = cloud_metrics.compare(
                    data.scale * clouds[:, :size].numpy(), real[key], distance, within[key]
                )
                row |= {f"{measure}_{key}": value for measure, value in found.items()}
            yield row


def score_denoising(model: Process, clean: Tensor, noise: float = NOISE, seed: int = 0) -> Row:
    noisy = clean + noise * torch.randn(clean.shape, generator=step_generator(seed))
    denoised = shapes.denoise(model, noisy, noise, seed=seed)
    before, after = (
        cloud_metrics.paired_chamfer(x.numpy(), clean.numpy()) for x in (noisy, denoised)
    )
    return {"task": "denoising", "noise": noise, "before": before, "after": after, "seed": seed}


def score_probe(model: Process, data: CloudData, count: int | None = None) -> Iterator[Row]:
    """A linear SVM on the encoder's features, trained and untrained; C is chosen on validation."""
    splits = [data.train[:count], data.validation[:count], data.test[:count]]
    if data.name == "shapes":  # its airplanes were sampled in another way, which gives them away
        splits = [split[split.labels != data.classes.index("airplane")] for split in splits]
    with seeded(0):
        untrained = Process(model.config).to(model.device)
    for method, encoder in (("trained", model), ("untrained", untrained)):
        train, validation, test = (
            (shapes.in_chunks(encoder, encoder.features, split.points), split.labels)
            for split in splits
        )
        probes = [
            make_pipeline(StandardScaler(), LinearSVC(C=c, tol=1e-2, random_state=0)).fit(*train)
            for c in (1e-3, 1e-2, 1e-1)
        ]
        probe = max(probes, key=lambda candidate: candidate.score(*validation))
        yield {"task": "probe", "method": method, "accuracy": 100 * probe.score(*test), "seed": 0}


def settings_for(data: CloudData) -> dict[str, Any]:
    return GLYPH_SETTINGS if data.name == "glyphs" else {}


def clouds(study: Study) -> Iterator[Row]:
    data = load_clouds(study.dataset)
    model = study.train("ebp", "cloud-process", data, **settings_for(data))
    yield {"task": "training"} | brief(model.record)
    yield from score_probe(model, data)
    for name in featured_classes(data):
        for noise in (0.05, 0.1, NOISE):
            yield {"class": name} | score_denoising(model, data.of_class("test", name)[:100], noise)
        yield from score_generation(model, data, name, *((20, (0,)) if study.reduced else ()))
