"""The paper's experiments, and the comparison of energies with feed-forward networks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from tqdm.auto import tqdm

from helpers.fonts.datasets import load_fonts
from helpers.hardware import default_device
from helpers.spen.evaluation import COUNTS, FIXED_COUNTS, evaluate, iou_by_steps
from helpers.spen.fitting import prepare
from helpers.studies import Study
from helpers.tables import Row
from helpers.training import Run, run_together

SEEDS = (0, 1, 2)
SHORT: dict[str, Any] = {"steps": 400, "batch": 16, "checks": 1}
#: For a CPU: narrow networks, batch 8, and four counts.
REDUCED_WIDTHS = {"paper": (16, 32, 32, 48), "autoencoder": (16, 32, 32, 48), "best": (32, 32)}
_RUNS_PER_GPU = 6


@dataclass(frozen=True)
class Trial:
    label: str
    preset: str
    settings: dict[str, Any] = field(default_factory=dict)
    seeds: Sequence[int] = SEEDS
    masks: int = 1


def _ablations() -> Iterator[Trial]:
    changes: dict[str, dict[str, Any]] = {"reference": {}}
    changes |= {f"T = {steps}": {"inference_steps": steps} for steps in (1, 2, 5)}
    # Compress leaves zeros as they are, so that pair is the reference itself.
    for init, compress in product(("random", "average", "autoencoder"), (False, True)):
        changes[f"{init} start{', Compress' * compress}"] = {"init": init, "compress": compress}
    changes["beta = 25"] = {"beta": 25}
    changes["no dropout"] = {"dropout": (0, 0)}
    changes["full gradients"] = {"gradients": "full"}
    for label, change in changes.items():
        yield Trial(label, "paper", SHORT | change)
    for count in FIXED_COUNTS:
        yield Trial(f"fixed at {count}", "paper", SHORT | {"visible_count": count}, (0,))


def _rates() -> Iterator[Trial]:
    for inner, outer in product((0.1, 1, 10, 100, 1000), (2e-4, 2e-3, 2e-2)):
        settings = SHORT | {"steps": 300, "inner_rate": inner, "rate": outer}
        yield Trial(f"inner {inner}, outer {outer}", "paper", settings, (0,))


def _autoencoders() -> Iterator[Trial]:
    settings = SHORT | {"steps": 500, "batch": 32}
    yield Trial("mixed", "autoencoder", settings, (0,), masks=100)
    for count in COUNTS:
        yield Trial(
            f"fixed at {count}", "autoencoder", settings | {"visible_count": count}, (0,), 100
        )


def block_passes(depths: tuple[int, int], mean_steps: float) -> float:
    """A training step's arithmetic, in forward passes of one block. An energy step costs twice."""
    return 3 * depths[0] + 6 * depths[1] * mean_steps


def _sets() -> Iterator[Trial]:
    """One body of four blocks, used in six ways, each for the same training arithmetic."""
    for label, depths, most, random, seeds in (
        ("feed-forward", (4, 0), 0, False, SEEDS),
        ("energy, T = 1", (0, 4), 1, False, SEEDS),
        ("energy, T = 2", (0, 4), 2, False, (0,)),
        ("energy, T = 1 to 3", (0, 4), 3, True, (0,)),
        ("guess + energy, T = 1", (3, 1), 1, False, SEEDS),
        ("guess + energy, T = 1 to 3", (3, 1), 3, True, (0,)),
    ):
        steps = round(9_000 / block_passes(depths, (1 + most) / 2 if random else most))
        settings = SHORT | {"widths": (96, 96), "depths": depths, "dropout": (0, 0), "rate": 4e-3}
        settings |= {"inference_steps": most, "random_steps": random, "steps": steps, "warmup": 30}
        settings |= {"extra_share": 0, "compile": False, "views": 1}
        yield Trial(label, "best", settings, seeds)


EXPERIMENTS = {
    "ablations": _ablations,
    "rates": _rates,
    "autoencoders": _autoencoders,
    "sets": _sets,
}


def run_experiment(study: Study) -> Iterator[Row]:
    """Train and score every trial, several at a time on a GPU."""
    fonts, trials = load_fonts(study.dataset), {}
    todo = [(trial, seed) for trial in EXPERIMENTS[study.name]() for seed in trial.seeds]
    if study.reduced:
        todo = [run for run in todo if run[0].settings.get("visible_count", 1) in FIXED_COUNTS]
    autoencoder = None
    if any(trial.settings.get("init") == "autoencoder" for trial, _ in todo):
        autoencoder = study.train("initialiser", "autoencoder", fonts, progress=False, **SHORT)

    def runs() -> Iterator[Run]:
        for trial, seed in todo:
            settings = trial.settings | {"seed": seed}
            if study.reduced:
                settings |= {"widths": REDUCED_WIDTHS[trial.preset], "batch": 8}
            folder = study.folder(f"{trial.label}, seed {seed}")
            run = prepare(
                trial.preset, fonts, folder, autoencoder=autoencoder, progress=False, **settings
            )
            trials[run] = trial
            yield run

    width = _RUNS_PER_GPU if default_device().type == "cuda" else 1
    for run, error in tqdm(run_together(runs(), width), study.name, len(todo), unit="run"):
        trial, test = trials.pop(run), fonts.require("test").glyphs
        fixed = trial.settings.get("visible_count")
        counts = [fixed] if fixed else FIXED_COUNTS if study.reduced else COUNTS
        row = {"label": trial.label, "seed": run.recipe.seed, "runs_at_once": width} | run.record
        row |= evaluate(
            run.model, test, min(trial.masks, 10) if study.reduced else trial.masks, counts
        ).summary()
        if trial.preset == "best":
            some = test[:: 6 if study.reduced else 1]
            row["iou_by_steps"] = iou_by_steps(
                run.model, some, [5] if study.reduced else COUNTS[::8]
            )
        yield row | {"ended": row["ended"] or (error and "diverged")}
