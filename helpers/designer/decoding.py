"""Turn the model's pixel probabilities into glyphs that each commit to one design.

Cutting one pass at 0.5 blends rival designs. So pixels are fixed over several rounds, and each
round sees the choices made so far.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from helpers.designer.canvas import Canvas, canvas_for
from helpers.designer.model import SPACINGS, Designer
from helpers.designer.spacing import Spacing
from helpers.fonts.bitmap import ASCII, CAPITALS, Bitmap, Glyphs
from helpers.hardware import mixed_precision
from helpers.training.recipe import step_generator

ROUNDS = 4
HEAT = 0.8
_DOUBT = 0.8  # under 1, variants also try pixels that the model is fairly sure of
_LEAST_WIDTH = 8  # so that a cell has more pixels to change than there are glyphs
_INK_BIAS = 0.3  # in logits; a missing pixel breaks a stroke, where a spare one only thickens it
_PIXELS_AT_ONCE = 2**16  # bounds the memory that drafts of a large font take


def context_for(chars: str, drawn: Glyphs, generated: Glyphs) -> Glyphs:
    """A small context for redrawing `chars`: the drawn glyphs, and some that set the heights."""
    every = generated | drawn
    chosen = dict.fromkeys(
        [*list(drawn)[:12], *("HO" if set(chars) <= set(CAPITALS) else "HOnopb2")]
    )
    return {char: every[char] for char in chosen if char in every and char not in chars}


def spread_over(odds: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """`count` indices into each row of `odds`, at even steps through their running sum.

    Independent draws would bunch in one part of a glyph.

    Example:
        >>> spread_over(torch.tensor([[1.0, 0.0, 3.0]]), 4, torch.Generator()).tolist()
        [[0, 2, 2, 2]]
    """
    totals = odds.cumsum(1)
    steps = (torch.arange(count) + torch.rand(len(odds), 1, generator=generator)) / count
    return torch.searchsorted(totals, steps * totals[:, -1:])


class Drafts(NamedTuple):
    """`cells` (drafts, chars, H, W), the `log_likelihood` of each, and the first `logits`."""

    cells: Bitmap
    log_likelihood: Tensor
    logits: Tensor


@dataclass(frozen=True)
class Decoder:
    """Draws glyphs for one font. `cell`, the ink width of a monospaced font, bounds them."""

    model: Designer
    canvas: Canvas
    monospaced: bool | None = None
    cell: int | None = None

    @classmethod
    def for_glyphs(cls, model: Designer, drawn: Glyphs, monospaced: bool | None) -> Self:
        canvas = canvas_for(drawn, monospaced)
        cell = Spacing.of(drawn, monospaced).cell if monospaced else None
        if cell:  # blank columns cost time, and the scores are the same without them
            canvas = canvas._replace(width=min(canvas.width, max(cell // 2 * 2 + 2, _LEAST_WIDTH)))
        return cls(model, canvas, monospaced, cell)

    @torch.inference_mode(False)
    @torch.no_grad()
    def drafts(
        self, known: Glyphs, chars: str, count: int, seed: int, rounds: int, heat: float
    ) -> Drafts:
        """Each draft fixes its pixels in another order. With `heat`, it also samples them."""
        every, ink, visible = self._begin(known, chars)
        logits = self._logits(every, ink, visible)
        ink, visible = (part.expand(count, -1, -1, -1) for part in (ink, visible))
        generator, new = step_generator(seed), slice(len(known), None)
        ink, log_likelihood = self._commit(every, ink, visible, logits, rounds, generator, heat)
        return Drafts(ink[:, new].bool().numpy(), log_likelihood[:, new], logits[0, new])

    @torch.inference_mode(False)
    @torch.no_grad()
    def variants(self, known: Glyphs, chars: str, count: int, seed: int) -> Bitmap:
        """Cells (count, chars, H, W) that each contradict the model on one doubtful pixel.

        The rest of the glyph then follows that pixel. Samples would often repeat the best guess.
        """
        every, ink, visible = self._begin(known, chars)
        logits, generator = self._logits(every, ink, visible), step_generator(seed)
        places = spread_over((-_DOUBT * logits[0].abs()).exp().flatten(1), count, generator)
        forced = F.one_hot(places.T, ink[0, 0].numel()).bool().unflatten(2, self.canvas.shape)
        ink, visible = (
            ink.where(visible, (logits < 0).float()).expand(forced.shape),
            visible | forced,
        )
        ink, _ = self._commit(
            every, ink, visible, self._logits(every, ink, visible), ROUNDS, generator
        )
        ink[..., self.cell or self.canvas.width :] = 0
        return ink[:, len(known) :].bool().numpy()

    def _begin(self, known: Glyphs, chars: str) -> tuple[str, Tensor, Tensor]:
        """All the characters, the known ones first, with their ink and mask (1, G, H, W)."""
        every = "".join(known) + chars
        ink = torch.from_numpy(self.canvas.paint(known, every)).float()[None]
        visible = torch.zeros_like(ink, dtype=torch.bool)
        visible[:, : len(known)] = True
        return every, ink, visible

    def _logits(self, chars: str, ink: Tensor, visible: Tensor) -> Tensor:
        at_once = max(_PIXELS_AT_ONCE // ink[0].numel(), 1)
        parts = zip(ink.split(at_once), visible.split(at_once))
        return torch.cat([self._infer(chars, *part) for part in parts])

    def _infer(self, chars: str, ink: Tensor, visible: Tensor) -> Tensor:
        letters = torch.tensor([ASCII.index(char) for char in chars]).repeat(len(ink), 1)
        spacing = torch.full((len(ink),), SPACINGS.index(self.monospaced))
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
    ) -> tuple[Tensor, Tensor]:
        """The ink with every pixel chosen, and each glyph's log-likelihood of those choices."""
        log_likelihood = torch.zeros(ink.shape[:2])
        turn, chance = torch.rand(2, *ink.shape, generator=generator)
        for done in range(rounds):
            if done:
                logits = self._logits(chars, ink, visible)
            ink = ink.where(visible, (logits > heat * chance.logit(1e-6)).float())
            # Few pixels are fixed at first, as those are the ones that choose the design.
            fixed = ~visible & (turn < ((done + 1) / rounds) ** 2)
            surety = F.logsigmoid((logits - _INK_BIAS) * (2 * ink - 1))
            log_likelihood += (surety * fixed).sum((2, 3))
            visible = visible | fixed
        return ink, log_likelihood
