"""Choose among decoded glyphs: none blank, none a copy, and well-formed where possible."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from helpers.designer.decoding import HEAT, Decoder, Drafts, context_for
from helpers.designer.finishes import Finishes
from helpers.designer.lines import Lines
from helpers.designer.symmetry import Symmetry, mirrored_partner
from helpers.fonts.anatomy import Anatomy, count_stems
from helpers.fonts.bitmap import ASCII, Bitmap, Glyph, Glyphs
from helpers.fonts.legibility import five_from, is_legible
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


class _Font:
    """The drawn glyphs and those accepted so far, with the rules that the next must keep."""

    def __init__(self, decoder: Decoder, drawn: Glyphs, lines: Lines, finishes: Finishes) -> None:
        self.canvas, self.glyphs, self.lines = decoder.canvas, dict(drawn), lines
        self.anatomy, self.symmetry = Anatomy.of(drawn), Symmetry(drawn)
        self.finishes = finishes  # in outline, a dotted zero can look like an O
        self.taken = {finishes.apply(glyph).picture for glyph in (Glyph.blank(0), *drawn.values())}
        self.finished: Glyphs = {}
        self.is_roomy = max(g.top for g in drawn.values()) >= _SMALLEST_DISTINCT or "x" in drawn
        self.fits_three_stems = (decoder.cell or self.canvas.width) >= 5

    def offers(self, char: str, options: list[Glyph], gain: np.ndarray) -> Iterator[Glyph]:
        """`options` in the order to try them, after their symmetric forms."""

        def faults(glyph: Glyph) -> tuple[int, bool, bool]:
            # A stencil's capitals are no reason to draw an i without its dot.
            is_odd = not char.isupper() and not Anatomy().allows(char, glyph)
            return self.lines.missed_by(char, glyph), not is_legible(char, glyph.ink), is_odd

        yield from mirrored_partner(char, self.glyphs)
        if char == "5":
            options = [*options, *five_from(self.glyphs["S"])]
        options, merit = sorted(options, key=faults), partial(self.canvas.total, gain)
        for glyph in options:
            even = self.symmetry.evened(char, glyph, merit)
            if even and faults(even) <= faults(options[0]):
                yield even
        yield from options

    def accept(self, char: str, options: Iterable[Glyph], *, sound_only: bool) -> bool:
        """Add the first of `options` that will do, if any will."""
        for glyph in options:
            finished = self.finishes.apply(glyph)
            picture = finished.picture
            if picture not in self.taken and (not sound_only or self._is_sound(char, glyph)):
                self.glyphs[char], self.finished[char] = glyph, finished
                self.taken.update([picture] * self.is_roomy)
                return True
        return False

    def _is_sound(self, char: str, glyph: Glyph) -> bool:
        if char == "Q":
            ring, ours = self.canvas.paint(self.glyphs | {char: glyph}, "OQ")
            if (ours & ~ring).sum() < _LEAST_TAIL * ring.sum():
                return False
        if char in "MWmw" and self.fits_three_stems and count_stems(glyph.ink) < 3:
            return False  # it would read as an n or a u
        return is_legible(char, glyph.ink) and self.anatomy.allows(char, glyph)


def draw_missing(
    decoder: Decoder, drawn: Glyphs, finishes: Finishes, seed: int, rounds: int
) -> tuple[Glyphs, dict[str, float]]:
    """The finished ASCII glyphs that the plain `drawn` lacks, and the doubt about each.

    Seed 0 gives the best guess, and any other a sample. One round gives a rough preview.
    """
    chars = "".join(char for char in _PRECEDENCE if char not in drawn)
    if not chars:
        return {}, {}
    canvas, is_preview = decoder.canvas, rounds == 1
    cells, log_likelihood, logits = _draft(decoder, drawn, chars, seed, rounds)
    p, gains = logits.sigmoid(), dict(zip(chars, logits.numpy()))
    drafts = {
        char: list(map(canvas.lift, _best_first(*about)))
        for char, *about in zip(chars, cells.swapaxes(0, 1), log_likelihood.T, p)
    }
    lines = Lines(drawn, ((char, glyph) for char in chars for glyph in drafts[char]))
    font = _Font(decoder, drawn, lines, finishes)
    refused = "".join(
        char
        for char, gain in gains.items()
        if not font.accept(char, font.offers(char, drafts[char], gain), sound_only=not is_preview)
    )
    redrawn, redraws = refused[:_MOST_REDRAWN], {}
    if redrawn and not is_preview:
        variants = decoder.variants(context_for(redrawn, drawn, font.glyphs), redrawn, _TRIES, seed)
        redraws = dict(zip(redrawn, variants.swapaxes(0, 1)))
    for char in refused:
        gain = gains[char]
        likeliest = sorted(redraws.get(char, []), key=lambda cell: -gain[cell].sum())
        tries = list(font.offers(char, list(map(canvas.lift, likeliest)), gain))
        if not font.accept(char, tries, sound_only=True):
            # Of these, some one-pixel change is always new.
            flips = map(canvas.lift, _flips(cells[0, chars.index(char)], gain))
            own = font.offers(char, drafts[char], gain)
            font.accept(char, chain(own, tries, flips), sound_only=False)
    # One minus the IoU that the model expects between two of its own samples.
    doubt = 1 - p.square().sum((1, 2)) / (2 * p - p.square()).sum((1, 2)).clamp(min=1e-6)
    return {char: font.finished[char] for char in chars}, dict(zip(chars, doubt.tolist()))


def _draft(decoder: Decoder, drawn: Glyphs, chars: str, seed: int, rounds: int) -> Drafts:
    """Drafts of `chars`, whose capitals come first.

    Where little is drawn, capitals are drafted apart: guesses at the lowercase would mislead them.
    """
    capitals, count = sum(map(str.isupper, chars)), 1 if rounds == 1 else _DRAFTS
    cut = capitals if count > 1 and len(drawn) < capitals else 0
    cells, log_likelihood, logits = zip(
        *(
            decoder.drafts(drawn, group, count, seed, rounds, HEAT * bool(seed))
            for group in (chars[:cut], chars[cut:])
            if group
        )
    )
    return Drafts(np.concatenate(cells, 1), torch.cat(log_likelihood, 1), torch.cat(logits))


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
