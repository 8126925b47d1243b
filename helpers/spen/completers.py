"""Models that complete a font's 26 capitals.

`glyphs` is float (B, 26, 32, 32) with ink = 1. `visible` is bool: (B, 26) in public methods, and
(B, 26, 1, 1) within, where `known` is `glyphs` with its hidden letters zeroed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from helpers.errors import InputError, check_choice, check_flag, check_number
from helpers.hardware import mixed_precision
from helpers.spen.channel import ChannelEnergy
from helpers.spen.inference import Energy, compress, unroll
from helpers.spen.paper import LETTERS, SIDE, PaperEnergy, SegNet
from helpers.spen.sets import SetNetwork, SetShape
from helpers.storage import StoredModel

INITIALISATIONS = ("zeros", "random", "average", "autoencoder")
AUTOENCODER_WIDTHS = (40, 60, 80, 100)
_SIZES = {"paper": (4, 0), "autoencoder": (4, 0), "channel": (2, 1), "set": (2, 2)}


@dataclass(frozen=True)
class ModelConfig:
    """A network and its inference. The defaults are the paper's; docs/training.md lists them."""

    network: str = "paper"
    widths: tuple[int, ...] = (120, 140, 180, 220)
    depths: tuple[int, ...] = ()
    beta: float = 1.0
    dropout: tuple[float, ...] = (0.3, 0.5)
    inference_steps: int = 3
    inner_rate: float = 10.0
    learn_inner_rate: bool = False
    mirror: bool = False
    gradients: str = "detached"
    init: str = "zeros"
    compress: bool = False

    def __post_init__(self) -> None:
        check_choice("network", self.network, _SIZES)
        check_choice("gradients", self.gradients, ("detached", "full"))
        check_choice("init", self.init, INITIALISATIONS)
        check_number("inference_steps", self.inference_steps, 0, 100, whole=True)
        check_number("beta", self.beta, 1e-3)
        check_number("inner_rate", self.inner_rate, 0)
        for name in ("learn_inner_rate", "mirror", "compress"):
            check_flag(name, getattr(self, name))
        widths, depths = _SIZES[self.network]
        lists = ("widths", widths, 1, 1024), ("depths", depths, 0, 64), ("dropout", 2, 0, 0.95)
        for name, length, low, high in lists:
            values = getattr(self, name)
            if not isinstance(values, list | tuple) or len(values) != length:
                raise InputError(f"{name} must list {length} numbers for this network: {values!r}.")
            for value in values:
                check_number(name, value, low, high, whole=name != "dropout")
            object.__setattr__(self, name, tuple(values))
        if self.has_energy != (self.inference_steps > 0):
            need = "at least 1" if self.has_energy else "0, as it has no energy"
            raise InputError(f"inference_steps for this network must be {need}.")

    @property
    def has_energy(self) -> bool:
        return self.depths[1] > 0 if self.network == "set" else self.network != "autoencoder"


def check_fonts(glyphs: Any, visible: Any) -> None:
    """Raise `InputError` unless these are fonts and masks that can be completed."""
    if not (isinstance(glyphs, Tensor) and isinstance(visible, Tensor)):
        raise InputError("glyphs and visible must be torch tensors; see torch.as_tensor.")
    if glyphs.shape[1:] != (LETTERS, SIDE, SIDE) or not glyphs.is_floating_point():
        raise InputError(
            f"glyphs must be a float tensor of shape (B, 26, 32, 32), not {glyphs.dtype} "
            f"of shape {tuple(glyphs.shape)}. For one font, pass glyphs[None]."
        )
    if visible.shape != glyphs.shape[:2] or visible.dtype != torch.bool:
        raise InputError(
            f"visible must be a bool tensor of shape {tuple(glyphs.shape[:2])}, "
            f"not {visible.dtype} of shape {tuple(visible.shape)}."
        )
    if not (shown := visible.any(1)).all():
        raise InputError(f"Font {shown.int().argmin()} has no visible letter. Show at least one.")
    in_range = (glyphs.amin((2, 3)) >= 0) & (glyphs.amax((2, 3)) <= 1)
    if not (in_range | ~visible.to(glyphs.device)).all():
        raise InputError("Visible glyphs must hold values from 0 to 1 (ink), and no NaN.")


@dataclass(frozen=True)
class Trace:
    """Ink probabilities (T + 1, B, 26, 32, 32) from the start on, and their energies (T + 1, B)."""

    iterates: Tensor
    energies: Tensor


