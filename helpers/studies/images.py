"""Image completion: the SPEN against its baselines, and the process against a neural process."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from helpers.ebp.pixels import complete_images
from helpers.ebp.process import Process
from helpers.images import Images, load_images
from helpers.masks import PIXEL_MASKS, pixel_masks
from helpers.metrics import bootstrap_interval, mean_over_hidden
from helpers.spen.inpainting import AUTOENCODER
from helpers.studies import Study
from helpers.tables import Row, brief
from helpers.training import step_generator

SHARES = (0.02, 0.05, 0.1, 0.25, 0.5, 0.9)
#: A neural process has no energy network, so a wider body gives it as many weights.
NEURAL_PROCESS: dict[str, Any] = {"energy": "gaussian", "width": 132}
#: Faces are few, and the glyphs are only an illustration.
SHORTER = {"faces": {"steps": 600}, "glyphs": {"steps": 2000}}
#: A step costs both the same on a CPU. The autoencoder gets a fifth more, to be safe.
AUTOENCODER_STEPS = 1800

Complete = Callable[[Tensor, Tensor], Tensor]


def hidden_error(guess: Tensor, truth: Tensor, visible: Tensor) -> Tensor:
    """Each image's mean squared error on its hidden pixels, for values in [0, 1]."""
    return mean_over_hidden((guess - truth).square(), visible)


def biharmonic(images: Tensor, visible: Tensor) -> Tensor:
    from skimage.restoration import inpaint_biharmonic

    pairs = zip((images * visible).double().numpy(), (~visible[:, 0]).numpy())
    return torch.from_numpy(
        np.stack([inpaint_biharmonic(x, hole, channel_axis=0) for x, hole in pairs])
    ).float()


def score_inpainting(
    methods: dict[str, Complete], images: Images, count: int = 500, seed: int = 0
) -> Iterator[Row]:
    truth = images.test[:count] / 255
    for kind in PIXEL_MASKS:
        visible = pixel_masks(
            kind, len(truth), (truth.shape[2], truth.shape[3]), step_generator(seed), 0.2
        )
        for method, complete in methods.items():
            errors = hidden_error(complete(truth * visible, visible), truth, visible)
            yield {
                "mask": kind,
                "method": method,
                "mse": errors.mean().item(),
                "interval": bootstrap_interval(errors),
            }


def inpainting(study: Study) -> Iterator[Row]:
    images = load_images(study.dataset)
    models = {
        "spen": study.train("spen", "inpainter", images),
        "autoencoder": study.train(
            "autoencoder", "inpainter", images, steps=AUTOENCODER_STEPS, **AUTOENCODER
        ),
    }
    methods: dict[str, Complete] = {name: model.complete for name, model in models.items()}
    for row in score_inpainting(methods | {"biharmonic": biharmonic}, images):
        yield row | (brief(models[row["method"]].record) if row["method"] in models else {})


def fit_classifier(images: Images) -> Callable[[Tensor], Tensor] | None:
    """A small network that reads whole images, to judge completions; None without labels."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    if images.train_labels is None:
        return None
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network = MLPClassifier((256,), max_iter=6, random_state=0)
        network.fit(images.train.flatten(1) / 255, images.train_labels)
    return lambda some: torch.from_numpy(network.predict(some.flatten(1)))


def score_process(
    model: Process,
    images: Images,
    classify: Callable[[Tensor], Tensor] | None = None,
    count: int = 500,
    seed: int = 0,
) -> Iterator[Row]:
    """Eight samples for each test image, from its top half and from shares of random pixels."""
    mean_image = images.train[:10_000].float().mean(0) / 255
    for kind, share in (("top", 0.5), *(("pixels", share) for share in SHARES)):
        truth = images.test[: count if kind == "top" else max(count // 10, 4)] / 255
        visible = pixel_masks(
            kind, len(truth), (truth.shape[2], truth.shape[3]), step_generator(seed), share
        )
        samples = complete_images(model, truth * visible, visible, 8, seed)
        errors = torch.stack([hidden_error(sample, truth, visible) for sample in samples])
        row: Row = {
            "context": kind,
            "share": share,
            "images": len(truth),
            "mse": errors.mean().item(),
            "best_of_8": errors.amin(0).mean().item(),
            "best_of_8_interval": bootstrap_interval(errors.amin(0)),
            "between_samples": hidden_error(samples[0], samples[1], visible).mean().item(),
            "mean_image": hidden_error(mean_image, truth, visible).mean().item(),
        }
        if classify and images.test_labels is not None:
            labels = images.test_labels[: len(truth)]
            row["agreement"] = (
                100 * (torch.stack(list(map(classify, samples))) == labels).float().mean().item()
            )
            row["real_agreement"] = 100 * (classify(truth) == labels).float().mean().item()
        yield row


def pixel_processes(study: Study) -> Iterator[Row]:
    images = load_images(study.dataset)
    classify = fit_classifier(images)
    for method, settings in (("ebp", {}), ("np", NEURAL_PROCESS)):
        steps = SHORTER.get(images.name, {})
        model = study.train(method, "pixel-process", images, **settings, **steps)
        about = {"method": method, "weights": sum(w.numel() for w in model.parameters())}
        for row in score_process(model, images, classify, 40 if study.reduced else 500):
            yield about | brief(model.record) | row
