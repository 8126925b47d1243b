"""One optimisation step: eager on the CPU, a replayed graph on CUDA, shared under torchrun."""

from collections import Counter

import torch
import torch.distributed as dist
from torch import Tensor, nn

from helpers.hardware import has_bfloat16, mixed_precision
from helpers.storage import StoredModel
from helpers.training.muon import Muon
from helpers.training.recipe import Recipe, Task

_EAGER_STEPS = 2  # cuDNN, the compiler and the optimisers settle before a capture


class _Objective(nn.Module):
    """The loss as a module's forward pass, which is what DistributedDataParallel wraps."""

    def __init__(self, model: StoredModel, task: Task) -> None:
        super().__init__()
        self.model, self.task = model, task

    def forward(self, *drawn: Tensor) -> Tensor:
        return self.task.loss(self.model, *drawn)


class Stepper:
    """Call it with a step number to train on that step's batch. It returns the loss."""

    def __init__(self, model: StoredModel, task: Task, recipe: Recipe) -> None:
        self.task, self.recipe, self.device = task, recipe, model.device
        self.weights = [weight for weight in model.parameters() if weight.requires_grad]
        self.objective: nn.Module = _Objective(model, task)
        if dist.is_initialized():
            # An energy's last biases may not affect its gradient, and then get none themselves.
            self.objective = nn.parallel.DistributedDataParallel(
                self.objective, find_unused_parameters=True
            )
        self.rate = torch.zeros((), device=self.device)
        self.optimisers = self._make_optimisers(model)
        self.visits: Counter[tuple[torch.Size, ...]] = Counter()
        self.graphs: dict[object, tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor]] = {}

    def _make_optimisers(self, model: nn.Module) -> list[torch.optim.Optimizer]:
        layers = nn.Linear, nn.Conv2d, nn.ConvTranspose2d
        matrices = [m.weight for m in model.modules() if isinstance(m, layers)]
        matrices = [weight for weight in matrices if weight.requires_grad]
        others = [w for w in self.weights if not any(w is matrix for matrix in matrices)]
        decay, muon = self.recipe.weight_decay, self.recipe.optimiser == "muon"
        adam = torch.optim.AdamW(
            others if muon else self.weights,
            self.rate,
            betas=(0.9, 0.99 if muon else 0.999),
            weight_decay=0 if muon else decay,
            fused=True,
            capturable=self.device.type == "cuda",
        )
        low = self.recipe.bfloat16 and has_bfloat16(self.device.type)
        dtype = torch.bfloat16 if low else torch.float32
        return [adam, Muon(matrices, self.rate, decay, dtype)] if muon else [adam]

    def __call__(self, step: int) -> Tensor:
        self.rate.fill_(self.recipe.rate_at(step))
        drawn = self.task.draw(step)
        if dist.is_initialized():
            drawn = tuple(part[dist.get_rank() :: dist.get_world_size()] for part in drawn)
        elif self.device.type == "cuda":
            return self._replay(drawn)
        return self._update([part.to(self.device) for part in drawn])

    def _update(self, drawn: list[Tensor]) -> Tensor:
        self.objective.zero_grad()
        with mixed_precision(self.device, self.recipe.bfloat16):
            loss = self.objective(*drawn)
        loss.backward()
        if self.recipe.clip:
            nn.utils.clip_grad_norm_(self.weights, self.recipe.clip, foreach=None)
        for optimiser in self.optimisers:
            optimiser.step()
        return loss.detach()

    def _replay(self, drawn: tuple[Tensor, ...]) -> Tensor:
        """These networks are small enough that launching kernels costs more than running them."""
        shapes = tuple(part.shape for part in drawn)
        self.visits[shapes] += 1
        if shapes not in self.graphs:
            inputs = [part.to(self.device) for part in drawn]
            if self.visits[shapes] <= _EAGER_STEPS:
                return self._update(inputs)
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
                self.graphs[shapes] = graph, inputs, self._update(inputs)
        graph, inputs, loss = self.graphs[shapes]
        for target, part in zip(inputs, drawn):
            target.copy_(part.contiguous().pin_memory(), non_blocking=True)
        graph.replay()
        return loss

    def state(self) -> dict[str, Tensor]:
        return {
            f"{number}.{index}.{name}": value
            for number, optimiser in enumerate(self.optimisers)
            for index, entry in optimiser.state_dict()["state"].items()
            for name, value in entry.items()
        }

    def restore(self, state: dict[str, Tensor]) -> None:
        for key, value in state.items():
            number, index, name = key.split(".")
            optimiser = self.optimisers[int(number)]
            weight = optimiser.param_groups[0]["params"][int(index)]
            # Fused AdamW needs each moment laid out in memory like its weight.
            like = (
                torch.empty_like(weight) if value.shape == weight.shape else value.to(self.device)
            )
            optimiser.state[weight][name] = like.copy_(value)
