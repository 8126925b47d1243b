"""Figures and a widget for images, toy densities and point clouds."""

from collections.abc import Mapping
from typing import Any

import ipywidgets as widgets
import matplotlib.pyplot as plt
import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from helpers.ebp.pixels import complete_images
from helpers.ebp.process import Process
from helpers.ebp.toy import Toy
from helpers.masks import pixel_masks
from helpers.pictures import png_bytes
from helpers.training import step_generator
from helpers.views.letters import labelled_rows
from helpers.views.strips import image_strip, to_picture


def image_rows(truth: Tensor, visible: Tensor, guesses: Mapping[str, Tensor]) -> Figure:
    """The truth, what was given (hidden pixels in blue), and each guess."""
    rows = [("truth", image_strip(truth)), ("given", image_strip(truth, visible))]
    return labelled_rows(
        rows + [(name, image_strip(guess)) for name, guess in guesses.items()], 6.5
    )


def densities(
    toy: Toy, methods: Mapping[str, Any], sets: int = 1, context: int = 10, seed: int = 0
) -> Figure:
    """p(x | t) for the truth and each method, given the white points. A row for each set."""
    seen_x, seen_t, own = toy.sample(sets, step_generator(seed, 0, 6), context)
    t = torch.linspace(-2, 2, 60).repeat(sets, 1)[..., None]
    x = torch.linspace(-2.2, 2.2, 90).repeat(sets, 60, 1)
    maps = {"truth": toy.log_density(x, t, own)} | {
        name: f(seen_x, seen_t, x, t) for name, f in methods.items()
    }
    size = 2 * len(maps), 1.8 * sets + 0.3
    figure, grid = plt.subplots(
        sets, len(maps), figsize=size, squeeze=False, sharex=True, sharey=True
    )
    for column, (name, values) in zip(grid.T, maps.items()):
        column[0].set_title(name)
        column[-1].set_xlabel("t")
        for row, axes in enumerate(column):
            axes.imshow(
                values[row].T.exp(),
                "magma",
                vmin=0,
                vmax=2,
                origin="lower",
                extent=(-2, 2, -2.2, 2.2),
                aspect="auto",
            )
            axes.plot(seen_t[row], seen_x[row], ".", color="white", markersize=3)
    return figure


def cloud_rows(rows: Mapping[str, Tensor]) -> Figure:
    """Clouds (N, n, d), from above and to one side if d = 3, and shaded by depth."""
    count = max(map(len, rows.values()))
    figure, grid = plt.subplots(
        len(rows), count, figsize=(1.25 * count + 0.3, 1.25 * len(rows)), squeeze=False
    )
    view = np.array([[0.82, 0.57, 0], [-0.29, 0.41, 0.87], [0.5, -0.71, 0.5]])
    for line, (label, clouds) in zip(grid, rows.items()):
        for axes in line:
            axes.set(
                xlim=(-0.95, 0.95),
                ylim=(-0.95, 0.95),
                xticks=[],
                yticks=[],
                aspect=1,
                frame_on=False,
            )
        line[0].set_ylabel(label)
        for axes, cloud in zip(line, clouds.numpy()):
            points = cloud @ view.T if cloud.shape[1] == 3 else np.pad(cloud, ((0, 0), (0, 1)))
            x, y, depth = points[points[:, 2].argsort()].T
            axes.scatter(x, y, 1.2, depth, cmap="Blues", vmin=-1.2, vmax=0.5, linewidths=0)
    return figure


def histograms(samples: Mapping[str, Tensor], label: str) -> Figure:
    figure, axes = plt.subplots(figsize=(5, 2.4))
    edges = np.histogram_bin_edges(torch.cat(list(samples.values())), 20).tolist()
    for name, values in samples.items():
        axes.hist(values, edges, alpha=0.55, label=name)
    axes.set(xlabel=label, ylabel="clouds")
    axes.legend()
    return figure


class ContextExplorer(widgets.VBox):
    """Choose an image and the pixels that a process is given; see it and four completions."""

    def __init__(self, model: Process, images: Tensor) -> None:
        self.process, self.images = model, images
        self.image = widgets.BoundedIntText(0, max=len(images) - 1, description="Image")
        self.kind = widgets.Dropdown(
            options=["top", "pixels", "box", "strokes"], description="Context"
        )
        self.share = widgets.FloatSlider(
            0.1, min=0.01, max=0.9, step=0.01, description="Share", continuous_update=False
        )
        self.seed = widgets.BoundedIntText(0, max=10**6, description="Seed")
        self.picture = widgets.Image(layout={"width": "fit-content"})
        super().__init__(
            [
                widgets.HBox([self.image, self.seed]),
                widgets.HBox([self.kind, self.share]),
                self.picture,
            ]
        )
        for control in (self.image, self.kind, self.share, self.seed):
            control.observe(self.redraw, "value")
        self.redraw()

    def redraw(self, change: Any = None) -> None:
        self.share.disabled = self.kind.value != "pixels"
        truth = self.images[self.image.value][None] / 255
        generator = step_generator(self.seed.value)
        visible = pixel_masks(
            self.kind.value, 1, (truth.shape[2], truth.shape[3]), generator, self.share.value
        )
        samples = complete_images(self.process, truth, visible, 4, self.seed.value)[:, 0]
        strips = image_strip(truth), image_strip(truth, visible), image_strip(samples)
        self.picture.value = png_bytes(to_picture(torch.cat(strips, 1), 3))
