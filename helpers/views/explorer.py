"""The mask explorer: choose what a model sees, and watch it complete the font."""

import base64
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import ipywidgets as widgets
import torch
from torch import Tensor

from helpers.fonts.bitmap import CAPITALS
from helpers.fonts.datasets import FontSplit
from helpers.masks import random_masks
from helpers.metrics import iou
from helpers.pictures import png_bytes
from helpers.spen.completers import Completer
from helpers.spen.model import Trace
from helpers.views.strips import error_strip, letter_strip, to_picture

_CELL, _LABEL = 32, 160


class Explorer(widgets.VBox):
    """Show it as the last line of a cell. `scores` holds the hidden letters' current IoU."""

    def __init__(
        self,
        fonts: FontSplit,
        models: Mapping[str, Completer],
        letters: str = "AEGRS",
        seed: int = 0,
    ) -> None:
        self.fonts, self.models = fonts, models
        self.generator, self.paused = torch.Generator().manual_seed(seed), False
        self.font = widgets.Dropdown(
            options=[(name, i) for i, name in enumerate(fonts.names)], description="Font"
        )
        self.model = widgets.Dropdown(options=list(models), description="Model")
        self.steps = widgets.IntSlider(1, min=0, max=8, description="Steps T")
        self.threshold = widgets.FloatSlider(
            0.5, min=0.05, max=0.95, step=0.05, description="Threshold"
        )
        self.count = widgets.BoundedIntText(
            5, min=1, max=25, description="Letters", layout={"width": "150px"}
        )
        self.random_mask = widgets.Button(description="Random mask", icon="random")
        small = {"width": f"{_CELL}px", "margin": "0", "padding": "0", "flex": "none"}
        self.toggles = [
            widgets.ToggleButton(c in letters, description=c, layout=small) for c in CAPITALS
        ]
        self.picture = widgets.HTML()
        self.scores: dict[str, float] = {}
        # Moving the threshold needs no new inference.
        self.infer: Callable[..., Trace] = lru_cache(maxsize=16)(self._infer)
        label = widgets.Label(
            "Visible letters", layout={"width": f"{_LABEL}px", "margin": "0", "flex": "none"}
        )
        rows = (
            [self.font, self.model, self.count, self.random_mask],
            [self.steps, self.threshold],
            [label, *self.toggles],
        )
        super().__init__([*map(widgets.HBox, rows), self.picture])
        self.model.observe(self._on_model, "value")
        self.random_mask.on_click(self._on_random)
        for control in (self.font, self.steps, self.threshold, *self.toggles):
            control.observe(self.redraw, "value")
        self._on_model()

    def _set_all(self, values: Mapping[Any, Any]) -> None:
        """Change several controls, and redraw once."""
        self.paused = True
        for control, value in values.items():
            control.value = value
        self.paused = False
        self.redraw()

    def _on_model(self, change: Any = None) -> None:
        steps = self.models[self.model.value].config.inference_steps
        self.steps.disabled = not steps
        self._set_all({self.steps: steps})

    def _on_random(self, button: Any) -> None:
        mask = random_masks(1, self.count.value, self.generator)[0]
        self._set_all(dict(zip(self.toggles, mask.tolist())))

    def _infer(self, model: str, font: int, shown: tuple[bool, ...], steps: int) -> Trace:
        return self.models[model].trace(self.fonts.glyphs[font][None], torch.tensor([shown]), steps)

    def redraw(self, change: Any = None) -> None:
        if self.paused:
            return
        shown, self.scores = tuple(toggle.value for toggle in self.toggles), {}
        if not any(shown):
            self.picture.value = "<p>Nothing is visible. Turn on at least one letter.</p>"
            return
        truth, visible = self.fonts.glyphs[self.font.value], torch.tensor(shown)
        trace = self.infer(self.model.value, self.font.value, shown, self.steps.value)
        ink = (trace.iterates[-1, 0] >= self.threshold.value).float()
        each = (100 * iou(ink, truth)).tolist()
        self.scores = {letter: score for letter, score, on in zip(CAPITALS, each, shown) if not on}
        numbers = (f"{self.scores[c]:.0f}" if c in self.scores else "" for c in CAPITALS)
        cells = "".join(
            f'<span style="width:{_CELL}px;text-align:center">{n}</span>' for n in numbers
        )
        mean = (
            f"{sum(self.scores.values()) / len(self.scores):.1f}" if self.scores else "none hidden"
        )
        rows = [
            ("Truth", _image(letter_strip(truth))),
            ("Completed", _image(letter_strip(ink, visible))),
            ("Errors", _image(error_strip(ink, truth))),
            (f"<b>IoU {mean}</b>", cells),
        ]
        for step, (iterate, energy) in enumerate(zip(trace.iterates[:, 0], trace.energies[:, 0])):
            name = f"Step {step}" + ("" if energy.isnan() else f", E = {energy:,.0f}")
            rows.append((name, _image(letter_strip(iterate, visible))))
        self.picture.value = (
            "".join(
                f'<div style="display:flex;align-items:center;width:max-content">'
                f'<span style="width:{_LABEL - 2}px">{name}</span>{content}</div>'
                for name, content in rows
            )
            + "<small>Blue: visible. Black: generated. Red: extra ink. Orange: missing ink.</small>"
        )


def _image(pixels: Tensor) -> str:
    encoded = base64.b64encode(png_bytes(to_picture(pixels))).decode()
    style = "image-rendering:pixelated;max-width:none"
    return f'<img src="data:image/png;base64,{encoded}" style="{style}">'
