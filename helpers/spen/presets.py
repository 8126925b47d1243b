"""Named settings for training."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from helpers.errors import check_choice
from helpers.spen.completers import AUTOENCODER_WIDTHS, ModelConfig
from helpers.spen.task import Curriculum
from helpers.training import Recipe


@dataclass(frozen=True)
class Preset:
    model: Any
    recipe: Recipe
    curriculum: Any

    def changed(self, **settings: Any) -> Self:
        """This preset with some settings replaced. A misspelt one is an error."""
        parts = self.model, self.recipe, self.curriculum
        for name in settings:
            check_choice("setting", name, [key for part in parts for key in asdict(part)])
        return type(self)(
            *(
                replace(part, **{k: v for k, v in settings.items() if hasattr(part, k)})
                for part in parts
            )
        )


_LEARNED_STEP: dict[str, Any] = {"learn_inner_rate": True, "mirror": True, "gradients": "full"}

PRESETS = {
    "fast": Preset(
        ModelConfig("channel", (64, 96), (2,), inference_steps=1, inner_rate=0.5, **_LEARNED_STEP),
        Recipe(steps=1200, checks=4),
        Curriculum(shift=1, iou_weight=1.0),
    ),
    "paper": Preset(ModelConfig(), Recipe(steps=3000, batch=32, rate=2e-3), Curriculum()),
    "paper-adamw": Preset(
        ModelConfig(),
        Recipe(6000, 48, "adamw", 3e-4, weight_decay=0.1, warmup=1, decay=0, clip=0, checks=20),
        Curriculum(),
    ),
    "autoencoder": Preset(
        ModelConfig("autoencoder", AUTOENCODER_WIDTHS, inference_steps=0),
        Recipe(steps=3000, batch=32, rate=5e-3),
        Curriculum(),
    ),
    "best": Preset(
        ModelConfig("set", (192, 64), (8, 1), 1.0, (0.1, 0), 1, 1.0, **_LEARNED_STEP),
        Recipe(steps=20000, batch=32, rate=2e-3, weight_decay=0.1, warmup=100, compile=True),
        Curriculum(shift=2, stretch=0.2, iou_weight=0.5, extra_share=0.5),
    ),
}
