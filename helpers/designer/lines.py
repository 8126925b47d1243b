"""The heights that letters share: the baseline, the x-height, ascenders and descenders."""

import string
from collections.abc import Iterable
from statistics import mode

from helpers.designer.canvas import X_HEIGHT_LETTERS
from helpers.fonts.bitmap import ASCII, CAPITALS, DESCENDING, Glyph, Glyphs, stands

_LINES = (
    ("top", CAPITALS),
    ("top", string.digits),
    ("top", X_HEIGHT_LETTERS),
    ("top", "bdhkl"),
    ("bottom", DESCENDING),
    ("bottom", "".join(filter(stands, ASCII))),
)


class Lines:
    """Each line lies where most of the drawn glyphs put it, or else most of the drafts."""

    def __init__(self, drawn: Glyphs, drafts: Iterable[tuple[str, Glyph]]) -> None:
        sources = list(drawn.items()), list(drafts)
        self.heights = {}
        for edge, chars in _LINES:
            ours, drafted = ([getattr(g, edge) for c, g in s if c in chars] for s in sources)
            if edge == "bottom" and chars == DESCENDING:
                drafted = [depth for depth in drafted if depth < 0]
            if ours or drafted:
                self.heights[edge, chars] = mode(ours or drafted)

    def missed_by(self, char: str, glyph: Glyph) -> int:
        return sum(
            getattr(glyph, edge) != height
            for (edge, chars), height in self.heights.items()
            if char in chars
        )