class Completer(StoredModel):
    """A first guess at the hidden letters, then `inference_steps` steps down an energy."""

    kind = "letters"
    config: ModelConfig

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.unroll: Callable[..., list[Tensor]] = unroll
        if config.learn_inner_rate:
            self.log_rate = nn.Parameter(torch.zeros(()))

    def begin(self, known: Tensor, visible: Tensor) -> tuple[Tensor, Energy]:
        """The first logits, and the energy of whole fonts given these visible letters."""
        raise NotImplementedError

    def forward(self, glyphs: Tensor, visible: Tensor, steps: int | None = None) -> list[Tensor]:
        """The logits l_0 .. l_T."""
        return self._infer(glyphs, visible, steps)[0]

    def _infer(
        self, glyphs: Tensor, visible: Tensor, steps: int | None
    ) -> tuple[list[Tensor], Energy]:
        config, visible = self.config, visible[..., None, None]
        known = torch.where(visible, glyphs, 0)
        start, energy = self.begin(known, visible)
        steps = config.inference_steps if steps is None else steps
        if not (steps and config.has_energy):
            return [start], energy
        rate = config.inner_rate * (self.log_rate.exp() if config.learn_inner_rate else 1)
        options = {"detach": config.gradients == "detached", "mirror": config.mirror}
        return [start, *self.unroll(energy, known, visible, start, steps, rate, **options)], energy

    @torch.inference_mode(False)
    @torch.no_grad()
    def complete(self, glyphs: Tensor, visible: Tensor, steps: int | None = None) -> Tensor:
        """Ink probabilities (B, 26, 32, 32), to be cut at 0.5. Visible glyphs come back as given.

        What stands in the hidden slots of `glyphs` is ignored. `steps` overrides T.
        """
        self._check(glyphs, visible, steps)
        completed = torch.empty_like(glyphs)
        size = 512 if self.device.type == "cuda" else self.cpu_chunk
        for out, fonts, shown in zip(*(part.split(size) for part in (completed, glyphs, visible))):
            if len(fonts):
                with mixed_precision(self.device):
                    logits = self(fonts.to(self.device).float(), shown.to(self.device).clone(), steps)
                ink = logits[-1].float().sigmoid().to(fonts)
                torch.where(shown.to(fonts.device)[..., None, None], fonts, ink, out=out)
        return completed

    @torch.no_grad()
    def trace(self, glyphs: Tensor, visible: Tensor, steps: int | None = None) -> Trace:
        """Every iterate and its energy (NaN for a model without one)."""
        self._check(glyphs, visible, steps)
        fonts, shown = glyphs.to(self.device).float(), visible.to(self.device)
        with mixed_precision(self.device):
            logits, energy = self._infer(fonts, shown, steps)
            iterates = [torch.where(shown[..., None, None], fonts, x.sigmoid()) for x in logits]
            unknown = torch.full((len(fonts),), torch.nan)
            energies = [energy(x) if self.config.has_energy else unknown for x in iterates]
        return Trace(torch.stack(iterates).cpu(), torch.stack(energies).float().cpu())

    def _check(self, glyphs: Tensor, visible: Tensor, steps: int | None) -> None:
        check_fonts(glyphs, visible)
        if steps is not None:
            check_number("steps", steps, 0, 100, whole=True)

    @property
    def cpu_chunk(self) -> int:
        """Fonts at a time, so that activations stay in cache."""
        return {"set": 4, "paper": 48}.get(self.config.network, 32)


class Autoencoder(Completer):
    """Section 4.5.2: the masked font in, the whole font out."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.network = SegNet(config.widths)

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
            self.autoencoder = SegNet(AUTOENCODER_WIDTHS).requires_grad_(False)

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

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        (wide, narrow), (guess, energy), patch = config.widths, config.depths, 4
        shape = SetShape(LETTERS, patch, wide, guess, narrow, energy, config.dropout[0])
        self.network = SetNetwork(shape)
        self.places = nn.Parameter(0.3 * torch.randn(SIDE // patch, SIDE // patch, wide))

    def begin(self, known: Tensor, visible: Tensor) -> tuple[Tensor, Energy]:
        letters = torch.arange(LETTERS, device=known.device).repeat(len(known), 1)
        return self.network(known, visible, letters, self.places)


def build(config: ModelConfig) -> Completer:
    """An untrained model."""
    model = {"autoencoder": Autoencoder, "set": SetSpen}.get(config.network, Spen)(config)
    return model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def rebuild(config: dict[str, Any]) -> Completer:
    return build(ModelConfig(**config))
