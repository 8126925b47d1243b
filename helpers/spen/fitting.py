"""Assemble a run of one of the presets for the 26 capitals."""

from typing import Any

from helpers.errors import InputError, check_choice
from helpers.files import Pathlike
from helpers.fonts.datasets import Fonts
from helpers.hardware import default_device
from helpers.spen.completers import AUTOENCODER_WIDTHS, Autoencoder, Completer, SetSpen, Spen, build
from helpers.spen.presets import PRESETS
from helpers.spen.sets import compile_model
from helpers.spen.task import FontTask
from helpers.training import Run, seeded


def prepare(
    preset: str,
    fonts: Fonts,
    out: Pathlike | None = None,
    *,
    autoencoder: Completer | None = None,
    progress: bool = True,
    **settings: Any,
) -> Run:
    """A run that has yet to start. `init="autoencoder"` needs a trained `autoencoder`."""
    check_choice("preset", preset, PRESETS)
    plan, device = PRESETS[preset].changed(**settings), default_device()
    extra = None
    if plan.curriculum.extra_share:
        from helpers.spen.extra import extra_fonts  # needs FreeType and SciPy

        extra = extra_fonts(fonts)
    task = FontTask(fonts, plan.model, plan.recipe, plan.curriculum, device, extra)
    with seeded(plan.recipe.seed):
        model = build(plan.model)
    if isinstance(model, Spen) and plan.model.init == "average":
        model.average.copy_(task.average.mean)
    if isinstance(model, Spen) and plan.model.init == "autoencoder":
        if (
            not isinstance(autoencoder, Autoencoder)
            or autoencoder.config.widths != AUTOENCODER_WIDTHS
        ):
            raise InputError("init=autoencoder needs a model trained with the autoencoder preset.")
        model.autoencoder.load_state_dict(autoencoder.network.state_dict())
    if isinstance(model, SetSpen) and plan.recipe.compile and device.type == "cuda":
        compile_model(model)
    return Run(model.to(device), task, plan.recipe, out, progress)
