"""The headline timings, each beside the paper's recipe in plain float32 autograd."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext

import torch

from helpers.fonts.datasets import Fonts, load_fonts
from helpers.hardware import default_device
from helpers.masks import random_masks
from helpers.models import load_model
from helpers.presets import prepare
from helpers.spen.evaluation import evaluate
from helpers.studies import Study
from helpers.studies.plain import BATCH, PlainSpen
from helpers.tables import Row
from helpers.training import step_generator
from helpers.training.stepper import Stepper

CPU = torch.device("cpu")
# Runs the command, then prints its peak memory in MB (on Linux). getrusage would report this
# process's own peak, which a child inherits.
_MEASURED = (
    "import atexit, re, runpy; "
    "peak = lambda: int(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1]); "
    "atexit.register(lambda: print(peak() >> 10)); "
    "runpy.run_module('helpers.cli', run_name='__main__')"
)


def seconds(*jobs: Callable[[], object], repeats: int = 5, warm_up: int = 1) -> list[float]:
    """The median time of each job. They take turns, so that drift in the machine hits all alike."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(warm_up + repeats):
        for job, found in zip(jobs, times):
            start = time.perf_counter()
            job()
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            found.append(time.perf_counter() - start)
    return [statistics.median(found[warm_up:]) for found in times]


def time_command(*arguments: object) -> tuple[float, int]:
    """Wall seconds and peak megabytes of one `spen` command."""
    start = time.perf_counter()
    command = [sys.executable, "-c", _MEASURED, *map(str, arguments)]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - start, int(output.split()[-1])


def _row(label: str, baseline: float, ours: float) -> Row:
    return {
        "label": label,
        "baseline_seconds": baseline,
        "seconds": ours,
        "ratio": baseline / ours,
        "seed": 0,
    }


def _training_step(fonts: Fonts, device: torch.device) -> Row:
    glyphs = fonts.train.glyphs[:BATCH].to(device)
    visible = random_masks(BATCH, None, step_generator(0)).to(device)
    plain, run = PlainSpen(device), prepare("paper-adamw", fonts)
    stepper, steps = Stepper(run.model, run.task, run.recipe), iter(range(1000))
    on_gpu = device.type == "cuda"
    with torch.cuda.stream(torch.cuda.Stream()) if on_gpu else nullcontext():
        jobs = (lambda: plain.train_step(glyphs, visible)), (lambda: stepper(next(steps)))
        times = seconds(*jobs, repeats=20 if on_gpu else 5, warm_up=4 if on_gpu else 1)
    return _row("a training step of the paper's network and recipe", *times)


def throughput(study: Study) -> Iterator[Row]:
    yield _training_step(load_fonts(study.dataset), default_device())


def benchmark(study: Study) -> Iterator[Row]:
    from helpers.views.explorer import Explorer

    fonts = load_fonts(study.dataset)
    yield (step := _training_step(fonts, default_device()))
    with tempfile.TemporaryDirectory() as folder:
        wall, megabytes = time_command(
            "train", "--preset", "fast", "--dataset", study.dataset, "--out", folder
        )
        model = load_model(folder)
    row = _row(
        "spen train --preset fast, against 20 baseline steps", 20 * step["baseline_seconds"], wall
    )
    yield (
        row
        | {"megabytes": megabytes}
        | evaluate(model, fonts.test.glyphs).summary()
        | {"settings": model.record["settings"]}
    )

    plain, glyphs = PlainSpen(CPU), fonts.test.glyphs[:144]
    visible = random_masks(len(glyphs), None, step_generator(0))
    for label, count, calls in (("completing one font", 1, 20), ("completing 144 fonts", 144, 1)):

        def job(completer: object, count: int = count, calls: int = calls) -> Callable[[], object]:
            batches = list(zip(glyphs[:count].split(BATCH), visible[:count].split(BATCH))) * calls
            return lambda: [completer.complete(*batch) for batch in batches]  # type: ignore[attr-defined]

        yield _row(label, *(total / calls for total in seconds(job(plain), job(model), repeats=3)))
    explorer = Explorer(fonts.test, {"fast": model})
    (click,) = seconds(explorer.random_mask.click, repeats=20)
    yield {"label": "the explorer's answer to a click, in the kernel", "seconds": click}
