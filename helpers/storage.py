"""Models and checkpoints on disk: safetensors files with a JSON header. Nothing is pickled."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

import safetensors.torch
import torch
from torch import Tensor, nn

from helpers.errors import InputError
from helpers.files import Pathlike, write_atomically

FORMAT_VERSION = 1
MODEL_FILE = "model.safetensors"


class StoredModel(nn.Module):
    """A model that its frozen dataclass `config` rebuilds. `record` says how it was trained."""

    kind: ClassVar[str]

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.config = config
        self.record: dict[str, Any] = {}

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device


def write_tensors(path: Pathlike, tensors: Mapping[str, Tensor], header: dict[str, Any]) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    metadata = {"spen": json.dumps({"format": FORMAT_VERSION} | header)}
    write_atomically(path, safetensors.torch.save(plain, metadata))


def read_tensors(path: Pathlike) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})["spen"])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        version = header["format"]
    except KeyError as error:
        raise InputError(f"{path} was not written by spen-completion.") from error
    except (safetensors.SafetensorError, ValueError) as error:
        raise InputError(
            f"{path} is truncated, damaged or not a safetensors file ({error}). "
            "Copy it again, or train anew."
        ) from error
    if version != FORMAT_VERSION:
        raise InputError(f"{path} has format {version}. Upgrade spen-completion to open it.")
    return tensors, header


def model_path(path: Pathlike) -> Path:
    """`path` itself if it names a file, else the model file in that folder."""
    path = Path(path).expanduser()
    return path if path.suffix == ".safetensors" or path.is_file() else path / MODEL_FILE


def save_model(
    model: StoredModel,
    path: Pathlike,
    *,
    half: bool = False,
    weights: Mapping[str, Tensor] | None = None,
) -> None:
    """Write `model`, or other `weights` for it, to a `.safetensors` file or into a folder."""
    tensors = {
        name: tensor.half() if half and tensor.is_floating_point() and tensor.ndim > 1 else tensor
        for name, tensor in (weights or model.state_dict()).items()
    }
    header = {"kind": model.kind, "config": asdict(model.config), "record": model.record}
    write_tensors(model_path(path), tensors, header)
