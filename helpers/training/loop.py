"""Train, score, stop early, checkpoint and resume."""

import json
import math
import os
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import filelock
import torch
import torch.distributed as dist
from torch import Tensor
from tqdm.auto import tqdm

from helpers.errors import InputError, TrainingError
from helpers.files import Pathlike
from helpers.hardware import describe
from helpers.storage import MODEL_FILE, StoredModel, read_tensors, save_model, write_tensors
from helpers.training.recipe import Recipe, Task, step_generator
from helpers.training.stepper import Stepper

CHECKPOINT_FILE = "checkpoint.safetensors"
CHECKPOINT_SECONDS = 15.0
_LOSS_EVERY = 25  # reading the loss waits for the device
_EXPLOSION = 1e3


class Run:
    """One training run. With a `folder` it is resumable, and keeps its best model there."""

    def __init__(
        self,
        model: StoredModel,
        task: Task,
        recipe: Recipe,
        folder: Pathlike | None = None,
        progress: bool = True,
    ) -> None:
        self.model, self.task, self.recipe = model, task, recipe
        self.folder = None if folder is None else Path(folder).expanduser()
        self.leader = int(os.environ.get("RANK", 0)) == 0
        self.progress = progress and self.leader
        settings = asdict(model.config) | asdict(recipe) | task.description
        self.record: dict[str, Any] = {
            "settings": json.loads(json.dumps(settings)),
            "hardware": describe(model.device),
            "step": 0,
            "seconds": 0.0,
            "history": [],
            "ended": None,
        }
        self.best = self._weights()

    def finish(self) -> Any:
        """Train to the end and return the model, with the weights that validated best."""
        for _, error in run_together([self]):
            if error:
                raise error
        return self.model

    def steps(self) -> Generator[None, None, None]:
        """Train, yielding after each step so that runs can share a GPU."""
        with ExitStack() as stack:
            self._join_ranks(stack)
            self._claim_folder(stack)
            stepper = Stepper(self.model, self.task, self.recipe)
            self._resume(stepper)
            bar = tqdm(
                total=self.recipe.steps,
                initial=self.record["step"],
                unit="step",
                disable=not self.progress,
                mininterval=1,
            )
            try:
                yield from self._train(stepper, stack.enter_context(bar))
            finally:
                self.model.load_state_dict(self.best)
                self.model.eval().record = self.record

    def _train(self, stepper: Stepper, bar: tqdm) -> Iterator[None]:
        record, recipe = self.record, self.recipe
        check_at = {math.ceil(recipe.steps * n / recipe.checks) for n in range(recipe.checks + 1)}
        clock = saved = time.perf_counter()
        self.model.train()
        while not record["ended"]:
            torch.default_generator.set_state(
                step_generator(recipe.seed, record["step"], 2).get_state()
            )
            loss = stepper(record["step"])
            record["step"] += 1
            checking = record["step"] in check_at
            if checking or record["step"] % _LOSS_EVERY == 1:
                value = self._watch(loss)
                if checking:
                    self._check(value)
                    bar.set_postfix(validation=f"{record['history'][-1]['validation']:.1f}")
            now = time.perf_counter()
            record["seconds"], clock = record["seconds"] + now - clock, now
            if record["ended"] or now - saved > CHECKPOINT_SECONDS:
                self._save(stepper)
                saved = now
            bar.update()
            yield
        if record["ended"] == "stalled":
            self._fail(
                f"stalled: after {record['step']} steps its validation score is no better than a "
                f"trivial guess ({self.task.floor:.1f}). Try another rate or inner_rate"
            )

    def _watch(self, loss: Tensor) -> float:
        if dist.is_initialized():
            dist.all_reduce(loss)  # so that all ranks stop together
            loss = loss / dist.get_world_size()
        value = loss.item()
        first = self.record.setdefault("first_loss", value)
        if not abs(value) < _EXPLOSION * max(abs(first), 1):
            self._fail(
                f"diverged: the loss is {value:.3g} at step {self.record['step']}. "
                "Lower rate or inner_rate"
            )
        return value

    def _check(self, loss: float) -> None:
        record, history = self.record, self.record["history"]
        with torch.no_grad(), ExitStack() as stack:
            if self.recipe.compile:
                stack.enter_context(torch.compiler.set_stance("force_eager"))
            scores = torch.tensor(self.task.scores(self.model.eval()), device=self.model.device)
        self.model.train()
        if dist.is_initialized():
            dist.broadcast(scores, 0)
        train, validation = scores.nan_to_num(-1e9).tolist()
        history.append(
            {"step": record["step"], "loss": loss, "train": train, "validation": validation}
        )
        best = max(history, key=lambda check: check["validation"])
        record["validation"] = best["validation"]
        if best is history[-1]:
            self.best = self._weights()
        record["ended"] = stop_reason(history, self.recipe, self.task.floor)

    def _weights(self) -> dict[str, Tensor]:
        return {name: tensor.clone() for name, tensor in self.model.state_dict().items()}

    def _fail(self, cause: str) -> None:
        self._save_best()
        place = f" The best model so far is in {self.folder}." if self.folder else ""
        raise TrainingError(f"Training {cause}.{place}")

    def _join_ranks(self, stack: ExitStack) -> None:
        if (ranks := int(os.environ.get("WORLD_SIZE", 1))) == 1:
            return
        if self.recipe.batch % ranks:
            raise InputError(f"batch={self.recipe.batch} does not divide among {ranks} ranks.")
        dist.init_process_group("nccl" if self.model.device.type == "cuda" else "gloo")
        stack.callback(dist.destroy_process_group)

    def _claim_folder(self, stack: ExitStack) -> None:
        if self.folder and self.leader:
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(filelock.FileLock(self.folder / ".lock", timeout=0))
            except filelock.Timeout as error:
                raise InputError(f"Another run is training in {self.folder}.") from error
            for leftover in self.folder.glob(".*.partial"):
                leftover.unlink()

    def _resume(self, stepper: Stepper) -> None:
        paths = [self.folder / name for name in (CHECKPOINT_FILE, MODEL_FILE) if self.folder]
        if not (path := next(filter(Path.exists, paths), None)):
            return
        tensors, header = read_tensors(path)
        ours, theirs = self.record["settings"], header["record"].get("settings", {})
        if changed := [f"{k}={theirs.get(k)}" for k in ours if ours[k] != theirs.get(k, ours[k])]:
            raise InputError(
                f"{self.folder} holds a run with other settings ({', '.join(changed[:4])}). "
                "Choose a new folder, or delete that one."
            )
        if path.name == MODEL_FILE:
            if not header["record"].get("ended"):
                raise InputError(
                    f"{self.folder} holds a model but no checkpoint. Choose a new folder."
                )
            self.record, self.best = header["record"], tensors
            return

        def part(prefix: str) -> dict[str, Tensor]:
            return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

        self.record, self.best = header["record"], part("best.")
        self.model.load_state_dict(part("model."))
        stepper.restore(part("optimiser."))

    def _save(self, stepper: Stepper) -> None:
        """Checkpoint a run under way; of one that has ended, only the best model is needed."""
        if not (self.folder and self.leader):
            return
        if self.record["ended"]:
            self._save_best()
            (self.folder / CHECKPOINT_FILE).unlink(missing_ok=True)
            return
        parts = {"model": self.model.state_dict(), "best": self.best, "optimiser": stepper.state()}
        tensors = {f"{part}.{k}": v for part, named in parts.items() for k, v in named.items()}
        write_tensors(self.folder / CHECKPOINT_FILE, tensors, {"record": self.record})
        if self.record["history"]:
            self._save_best()

    def _save_best(self) -> None:
        if self.folder and self.leader:
            self.model.record = self.record
            save_model(self.model, self.folder, weights=self.best)


