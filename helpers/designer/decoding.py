"""Turn the model's pixel probabilities into glyphs that each commit to one design.

Cutting one pass at 0.5 blends rival designs. So pixels are fixed over several rounds, and each
round sees the choices made so far.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
import torch
from torch import Tensor

from helpers.designer.anatomy import is_well_formed
from helpers.designer.canvas import Canvas, canvas_for
from helpers.designer.model import SPACINGS, Designer
from helpers.designer.spacing import Spacing
from helpers.fonts.bitmap import ASCII, Bitmap, Glyph, Glyphs
from helpers.hardware import mixed_precision
from helpers.training.recipe import step_generator

ROUNDS = 12
SAMPLE_ROUNDS = 4  # for alternatives, of which many are drawn at once
_MOST_REDRAWN = 16
TEMPERATURE = 0.7
_SMALLEST_DISTINCT = 5  # capitals lower than this cannot tell 94 glyphs apart
# When two glyphs come out the same, the later one here is redrawn.
_PRECEDENCE = sorted(
    ASCII, key=lambda c: (not c.isupper(), not c.isalnum(), c.islower(), c in "DQVJZ")
)


@dataclass(frozen=True)
class Decoder:
    """Draws glyphs for one font. `cell`, the ink width of a monospaced font, bounds them."""

    model: Designer
    canvas: Canvas
    spacing: str = "unknown"
    cell: int | None = None

    @classmethod
    def for_glyphs(cls, model: Designer, drawn: Glyphs, monospaced: bool) -> Self:
        cell = Spacing.of(drawn, monospaced).cell
        return cls(model, canvas_for(drawn, monospaced), SPACINGS[1 + monospaced], cell)

    @torch.inference_mode(False)
    @torch.no_grad()
    def decode(
        self, known: Glyphs, chars: str, seeds: list[int], rounds: int = ROUNDS
    ) -> tuple[Bitmap, Tensor]:
        """Cells (seeds, chars, H, W), and the logits (chars, H, W) before any choice was made.

        Seed 0 gives the best guess, and any other a sample.
        """
        every, device = "".join(known) + chars, self.model.device
        ink = torch.from_numpy(self.canvas.paint(known, every)).float().to(device)
        ink[len(known) :] = 0
        ink = ink.repeat(len(seeds), 1, 1, 1)
        letters = torch.tensor([ASCII.index(c) for c in every], device=device).repeat(len(seeds), 1)
        spacing = letters.new_full((len(seeds),), SPACINGS.index(self.spacing))
        draws = [torch.rand(2, *ink.shape[1:], generator=step_generator(seed)) for seed in seeds]
        turn, chance = torch.stack(draws, 1).to(device)
        heat = TEMPERATURE * torch.tensor(seeds, device=device).bool().view(-1, 1, 1, 1)
        threshold = heat * chance.logit(1e-6)
        visible = torch.zeros_like(ink, dtype=torch.bool)
        visible[:, : len(known)] = True
        for done in range(rounds):
            with mixed_precision(device):
                logits = self.model(ink, visible, letters, spacing, self.canvas)[-1]
            logits[..., self.cell or self.canvas.width :] = -30
            if not done:
                first = logits[0, len(known) :].cpu()
            ink = ink.where(visible, (logits > threshold).float())
            # Few pixels are fixed at first, as those are the ones that choose the design.
            visible = visible | (turn < ((done + 1) / rounds) ** 2)
        return ink[:, len(known) :].bool().cpu().numpy(), first

    def complete(
        self, drawn: Glyphs, seed: int = 0, rounds: int = ROUNDS
    ) -> tuple[Glyphs, dict[str, float]]:
        """The missing ASCII glyphs, none blank and none a copy, and the doubt about each."""
        chars = "".join(char for char in _PRECEDENCE if char not in drawn)
        if not chars:
            return {}, {}
        cells, logits = self.decode(drawn, chars, [seed], rounds)
        glyphs = self._vetted(
            drawn, dict(zip(chars, cells[0])), dict(zip(chars, logits)), seed, rounds
        )
        # One minus the IoU that the model expects between two of its own samples.
        p = logits.sigmoid()
        doubt = 1 - p.square().sum((1, 2)) / (2 * p - p.square()).sum((1, 2)).clamp(min=1e-6)
        return glyphs, dict(zip(chars, doubt.tolist()))

    def _vetted(
        self,
        drawn: Glyphs,
        cells: dict[str, Bitmap],
        logits: dict[str, Tensor],
        seed: int,
        rounds: int,
    ) -> Glyphs:
        """Redraw each glyph that is blank, a copy or malformed; keep the likeliest sound try."""
        taken = {_picture(Glyph.blank(0)), *map(_picture, drawn.values())}
        roomy = max(glyph.top for glyph in drawn.values()) >= _SMALLEST_DISTINCT or "x" in drawn
        # A stencilled, dotted or outlined design breaks the usual anatomy on purpose.
        strict = rounds > 1 and all(is_well_formed(char, glyph) for char, glyph in drawn.items())
        glyphs: Glyphs = {}

        def accept(char: str, cell: Bitmap, sound_only: bool) -> bool:
            glyph = self.canvas.lift(cell)
            if _picture(glyph) in taken or (sound_only and not is_well_formed(char, glyph)):
                return False
            glyphs[char] = glyph
            taken.update([_picture(glyph)] * roomy)
            return True

        refused = "".join(char for char, cell in cells.items() if not accept(char, cell, strict))
        redrawn, options = refused[:_MOST_REDRAWN], {}
        if redrawn and rounds > 1:
            seeds = [4 * seed + k for k in range(1, 5)]
            context = neighbours(drawn, glyphs, redrawn)
            samples, _ = self.decode(context, redrawn, seeds, SAMPLE_ROUNDS)
            options = dict(zip(redrawn, samples.swapaxes(0, 1)))
        for char in refused:
            gain, own = logits[char].numpy(), cells[char]
            tries = sorted(options.get(char, []), key=lambda cell: -gain[cell].sum())
            if not (strict and any(accept(char, cell, True) for cell in tries)):
                # Of these, some one-pixel change is always new.
                any(accept(char, cell, False) for cell in chain([own], tries, _flips(own, gain)))
        return glyphs


def neighbours(drawn: Glyphs, generated: Glyphs, chars: str) -> Glyphs:
    """A small context for redrawing `chars`: the drawn glyphs, and some that set the heights."""
    every = generated | drawn
    chosen = dict.fromkeys([*list(drawn)[:12], *"HOnopb2"])
    return {char: every[char] for char in chosen if char in every and char not in chars}


def _picture(glyph: Glyph) -> tuple[int, int, bytes]:
    return glyph.top, glyph.width, glyph.ink.tobytes()


def _flips(cell: Bitmap, logits: np.ndarray) -> Iterator[Bitmap]:
    """The last resort: `cell` with one pixel flipped, the least unlikely flip first."""
    for place in np.argsort(np.where(cell, logits, -logits), axis=None):
        flipped = cell.copy()
        flipped.flat[place] ^= True
        yield flipped
