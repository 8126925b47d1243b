"""Choose among decoded glyphs: none blank, none a copy, and well-formed where possible."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import torch

from helpers.designer.decoding import ROUNDS, Decoder
from helpers.fonts.anatomy import Anatomy
from helpers.fonts.bitmap import ASCII, Bitmap, Glyph, Glyphs
from helpers.metrics import font_similarity

_DRAFTS = 5
_HEAT = 0.8
_MOST_REDRAWN, _TRIES = 16, 4
_GUIDES = "HOnopb2"  # these set the heights
_SMALLEST_DISTINCT = 5  # capitals lower than this cannot tell 94 glyphs apart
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
    is_preview = rounds == 1
    count, heat = 1 if is_preview else _DRAFTS, _HEAT * bool(seed)
    found, logits = decoder.drafts(drawn, chars, count, seed, rounds, heat)
    p = logits.sigmoid()
    ranked = dict(zip(chars, map(_by_agreement, found.swapaxes(0, 1), p)))
    taken = {glyph.picture for glyph in (Glyph.blank(0), *drawn.values())}
    roomy = max(glyph.top for glyph in drawn.values()) >= _SMALLEST_DISTINCT or "x" in drawn
    anatomy = Anatomy.of(drawn)
    glyphs: Glyphs = {}

    def accept(char: str, cells: Iterable[Bitmap], sound_only: bool) -> bool:
        for glyph in map(decoder.canvas.lift, cells):
            if glyph.picture not in taken and (not sound_only or anatomy.allows(char, glyph)):
                glyphs[char] = glyph
                taken.update([glyph.picture] * roomy)
                return True
        return False

    refused = "".join(char for char in chars if not accept(char, ranked[char], not is_preview))
    redrawn, options = refused[:_MOST_REDRAWN], {}
    if redrawn and not is_preview:
        variants = decoder.variants(_context(drawn, glyphs, redrawn), redrawn, _TRIES, seed)
        options = dict(zip(redrawn, variants.swapaxes(0, 1)))
    for char in refused:
        gain, own = logits[chars.index(char)].numpy(), ranked[char]
        tries = sorted(options.get(char, []), key=lambda cell: -gain[cell].sum())
        if not accept(char, tries, True):
            # Of these, some one-pixel change is always new.
            accept(char, chain(own, tries, _flips(own[0], gain)), False)
    # One minus the IoU that the model expects between two of its own samples.
    doubt = 1 - p.square().sum((1, 2)) / (2 * p - p.square()).sum((1, 2)).clamp(min=1e-6)
    return glyphs, dict(zip(chars, doubt.tolist()))


def _by_agreement(drafts: Bitmap, probabilities: torch.Tensor) -> Bitmap:
    """One glyph's drafts, first those that the others repeat and the model expected."""
    cells = torch.from_numpy(drafts)
    votes = (font_similarity(cells, cells) ** 4).mean(1)
    scores = votes + font_similarity(cells, probabilities[None])[:, 0]
    return drafts[scores.argsort(descending=True, stable=True).numpy()]


def draw_alternatives(
    decoder: Decoder, drawn: Glyphs, generated: Glyphs, chars: str, count: int, seed: int = 0
) -> dict[str, list[Glyph]]:
    """Up to `count` designs for each of `chars` that the font lacks, the most useful first."""
    font = generated | drawn
    taken = {glyph.picture for glyph in (Glyph.blank(0), *font.values())}
    context, tries = _context(drawn, generated, chars), min(count + 4, 64)
    samples, _ = decoder.drafts(context, chars, tries, seed, ROUNDS, _HEAT)
    pool = np.concatenate([decoder.variants(context, chars, tries, seed), samples])
    anatomy, found = Anatomy.of(drawn), {}
    for char, cells in zip(chars, pool.swapaxes(0, 1)):
        glyphs = list(map(decoder.canvas.lift, cells))
        ink = torch.from_numpy(
            np.concatenate([decoder.canvas.paint({char: g}, char) for g in (font[char], *glyphs)])
        )
        overlap = font_similarity(ink, ink[1:]).numpy()
        covered, overlap = overlap[0], overlap[1:]
        bonus = np.array([0.005 * anatomy.allows(char, glyph) for glyph in glyphs])
        left = [index for index, glyph in enumerate(glyphs) if glyph.picture not in taken]
        found[char] = []
        # Each next design is the one that brings the offer closest to all that were drawn.
        while left and len(found[char]) < count:
            best = left[(np.maximum(overlap, covered).mean(1) + bonus)[left].argmax()]
            found[char].append(glyphs[best])
            covered = np.maximum(covered, overlap[best])
            left = [index for index in left if overlap[best, index] < 1]
    return found


def _context(drawn: Glyphs, generated: Glyphs, chars: str) -> Glyphs:
    """A small context for redrawing `chars`: the drawn glyphs, and some that set the heights."""
    every = generated | drawn
    chosen = dict.fromkeys([*list(drawn)[:12], *_GUIDES])
    return {char: every[char] for char in chosen if char in every and char not in chars}


def _flips(cell: Bitmap, logits: np.ndarray) -> Iterator[Bitmap]:
    """The last resort: `cell` with one pixel flipped, the least unlikely flip first."""
    for place in np.argsort(np.where(cell, logits, -logits), axis=None):
        flipped = cell.copy()
        flipped.flat[place] ^= True
        yield flipped
