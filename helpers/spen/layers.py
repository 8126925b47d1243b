"""Layers for energies, whose input gradient is itself differentiated in training.

They compute what torch's own layers do, with second derivatives that cost less.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class _Convolve(torch.autograd.Function):
    """Its input gradient is a transposed convolution, which has fast kernels of its own.

    Autograd's generic double backward would use a convolution whose filter is a whole image.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, stride: int) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.stride, ctx.padding = stride, (weight.shape[2] - 1) // 2
        return F.conv2d(x, weight, bias, stride, ctx.padding)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), stride, padding = ctx.saved_tensors, ctx.stride, ctx.padding
        # A pass that builds a graph is an inference step, which wants only the input's gradient.
        if torch.is_grad_enabled():
            spare = [(side + 2 * padding - weight.shape[2]) % stride for side in x.shape[2:]]
            slope = F.conv_transpose2d(upstream, weight, None, stride, padding, spare)
            return slope, None, None, None
        geometry = [stride] * 2, [padding] * 2, [1, 1], False, [0, 0], 1
        slopes = torch.ops.aten.convolution_backward(
            upstream, x, weight, [len(weight)], *geometry, ctx.needs_input_grad[:3]
        )
        return *slopes, None


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None, stride: int = 1) -> Tensor:
    """A convolution padded to keep the size, or to halve it at stride 2."""
    if torch.is_autocast_enabled(x.device.type):
        x, weight, bias = x.bfloat16(), weight.bfloat16(), bias if bias is None else bias.bfloat16()
    return _Convolve.apply(x, weight, bias, stride)


class Conv2d(nn.Conv2d):
    def __init__(
        self, inputs: int, outputs: int, kernel: int, stride: int = 1, bias: bool = True
    ) -> None:
        super().__init__(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=bias)

    def forward(self, input: Tensor) -> Tensor:
        if self.training and not torch.compiler.is_compiling():
            return convolve(input, self.weight, self.bias, self.stride[0])
        return super().forward(input)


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
