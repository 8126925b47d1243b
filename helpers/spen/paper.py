"""The paper's two networks: its energy (section 4.6.1) and its autoencoder (section 4.5.2)."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from helpers.spen import spectral
from helpers.spen.inference import Energy
from helpers.spen.layers import Conv2d, Softplus, convolve

DEPTHS = (2, 2, 3, 3)
AUTOENCODER_WIDTHS = (40, 60, 80, 100)
KERNELS = (5, 5, 3, 3)
LETTERS, SIDE = 26, 32
_WIDE_LAYERS = 10  # the two blocks of 5x5 convolutions, with their activations and pools

Stage = Callable[[Tensor], Tensor]


def _blocks(channels: int, widths: Sequence[int]) -> Iterator[list[tuple[int, int, int]]]:
    """(inputs, outputs, kernel) of each convolution, block by block."""
    for (inputs, width), depth, kernel in zip(pairwise((channels, *widths)), DEPTHS, KERNELS):
        yield [(width if layer else inputs, width, kernel) for layer in range(depth)]


class PaperEnergy(nn.Module):
    """Ten convolutions and three linear layers, blind to which letters are visible."""

    def __init__(self, widths: Sequence[int], beta: float, dropout: Sequence[float]) -> None:
        super().__init__()
        self.widths = widths
        layers: list[nn.Module] = []
        for block in _blocks(LETTERS, widths):
            for inputs, outputs, kernel in block:
                layers += [Conv2d(inputs, outputs, kernel), Softplus(beta)]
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
        """The energy, by the fastest route for this batch. All routes compute `self.layers`."""
        if known.is_cuda and self.training:
            stages = self._aligned_stages()
        elif known.is_cpu and len(known) >= 16 and self.widths[0] >= 64:
            stages = self._spectral_stages()  # below these sizes, the transforms cost more
        else:
            return self.layers
        return lambda font: reduce(lambda features, stage: stage(features), stages, font)

    def _spectral_stages(self) -> list[Stage]:
        stages: list[Stage] = [lambda font: font.permute(2, 3, 0, 1)]
        side = SIDE
        for layer in list(self.layers)[:_WIDE_LAYERS]:
            if isinstance(layer, nn.MaxPool2d):
                stages.append(spectral.max_pool)
                side //= 2
            else:
                stages.append(
                    spectral.convolution(layer, side) if isinstance(layer, Conv2d) else layer
                )
        stages.append(lambda features: _channels_last(features.permute(2, 3, 0, 1)))
        return [*stages, self.layers[_WIDE_LAYERS:]]

    def _aligned_stages(self) -> list[Stage]:
        """Tensor cores want channels in eights, so zero weights fill each layer up."""
        stages: list[Stage] = [lambda font: _channels_last(F.pad(font, (0,) * 5 + (-LETTERS % 8,)))]
        for layer in self.layers:
            if isinstance(layer, Conv2d) and layer.bias is not None:
                inputs, outputs = -layer.in_channels % 8, -layer.out_channels % 8
                weight = _channels_last(F.pad(layer.weight, (0,) * 5 + (inputs, 0, outputs)))
                stages.append(
                    partial(convolve, weight=weight, bias=F.pad(layer.bias, (0, outputs)))
                )
            elif isinstance(layer, nn.Flatten) and layer.start_dim:
                stages.append(lambda features: features[:, : self.widths[-1]].flatten(1))
            else:
                stages.append(layer)
        return stages


def _channels_last(images: Tensor) -> Tensor:
    return images.contiguous(memory_format=torch.channels_last)


class SegNet(nn.Module):
    """The encoder's blocks with batch norm, mirrored by a decoder that reuses pooling indices."""

    def __init__(self, widths: Sequence[int], channels: int, results: int) -> None:
        super().__init__()
        self.encoder, self.decoder = nn.ModuleList(), nn.ModuleList()
        for block in _blocks(channels, widths):
            down: list[nn.Module] = []
            up: list[nn.Module] = []
            for inputs, outputs, kernel in block:
                down += nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2), *_finish(outputs)
                is_output = not up and not self.decoder
                back = nn.ConvTranspose2d(
                    outputs, results if is_output else inputs, kernel, padding=kernel // 2
                )
                up = [back, *([] if is_output else _finish(inputs)), *up]
            self.encoder.append(nn.Sequential(*down))
            self.decoder.append(nn.Sequential(*up))

    def forward(self, font: Tensor) -> Tensor:
        features, pools = self.encoder[0](font), []
        for block in self.encoder[1:]:
            pooled, indices = F.max_pool2d(features, 2, return_indices=True)
            pools.append((indices, features.shape[2:]))
            features = block(pooled)
        for block in self.decoder[:0:-1]:
            indices, size = pools.pop()
            features = F.max_unpool2d(block(features), indices, [2, 2], output_size=size)
        return self.decoder[0](features)


def _finish(width: int) -> list[nn.Module]:
    return [nn.BatchNorm2d(width), Softplus()]
