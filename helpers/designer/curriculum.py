"""The fonts that the designer model learns from, and how often it sees each."""

import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from helpers.designer.data import learned_and_held_out, without_twins
from helpers.errors import check_flag, check_number
from helpers.fonts.bitmap import CAPITALS
from helpers.fonts.invented import invent
from helpers.fonts.legibility import legible
from helpers.fonts.material import Specimen, crossed, restyled
from helpers.fonts.ornaments import ornament

_SHARES = "invented_share", "restyled_share", "ornament_share", "outline_share"
_LOT = 3000  # invented fonts; the fonts of one lot are in memory together


@dataclass(frozen=True)
class DesignerCurriculum:
    """The share of each kind of derived font; the rest are real pixel fonts.

    There are `inventions` invented fonts, and up to `cuts` restyled ones for each real font.
    `start` names a model to go on from, in place of random weights. A `refit` also learns from the
    validation fonts, whose score then means nothing; use it with `checks=1`, once all is chosen.
    """

    invented_share: float = 0.42
    restyled_share: float = 0.27
    ornament_share: float = 0.12
    outline_share: float = 0.12
    inventions: int = 6000
    cuts: int = 40
    start: str = ""
    refit: bool = False

    def __post_init__(self) -> None:
        for name in _SHARES:
            check_number(name, getattr(self, name), 0, 1)
        check_number("the sum of the shares", 1 - self.real_share, 0, 1)
        check_number("inventions", self.inventions, 10, 100_000, whole=True)
        check_number("cuts", self.cuts, 1, 200, whole=True)
        check_flag("refit", self.refit)

    @property
    def lots(self) -> int:
        """The fonts are made in this many independent lots, which the cores share."""
        return math.ceil(self.inventions / _LOT)

    @property
    def real_share(self) -> float:
        return round(1 - sum(getattr(self, name) for name in _SHARES), 9)


def training_fonts(plan: DesignerCurriculum, lot: int) -> tuple[list[Specimen], list[float]]:
    """The fonts of one lot, and their weights."""
    rng, count = np.random.default_rng(lot), plan.inventions // plan.lots
    sources, held_out = learned_and_held_out(plan.refit)
    real = [font for font in sources if font.drawn]
    outlines = [font for font in sources if not font.drawn][lot :: plan.lots]
    copies = max(plan.cuts, plan.lots)  # so that no lot is without cuts
    cuts = without_twins(restyled(real, copies, lot=lot, lots=plan.lots), held_out)
    # Thickening and coarse rasterising blur signs that no designer would leave so.
    cuts, outlines = (
        [replace(font, glyphs=legible(font.glyphs)) for font in group] for group in (cuts, outlines)
    )
    invented = [Specimen("", "", *invent(rng), drawn=True) for _ in range(count)]
    invented = [font for font in invented if set(CAPITALS) <= font.glyphs.keys()]
    mixed = crossed(invented + cuts, rng)
    plain = [mixed[index] for index in rng.integers(len(mixed), size=count // 2)]
    ornamented = [replace(font, glyphs=ornament(font.glyphs, rng)) for font in plain]

    sizes = Counter(font.family for font in real)
    by_family = np.array([sizes[font.family] ** -0.5 for font in real])
    fonts, weights = real, (by_family / by_family.sum() * plan.real_share).tolist()
    groups = mixed[: len(invented)], mixed[len(invented) :], ornamented, outlines
    for name, group in zip(_SHARES, groups):
        fonts, weights = fonts + group, weights + [getattr(plan, name) / len(group)] * len(group)
    return fonts, weights
