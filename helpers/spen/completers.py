"""Models that complete a font's 26 capitals.

`glyphs` is float (B, 26, 32, 32) with ink = 1. `visible` is bool: (B, 26) in `complete` and
`trace`, and (B, 26, 1, 1) within, where `known` is `glyphs` with its hidden letters zeroed.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from helpers.errors import InputError, check_choice, check_flag, check_number
from helpers.spen.channel import ChannelEnergy
from helpers.spen.inference import Energy, compress
from helpers.spen.model import EnergyModel, InferenceConfig, check_samples
from helpers.spen.paper import AUTOENCODER_WIDTHS, LETTERS, SIDE, PaperEnergy, SegNet
from helpers.spen.sets import SetNetwork, SetShape

INITIALISATIONS = ("zeros", "random", "average", "autoencoder")
# How many widths and depths each network takes.
_SIZES = {"paper": (4, 0), "autoencoder": (4, 0), "channel": (2, 1), "set": (2, 2)}
# Rows and columns. Each puts the patch borders somewhere else.
_SHIFTS = ((0, 0), (-1, -1), (1, 1), (1, -1), (-1, 1))


@dataclass(frozen=True)
class ModelConfig(InferenceConfig):
    """A network for the 26 capitals, and its inference. docs/training.md lists the settings."""

    network: str
    widths: tuple[int, ...]
    depths: tuple[int, ...] = ()
    dropout: tuple[float, ...] = (0.0, 0.0)
    beta: float = 1.0
    init: str = "zeros"
    compress: bool = False
    views: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("network", self.network, _SIZES)
        check_choice("init", self.init, INITIALISATIONS)
        check_choice("bounded", self.bounded, [True])
        check_number("beta", self.beta, 1e-3)
        check_flag("compress", self.compress)
        most_views = len(_SHIFTS) if self.network == "set" else 1
        check_number("views", self.views, 1, most_views, whole=True)
        widths, depths = _SIZES[self.network]
        lists = ("widths", widths, 1, 1024), ("depths", depths, 0, 64), ("dropout", 2, 0, 0.95)
        for name, length, low, high in lists:
            values = getattr(self, name)
            if not isinstance(values, list | tuple) or len(values) != length:
                raise InputError(f"{name} must list {length} numbers for this network: {values!r}.")
            for value in values:
                check_number(name, value, low, high, whole=name != "dropout")
            object.__setattr__(self, name, tuple(values))
        has_energy = self.depths[1] > 0 if self.network == "set" else self.network != "autoencoder"
        if has_energy != (self.inference_steps > 0):
            need = "at least 1" if has_energy else "0, as it has no energy"
            raise InputError(f"inference_steps for this network must be {need}.")


def check_fonts(glyphs: Any, visible: Any) -> Tensor:
    """The (B, 26, 1, 1) mask. Raises `InputError` unless these fonts can be completed."""
    if not (isinstance(glyphs, Tensor) and isinstance(visible, Tensor)):
        raise InputError("glyphs and visible must be torch tensors; see torch.as_tensor.")
    if glyphs.shape[1:] != (LETTERS, SIDE, SIDE):
        raise InputError(
            f"glyphs must have shape (B, 26, 32, 32), not {tuple(glyphs.shape)}. "
            "For one font, pass glyphs[None]."
        )
    if visible.shape != glyphs.shape[:2] or visible.dtype != torch.bool:
        raise InputError(
            f"visible must be a bool tensor of shape {tuple(glyphs.shape[:2])}, "
            f"not {visible.dtype} of shape {tuple(visible.shape)}."
        )
    return check_samples(glyphs, visible[..., None, None], bounded=True)


class Completer(EnergyModel):
    """`complete(glyphs, visible)` gives ink probabilities (B, 26, 32, 32), to be cut at 0.5."""

    kind = "letters"
    config: ModelConfig

    def mask_for(self, data: Tensor, visible: Tensor) -> Tensor:
        return check_fonts(data, visible)


class Autoencoder(Completer):
    """Section 4.5.2: the masked font in, the whole font out."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.network = SegNet(config.widths, LETTERS, LETTERS)

    def begin(self, known: Tensor, visible: Tensor) -> tuple[Tensor, Energy]:
        return self.network(known).float(), NotImplemented


class Spen(Completer):
    """Sections 3 and 4.6: an energy, and one of four initialisations."""

    average: Tensor

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.network: PaperEnergy | ChannelEnergy
        if config.network == "paper":
            self.network = PaperEnergy(config.widths, config.beta, config.dropout)
        else:
            self.network = ChannelEnergy(LETTERS, config.widths, config.depths[0])
        if config.init == "average":
            self.register_buffer("average", torch.zeros(LETTERS, SIDE, SIDE))
        if config.init == "autoencoder":
            self.autoencoder = SegNet(AUTOENCODER_WIDTHS, LETTERS, LETTERS).requires_grad_(False)

    def begin(self, known: Tensor, visible: Tensor) -> tuple[Tensor, Energy]:
        match self.config.init:
            case "random" if self.training:
                start = torch.randn_like(known)
            case "average":
                start = (self.average - 0.5).expand_as(known)
            case "autoencoder":
                start = self.autoencoder.eval()(known).float()
            case _:
                start = torch.zeros_like(known)
        start = compress(start) if self.config.compress else start
        return start, self.network.given(known, visible)


class SetSpen(Completer):
    """The set network on the paper's task."""

    cpu_chunk = 4

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        (wide, narrow), (guess, energy), patch = config.widths, config.depths, 4
        shape = SetShape(LETTERS, patch, wide, guess, narrow, energy, config.dropout[0])
        self.network = SetNetwork(shape)
        self.places = nn.Parameter(0.3 * torch.randn(SIDE // patch, SIDE // patch, wide))

    def begin(self, known: Tensor, visible: Tensor) -> tuple[Tensor, Energy]:
        """Outside training, the guess and the energy are means over `views` shifts of the font."""
        letters = torch.arange(LETTERS, device=known.device).repeat(len(known), 1)
        if self.training or self.config.views == 1:
            return self.network(known, visible, letters, self.places)
        starts, energies = [], {}
        for down, across in _SHIFTS[: self.config.views]:
            start, energies[down, across] = self.network(
                known.roll((down, across), (2, 3)), visible, letters, self.places
            )
            starts.append(start.roll((-down, -across), (2, 3)))

        def energy(font: Tensor) -> Tensor:
            each = [view(font.roll(shift, (2, 3))) for shift, view in energies.items()]
            return torch.stack(each).mean(0)

        return torch.stack(starts).mean(0), energy


def build(config: ModelConfig) -> Completer:
    """An untrained model."""
    model = {"autoencoder": Autoencoder, "set": SetSpen}.get(config.network, Spen)(config)
    return model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def rebuild(config: dict[str, Any]) -> Completer:
    return build(ModelConfig(**config))
