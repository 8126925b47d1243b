"""The paper's 5x5 layers in the Fourier domain, where a CPU needs a fifth of the arithmetic.

A convolution is a product of discrete Fourier transforms. With Gauss's three-product rule for
complex numbers, every stage is a real matrix product: bfloat16 hardware runs it, and autograd
differentiates it twice at no extra cost. The transforms are nearly orthogonal, so rounding errors
do not grow. Images are laid out (H, W, B, C), which keeps each stage contiguous.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F


@cache
def _transforms(side: int, kernel: int, dtype: torch.dtype) -> list[Tensor]:
    """The matrices for: rows, columns, kernel taps, columns back, rows back."""
    size = side + kernel // 2  # one stretch of zeros pads both ends of a circular image
    turns = 2 * np.pi * np.arange(size)[:, None] / size
    cos, sin = np.cos(turns * np.arange(side)), np.sin(turns * np.arange(side))
    half = size // 2 + 1  # a real image's other frequencies are conjugates
    rows = np.stack([cos[:half], -sin[:half]], 1)
    repeats = np.where(2 * np.arange(half) % size, 2, 1)[:, None, None]
    a, b = np.hstack([cos, sin]), np.hstack([-sin, cos])
    waves = np.exp(1j * turns * (np.arange(kernel) - kernel // 2))
    spectrum = np.einsum("fj,gk->fgjk", waves[:half], waves)
    c, d = spectrum.real, spectrum.imag
    matrices = (
        rows.reshape(-1, side),
        np.vstack([a + b, a, b]),
        np.concatenate([c, d - c, c + d], 1).reshape(-1, kernel * kernel),
        np.vstack([a + b, b, -a]).T,
        (rows * repeats / size**2).reshape(-1, side).T,
    )
    return [torch.tensor(matrix).to(dtype).contiguous() for matrix in matrices]


def convolution(layer: nn.Conv2d, side: int) -> Callable[[Tensor], Tensor]:
    """What `layer` does to (side, side, B, C) images. Its kernels are transformed once, here."""
    dtype = torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32
    rows, columns, taps, columns_back, rows_back = _transforms(side, layer.kernel_size[0], dtype)
    weight = layer.weight.permute(2, 3, 1, 0).reshape(taps.shape[1], -1)
    kernels = (taps @ weight).view(len(taps), layer.in_channels, layer.out_channels)
    half = len(rows) // 2
    assert layer.bias is not None
    bias = layer.bias.to(dtype)

    def convolve(images: Tensor) -> Tensor:
        batch = images.shape[2]
        x = (rows @ images.reshape(side, -1)).view(half, 2 * side, -1)
        x = torch.bmm(columns.expand(half, -1, -1), x).view(len(taps), batch, -1)
        x = torch.bmm(x, kernels).view(half, len(columns), -1)
        x = torch.bmm(columns_back.expand(half, -1, -1), x).view(len(rows), -1)
        return (rows_back @ x).view(side, side, batch, -1) + bias

    return convolve


def max_pool(images: Tensor) -> Tensor:
    """2x2 pooling of (H, W, B, C), as one channels-last image with B x C channels."""
    pooled = F.max_pool2d(images.flatten(2)[None].permute(0, 3, 1, 2), 2)
    return pooled.permute(0, 2, 3, 1).squeeze(0).unflatten(2, images.shape[2:])
