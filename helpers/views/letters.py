"""Figures of fonts and their completions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import torch
from matplotlib.figure import Figure
from PIL import Image
from torch import Tensor

from helpers.fonts.bitmap import Glyph, PixelFont
from helpers.fonts.export import set_text
from helpers.metrics import iou, mean_over_hidden
from helpers.spen.model import Trace
from helpers.views.strips import BLACK, BLUE, WHITE, letter_strip, to_picture


def labelled_rows(rows: Sequence[tuple[str, Tensor]], width: float = 8.0) -> Figure:
    """Strips of equal size, one above another, each with its label."""
    pixels = torch.cat([strip for _, strip in rows])
    figure, axes = plt.subplots(figsize=(width + 1.5, width * len(pixels) / pixels.shape[1] + 0.1))
    axes.imshow(pixels, interpolation="auto")
    step = len(pixels) / len(rows)
    axes.set_yticks(
        step * (np.arange(len(rows)) + 0.5), [label for label, _ in rows], parse_math=False
    )
    axes.set(xticks=[], frame_on=False)
    axes.tick_params(length=0)
    return figure


def font_rows(glyphs: Tensor, labels: Sequence[str], visible: Tensor | None = None) -> Figure:
    masks: Any = [None] * len(glyphs) if visible is None else visible
    return labelled_rows(
        [(label[:26], letter_strip(*pair)) for label, *pair in zip(labels, glyphs, masks)]
    )


def completions(
    models: Mapping[str, Any], glyphs: Tensor, labels: Sequence[str], visible: Tensor
) -> Figure:
    """Each font, and under it each model's completion with its IoU."""
    rows = []
    for label, font, shown in zip(labels, glyphs.split(1), visible.split(1)):
        rows.append((label[:30], letter_strip(font[0]) // 2 + 127))
        for name, model in models.items():
            ink = model.complete(font, shown) >= 0.5
            score = 100 * mean_over_hidden(iou(ink.float(), font), shown).item()
            rows.append((f"{name}: {score:.0f}", letter_strip(ink[0], shown[0])))
    return labelled_rows(rows)


def iterates(trace: Trace, visible: Tensor) -> Figure:
    """The first font of a trace, step by step."""
    steps = enumerate(zip(trace.iterates[:, 0], trace.energies[:, 0]))
    return labelled_rows(
        [(f"t = {t}, E = {e:,.0f}", letter_strip(ink, visible[0])) for t, (ink, e) in steps]
    )


def text_lines(lines: Sequence[tuple[PixelFont, str, str]], zoom: int = 3) -> Image.Image:
    """For each (font, text, drawn characters): the text, with what was drawn in blue."""
    pages, palette = [], torch.stack([WHITE, BLACK, BLUE]).byte().numpy()
    for font, text, drawn in lines:
        only = {c: g if c in drawn else Glyph.blank(g.advance) for c, g in font.glyphs.items()}
        ink, blue = set_text(font, text), set_text(replace(font, glyphs=only), text)
        pages.append(palette[ink.astype(int) + blue])
    width = max(page.shape[1] for page in pages)
    padded = [
        np.pad(p, ((1, 1), (0, width - p.shape[1]), (0, 0)), constant_values=255) for p in pages
    ]
    return to_picture(np.concatenate(padded), zoom)
