"""The baseline of every timing: the paper's recipe in plain float32 autograd, nothing tuned."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from helpers.spen.paper import PaperEnergy

BATCH, STEPS, INNER_RATE = 48, 3, 10.0


def _stock(layer: nn.Module) -> nn.Module:
    """Torch's own version of one of the project's layers."""
    if isinstance(layer, nn.Conv2d):
        stock = nn.Conv2d(
            layer.in_channels, layer.out_channels, layer.kernel_size[0], 1, layer.padding[0]
        )  # type: ignore[arg-type]
        stock.load_state_dict(layer.state_dict())
        return stock
    return nn.Softplus() if isinstance(layer, nn.Softplus) else layer


class PlainSpen:
    def __init__(self, device: torch.device) -> None:
        layers = PaperEnergy((120, 140, 180, 220), 1.0, (0.3, 0.5)).layers
        self.energy = nn.Sequential(*map(_stock, layers)).to(device)
        self.optimiser = torch.optim.AdamW(self.energy.parameters(), 3e-4, weight_decay=0.1)

    def iterates(self, glyphs: Tensor, visible: Tensor, training: bool) -> list[Tensor]:
        self.energy.train(training)
        found = [torch.zeros_like(glyphs)]
        for _ in range(STEPS):
            logits = found[-1].detach().requires_grad_()
            energy = self.energy(torch.where(visible[..., None, None], glyphs, logits.sigmoid()))
            (slope,) = torch.autograd.grad(energy.sum(), logits, create_graph=training)
            found.append(logits - INNER_RATE * slope)
        return found[1:]

    def complete(self, glyphs: Tensor, visible: Tensor) -> Tensor:
        return self.iterates(glyphs, visible, False)[-1].detach().sigmoid()

    def train_step(self, glyphs: Tensor, visible: Tensor) -> None:
        losses = [
            F.binary_cross_entropy_with_logits(logits[~visible], glyphs[~visible]) / (STEPS - t)
            for t, logits in enumerate(self.iterates(glyphs, visible, True))
        ]
        self.optimiser.zero_grad()
        torch.stack(losses).mean().backward()
        self.optimiser.step()
