"""The channel energy: a small residual network that treats the parts of a sample as channels."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from helpers.spen.inference import Energy
from helpers.spen.layers import Conv2d


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = Conv2d(width, width, 3)
        self.second = Conv2d(width, width, 3)

    def forward(self, h: Tensor) -> Tensor:
        return h + self.second(F.silu(self.first(F.silu(h))))


class ChannelEnergy(nn.Module):
    """E = sum over scales and places of h . Wh, where each scale halves the resolution.

    A quadratic read-out at every place gives each pixel a gradient of useful size from the first
    step on. The paper's single pooled output does not, which is why it trains slowly.
    """

    def __init__(self, channels: int, widths: Sequence[int], depth: int, side: int = 32) -> None:
        super().__init__()
        self.places = nn.Parameter(torch.zeros(1, widths[0], side // 2, side // 2))
        self.context = Conv2d(channels + 1, widths[0], 4, stride=2)
        self.estimate = Conv2d(channels, widths[0], 4, stride=2, bias=False)
        self.mask = nn.Linear(channels, widths[0], bias=False)
        downs = [Conv2d(a, b, 3, stride=2) for a, b in pairwise(widths)]
        self.scales = nn.ModuleList(
            nn.Sequential(down, *(_Residual(width) for _ in range(depth)))
            for down, width in zip([nn.Identity(), *downs], widths)
        )
        self.readouts = nn.ModuleList(Conv2d(width, width, 1) for width in widths)

    def given(self, known: Tensor, visible: Tensor) -> Energy:
        """`known` is (B, C, H, W), zero where hidden. `visible` is (B, C, 1, 1) or (B, 1, H, W)."""
        shown = visible.to(known.dtype)
        signed = torch.add(-shown, known, alpha=2)
        # The extra plane is the mean visible channel, or else which pixels are visible.
        by_channel = visible.shape[2:] == (1, 1)
        extra = signed.sum(1, keepdim=True) / shown.sum(1, keepdim=True) if by_channel else shown
        planes = torch.cat([signed, extra], 1).contiguous(memory_format=torch.channels_last)
        shares = shown.mean((2, 3)).expand(known.shape[:2]) - 0.5
        context = self.context(planes)
        context = context + (self.mask(shares)[..., None, None] + self.places).to(context.dtype)

        hidden = 1 - shown

        def energy(sample: Tensor) -> Tensor:
            h = context + self.estimate(torch.addcmul(-hidden, sample, hidden, value=2))
            terms = []
            for scale, readout in zip(self.scales, self.readouts):
                h = scale(h)
                terms.append((h * readout(h)).sum((1, 2, 3)))
            return torch.stack(terms).sum(0)

        return energy
