"""The runs behind every committed table: `spen reproduce NAME`."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from helpers.errors import check_choice
from helpers.files import Pathlike
from helpers.hardware import default_device, describe
from helpers.presets import train
from helpers.tables import write_rows

#: Each table's module and function, and the data sets it covers unless told otherwise.
STUDIES = {
    "ablations": ("experiments", "run_experiment", ["dafont"]),
    "rates": ("experiments", "run_experiment", ["dafont"]),
    "autoencoders": ("experiments", "run_experiment", ["dafont"]),
    "sets": ("experiments", "run_experiment", ["dafont"]),
    "models": ("shipped", "letter_models", ["dafont"]),
    "designer": ("shipped", "designer", ["open", "dafont"]),
    "inpainting": ("images", "inpainting", ["glyphs", "faces", "mnist"]),
    "imputation": ("imputation", "imputation", ["bundled"]),
    "toys": ("toys", "toys", ["lines", "family"]),
    "pixels": ("images", "pixel_processes", ["mnist", "faces", "glyphs"]),
    "clouds": ("clouds", "clouds", ["glyphs", "shapes"]),
    "benchmark": ("benchmark", "benchmark", ["dafont"]),
    "throughput": ("benchmark", "throughput", ["dafont"]),
    "performance": ("performance", "performance", ["open"]),
}
REDUCED_STEPS = 300


@dataclass(frozen=True)
class Study:
    """One table's work on one data set. Its runs are kept under `out`, so a restart skips them."""

    name: str
    dataset: str
    out: Path
    reduced: bool = False

    def folder(self, label: str) -> Path:
        runs = f"{self.name}-{Path(self.dataset).name}{'-reduced' * self.reduced}"
        return self.out / "runs" / runs / label

    def train(self, label: str, preset: str, data: Any, **settings: Any) -> Any:
        shorter = {"steps": REDUCED_STEPS} if self.reduced else {}
        return train(preset, data, self.folder(label), **settings | shorter)


def reproduce(name: str, out: Pathlike, dataset: str | None = None, reduced: bool = False) -> Path:
    """Write the table `name` into `out`, and return its path."""
    check_choice("table", name, STUDIES)
    module, function, datasets = STUDIES[name]
    run = getattr(import_module(f"{__name__}.{module}"), function)
    table, rows = Path(out) / f"{name}.jsonl", []
    for data in [dataset] if dataset else datasets:
        about = {
            "dataset": Path(data).name,
            "reduced": reduced,
            "hardware": describe(default_device()),
        }
        for row in run(Study(name, data, Path(out), reduced)):
            rows.append(about | row)
            write_rows(table, rows)
    return table
