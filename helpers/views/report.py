"""Where a notebook keeps its figures and metrics."""

import io
import json
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from IPython import display
from matplotlib.figure import Figure
from PIL import Image

from helpers.errors import InputError, check_number
from helpers.files import write_atomically
from helpers.pictures import png_bytes

STYLE: dict[Any, Any] = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "axes.prop_cycle": plt.cycler(
        color=["#1f5fd6", "#d62728", "#2a9d55", "#e08a00", "#7b4fc9", "#666666"]
    ),
}


class Report:
    """Checks the parameters that every notebook shares, and writes under `output_dir`."""

    def __init__(self, output_dir: str, seed: int) -> None:
        if not isinstance(output_dir, str) or not output_dir:
            raise InputError(f"output_dir must be a path, not {output_dir!r}. Pass it with -r.")
        check_number("seed", seed, 0, 2**32 - 1, whole=True)
        self.folder = Path(output_dir).expanduser()
        self.metrics: dict[str, Any] = {}
        self.record()
        plt.rcParams.update(STYLE)

    def record(self, **metrics: Any) -> None:
        """Add to metrics.json."""
        self.metrics |= {name: v.item() if hasattr(v, "item") else v for name, v in metrics.items()}
        write_atomically(self.folder / "metrics.json", json.dumps(self.metrics, indent=1) + "\n")

    def show(self, name: str, figure: Figure | Image.Image) -> None:
        """Save a figure as `name`.png and display it."""
        if isinstance(figure, Figure):
            buffer = io.BytesIO()
            figure.savefig(buffer, dpi=120, bbox_inches="tight")
            plt.close(figure)
            figure = Image.open(buffer)
        # A palette makes the file, and so the notebook, a third of the size.
        content = png_bytes(
            figure.convert("RGB").quantize(
                256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE
            )
        )
        write_atomically(self.folder / f"{name}.png", content)
        display.display(display.Image(content, alt=name.replace("_", " ")))
