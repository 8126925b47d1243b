"""Choose among decoded glyphs: none blank, none a copy, and well-formed where possible."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from helpers.designer.anatomy import Anatomy
from helpers.designer.decoding import ROUNDS, Decoder
from helpers.fonts.bitmap import ASCII, Bitmap, Glyph, Glyphs

_MOST_REDRAWN, _TRIES = 16, 4
_SMALLEST_DISTINCT = 5  # capitals lower than this cannot tell 94 glyphs apart
# When two glyphs come out the same, the later one here is redrawn.
_PRECEDENCE = sorted(
    ASCII, key=lambda c: (not c.isupper(), not c.isalnum(), c.islower(), c in "DQVJZ")
)


def draw_missing(
    decoder: Decoder, drawn: Glyphs, seed: int = 0, rounds: int = ROUNDS
) -> tuple[Glyphs, dict[str, float]]:
    """The ASCII glyphs that `drawn` lacks, and the doubt about each."""
    chars = "".join(char for char in _PRECEDENCE if char not in drawn)
    if not chars:
        return {}, {}
    found, logits = decoder.decode(drawn, chars, seed, rounds)
    cells, gains = dict(zip(chars, found)), dict(zip(chars, logits.numpy()))
    taken = {_picture(Glyph.blank(0)), *map(_picture, drawn.values())}
    roomy = max(glyph.top for glyph in drawn.values()) >= _SMALLEST_DISTINCT or "x" in drawn
    anatomy, is_preview = Anatomy.of(drawn), rounds == 1
    glyphs: Glyphs = {}

    def accept(char: str, cell: Bitmap, sound_only: bool) -> bool:
        glyph = decoder.canvas.lift(cell)
        if _picture(glyph) in taken or (sound_only and not anatomy.allows(char, glyph)):
            return False
        glyphs[char] = glyph
        taken.update([_picture(glyph)] * roomy)
        return True

    refused = "".join(char for char in chars if not accept(char, cells[char], not is_preview))
    redrawn, options = refused[:_MOST_REDRAWN], {}
    if redrawn and not is_preview:
        variants = decoder.variants(_context(drawn, glyphs, redrawn), redrawn, _TRIES, seed)
        options = dict(zip(redrawn, variants.swapaxes(0, 1)))
    for char in refused:
        gain, own = gains[char], cells[char]
        tries = sorted(options.get(char, []), key=lambda cell: -gain[cell].sum())
        if not any(accept(char, cell, True) for cell in tries):
            # Of these, some one-pixel change is always new.
            any(accept(char, cell, False) for cell in chain([own], tries, _flips(own, gain)))
    # One minus the IoU that the model expects between two of its own samples.
    p = logits.sigmoid()
    doubt = 1 - p.square().sum((1, 2)) / (2 * p - p.square()).sum((1, 2)).clamp(min=1e-6)
    return glyphs, dict(zip(chars, doubt.tolist()))


def draw_alternatives(
    decoder: Decoder, drawn: Glyphs, generated: Glyphs, chars: str, count: int, seed: int = 0
) -> dict[str, list[Glyph]]:
    """Up to `count` designs for each of `chars` that the font lacks, the well-formed ones first."""
    taken = {_picture(g) for g in (Glyph.blank(0), *drawn.values(), *generated.values())}
    context, tries = _context(drawn, generated, chars), min(2 * count, len(ASCII))
    variants = decoder.variants(context, chars, tries, seed)
    anatomy, found = Anatomy.of(drawn), {}
    for char, cells in zip(chars, variants.swapaxes(0, 1)):
        distinct = {_picture(glyph): glyph for glyph in map(decoder.canvas.lift, cells)}
        new = [glyph for picture, glyph in distinct.items() if picture not in taken]
        found[char] = sorted(new, key=lambda glyph: not anatomy.allows(char, glyph))[:count]
    return found


def _context(drawn: Glyphs, generated: Glyphs, chars: str) -> Glyphs:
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
