"""The fonts that the designer model learns from, and how often it sees each."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from helpers.designer.data import learned_and_held_out, without_twins
from helpers.errors import check_flag, check_number
from helpers.fonts.bitmap import CAPITALS, Glyphs
from helpers.fonts.invented import invent
from helpers.fonts.material import Specimen, crossed, restyled
from helpers.fonts.ornaments import ornament, unsteady
from helpers.fonts.restyle import restyle
from helpers.fonts.weights import reweigh

_Change = Callable[[Glyphs, np.random.Generator], Glyphs]
_SHARES = "invented_share", "restyled_share", "ornament_share", "outline_share"
_LOT = 2500  # invented fonts; a lot takes about a minute and 1.5 GB to make
_UNSTEADY = 0.15


@dataclass(frozen=True)
class DesignerCurriculum:
    """The share of each kind of derived font; the rest are real pixel fonts.

    There are `inventions` invented fonts, and up to `cuts` restyled ones for each real font.
    `start` names a model to go on from, in place of random weights. A `refit` also learns from the
    validation fonts, whose score then means nothing; use it with `checks=1`, once all is chosen.
    """

    invented_share: float = 0.45
    restyled_share: float = 0.2
    ornament_share: float = 0.2
    outline_share: float = 0.14
    inventions: int = 40000
    cuts: int = 240
    start: str = ""
    refit: bool = False

    def __post_init__(self) -> None:
        for name in _SHARES:
            check_number(name, getattr(self, name), 0, 1)
        check_number("the sum of the shares", 1 - self.real_share, 0, 1)
        check_number("inventions", self.inventions, 10, 1_000_000, whole=True)
        check_number("cuts", self.cuts, 1, 10_000, whole=True)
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
    rng, count = np.random.default_rng((lot, 1)), plan.inventions // plan.lots
    sources, held_out = learned_and_held_out(plan.refit)
    real = [font for font in sources if font.drawn]
    smooth = [font for font in sources if not font.drawn][lot :: plan.lots]

    def changed(fonts: list[Specimen], change: _Change) -> list[Specimen]:
        return [replace(font, glyphs=change(font.glyphs, rng)) for font in fonts]

    def some(fonts: list[Specimen], size: int) -> list[Specimen]:
        return [fonts[index] for index in rng.integers(len(fonts), size=size)]

    cuts = changed(restyled(real, max(plan.cuts / plan.lots, 1), seed=lot), reweigh)
    cuts = without_twins(cuts, held_out)
    smooth += without_twins(changed(some(smooth, count // 8), restyle), held_out)
    invented = [Specimen("", "", *invent(rng), drawn=True) for _ in range(count)]
    invented = [font for font in invented if set(CAPITALS) <= font.glyphs.keys()]
    mixed = [
        replace(font, glyphs=unsteady(font.glyphs, rng, font.monospaced))
        if rng.random() < _UNSTEADY
        else font
        for font in crossed(invented + cuts, rng)
    ]
    ornamented = changed(some(mixed, count // 2) + some(smooth, count // 16), ornament)

    sizes = Counter(font.family for font in real)
    by_family = np.array([sizes[font.family] ** -0.5 for font in real])
    fonts, weights = real, (by_family / by_family.sum() * plan.real_share).tolist()
    groups = mixed[: len(invented)], mixed[len(invented) :], ornamented, smooth
    for name, group in zip(_SHARES, groups):
        fonts, weights = fonts + group, weights + [getattr(plan, name) / len(group)] * len(group)
    return fonts, weights
