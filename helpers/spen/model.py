"""What every SPEN shares, whatever its data: a first guess, then steps down an energy."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from helpers.errors import InputError, check_choice, check_flag, check_number
from helpers.hardware import mixed_precision
from helpers.spen.inference import Energy, unroll
from helpers.storage import StoredModel


@dataclass(frozen=True, kw_only=True)
class InferenceConfig:
    """The arguments of `unroll`. `bounded` data lies in [0, 1]; other data is any real number."""

    inference_steps: int = 2
    inner_rate: float = 0.5
    learn_inner_rate: bool = True
    mirror: bool = True
    gradients: str = "full"
    bounded: bool = True

    def __post_init__(self) -> None:
        check_choice("gradients", self.gradients, ("detached", "full"))
        check_number("inference_steps", self.inference_steps, 0, 100, whole=True)
        check_number("inner_rate", self.inner_rate, 0)
        for name in ("learn_inner_rate", "mirror", "bounded"):
            check_flag(name, getattr(self, name))


@dataclass(frozen=True)
class Trace:
    """The iterates (T + 1, B, ...) from the first guess on, and their energies (T + 1, B)."""

    iterates: Tensor
    energies: Tensor


class EnergyModel(StoredModel):
    """Subclasses supply `begin`. One with no inference steps is a feed-forward network."""

    #: Samples at a time on a CPU, so that activations stay in cache.
    cpu_chunk = 32
    #: Whether inference may use bfloat16.
    low_precision = True

    def __init__(self, config: InferenceConfig) -> None:
        super().__init__(config)
        self.unroll: Callable[..., list[Tensor]] = unroll
        if config.learn_inner_rate:
            self.log_rate = nn.Parameter(torch.zeros(()))

    def begin(self, known: Tensor, visible: Tensor) -> tuple[Tensor, Energy]:
        """The first logits, and the energy of whole samples. `known` is zero where hidden."""
        raise NotImplementedError

    def forward(self, data: Tensor, visible: Tensor, steps: int | None = None) -> list[Tensor]:
        """The logits l_0 .. l_T."""
        return self._infer(data, visible, steps)[0]

    def _infer(
        self, data: Tensor, visible: Tensor, steps: int | None
    ) -> tuple[list[Tensor], Energy]:
        config = self.config
        known = torch.where(visible, data, 0)
        start, energy = self.begin(known, visible)
        steps = config.inference_steps if steps is None else steps
        if not (steps and config.inference_steps):
            return [start], energy
        rate = config.inner_rate * (self.log_rate.exp() if config.learn_inner_rate else 1)
        options = {"mirror": config.mirror, "bounded": config.bounded}
        options["detach"] = config.gradients == "detached"
        return [start, *self.unroll(energy, known, visible, start, steps, rate, **options)], energy

    def values(self, logits: Tensor) -> Tensor:
        return logits.float().sigmoid() if self.config.bounded else logits.float()

    @torch.inference_mode(False)
    @torch.no_grad()
    def complete(self, data: Tensor, visible: Tensor, steps: int | None = None) -> Tensor:
        """`data` with its hidden entries filled in. What stood there is ignored.

        Binary data comes back as probabilities, to be cut at 0.5. `steps` overrides T.
        """
        visible, completed = self._checked(data, visible, steps), torch.empty_like(data)
        size = 512 if self.device.type == "cuda" else self.cpu_chunk
        for start in range(0, len(data), size):
            some, shown = data[start : start + size], visible[start : start + size]
            with mixed_precision(self.device, self.low_precision):
                logits = self(some.to(self.device).float(), shown.to(self.device), steps)[-1]
            torch.where(
                shown, some, self.values(logits).to(some), out=completed[start : start + size]
            )
        return completed

    @torch.inference_mode(False)
    @torch.no_grad()
    def trace(self, data: Tensor, visible: Tensor, steps: int | None = None) -> Trace:
        """Every iterate and its energy (NaN for a model without one)."""
        shown = self._checked(data, visible, steps).to(self.device)
        data = data.to(self.device).float()
        with mixed_precision(self.device, self.low_precision):
            logits, energy = self._infer(data, shown, steps)
            iterates = [torch.where(shown, data, self.values(x)) for x in logits]
            unknown = torch.full((len(data),), torch.nan)
            energies = [energy(x) if self.config.inference_steps else unknown for x in iterates]
        return Trace(torch.stack(iterates).cpu(), torch.stack(energies).float().cpu())

    def _checked(self, data: Tensor, visible: Tensor, steps: int | None) -> Tensor:
        if steps is not None:
            check_number("steps", steps, 0, 100, whole=True)
        # A copy, since autograd cannot keep a mask that was made in inference mode.
        return self.mask_for(data, visible).to(data.device, copy=True)

    def mask_for(self, data: Tensor, visible: Tensor) -> Tensor:
        """The mask that broadcasts over `data`, once both are known to be usable."""
        return check_samples(data, visible, self.config.bounded)


def check_samples(data: Tensor, visible: Tensor, bounded: bool) -> Tensor:
    """`visible` with a row for each sample. Raises `InputError` if `data` cannot be completed."""
    if not (isinstance(data, Tensor) and data.is_floating_point() and data.ndim > 1):
        raise InputError("The data must be a float torch tensor of shape (samples, ...).")
    fits = isinstance(visible, Tensor) and visible.dtype == torch.bool and visible.ndim == data.ndim
    if not (fits and all(ours in (1, theirs) for ours, theirs in zip(visible.shape, data.shape))):
        raise InputError(
            f"visible must be a bool tensor with {data.ndim} axes "
            f"that broadcasts over {tuple(data.shape)}."
        )
    visible = visible.to(data.device).expand(len(data), *visible.shape[1:])
    if not (shown := visible.flatten(1).any(1)).all():
        raise InputError(
            f"Sample {shown.int().argmin()} has nothing visible. Show at least one part."
        )
    low, high = data, data
    if axes := [axis for axis in range(1, data.ndim) if visible.shape[axis] == 1]:
        low, high = data.amin(axes, True), data.amax(axes, True)
    if not (((low >= 0) & (high <= 1) if bounded else (high - low).isfinite()) | ~visible).all():
        raise InputError(
            f"Visible values must be {'from 0 to 1' if bounded else 'finite'}, and not NaN."
        )
    return visible
