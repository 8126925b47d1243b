"""Turn the model's pixel probabilities into glyphs that each commit to one design.

Cutting one pass at 0.5 blends rival designs. So pixels are fixed over several rounds, and each
round sees the choices made so far.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from helpers.designer.canvas import Canvas, canvas_for
from helpers.designer.model import SPACINGS, Designer
from helpers.designer.spacing import Spacing
from helpers.fonts.bitmap import ASCII, Bitmap, Glyphs
from helpers.hardware import mixed_precision
from helpers.training.recipe import step_generator

ROUNDS = 4
HEAT = 0.8
_LEAST_WIDTH = 8  # so that a cell has more pixels to change than there are glyphs
_INK_BIAS = 0.3  # in logits; a missing pixel breaks a stroke, where a spare one only thickens it
_FEW_KNOWN = 20


def context_for(chars: str, drawn: Glyphs, generated: Glyphs) -> Glyphs:
    """A small context for redrawing `chars`: the drawn glyphs, and some that set the heights."""
    every = generated | drawn
    chosen = dict.fromkeys([*list(drawn)[:12], *"HOnopb2"])
    return {char: every[char] for char in chosen if char in every and char not in chars}


@dataclass(frozen=True)
class Decoder:
    """Draws glyphs for one font. `cell`, the ink width of a monospaced font, bounds them."""

    model: Designer
    canvas: Canvas
    spacing: str = "unknown"
    cell: int | None = None

    @classmethod
    def for_glyphs(cls, model: Designer, drawn: Glyphs, monospaced: bool) -> Self:
        cell, canvas = Spacing.of(drawn, monospaced).cell, canvas_for(drawn, monospaced)
        if cell:  # blank columns cost time, and the scores are the same without them
            canvas = canvas._replace(width=min(canvas.width, max(cell // 2 * 2 + 2, _LEAST_WIDTH)))
        return cls(model, canvas, SPACINGS[1 + monospaced], cell)

    def drafts(
        self, known: Glyphs, chars: str, count: int, seed: int, rounds: int, heat: float
    ) -> tuple[Bitmap, Tensor]:
        """Cells (count, chars, H, W), and their logits before any choice was made.

        Each draft fixes its pixels in another order. With `heat`, it also samples them.
        """
        generator = step_generator(seed)

        def draft(every: str, ink: Tensor, visible: Tensor, logits: Tensor) -> Tensor:
            ink, visible = (part.expand(count, -1, -1, -1) for part in (ink, visible))
            return self._commit(every, ink, visible, logits, rounds, generator, heat)

        return self._in_groups(known, chars, draft)

    def variants(self, known: Glyphs, chars: str, count: int, seed: int) -> Bitmap:
        """Cells (count, chars, H, W) that each contradict the model on one doubtful pixel.

        The rest of the glyph then follows that pixel. Samples would often repeat the best guess.
        """
        generator = step_generator(seed)

        def vary(every: str, ink: Tensor, visible: Tensor, logits: Tensor) -> Tensor:
            odds = (-logits[0].abs()).exp().flatten(1)
            places = torch.multinomial(odds, count, generator=generator).T
            forced = places[..., None] == torch.arange(odds.shape[1])
            ink = ink.where(visible, (logits < 0).float()).expand(count, -1, -1, -1)
            visible = visible | forced.unflatten(2, self.canvas.shape)
            logits = self._logits(every, ink, visible)
            return self._commit(every, ink, visible, logits, ROUNDS, generator)

        return self._in_groups(known, chars, vary)[0]

    @torch.inference_mode(False)
    @torch.no_grad()
    def _in_groups(
        self, known: Glyphs, chars: str, draw: Callable[[str, Tensor, Tensor, Tensor], Tensor]
    ) -> tuple[Bitmap, Tensor]:
        """Draw capitals, other letters and punctuation apart, lest they drown a few known glyphs.

        `draw` gets the characters, the known ones first, and their ink, mask and logits.
        """
        apart = len(known) <= _FEW_KNOWN and len(chars) > _FEW_KNOWN
        kinds = [apart * (char.isupper() + char.isalnum()) for char in chars]
        groups = [
            "".join(c for c, k in zip(chars, kinds) if k == kind) for kind in sorted(set(kinds))
        ]
        inks, firsts = [], []
        for group in groups:
            every = "".join(known) + group
            ink = torch.from_numpy(self.canvas.paint(known, every)).float()[None]
            visible = torch.zeros_like(ink, dtype=torch.bool)
            visible[:, : len(known)] = True
            logits = self._logits(every, ink, visible)
            inks.append(draw(every, ink, visible, logits)[:, len(known) :])
            firsts.append(logits[0, len(known) :])
        order = list(map("".join(groups).index, chars))
        cells = torch.cat(inks, 1)[:, order].bool().numpy()
        cells[..., self.cell or self.canvas.width :] = False
        return cells, torch.cat(firsts)[order]

    def _logits(self, chars: str, ink: Tensor, visible: Tensor) -> Tensor:
        letters = torch.tensor([ASCII.index(char) for char in chars]).repeat(len(ink), 1)
        spacing = torch.full((len(ink),), SPACINGS.index(self.spacing))
        inputs = (part.to(self.model.device) for part in (ink, visible, letters, spacing))
        with mixed_precision(self.model.device):
            logits = self.model(*inputs, self.canvas)[-1].cpu() + _INK_BIAS
        logits[..., self.cell or self.canvas.width :] = -30
        return logits

    def _commit(
        self,
        chars: str,
        ink: Tensor,
        visible: Tensor,
        logits: Tensor,
        rounds: int,
        generator: torch.Generator,
        heat: float = 0.0,
    ) -> Tensor:
        """The ink with every pixel chosen, given the first round's `logits`."""
        turn, chance = torch.rand(2, *ink.shape, generator=generator)
        for done in range(rounds):
            if done:
                logits = self._logits(chars, ink, visible)
            ink = ink.where(visible, (logits > heat * chance.logit(1e-6)).float())
            # Few pixels are fixed at first, as those are the ones that choose the design.
            visible = visible | (turn < ((done + 1) / rounds) ** 2)
        return ink
