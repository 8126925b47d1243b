"""The font-completion task: batches, augmentation, loss and scores."""

from dataclasses import asdict, dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from helpers.augmentation import warp
from helpers.errors import check_flag, check_number
from helpers.fonts.datasets import Fonts
from helpers.masks import random_masks
from helpers.metrics import iou, mean_over_hidden
from helpers.spen.baselines import AverageBaseline
from helpers.spen.completers import Completer, ModelConfig
from helpers.spen.evaluation import hidden_iou
from helpers.spen.inference import trained_iterates, weighted_loss
from helpers.training import Recipe, describe_data, epoch_indices, step_generator

_SCORED_FONTS = {"train": 180, "validation": 540}


@dataclass(frozen=True)
class Curriculum:
    """What training shows the model. The defaults are the paper's; see docs/training.md."""

    visible_count: int | None = None
    shift: int = 0
    stretch: float = 0.0
    iou_weight: float = 0.0
    extra_share: float = 0.0
    random_steps: bool = False

    def __post_init__(self) -> None:
        if self.visible_count is not None:
            check_number("visible_count", self.visible_count, 1, 25, whole=True)
        check_number("shift", self.shift, 0, 8, whole=True)
        check_number("stretch", self.stretch, 0, 0.5)
        check_number("iou_weight", self.iou_weight, 0)
        check_number("extra_share", self.extra_share, 0, 1)
        check_flag("random_steps", self.random_steps)


class FontTask:
    """Complete hidden capitals. Masks are drawn anew at every step, and so in every epoch."""

    def __init__(
        self,
        fonts: Fonts,
        config: ModelConfig,
        recipe: Recipe,
        curriculum: Curriculum,
        device: torch.device,
        extra: Tensor | None = None,
    ) -> None:
        self.config, self.recipe, self.curriculum = config, recipe, curriculum
        train, validation = fonts.require("train").glyphs, fonts.require("validation").glyphs
        self.size = len(train)
        self.pool = torch.cat([train.bool(), *([] if extra is None else [extra])]).to(device)
        self.average = AverageBaseline.fit(train, validation)
        self.floor = self.average.validation_curve.max().item()
        self.description = asdict(curriculum) | describe_data(fonts.name, train.bool())
        self.description["extra_fonts"] = len(self.pool) - self.size
        generator = step_generator(0)
        self.scored = []
        for glyphs, wanted in zip((train, validation), _SCORED_FONTS.values()):
            count = min(wanted, 3 * len(glyphs))
            chosen = torch.randperm(len(glyphs), generator=generator).repeat(3)[:count]
            visible = random_masks(count, curriculum.visible_count, generator)
            self.scored.append((glyphs[chosen].bool().to(device), visible.to(device)))

    def draw(self, step: int) -> tuple[Tensor, ...]:
        plan, batch = self.curriculum, self.recipe.batch
        generator = step_generator(self.recipe.seed, step)
        chosen = epoch_indices(self.size, self.recipe, step)
        if len(self.pool) > self.size:
            extra = torch.randint(self.size, len(self.pool), (batch,), generator=generator)
            chosen = extra.where(torch.rand(batch, generator=generator) < plan.extra_share, chosen)
        visible = random_masks(batch, plan.visible_count, generator)
        offset, zoom, phase = 2 * torch.rand(3, batch, 2, 1, generator=generator) - 1
        # Half the fonts keep their proportions, as stretching makes pixels uneven.
        zoom = (plan.stretch * zoom * (torch.rand(batch, 1, 1, generator=generator) < 0.5)).exp()
        source = (torch.arange(32) - 15.5) * zoom + 16 + 0.49 * phase
        source = (source + (offset * (plan.shift + 0.49)).round()).floor().long()
        steps = self.config.inference_steps
        if plan.random_steps:
            steps = int(torch.randint(1, steps + 1, (), generator=generator))
        # T travels as a shape, so that each T gets its own CUDA graph.
        return chosen, visible, source, torch.zeros(batch, steps)

    def loss(self, model: Completer, *drawn: Tensor) -> Tensor:
        chosen, visible, source, steps = drawn
        truth = warp(self.pool[chosen], source[:, 0], source[:, 1]).float()
        if self.config.network != "set":
            truth = truth.contiguous(memory_format=torch.channels_last)
        iterates = model(truth, visible[..., None, None], steps.shape[1])
        if self.config.network == "autoencoder":
            visible = torch.zeros_like(visible)  # it is scored on the whole font
        losses = [self._letter_losses(logits, truth) for logits in trained_iterates(iterates)]
        return mean_over_hidden(weighted_loss(losses), visible).mean()

    def _letter_losses(self, logits: Tensor, truth: Tensor) -> Tensor:
        losses = F.binary_cross_entropy_with_logits(logits, truth, reduction="none").mean((2, 3))
        if weight := self.curriculum.iou_weight:
            losses = losses + weight * (1 - iou(logits.sigmoid(), truth))
        return losses

    def scores(self, model: Completer) -> tuple[float, float]:
        train, validation = (hidden_iou(model, g.float(), v).mean().item() for g, v in self.scored)
        return train, validation
