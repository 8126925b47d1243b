"""Train a preset on a font data set."""

from typing import Any

import torch

from helpers.errors import InputError, check_choice
from helpers.files import Pathlike
from helpers.fonts.datasets import Fonts, load_fonts
from helpers.hardware import default_device
from helpers.spen.completers import AUTOENCODER_WIDTHS, Autoencoder, Completer, SetSpen, Spen, build
from helpers.spen.presets import PRESETS
from helpers.spen.task import FontTask
from helpers.training import Run


def prepare(
    preset: str,
    fonts: Fonts,
    out: Pathlike | None = None,
    *,
    autoencoder: Completer | None = None,
    progress: bool = True,
    **settings: Any,
) -> Run:
    """A run that has yet to start; see `train`."""
    check_choice("preset", preset, PRESETS)
    plan, device = PRESETS[preset].changed(**settings), default_device()
    extra = None
    if plan.curriculum.extra_share:
        from helpers.spen.extra import extra_fonts  # needs FreeType and SciPy

        extra = extra_fonts(fonts)
    task = FontTask(fonts, plan.model, plan.recipe, plan.curriculum, device, extra)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(plan.recipe.seed)
        model = build(plan.model)
    if isinstance(model, Spen) and plan.model.init == "average":
        model.average.copy_(task.average.mean)
    if isinstance(model, Spen) and plan.model.init == "autoencoder":
        if not isinstance(autoencoder, Autoencoder) or autoencoder.config.widths != AUTOENCODER_WIDTHS:
            raise InputError("init=autoencoder needs a model trained with the autoencoder preset.")
        model.autoencoder.load_state_dict(autoencoder.network.state_dict())
    if isinstance(model, SetSpen) and plan.recipe.compile and device.type == "cuda":
        model.network.compile_blocks()
        model.unroll = torch.compile(model.unroll, dynamic=False)
    return Run(model.to(device), task, plan.recipe, out, progress)


def train(
    preset: str = "fast",
    dataset: Fonts | Pathlike = "open",
    out: Pathlike | None = None,
    **settings: Any,
) -> Completer:
    """Train a preset, with `settings` replacing its own, and return the best model.

    With `out`, the run is checkpointed there, resumes from there, and leaves its model there.
    `init="autoencoder"` also needs `autoencoder=`, a trained one; `progress=False` hides the bar.
    """
    check_choice("preset", preset, PRESETS)
    fonts = dataset if isinstance(dataset, Fonts) else load_fonts(dataset)
    return prepare(preset, fonts, out, **settings).finish()
