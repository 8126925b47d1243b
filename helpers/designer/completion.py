"""`complete_font`: from a few drawn glyphs to a font file."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from helpers.designer.completer import Completer
from helpers.designer.decoding import ROUNDS
from helpers.designer.drawing import Drawing, read_drawing
from helpers.designer.model import Designer
from helpers.designer.spacing import Spacing
from helpers.errors import InputError, check_choice, check_number
from helpers.files import Pathlike, write_atomically
from helpers.fonts.bitmap import ASCII, Glyph, PixelFont
from helpers.fonts.export import check_targets, export
from helpers.models import load_model

MAX_FAMILY = 63


@cache
def shipped_designer() -> Designer:
    return load_model("designer")


@dataclass(frozen=True)
class CompletedFont:
    """The finished `font`. `doubt` runs from 0 to 1 for each generated glyph."""

    font: PixelFont
    drawing: Drawing
    doubt: dict[str, float]
    _completer: Completer
    _spacing: Spacing

    def least_sure(self, count: int = 8) -> str:
        """The generated letters and digits most worth a look, worst first; then punctuation."""
        return "".join(sorted(self.doubt, key=lambda c: (not c.isalnum(), -self.doubt[c]))[:count])

    def alternatives(self, char: str, count: int = 8, seed: int = 0) -> list[Glyph]:
        """Up to `count` other designs for `char`. One seed always gives the same ones."""
        check_choice("character", char, ASCII)
        check_number("count", count, 1, 64, whole=True)
        check_number("seed", seed, 0, whole=True)
        found = self._completer.alternatives(self.font.glyphs, char, count, seed)[char]
        return list(map(self._spacing.apply, found))

    def with_glyph(self, char: str, glyph: Glyph) -> "CompletedFont":
        """This font with one glyph replaced, by an alternative for instance."""
        font = replace(self.font, glyphs=self.font.glyphs | {char: glyph})
        return replace(self, font=_with_line_metrics(font))

    def save(self, path: Pathlike, *, overwrite: bool = False) -> list[Path]:
        """Write the format that the suffix names, and return the files written."""
        path = Path(path).expanduser()
        check_targets(path, self.drawing.source, overwrite)
        files = export(self.font, path)
        for target, content in reversed(files.items()):
            write_atomically(target, content)
        return list(files)


def complete_font(
    source: Pathlike | Drawing,
    chars: str | None = None,
    *,
    family: str | None = None,
    seed: int = 0,
    rounds: int = ROUNDS,
    model: Designer | None = None,
    **reading: Any,
) -> CompletedFont:
    """Generate the printable ASCII glyphs that `source` lacks.

    Args:
        source: A sheet or strip, a font file, or a drawing saved by the editor.
        chars: For a picture, its glyphs in reading order (default AEGRS). For a font, the glyphs
            to keep (default all).
        family: The font's name.
        seed: 0 for the best guess; any other for an alternative font.
        rounds: Decoding rounds. One gives a quick preview.
        model: In place of the shipped one.
        **reading: `size`, the pixels to the em at which to rasterise outlines; `cell`, a sheet's
            (width, height) grid; `spacing`, "auto", "mono" or "proportional"; `gap`, the blank
            columns between glyphs.
    """
    check_number("seed", seed, 0, whole=True)
    check_number("rounds", rounds, 1, 256, whole=True)
    drawing = (
        source.checked() if isinstance(source, Drawing) else read_drawing(source, chars, **reading)
    )
    family = legal_family(drawing.font.family[:MAX_FAMILY] if family is None else family)
    completer = Completer(model or shipped_designer(), drawing.ascii, drawing.monospaced)
    generated, doubt = completer.missing(seed, rounds)
    spacing = Spacing.of(drawing.ascii, drawing.monospaced)
    glyphs = drawing.font.glyphs | {char: spacing.apply(g) for char, g in generated.items()}
    glyphs.setdefault(" ", spacing.space(glyphs))
    font = _with_line_metrics(replace(drawing.font, glyphs=glyphs, family=family))
    return CompletedFont(font, drawing, doubt, completer, spacing)


def legal_family(family: str) -> str:
    name = " ".join("".join(c if c.isprintable() else " " for c in str(family)).split())
    if not 0 < len(name) <= MAX_FAMILY:
        raise InputError(
            f"The family name must have 1 to {MAX_FAMILY} characters, not {len(name)}."
        )
    return name


def _with_line_metrics(font: PixelFont) -> PixelFont:
    """Ascent and descent that clip no glyph."""
    ascent = max(font.ascent, *(glyph.top for glyph in font.glyphs.values()))
    descent = max(font.descent, 1, *(-glyph.bottom for glyph in font.glyphs.values()))
    return replace(font, ascent=ascent, descent=descent, size=font.size or ascent + descent)
