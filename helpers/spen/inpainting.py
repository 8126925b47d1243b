"""Image inpainting, with the fonts' channel energy and the paper's autoencoder as its baseline."""

from dataclasses import asdict, dataclass
from typing import Any

import torch
from torch import Tensor

from helpers.augmentation import SCARCE_IMAGES, draw_moves, jittered
from helpers.errors import InputError, check_choice, check_number
from helpers.files import Pathlike
from helpers.hardware import default_device
from helpers.images import Images
from helpers.masks import pixel_masks
from helpers.spen.channel import ChannelEnergy
from helpers.spen.general import NoCurriculum, TensorTask
from helpers.spen.inference import Energy
from helpers.spen.model import EnergyModel, InferenceConfig
from helpers.spen.paper import AUTOENCODER_WIDTHS, SegNet
from helpers.training import Preset, Recipe, Run, seeded, step_generator


@dataclass(frozen=True)
class InpainterConfig(InferenceConfig):
    network: str = "channel"
    channels: int = 1
    side: int = 32

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("network", self.network, ("channel", "autoencoder"))
        check_number("channels", self.channels, 1, 4, whole=True)
        check_number("side", self.side, 8, 256, whole=True)


PRESET = Preset(InpainterConfig(), Recipe(steps=1500, batch=16, rate=4e-3, gap=100), NoCurriculum())
AUTOENCODER: dict[str, Any] = {
    "network": "autoencoder",
    "inference_steps": 0,
    "learn_inner_rate": False,
}


class Inpainter(EnergyModel):
    """`complete(images, visible)` takes (B, C, H, W) in [0, 1], and a bool mask (B, 1, H, W)."""

    kind = "inpainter"

    def __init__(self, config: InpainterConfig) -> None:
        super().__init__(config)
        self.network: ChannelEnergy | SegNet
        if config.network == "channel":
            self.network = ChannelEnergy(config.channels, (48, 64, 96), 2, config.side)
        else:
            self.network = SegNet(AUTOENCODER_WIDTHS, config.channels + 1, config.channels)

    def begin(self, known: Tensor, visible: Tensor) -> tuple[Tensor, Energy]:
        if isinstance(self.network, SegNet):
            return self.network(torch.cat([known, visible], 1)).float(), NotImplemented
        return torch.zeros_like(known), self.network.given(known, visible)

    def mask_for(self, data: Tensor, visible: Tensor) -> Tensor:
        visible = super().mask_for(data, visible)
        channels, side = self.config.channels, self.config.side
        if data.shape[1:] != (channels, side, side) or visible.shape[1] != 1:
            raise InputError(
                f"This model takes images (B, {channels}, {side}, {side}) and masks (B, 1, {side}, "
                f"{side}), not {tuple(data.shape)} and {tuple(visible.shape)}."
            )
        return visible.expand(-1, 1, side, side)


class _ScarceImages(TensorTask):
    def draw(self, step: int) -> tuple[Tensor, ...]:
        generator = step_generator(self.recipe.seed, step, 3)
        return *super().draw(step), draw_moves(self.recipe.batch, generator)

    def samples(self, chosen: Tensor, *augmentation: Tensor) -> Tensor:
        return jittered(super().samples(chosen), augmentation[0])


def rebuild(config: dict[str, Any]) -> Inpainter:
    return Inpainter(InpainterConfig(**config)).to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def prepare_inpainter(
    images: Images, out: Pathlike | None = None, progress: bool = True, **settings: Any
) -> Run:
    _, channels, side, _ = images.train.shape
    plan, device = PRESET.changed(channels=channels, side=side, **settings), default_device()

    def masks(count: int, generator: torch.Generator) -> Tensor:
        return pixel_masks("mixed", count, (side, side), generator)

    kind = _ScarceImages if len(images.train) < SCARCE_IMAGES else TensorTask
    task = kind(images.name, images.train, images.validation, masks, plan.recipe, device)
    with seeded(plan.recipe.seed):
        model = rebuild(asdict(plan.model))
    return Run(model.to(device), task, plan.recipe, out, progress)
