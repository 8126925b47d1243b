"""Named settings for training."""

from helpers.spen.completers import ModelConfig
from helpers.spen.paper import AUTOENCODER_WIDTHS
from helpers.spen.task import Curriculum
from helpers.training import Preset, Recipe

_PAPER = ModelConfig(
    "paper",
    (120, 140, 180, 220),
    dropout=(0.3, 0.5),
    inference_steps=3,
    inner_rate=10.0,
    learn_inner_rate=False,
    mirror=False,
    gradients="detached",
)

PRESETS = {
    "fast": Preset(
        ModelConfig("channel", (64, 96), (2,), inference_steps=1),
        Recipe(steps=1200, weight_decay=0.2, checks=4),
        Curriculum(shift=1, iou_weight=1.0),
    ),
    "paper": Preset(_PAPER, Recipe(steps=2000, batch=32, rate=3e-3), Curriculum()),
    "paper-adamw": Preset(
        _PAPER,
        Recipe(4000, 48, "adamw", 3e-4, weight_decay=0.1, warmup=1, decay=0, clip=0, checks=20),
        Curriculum(),
    ),
    "autoencoder": Preset(
        ModelConfig("autoencoder", AUTOENCODER_WIDTHS, inference_steps=0, learn_inner_rate=False),
        Recipe(steps=2000, batch=32, rate=8e-3),
        Curriculum(),
    ),
    "best": Preset(
        ModelConfig("set", (192, 64), (8, 1), (0.1, 0), inference_steps=1, inner_rate=1.0, views=3),
        Recipe(
            steps=20000, batch=32, rate=2e-3, weight_decay=0.1, warmup=100, gap=100, compile=True
        ),
        Curriculum(shift=2, stretch=0.15, iou_weight=1.0, extra_share=0.65),
    ),
}
