"""Load any stored model, by shipped name or by path."""

from importlib import import_module
from typing import Any

import torch

from helpers.errors import InputError
from helpers.files import DATA, Pathlike
from helpers.storage import model_path, read_tensors

SHIPPED = DATA / "models"
# The module whose `rebuild(config)` makes each kind of model.
_KINDS = {
    "letters": "spen.completers",
    "designer": "designer.model",
    "inpainter": "spen.inpainting",
    "process": "ebp.process",
}


def shipped_models() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.safetensors"))


def load_model(
    name_or_path: Pathlike, device: str | torch.device = "cpu", *, kind: str | None = None
) -> Any:
    """A shipped model, a `.safetensors` file or a training folder, ready for inference."""
    shipped = name_or_path in shipped_models()
    path = SHIPPED / f"{name_or_path}.safetensors" if shipped else model_path(str(name_or_path))
    if not path.is_file():
        raise InputError(
            f"There is no model at {str(name_or_path)!r}. Give a model file, a training folder, "
            f"or one of: {', '.join(shipped_models())}."
        )
    tensors, header = read_tensors(path)
    if header.get("kind") not in ([kind] if kind else _KINDS):
        found = f"a {header['kind']!r} model" if "kind" in header else "a checkpoint"
        raise InputError(f"{name_or_path} is {found}, not a {kind or 'usable'} model.")
    try:
        with torch.random.fork_rng([]):
            model = import_module(f"helpers.{_KINDS[header['kind']]}").rebuild(header["config"])
        model.load_state_dict(tensors)
    except (KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"{path} is damaged: its weights and configuration disagree.") from error
    model.record = header["record"]
    return model.to(device).eval()
