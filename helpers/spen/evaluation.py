"""The paper's protocol: IoU on hidden letters, for each count of visible ones."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from tqdm.auto import tqdm

from helpers.errors import check_number
from helpers.masks import random_masks
from helpers.metrics import bootstrap_interval, iou, mean_over_hidden
from helpers.training.recipe import step_generator

COUNTS = range(1, 26)
FIXED_COUNTS = (1, 5, 13, 25)
#: Published test IoU of the paper's energy network on dafont, for 1 to 25 visible letters.
PUBLISHED = (
    *(58.92, 64.67, 67.46, 69.05, 70.06, 70.77, 71.30, 71.69, 72.01, 72.26, 72.48, 72.67, 72.85),
    *(72.99, 73.12, 73.24, 73.35, 73.40, 73.46, 73.49, 73.51, 73.50, 73.51, 73.54, 73.25),
)
#: The paper's autoencoder, read off its Figure 6.
PUBLISHED_AUTOENCODER = {1: 57.0, 5: 66.4, 13: 68.6, 21: 69.0}


@dataclass(frozen=True)
class Scores:
    """IoU in points, of shape (counts, masks, fonts)."""

    counts: list[int]
    values: Tensor

    @property
    def mean(self) -> float:
        return self.values.mean().item()

    def summary(self) -> dict[str, Any]:
        """The mean with its interval over fonts, each count's spread over masks, and each font."""
        by_mask, by_font = self.values.mean(2), self.values.mean((0, 1))
        lists = {
            "interval": torch.tensor(bootstrap_interval(by_font.numpy())),
            "curve": by_mask.mean(1),
            "median": by_mask.quantile(0.5, 1),
            "lowest": by_mask.amin(1),
            "highest": by_mask.amax(1),
            "by_font": by_font,
        }
        return {"iou": round(self.mean, 2), "masks": by_mask.shape[1], "counts": self.counts} | {
            name: values.double().round(decimals=2).tolist() for name, values in lists.items()
        }


def hidden_iou(model: Any, glyphs: Tensor, visible: Tensor, **options: Any) -> Tensor:
    """Each font's IoU in points, taken per hidden letter and then averaged."""
    ink = model.complete(glyphs * visible[..., None, None], visible, **options) >= 0.5
    return 100 * mean_over_hidden(iou(ink.float(), glyphs), visible)


def evaluate(
    model: Any,
    glyphs: Tensor,
    masks: int = 10,
    counts: Iterable[int] = COUNTS,
    seed: int = 0,
    progress: bool = False,
    **options: Any,
) -> Scores:
    """Score `model.complete` on `glyphs`. With one seed, every model meets the same masks."""
    check_number("masks", masks, 1, 1000, whole=True)
    check_number("seed", seed, 0, whole=True)
    counts, rows = list(counts), []
    glyphs = glyphs.to(getattr(model, "device", "cpu"))
    for count in tqdm(counts, "Evaluating", unit="count", disable=not progress):
        generator = step_generator(seed, count)
        drawn = [random_masks(len(glyphs), count, generator) for _ in range(masks)]
        for group in torch.stack(drawn).split(max(1024 // len(glyphs), 1)):
            fonts, visible = glyphs.repeat(len(group), 1, 1, 1), group.flatten(0, 1)
            rows.append(hidden_iou(model, fonts, visible.to(glyphs.device), **options))
    return Scores(counts, torch.cat(rows).view(len(counts), masks, -1).cpu())


def iou_by_steps(model: Any, glyphs: Tensor, counts: Iterable[int], most: int = 6) -> list[float]:
    """Mean IoU after 0 to `most` steps, whatever T the model was trained with."""
    steps = range(most + 1 if model.config.inference_steps else 1)
    return [round(evaluate(model, glyphs, 1, counts, steps=t).mean, 2) for t in steps]
