"""Run a notebook over a grid of parameters with papermill, locally or on a Dask cluster."""

import ast
import hashlib
import json
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
import papermill
from tqdm.auto import tqdm

from helpers.errors import InputError, check_choice
from helpers.files import write_atomically
from helpers.settings import parse_yaml

MAX_RUNS = 10_000
MAX_GRID_BYTES = 2**20
Parameters = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    """The files that a run made, by relative path, and why it failed if it did."""

    files: dict[str, bytes]
    error: str | None


def read_grid(path: Path) -> tuple[Path, list[Parameters]]:
    """The notebook and each run's parameters. Every mistake is found here, before anything runs."""
    if path.stat().st_size > MAX_GRID_BYTES:
        raise InputError(f"{path} is over 1 MB, which is too large for a grid.")
    plan = parse_yaml(path.read_bytes())
    if not isinstance(plan, dict):
        raise InputError(f"{path} must be a mapping, with `notebook:` and `grid:`.")
    for key in plan:
        check_choice(f"key in {path.name}:", key, ("notebook", "grid", "fixed"))
    grid, fixed = plan.get("grid"), plan.get("fixed") or {}
    if not (
        isinstance(plan.get("notebook"), str)
        and grid
        and isinstance(grid, dict)
        and isinstance(fixed, dict)
    ):
        raise InputError(
            f"{path} needs `notebook: FILE`, and lines of `name: [values]` under `grid:`."
        )
    places = [folder / Path(plan["notebook"]).expanduser() for folder in (path.parent, Path())]
    if not (notebook := next(filter(Path.is_file, places), None)):
        raise InputError(
            f"There is no notebook {plan['notebook']} beside {path.name} or in this folder."
        )
    if both := grid.keys() & fixed.keys():
        raise InputError(f"{both.pop()} is under both `grid:` and `fixed:`. Keep one.")
    axes = {name: values if isinstance(values, list) else [values] for name, values in grid.items()}
    axes |= {name: [value] for name, value in fixed.items()}
    defaults = _defaults(notebook)
    for name, values in axes.items():
        check_choice(
            f"parameter of {notebook.name}:", name, [key for key in defaults if key != "output_dir"]
        )
        for value in values:
            _check_type(name, value, defaults[name])
    if not 0 < (count := prod(map(len, axes.values()))) <= MAX_RUNS:
        raise InputError(f"The grid has {count} runs; it must have 1 to {MAX_RUNS}.")
    return notebook, [dict(zip(axes, values)) for values in product(*axes.values())]


def _defaults(notebook: Path) -> dict[str, Any]:
    try:
        found = papermill.inspect_notebook(str(notebook))
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise InputError(f"{notebook} is not a readable notebook ({error}).") from error
    if "output_dir" not in found:
        raise InputError(f"{notebook} needs a cell tagged `parameters` that sets output_dir.")

    def literal(source: str) -> Any:
        try:
            return ast.literal_eval(source)
        except (ValueError, SyntaxError):
            return None

    return {name: literal(entry["default"]) for name, entry in found.items()}


def _check_type(name: str, value: Any, default: Any) -> None:
    kinds = {int: "a number", float: "a number", bool: "true or false", str: "text", list: "a list"}
    wanted = kinds.get(type(default))
    if wanted and kinds.get(type(value)) != wanted:
        raise InputError(
            f"{name} takes {wanted}, as in its default {default!r}, not {value!r}. "
            "Write several values as [a, b], and put text in quotes."
        )


def execute(notebook: str, name: str, parameters: Parameters) -> Outcome:
    """One run. All goes in and out by value, so a worker needs no shared disk."""
    with tempfile.TemporaryDirectory() as scratch:
        source, folder, error = Path(scratch, name), Path(scratch, "run"), None
        source.write_text(notebook, "utf-8")
        folder.mkdir()
        try:
            given = parameters | {"output_dir": str(folder)}
            papermill.execute_notebook(source, folder / name, given, progress_bar=False)
        except papermill.PapermillExecutionError as failure:
            error = f"{failure.ename}: {failure.evalue}"
        except RuntimeError as failure:  # the kernel died
            error = str(failure)
        files = {
            p.relative_to(folder).as_posix(): p.read_bytes()
            for p in folder.rglob("*")
            if p.is_file()
        }
    return Outcome(files, error)


def _outcomes(
    notebook: Path, runs: dict[str, Parameters], scheduler: str | None
) -> Iterator[tuple[str, Outcome]]:
    text = notebook.read_text("utf-8")
    if scheduler is None:
        yield from ((name, execute(text, notebook.name, given)) for name, given in runs.items())
        return
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise InputError(
            '--scheduler needs Dask. In a clone, run: pip install ".[dask]"'
        ) from error
    with Client(scheduler, timeout=10) as client:
        names = {
            client.submit(execute, text, notebook.name, given, pure=False): name
            for name, given in runs.items()
        }
        for future in as_completed(names):
            try:  # the scheduler gives a dead worker's runs to another
                yield names[future], future.result()
            except Exception as error:
                yield names[future], Outcome({}, repr(error))
            future.release()


def sweep(
    grid: Path, out: Path | None = None, scheduler: str | None = None
) -> tuple[Path, list[str]]:
    """Run what is not yet finished. Returns the table's path, and a line for each failed run."""
    notebook, plan = read_grid(grid)
    out = out or Path("results", grid.stem)
    code = [c.source for c in nbformat.read(notebook, 4).cells if c.cell_type == "code"]
    runs = {_run_name(given, code): given for given in plan}
    todo = {name: given for name, given in runs.items() if not (out / name / "finished").exists()}
    table, failures = out / "results.csv", []
    rows = {name: _row(out / name, given) for name, given in runs.items()}
    _write_table(table, rows)
    outcomes = _outcomes(notebook, todo, scheduler)
    for name, outcome in tqdm(outcomes, notebook.stem, len(todo), unit="run"):
        for file, content in outcome.files.items():
            write_atomically(out / name / file, content)
        if outcome.error:
            failures.append(f"  {name}: {outcome.error}")
        else:
            write_atomically(out / name / "finished", json.dumps(runs[name]))
        rows[name] = _row(out / name, runs[name], outcome.error)
        _write_table(table, rows)
    return table, failures


def _run_name(parameters: Parameters, code: list[str]) -> str:
    """Readable, and the same only for the same parameters and the same notebook code."""
    ordered = sorted(parameters.items())
    digest = hashlib.sha256(json.dumps([ordered, code]).encode()).hexdigest()[:10]
    label = re.sub(r"[^\w=.,-]+", "_", ",".join(f"{k}={v}" for k, v in ordered), flags=re.ASCII)
    return f"{label[:80]}-{digest}"


def _row(folder: Path, given: Parameters, error: str | None = None) -> dict[str, Any]:
    finished, metrics = (folder / "finished").exists(), folder / "metrics.json"
    status = "finished" if finished else "failed" if error else "waiting"
    row = {"run": folder.name, "status": status, "error": error} | given
    if finished and metrics.exists():
        found = json.loads(metrics.read_bytes())
        row |= {f"metric_{key}" if key in row else key: value for key, value in found.items()}
    return {key: _as_text(value) for key, value in row.items()}


def _write_table(table: Path, rows: dict[str, dict[str, Any]]) -> None:
    write_atomically(table, pd.DataFrame(list(rows.values())).to_csv(index=False))


def _as_text(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value
