"""Unrolled gradient descent on an energy (Eq. 5), and its loss (Eq. 4).

Fonts, images and tables all go through `unroll`. Lower energy means a better sample.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

#: Whole samples (B, ...), visible and hidden parts in their places, to energies (B,).
Energy = Callable[[Tensor], Tensor]


def gradient(energy: Energy, point: Tensor) -> Tensor:
    """The energy's gradient at `point`; itself differentiable unless gradients are off."""
    if torch.compiler.is_compiling():
        return torch.func.grad(lambda z: energy(z).sum())(point)
    training = torch.is_grad_enabled()
    with torch.enable_grad():
        if not (training and point.requires_grad):
            point = point.detach().requires_grad_()
        return torch.autograd.grad(energy(point).sum(), point, create_graph=training)[0]


def unroll(
    energy: Energy,
    data: Tensor,
    visible: Tensor,
    start: Tensor,
    steps: int,
    rate: float | Tensor,
    *,
    detach: bool = False,
    mirror: bool = False,
    bounded: bool = True,
) -> list[Tensor]:
    r"""The iterates l_1 .. l_T of l_t = l_{t-1} - rate * grad_l E(x, sigmoid(l_{t-1})).

    Args:
        energy: E. It sees `data` where `visible`, and the current estimate elsewhere.
        data: x, of shape (B, ...). Its hidden entries are never read.
        visible: Any bool mask that broadcasts over `data`.
        start: The initial logits l_0.
        steps: T.
        rate: The inner learning rate.
        detach: Cut the graph between steps, as the paper's code does. Eq. 5 does not.
        mirror: Step along the gradient with respect to sigmoid(l), which never saturates.
        bounded: If false, descend on the values themselves, with no sigmoid.

    Example:
        >>> bowl = lambda z: (z - 3).square().sum(1) / 2
        >>> x, visible = torch.zeros(1, 2), torch.tensor([True, False])
        >>> unroll(bowl, x, visible, x, 2, 0.5, bounded=False)
        [tensor([[0.0000, 1.5000]]), tensor([[0.0000, 2.2500]])]
    """
    iterates, logits = [], start
    for step in range(steps):
        if detach and step:
            logits = logits.detach()
        estimate = logits.sigmoid() if bounded else logits
        slope = gradient(energy, torch.where(visible, data, estimate))
        if bounded and not mirror:
            slope = slope * (estimate * (1 - estimate))
        logits = logits - slope * (rate * ~visible)
        iterates.append(logits)
    return iterates


def trained_iterates(iterates: list[Tensor]) -> list[Tensor]:
    """Of l_0 .. l_T, those that the loss scores. A learned first guess counts as one of them."""
    return iterates if iterates[0].requires_grad else iterates[1:]


def weighted_loss(losses: Sequence[Tensor]) -> Tensor:
    """Eq. 4: the mean over t of L_t / (T - t + 1), which favours the later iterates."""
    count = len(losses)
    return torch.stack([loss / (count - t) for t, loss in enumerate(losses)]).mean(0)


def compress(logits: Tensor) -> Tensor:
    """Eq. 6: scale each image (..., H, W) into [-1, 1], where the sigmoid is steep."""
    return logits / logits.abs().amax((-2, -1), keepdim=True).clamp(min=1e-12)
