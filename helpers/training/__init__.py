"""The training loop that every model shares."""

from helpers.training.loop import Run, run_together
from helpers.training.recipe import (
    Preset,
    Recipe,
    Task,
    describe_data,
    epoch_indices,
    seeded,
    step_generator,
)

__all__ = [
    "Preset",
    "Recipe",
    "Run",
    "Task",
    "describe_data",
    "epoch_indices",
    "run_together",
    "seeded",
    "step_generator",
]
