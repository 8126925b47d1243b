"""Train any preset by name."""

from typing import Any

from helpers.errors import InputError, check_choice
from helpers.files import Pathlike
from helpers.fonts.datasets import Fonts, load_fonts
from helpers.spen.fitting import prepare as prepare_letters
from helpers.spen.presets import PRESETS
from helpers.training import Run

NAMES = (*PRESETS, "designer", "inpainter", "pixel-process", "cloud-process")


def prepare(preset: str, dataset: Any = None, out: Pathlike | None = None, **settings: Any) -> Run:
    """A run that has yet to start. Each branch imports only what its own preset needs."""
    check_choice("preset", preset, NAMES)
    if preset in PRESETS:
        fonts = dataset if isinstance(dataset, Fonts) else load_fonts(dataset or "open")
        return prepare_letters(preset, fonts, out, **settings)
    if preset == "designer":
        from helpers.designer.task import prepare_designer

        if dataset not in (None, "open"):
            raise InputError(
                "designer trains on the open corpus. Add fonts in $SPEN_DATA/pixel-fonts."
            )
        return prepare_designer(out, **settings)
    if preset == "cloud-process":
        from helpers.clouds import CloudData, load_clouds
        from helpers.ebp.shapes import prepare_clouds

        clouds = dataset if isinstance(dataset, CloudData) else load_clouds(dataset or "glyphs")
        return prepare_clouds(clouds, out, **settings)
    from helpers.ebp.pixels import prepare_pixels
    from helpers.images import Images, load_images
    from helpers.spen.inpainting import prepare_inpainter

    images = dataset if isinstance(dataset, Images) else load_images(dataset or "glyphs")
    return (prepare_inpainter if preset == "inpainter" else prepare_pixels)(images, out, **settings)


def train(
    preset: str = "fast", dataset: Any = None, out: Pathlike | None = None, **settings: Any
) -> Any:
    """Train a preset, with `settings` replacing its own, and return the model that validated best.

    `dataset` is a name, a folder or loaded data; by default, the embedded data. With `out`, the
    run is checkpointed there, resumes from there and leaves its model there. `progress=False`
    hides the bar.
    """
    return prepare(preset, dataset, out, **settings).finish()
