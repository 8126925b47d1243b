"""The training loop that every model shares."""

from helpers.training.loop import Run, run_together
from helpers.training.recipe import Recipe, Task, epoch_indices, step_generator

__all__ = ["Recipe", "Run", "Task", "epoch_indices", "run_together", "step_generator"]
