"""Train the designer model: hide glyphs, reveal a share of their pixels, predict the rest."""

import string
from dataclasses import asdict, replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from helpers.designer.canvas import CANVASES, Canvas
from helpers.designer.curriculum import DesignerCurriculum
from helpers.designer.data import split_specimens
from helpers.designer.model import DesignerConfig, rebuild
from helpers.designer.shelves import Shelf, shelve, stock, unpacked
from helpers.errors import InputError
from helpers.files import Pathlike
from helpers.fonts.bitmap import ASCII, CAPITALS
from helpers.fonts.legibility import MARKED
from helpers.hardware import default_device, mixed_precision
from helpers.metrics import iou, mean_over_hidden
from helpers.models import load_model
from helpers.spen.inference import weighted_loss
from helpers.spen.sets import compile_model
from helpers.training import Preset, Recipe, Run, seeded, step_generator

# (canvas, glyphs per font, share of the steps). Subsets keep the larger canvases affordable.
_SHAPES = (
    (0, 94, 0.03),
    (0, 36, 0.16),
    (1, 36, 0.15),
    (2, 94, 0.03),
    (2, 36, 0.24),
    (3, 36, 0.22),
    (4, 32, 0.14),
    (5, 24, 0.03),
)
_PATCHES_PER_SAMPLE = 2000  # so `batch` counts small fonts, and larger canvases get fewer
# Intricate signs are rare in text, but take the longest to learn.
_IMPORTANCE = torch.tensor([3.0 if c in CAPITALS + MARKED else 1.0 + c.isalnum() for c in ASCII])


PRESET = Preset(
    DesignerConfig(),
    Recipe(steps=14000, batch=32, rate=2e-3, weight_decay=0.1, warmup=100, gap=100, compile=True),
    DesignerCurriculum(),
)


def _member(chars: str) -> Tensor:
    return torch.tensor([char in chars for char in ASCII])


class DesignerTask:
    floor = 30.0

    def __init__(self, recipe: Recipe, plan: DesignerCurriculum, device: torch.device) -> None:
        self.recipe, splits = recipe, split_specimens()
        drawn = [font for font in splits["train"] if font.drawn]
        self.shelves = [shelf.to(device) for shelf in stock(plan)]
        scored = drawn[:: len(drawn) // 40], splits["validation"]
        self.scored = [shelve(fonts, [1.0] * len(fonts)) for fonts in scored]
        self.description = asdict(plan) | {"pixel_fonts": len(drawn)}
        self.starters = torch.stack([_member("AEGRS"), _member("AEGRSaegn2")])
        self.capitals, self.importance = _member(CAPITALS), _IMPORTANCE.to(device)

    def draw(self, step: int) -> tuple[Tensor, ...]:
        generator = step_generator(self.recipe.seed, step)

        def uniform(*shape: int) -> Tensor:
            return torch.rand(shape, generator=generator)

        shares = torch.tensor([share for *_, share in _SHAPES])
        size, count, _ = _SHAPES[int(torch.multinomial(shares, 1, generator=generator))]
        shelf, (height, width) = self.shelves[size], CANVASES[size].shape
        batch = 2 * max(2 * self.recipe.batch * _PATCHES_PER_SAMPLE // (count * height * width), 1)
        chosen = torch.multinomial(shelf.weight, batch, True, generator=generator)
        present, kind = shelf.present[chosen], uniform(batch, 1)
        # What designers start from: a few capitals, the suggested sets, or any number of anything.
        eligible = present & (self.capitals | (kind > 0.5))
        shown = (torch.where(kind > 0.5, count, 12) ** uniform(batch, 1)).long()
        order = (uniform(batch, len(ASCII)) ** (1 / _IMPORTANCE) * eligible).argsort(
            dim=1, descending=True
        )
        visible = (order.argsort(1) < shown) & eligible
        visible = torch.where(
            kind < 0.25, self.starters[(kind[:, 0] < 0.08).long()] & present, visible
        )
        priority = uniform(batch, len(ASCII)) ** (1 / _IMPORTANCE) + visible + present
        letters = priority.topk(count).indices
        revealed = uniform(batch) ** 1.5 * (uniform(batch) < 0.65)
        spacing = shelf.spacing[chosen] * (uniform(batch) < 0.6)
        # The canvas travels as a shape, so that each gets its own CUDA graph.
        return (
            chosen,
            letters,
            visible.gather(1, letters),
            revealed,
            spacing,
            torch.zeros(batch, size),
        )

    def loss(self, model: Any, *drawn: Tensor) -> Tensor:
        chosen, letters, shown, revealed, spacing, size = drawn
        shelf, canvas = self.shelves[size.shape[1]], CANVASES[size.shape[1]]
        truth = unpacked(shelf.bits[chosen[:, None], letters], canvas)
        present = truth.amax((2, 3), keepdim=True) > 0
        peeked = torch.rand_like(truth) < revealed[:, None, None, None]
        visible = (shown[..., None, None] | peeked) & present
        iterates = model(truth, visible, letters, spacing, canvas)
        losses = [F.binary_cross_entropy_with_logits(x, truth, reduction="none") for x in iterates]
        weighted = weighted_loss(losses) * self.importance[letters][..., None, None]
        return mean_over_hidden(weighted, visible | ~present).mean()

    def scores(self, model: Any) -> tuple[float, float]:
        """IoU of one pass from AEGRS, over the other letters and digits."""
        train, validation = (
            torch.cat([self._score(model, *pair) for pair in zip(shelves, CANVASES)]).mean().item()
            for shelves in self.scored
        )
        return train, validation

    def _score(self, model: Any, shelf: Shelf, canvas: Canvas) -> Tensor:
        device = model.device
        letters, shown = torch.arange(len(ASCII), device=device), self.starters[0].to(device)
        scores, signs = [torch.zeros(0, device=device)], _member(string.punctuation).to(device)
        for truth in unpacked(shelf.bits[shelf.weight == 1].to(device), canvas).split(8):
            if count := len(truth):
                unknown = letters.new_zeros(count)
                with mixed_precision(device):
                    logits = model(
                        truth, shown[:, None, None], letters.repeat(count, 1), unknown, canvas
                    )
                skipped = shown | signs | (truth.sum((2, 3)) == 0)
                scores.append(100 * mean_over_hidden(iou((logits[-1] > 0).float(), truth), skipped))
        return torch.cat(scores)


def prepare_designer(out: Pathlike | None = None, progress: bool = True, **settings: Any) -> Run:
    """A run of the `designer` preset that has yet to start."""
    plan, device = PRESET.changed(**settings), default_device()
    with seeded(plan.recipe.seed):
        model = rebuild(asdict(plan.model))
    if start := plan.curriculum.start:
        trained = load_model(start, kind="designer")
        if replace(trained.config, dropout=plan.model.dropout) != plan.model:
            raise InputError(f"{start} has another shape. Give its settings: {trained.config}.")
        model.load_state_dict(trained.state_dict())
    task = DesignerTask(plan.recipe, plan.curriculum, device)
    if plan.recipe.compile and device.type == "cuda":
        compile_model(model)
    return Run(model.to(device), task, plan.recipe, out, progress)
