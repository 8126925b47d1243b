"""Openly licensed fonts on their own pixel grids, for `best` and `designer` to learn from."""

import re
import string
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from statistics import mode

import numpy as np
import pandas as pd

from helpers.errors import InputError
from helpers.files import find_outside
from helpers.fonts.anatomy import topology
from helpers.fonts.bitmap import CAPITALS, Glyphs, is_monospaced, load_glyph_sets, raised
from helpers.fonts.datasets import CORPUS, FontSplit
from helpers.fonts.regrid import recover_grid
from helpers.fonts.restyle import restyle

# Characters that change hands together.
_TRADED = (
    "IJ",
    "KX",
    "MNW",
    "Q",
    "V",
    "Y",
    "Z",
    string.ascii_lowercase,
    string.digits,
    string.punctuation,
)


@dataclass(frozen=True)
class Specimen:
    """A font whose capitals stand on the baseline. `drawn` is false for rasterised outlines.

    `monospaced` is None where the source does not say.
    """

    name: str
    family: str
    glyphs: Glyphs
    monospaced: bool | None
    drawn: bool
    corpus_split: str = "train"


def _specimen(name: str, family: str, glyphs: Glyphs, drawn: bool, split: str) -> Specimen:
    glyphs = raised(glyphs, -mode(glyphs[letter].bottom for letter in "EFHLNTZ"))
    # Without ascenders, a lowercase is only the capitals again.
    is_capitals = len({glyphs[char].top for char in "bdhkaenr" if char in glyphs}) == 1
    # DEC's terminal fonts keep box drawings there, with a chequered block for the a.
    is_boxes = "a" in glyphs and topology(glyphs["a"].ink)[1] > 8 + topology(glyphs["A"].ink)[1]
    if is_capitals or is_boxes:
        glyphs = {char: glyph for char, glyph in glyphs.items() if not char.islower()}
    # Five letters of the name join more relatives than the first word does.
    key = re.sub("[^a-z]", "", family.lower())[:5]
    return Specimen(name, key, glyphs, is_monospaced(glyphs), drawn, split)


@cache
def specimens() -> list[Specimen]:
    """The corpus's pixel fonts and small outline fonts, and any in $SPEN_DATA/pixel-fonts."""
    index = pd.read_csv(CORPUS / "fonts.csv").to_dict("records")
    found = []
    for file, drawn in (("pixel.npz", True), ("small.npz", False)):
        for row, glyphs in load_glyph_sets(CORPUS / file):
            about = index[int(row)]
            found.append((about["name"], about["family"], glyphs, drawn, about["split"]))
    if folder := find_outside("pixel-fonts"):
        from helpers.fonts.folder import font_files
        from helpers.fonts.native import native_glyphs
        from helpers.fonts.reader import FontFile

        for path in font_files(folder):
            with suppress(InputError):
                if (font := FontFile(path)).native_size:
                    found.append((path.stem, font.family, native_glyphs(font), True, "train"))
    return [_specimen(*entry) for entry in found if set(CAPITALS) <= entry[2].keys()]


def paper_specimens(fonts: FontSplit) -> list[Specimen]:
    """The capitals of those of the paper's fonts whose pixel grid can be recovered."""
    return [
        replace(_specimen(name, name, glyphs, True, "validation"), monospaced=None)
        for name, cells in zip(fonts.names, fonts.glyphs.bool().numpy())
        if (glyphs := recover_grid(cells, strict=True))
    ]


def restyled(
    fonts: list[Specimen], copies: int, chars: str | None = None, lot: int = 0, lots: int = 1
) -> list[Specimen]:
    """Up to `copies` restyled cuts of each font; fewer of each font in a large family.

    They are dealt into `lots`, of which only one `lot` is made.
    """
    rng, sizes = np.random.default_rng(lot), Counter(font.family for font in fonts)
    parents = [font for font in fonts for _ in range(round(copies / sizes[font.family] ** 0.5))]
    return [
        replace(font, glyphs=restyle({c: font.glyphs[c] for c in chars or font.glyphs}, rng))
        for font in parents[lot::lots]
    ]


def crossed(fonts: list[Specimen], rng: np.random.Generator, share: float = 0.5) -> list[Specimen]:
    """`fonts`, each with a share of its freer letters taken from others with the same H and O.

    Five letters then no longer give away the rest, so a model learns odds instead of fonts.
    """

    def build(font: Specimen) -> tuple[object, ...]:
        return font.monospaced, font.glyphs["H"].picture, font.glyphs["O"].picture

    kin = defaultdict(list)
    for font in fonts:
        kin[build(font)].append(font.glyphs)
    found = []
    for font in fonts:
        glyphs, donors = dict(font.glyphs), kin[build(font)]
        for chars in _TRADED:
            donor = donors[rng.integers(len(donors))]
            if rng.random() < share and sum(c in donor for c in chars) > 0.8 * len(chars):
                glyphs = {c: g for c, g in glyphs.items() if c not in chars}
                glyphs |= {c: donor[c] for c in chars if c in donor}
        found.append(replace(font, glyphs=glyphs))
    return found
