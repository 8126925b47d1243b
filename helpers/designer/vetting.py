"""Choose among decoded glyphs: none blank, none a copy, and well-formed where possible."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from helpers.designer.decoding import HEAT, ROUNDS, Decoder, context_for
from helpers.designer.lines import Lines
from helpers.fonts.anatomy import Anatomy
from helpers.fonts.bitmap import ASCII, Bitmap, Glyph, Glyphs
from helpers.metrics import font_similarity

_DRAFTS = 5
_LIKELIHOOD_WEIGHT = 6  # for each pixel of ink, against scores in IoU
_MOST_REDRAWN, _TRIES = 16, 4
_SMALLEST_DISTINCT = 5  # capitals lower than this cannot tell 94 glyphs apart
_LEAST_TAIL = 0.08  # what a Q adds to the ink of an O
# When two glyphs come out the same, the later one here is redrawn.
_PRECEDENCE = sorted(
    ASCII, key=lambda c: (not c.isupper(), not c.isalnum(), c.islower(), c in "DQVJZ")
)


def draw_missing(
    decoder: Decoder, drawn: Glyphs, seed: int = 0, rounds: int = ROUNDS
) -> tuple[Glyphs, dict[str, float]]:
    """The ASCII glyphs that `drawn` lacks, and the doubt about each.

    Seed 0 gives the best guess, and any other a sample. One round gives a rough preview.
    """
    chars = "".join(char for char in _PRECEDENCE if char not in drawn)
    if not chars:
        return {}, {}
    canvas, is_preview = decoder.canvas, rounds == 1
    count, heat = 1 if is_preview else _DRAFTS, HEAT * bool(seed)
    cells, log_likelihood, logits = decoder.drafts(drawn, chars, count, seed, rounds, heat)
    p = logits.sigmoid()
    drafts = {
        char: list(map(canvas.lift, _best_first(*about)))
        for char, *about in zip(chars, cells.swapaxes(0, 1), log_likelihood.T, p)
    }
    lines = Lines(drawn, ((char, glyph) for char in chars for glyph in drafts[char]))
    anatomy = Anatomy.of(drawn)
    taken = {glyph.picture for glyph in (Glyph.blank(0), *drawn.values())}
    roomy = max(glyph.top for glyph in drawn.values()) >= _SMALLEST_DISTINCT or "x" in drawn
    glyphs: Glyphs = {}

    def is_sound(char: str, glyph: Glyph) -> bool:
        if char == "Q":
            ring, ours = canvas.paint(drawn | glyphs | {char: glyph}, "OQ")
            if (ours & ~ring).sum() < _LEAST_TAIL * ring.sum():
                return False
        return anatomy.allows(char, glyph)

    def accept(char: str, options: Iterable[Glyph], sound_only: bool) -> bool:
        for glyph in options:
            if glyph.picture not in taken and (not sound_only or is_sound(char, glyph)):
                glyphs[char] = glyph
                taken.update([glyph.picture] * roomy)
                return True
        return False

    def aligned(char: str, options: Iterable[Glyph]) -> list[Glyph]:
        return sorted(options, key=lambda glyph: lines.missed_by(char, glyph))

    refused = "".join(c for c in chars if not accept(c, aligned(c, drafts[c]), not is_preview))
    redrawn, redraws = refused[:_MOST_REDRAWN], {}
    if redrawn and not is_preview:
        variants = decoder.variants(context_for(redrawn, drawn, glyphs), redrawn, _TRIES, seed)
        redraws = dict(zip(redrawn, variants.swapaxes(0, 1)))
    for char in refused:
        gain = logits[chars.index(char)].numpy()
        likeliest = sorted(redraws.get(char, []), key=lambda cell: -gain[cell].sum())
        tries, own = aligned(char, map(canvas.lift, likeliest)), aligned(char, drafts[char])
        if not accept(char, tries, True):
            # Of these, some one-pixel change is always new.
            flips = map(canvas.lift, _flips(cells[0, chars.index(char)], gain))
            accept(char, chain(own, tries, flips), False)
    # One minus the IoU that the model expects between two of its own samples.
    doubt = 1 - p.square().sum((1, 2)) / (2 * p - p.square()).sum((1, 2)).clamp(min=1e-6)
    return glyphs, dict(zip(chars, doubt.tolist()))


def _best_first(drafts: Bitmap, log_likelihood: Tensor, probabilities: Tensor) -> Bitmap:
    """One glyph's drafts, first those that the others repeat and that the model finds likely."""
    cells = torch.from_numpy(drafts)
    votes = (font_similarity(cells, cells) ** 4).mean(1)
    scores = votes + font_similarity(cells, probabilities[None])[:, 0]
    scores += _LIKELIHOOD_WEIGHT * log_likelihood / (1 + drafts.sum() / len(drafts))
    return drafts[scores.argsort(descending=True, stable=True).numpy()]


def _flips(cell: Bitmap, logits: np.ndarray) -> Iterator[Bitmap]:
    """The last resort: `cell` with one pixel flipped, the least unlikely flip first."""
    for place in np.argsort(np.where(cell, logits, -logits), axis=None):
        flipped = cell.copy()
        flipped.flat[place] ^= True
        yield flipped
