"""Train any energy on any tensor."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from helpers.errors import InputError
from helpers.files import Pathlike
from helpers.hardware import default_device
from helpers.metrics import mean_over_hidden
from helpers.spen.inference import Energy, trained_iterates, weighted_loss
from helpers.spen.model import EnergyModel, InferenceConfig, check_samples
from helpers.training import Preset, Recipe, Run, describe_data, epoch_indices, step_generator

#: (samples, generator) to bool masks (samples, ...) that broadcast over the data.
Masks = Callable[[int, torch.Generator], Tensor]
_SCORED_SAMPLES = 256


class TensorTask:
    """Hide parts of each sample and predict them: by cross-entropy if bounded, else squared error.

    The score is the share of the mean sample's squared error that a model removes, in percent.
    """

    floor = 0.0

    def __init__(
        self,
        name: str,
        train: Tensor,
        validation: Tensor,
        masks: Masks,
        recipe: Recipe,
        device: torch.device,
    ) -> None:
        self.train, self.masks, self.recipe = train.to(device), masks, recipe
        self.description = describe_data(name, train)
        generator, self.scored = step_generator(0), []
        self.mean = self.as_values(self.train[:4096]).mean(0)
        for split in (train, validation):
            chosen = torch.randperm(len(split), generator=generator).repeat(8)[:_SCORED_SAMPLES]
            self.scored.append(
                (self.as_values(split[chosen]).to(device), masks(len(chosen), generator).to(device))
            )

    @staticmethod
    def as_values(samples: Tensor) -> Tensor:
        return samples / 255 if samples.dtype == torch.uint8 else samples.float()

    def draw(self, step: int) -> tuple[Tensor, ...]:
        visible = self.masks(self.recipe.batch, step_generator(self.recipe.seed, step))
        return epoch_indices(len(self.train), self.recipe, step), visible

    def samples(self, chosen: Tensor, *augmentation: Tensor) -> Tensor:
        return self.as_values(self.train[chosen])

    def loss(self, model: EnergyModel, *drawn: Tensor) -> Tensor:
        truth, visible = self.samples(drawn[0], *drawn[2:]), drawn[1]
        error = F.binary_cross_entropy_with_logits if model.config.bounded else F.mse_loss
        losses = [
            error(x, truth, reduction="none") for x in trained_iterates(model(truth, visible))
        ]
        return mean_over_hidden(weighted_loss(losses), visible).mean()

    def scores(self, model: EnergyModel) -> tuple[float, float]:
        found = []
        for truth, visible in self.scored:
            guesses = model.complete(truth, visible), self.mean
            ours, trivial = (
                mean_over_hidden((g - truth).square(), visible).mean() for g in guesses
            )
            found.append(100 * (1 - ours / trivial).item())
        return found[0], found[1]


class OwnEnergy(EnergyModel):
    """A researcher's `network(sample, visible)`, descended from zero."""

    kind = "own"
    low_precision = False
    cpu_chunk = 256

    def __init__(self, network: nn.Module, config: InferenceConfig) -> None:
        super().__init__(config)
        self.network = network

    def begin(self, known: Tensor, visible: Tensor) -> tuple[Tensor, Energy]:
        def energy(sample: Tensor) -> Tensor:
            return self.network(sample, visible).reshape(len(known))

        return torch.zeros_like(known), energy


@dataclass(frozen=True)
class NoCurriculum:
    """For tasks that have no settings of their own."""


def fit_energy(
    network: nn.Module,
    data: Tensor,
    masks: Masks,
    out: Pathlike | None = None,
    *,
    progress: bool = True,
    **settings: Any,
) -> EnergyModel:
    """Train `network(sample, visible) -> energies (B,)` to complete `data` (N, ...).

    A tenth of `data` is held out to choose the best weights. `settings` are those of
    `InferenceConfig` and `Recipe`. With `out`, the same call resumes the run or reloads it.
    """
    defaults = Preset(
        InferenceConfig(bounded=False), Recipe(batch=64, gap=100, bfloat16=False), NoCurriculum()
    )
    plan, device = defaults.changed(**settings), default_device()
    check_samples(
        data, torch.ones([1] * getattr(data, "ndim", 1), dtype=torch.bool), plan.model.bounded
    )
    if len(data) < 10:
        raise InputError(f"Training needs at least 10 samples, not {len(data)}.")
    check_samples(data[:10], masks(10, step_generator(0)), plan.model.bounded)
    shuffled = data.detach()[torch.randperm(len(data), generator=step_generator(0))]
    validation, train = shuffled.tensor_split([len(data) // 10])
    task = TensorTask("own", train, validation, masks, plan.recipe, device)
    return Run(OwnEnergy(network, plan.model).to(device), task, plan.recipe, out, progress).finish()
