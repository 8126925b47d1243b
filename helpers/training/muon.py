"""Muon (Jordan et al., 2024): momentum whose update is orthogonalised.

`torch.optim.Muon` takes no convolution kernels and cannot be captured in a CUDA graph.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push the singular values of (N, rows, columns) towards 1, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x


class Muon(torch.optim.Optimizer):
    """Updates are scaled to AdamW's typical size, so that one rate serves both."""

    def __init__(
        self, params: Iterable[Tensor], lr: Tensor, weight_decay: float, dtype: torch.dtype
    ) -> None:
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay, "momentum": 0.9})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        by_shape = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is not None:
                by_shape[weight.shape].append(weight)
        for shape, weights in by_shape.items():
            gradients, state = torch.stack([w.grad for w in weights]), self.state[weights[0]]
            if not state:
                state["momenta"] = torch.zeros_like(gradients)
            state["momenta"].lerp_(gradients, 1 - group["momentum"])
            ahead = gradients.lerp(state["momenta"], group["momentum"]).flatten(2)
            size = 0.2 * max(ahead.shape[1:]) ** 0.5
            updates = orthogonalise(ahead.to(self.dtype)).float() * (group["lr"] * size)
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_sub_(weights, updates.reshape(-1, *shape).unbind())