def stop_reason(history: list[dict[str, float]], recipe: Recipe, floor: float) -> str | None:
    """Why a run with these checks is over: "completed", "overfitting" or "stalled"; else None."""
    scores = [check["validation"] for check in history]
    best, earlier = max(scores), scores[: -recipe.patience]
    step = history[-1]["step"]
    stuck = step == recipe.steps or (earlier and best < max(earlier) + 0.1)
    # A handful of steps is a smoke test, and says nothing about stalling.
    if stuck and best < floor and step >= 200:
        return "stalled"
    if step == recipe.steps:
        return "completed"
    gap = max(check["train"] for check in history) - best
    return "overfitting" if earlier and best == max(earlier) and gap >= recipe.gap else None


def run_together(runs: Iterable[Run], width: int = 1) -> Iterator[tuple[Run, TrainingError | None]]:
    """Finish the runs, `width` at a time on a CUDA stream each, and yield each as it ends."""
    waiting = iter(runs)
    slots: dict[int, tuple[Run, Iterator[None]]] = {}
    streams: dict[int, torch.cuda.Stream] = {}
    with torch.random.fork_rng([]), ExitStack() as stack:
        while True:
            for slot in range(width):
                if slot not in slots and (fresh := next(waiting, None)):
                    slots[slot] = fresh, stack.enter_context(closing(fresh.steps()))
                    if fresh.model.device.type == "cuda":
                        torch.cuda.set_device(fresh.model.device)
                        torch.cuda.manual_seed(fresh.recipe.seed)
                        torch.cuda.synchronize()
                        streams.setdefault(slot, torch.cuda.Stream())
            if not slots:
                return
            for slot, (run, steps) in list(slots.items()):
                try:
                    with ExitStack() as on_stream:
                        if slot in streams:
                            on_stream.enter_context(torch.cuda.stream(streams[slot]))
                        next(steps)
                except (StopIteration, TrainingError) as end:
                    del slots[slot]
                    if slot in streams:
                        streams[slot].synchronize()
                    yield run, end if isinstance(end, TrainingError) else None
