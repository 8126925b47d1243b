"""The paper's two networks: its energy (section 4.6.1) and its autoencoder (section 4.5.2)."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from helpers.spen import spectral
from helpers.spen.inference import Energy

DEPTHS = (2, 2, 3, 3)
KERNELS = (5, 5, 3, 3)
LETTERS, SIDE = 26, 32
_WIDE_LAYERS = 10  # the two blocks of 5x5 convolutions, with their activations and pools


class _Softplus(torch.autograd.Function):
    """Softplus whose slope is written as a sigmoid, which halves the cost of second derivatives."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, beta: float) -> Tensor:
        ctx.save_for_backward(x)
        ctx.beta = beta
        return F.softplus(x, beta)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None]:
        (x,) = ctx.saved_tensors
        return upstream * (x if ctx.beta == 1 else ctx.beta * x).sigmoid(), None


class Softplus(nn.Softplus):
    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):  # which would widen to float32
            return _Softplus.apply(input, self.beta)


def _blocks(widths: Sequence[int]) -> Iterator[list[tuple[int, int, int]]]:
    """(inputs, outputs, kernel) of each convolution, block by block."""
    for (inputs, width), depth, kernel in zip(pairwise((LETTERS, *widths)), DEPTHS, KERNELS):
        yield [(width if layer else inputs, width, kernel) for layer in range(depth)]


class PaperEnergy(nn.Module):
    """Ten convolutions and three linear layers, blind to which letters are visible."""

    def __init__(self, widths: Sequence[int], beta: float, dropout: Sequence[float]) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for block in _blocks(widths):
            for inputs, outputs, kernel in block:
                layers += nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2), Softplus(beta)
            layers.append(nn.MaxPool2d(2))
        layers.append(nn.Flatten())
        for (inputs, outputs), share in zip(pairwise((4 * widths[-1], 200, 80)), dropout):
            layers += nn.Linear(inputs, outputs), Softplus(beta), nn.Dropout(share)
        self.layers = nn.Sequential(*layers, nn.Linear(80, 1, bias=False), nn.Flatten(0))
        # With PyTorch's default, smaller weights, the energy's gradient is too faint to learn from.
        for layer in self.layers:
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight)

    def given(self, known: Tensor, visible: Tensor) -> Energy:
        # Transforming the kernels pays only over a batch, and a GPU is faster without.
        if known.device.type != "cpu" or len(known) < 16:
            return self.layers
        stages: list[Callable[[Tensor], Tensor]] = []
        side = SIDE
        for layer in self.layers[:_WIDE_LAYERS]:
            if isinstance(layer, nn.MaxPool2d):
                stages.append(spectral.max_pool)
                side //= 2
            else:
                is_convolution = isinstance(layer, nn.Conv2d)
                stages.append(spectral.convolution(layer, side) if is_convolution else layer)

        def energy(font: Tensor) -> Tensor:
            features = font.permute(2, 3, 0, 1)
            for stage in stages:
                features = stage(features)
            features = features.permute(2, 3, 0, 1).contiguous(memory_format=torch.channels_last)
            return self.layers[_WIDE_LAYERS:](features)

        return energy


class SegNet(nn.Module):
    """The encoder's blocks with batch norm, mirrored by a decoder that reuses pooling indices."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.encoder, self.decoder = nn.ModuleList(), nn.ModuleList()
        for block in _blocks(widths):
            down: list[nn.Module] = []
            up: list[nn.Module] = []
            for inputs, outputs, kernel in block:
                down += nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2), *_finish(outputs)
                back = nn.ConvTranspose2d(outputs, inputs, kernel, padding=kernel // 2)
                is_output = not up and not self.decoder
                up = [back, *([] if is_output else _finish(inputs)), *up]
            self.encoder.append(nn.Sequential(*down))
            self.decoder.append(nn.Sequential(*up))

    def forward(self, font: Tensor) -> Tensor:
        features, pools = self.encoder[0](font), []
        for block in self.encoder[1:]:
            features, indices = F.max_pool2d(features, 2, return_indices=True)
            pools.append(indices)
            features = block(features)
        for block in self.decoder[:0:-1]:
            features = F.max_unpool2d(block(features), pools.pop(), 2)
        return self.decoder[0](features)


def _finish(width: int) -> list[nn.Module]:
    return [nn.BatchNorm2d(width), Softplus()]
