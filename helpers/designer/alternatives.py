"""Other designs for a glyph, chosen so that one of a few is likely to be the one wanted."""

from functools import partial

import numpy as np
import torch

from helpers.designer.canvas import Canvas
from helpers.designer.decoding import HEAT, ROUNDS, Decoder, context_for
from helpers.designer.symmetry import Symmetry
from helpers.fonts.anatomy import Anatomy
from helpers.fonts.bitmap import Glyph, Glyphs
from helpers.metrics import font_similarity

_SAMPLES = 4
_SOUND_BONUS = 0.005  # in IoU, so that it settles only close calls


def draw_alternatives(
    decoder: Decoder, drawn: Glyphs, generated: Glyphs, chars: str, count: int, seed: int = 0
) -> dict[str, list[Glyph]]:
    """Up to `count` designs for each of `chars` that the font lacks, the most useful first."""
    font, anatomy = generated | drawn, Anatomy.of(drawn)
    taken = {glyph.picture for glyph in (Glyph.blank(0), *font.values())}
    context, symmetry = context_for(chars, drawn, generated), Symmetry(drawn)
    samples, _, logits = decoder.drafts(context, chars, _SAMPLES, seed, ROUNDS, HEAT)
    drafts = np.concatenate([decoder.variants(context, chars, 2 * count + 6, seed), samples])
    found = {}
    for char, cells, gain in zip(chars, drafts.swapaxes(0, 1), logits.numpy()):
        merit = partial(decoder.canvas.total, gain)
        pool = list(map(decoder.canvas.lift, cells))
        pool = [symmetry.evened(char, glyph, merit) or glyph for glyph in pool] + pool
        overlap = _overlaps(decoder.canvas, [font[char], *pool])
        bonus = [
            -np.inf if glyph.picture in taken else _SOUND_BONUS * anatomy.allows(char, glyph)
            for glyph in pool
        ]
        chosen = cover(overlap[1:, 1:], overlap[0, 1:], np.array(bonus), count)
        found[char] = [pool[index] for index in chosen]
    return found


def cover(overlap: np.ndarray, covered: np.ndarray, bonus: np.ndarray, count: int) -> list[int]:
    """Distinct candidates, each the one that brings the choice closest to all the candidates.

    `overlap` compares them in pairs, and `covered` with what is already on offer. A `bonus` of
    minus infinity rules a candidate out.

    Example:
        >>> overlap = np.array([[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]])
        >>> cover(overlap, np.zeros(3), np.zeros(3), 2)
        [0, 2]
    """
    chosen: list[int] = []
    while len(chosen) < count and np.isfinite(bonus).any():
        chosen.append(best := int((np.maximum(overlap, covered).mean(1) + bonus).argmax()))
        covered = np.maximum(covered, overlap[best])
        bonus = np.where(overlap[best] < 1, bonus, -np.inf)
    return chosen


def _overlaps(canvas: Canvas, glyphs: list[Glyph]) -> np.ndarray:
    ink = torch.from_numpy(np.stack([canvas.paint({"A": glyph}, "A") for glyph in glyphs]))
    return font_similarity(ink, ink).numpy()
