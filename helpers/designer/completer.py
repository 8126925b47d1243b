"""New glyphs in the style of some drawn ones, for both the product and its scoring."""

from helpers.designer.alternatives import draw_alternatives
from helpers.designer.decoding import ROUNDS, Decoder
from helpers.designer.finishes import Finishes
from helpers.designer.model import Designer
from helpers.designer.vetting import draw_missing
from helpers.fonts.bitmap import ASCII, Glyph, Glyphs


class Completer:
    """Its glyphs have no spacing. `monospaced` is None where that is unknown."""

    def __init__(self, model: Designer, drawn: Glyphs, monospaced: bool | None) -> None:
        self.finishes = Finishes.of(drawn)
        self.plain = self.finishes.strip(drawn)
        self.decoder = Decoder.for_glyphs(model, self.plain, monospaced)

    def missing(self, seed: int = 0, rounds: int = ROUNDS) -> tuple[Glyphs, dict[str, float]]:
        """The ASCII glyphs that were not drawn, and the doubt about each."""
        return draw_missing(self.decoder, self.plain, self.finishes, seed, rounds)

    def alternatives(
        self, font: Glyphs, chars: str, count: int, seed: int = 0
    ) -> dict[str, list[Glyph]]:
        """Up to `count` designs for each of `chars` that the completed `font` lacks."""
        plain = self.finishes.strip({c: g for c, g in font.items() if c in ASCII and g.ink.size})
        found = draw_alternatives(self.decoder, self.plain, plain, chars, count, seed)
        taken = {glyph.picture for glyph in font.values()}  # in outline, two designs can look alike
        finished = {char: map(self.finishes.apply, found[char]) for char in chars}
        return {
            char: list({g.picture: g for g in glyphs if g.picture not in taken}.values())
            for char, glyphs in finished.items()
        }
