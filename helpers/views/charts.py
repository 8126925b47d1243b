"""Charts drawn from training records and result tables."""

from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from helpers.spen.evaluation import COUNTS, PUBLISHED, PUBLISHED_AUTOENCODER
from helpers.studies.findings import rate_grid


def _chart(x: str, y: str, size: tuple[float, float] = (6, 3.2)) -> tuple[Figure, Axes]:
    figure, axes = plt.subplots(figsize=size)
    axes.set(xlabel=x, ylabel=y)
    return figure, axes


def lines(
    series: Mapping[str, tuple[Any, Any]], x: str, y: str, marker: str = ".", **axis: Any
) -> Figure:
    """A labelled line for each (xs, ys)."""
    figure, axes = _chart(x, y)
    for label, (xs, ys) in series.items():
        axes.plot(xs, ys, marker=marker, label=label)
    axes.set(**axis)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def learning_curve(record: Mapping[str, Any]) -> Figure:
    history = pd.DataFrame(record["history"])
    return lines(
        {split: (history["step"], history[split]) for split in ("train", "validation")},
        "step",
        "IoU",
    )


def softplus(betas: tuple[int, ...] = (1, 5, 25)) -> Figure:
    """The paper's Figure 2."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(7, 2.5))
    x = torch.linspace(-3, 3, 601)
    for beta in betas:
        slope = (beta * x).sigmoid()
        left.plot(x, torch.nn.functional.softplus(x, beta), label=f"beta = {beta}")
        right.plot(x, beta * slope * (1 - slope))
    left.plot(x, x.relu(), ":", color="black", label="ReLU")
    left.set(title="Softplus", xlabel="x")
    right.set(title="Its second derivative", xlabel="x", ylim=(0, 2))
    left.legend()
    return figure


def iou_curves(rows: Mapping[str, Any], published: bool = True) -> Figure:
    """Median and range over masks at each count of visible letters, as in Figures 4 and 6."""
    figure, axes = _chart("visible letters", "test IoU", (7, 3.8))
    for label, row in rows.items():
        median = np.array(row["median"])
        spread = median - row["lowest"], row["highest"] - median
        axes.errorbar(row["counts"], median, spread, fmt=".", elinewidth=0.8, label=label)
    if published:
        axes.plot(
            COUNTS, PUBLISHED, "--", color="black", linewidth=1, label="energy network, published"
        )
        axes.plot(
            *zip(*PUBLISHED_AUTOENCODER.items()), "x", color="black", label="autoencoder, published"
        )
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def differences(table: pd.DataFrame, reference: str) -> Figure:
    """The rows of `findings.against`, with their intervals."""
    figure, axes = _chart(f"test IoU minus that of {reference}", "", (6, 0.25 * len(table) + 0.8))
    table = table[::-1]
    spread = table["difference"] - table["low"], table["high"] - table["difference"]
    axes.errorbar(table["difference"], table.index, xerr=np.abs(spread), fmt="o", markersize=4)
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.margins(y=0.5 / len(table))
    return figure


def rate_map(table: pd.DataFrame) -> Figure:
    grid = rate_grid(table)
    figure, axes = _chart("inner rate", "outer rate", (5, 2.4))
    axes.imshow(grid, cmap="Blues", vmin=60, vmax=85, aspect="auto")
    axes.set_xticks(range(grid.shape[1]), [f"{rate:g}" for rate in grid.columns])
    axes.set_yticks(range(grid.shape[0]), [f"{rate:g}" for rate in grid.index])
    for (row, column), value in np.ndenumerate(grid):
        axes.text(column, row, f"{value:.1f}", ha="center", va="center")
    return figure
