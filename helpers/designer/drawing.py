"""What a designer drew: read from a sheet, a font file or a saved drawing."""

import json
import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from helpers.designer.spacing import Spacing, looks_monospaced
from helpers.errors import InputError, check_choice, check_number
from helpers.files import DATA, Pathlike
from helpers.fonts.bitmap import ASCII, MAX_CELL, Glyph, Glyphs, PixelFont, is_monospaced
from helpers.fonts.reader import MAX_BYTES, FontFile, is_font_file
from helpers.fonts.sheet import read_sheet

EXAMPLE = DATA / "example" / "AEGRS.png"
DEFAULT_CHARS = "AEGRS"
SMOOTH_SIZE = 16
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Drawing:
    """Glyphs with their metrics. `notes` tell the designer how the source was understood."""

    font: PixelFont
    monospaced: bool
    source: Path | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def ascii(self) -> Glyphs:
        """The glyphs that the model learns the style from."""
        return {char: g for char, g in self.font.glyphs.items() if char in ASCII and g.ink.size}

    def checked(self) -> Self:
        for char, glyph in self.font.glyphs.items():
            if (
                max(glyph.ink.shape) > MAX_CELL
                or max(abs(glyph.top), abs(glyph.left), glyph.advance) > 2 * MAX_CELL
            ):
                raise InputError(
                    f"{char!r} is {glyph.width}x{glyph.height} pixels, and glyphs must fit "
                    f"{MAX_CELL}x{MAX_CELL}. This tool draws pixel fonts: use a smaller size, "
                    "enlarge sheets only by a whole number, or leave that glyph out with --chars."
                )
        if not self.ascii:
            raise InputError(
                "It has no glyph to learn from. Draw at least one printable ASCII character: "
                "those 94 are the only ones generated, though others are passed through."
            )
        return self

    def respaced(self, monospaced: bool, gap: int | None = None) -> Self:
        """The same ink, with metrics made anew."""
        spacing = Spacing.plain(self.ascii, monospaced, gap)
        glyphs = {char: spacing.apply(g) for char, g in self.font.glyphs.items() if g.ink.size}
        return replace(self, font=replace(self.font, glyphs=glyphs), monospaced=monospaced)

    def to_json(self) -> str:
        glyphs = {
            char: vars(glyph)
            | {"ink": ["".join(".#"[on] for on in row) for row in glyph.ink.tolist()]}
            for char, glyph in self.font.glyphs.items()
        }
        header = {"format": FORMAT_VERSION, "monospaced": self.monospaced}
        return json.dumps(header | vars(self.font) | {"glyphs": glyphs}, indent=1)

    @classmethod
    def from_json(cls, content: str | bytes) -> Self:
        try:
            saved = json.loads(content)
            if saved["format"] != FORMAT_VERSION:
                raise InputError(
                    f"It has format {saved['format']!r}. Upgrade spen-completion to open it."
                )
            font = PixelFont(
                {chr(ord(char)): _parse_glyph(**glyph) for char, glyph in saved["glyphs"].items()},
                str(saved["family"] or PixelFont.family),
                saved["size"] and int(saved["size"]),
                int(saved["ascent"]),
                int(saved["descent"]),
                {int(key): str(text) for key, text in saved["notices"].items()},
            )
            return cls(font, bool(saved["monospaced"]))
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"It is damaged, or not a saved drawing ({error!r}).") from error


def _parse_glyph(ink: list[str], left: Any, top: Any, advance: Any) -> Glyph:
    rows = np.array([[".#".index(pixel) for pixel in row] for row in ink] or [[]], bool)
    return Glyph.cropped(rows, int(left), int(top), int(advance))


def read_drawing(
    source: Pathlike,
    chars: str | None = None,
    *,
    size: int | None = None,
    cell: tuple[int, int] | None = None,
    spacing: str = "auto",
    gap: int | None = None,
) -> Drawing:
    """Read `source`; `complete_font` describes the options."""
    path = Path(source).expanduser()
    check_choice("spacing", spacing, ("auto", "mono", "proportional"))
    for name, value, least in (("size", size, 4), ("gap", gap, 0)):
        if value is not None:
            check_number(name, value, least, 2 * MAX_CELL, whole=True)
    for side in cell or ():
        check_number("A cell's side", side, 1, whole=True)
    if not path.is_file():
        raise InputError(f"There is no file at {path}.")
    try:
        drawing = _read(path, None if chars is None else _clean(chars), size, cell).checked()
    except InputError as error:
        raise InputError(
            str(error) if path.name in str(error) else f"{path.name}: {error}"
        ) from error
    monospaced = drawing.monospaced if spacing == "auto" else spacing == "mono"
    if gap is not None or monospaced != drawing.monospaced:
        drawing = drawing.respaced(monospaced, gap)
    return replace(drawing, source=path)


def _clean(chars: str) -> str:
    """One character to a glyph, as typed: spaces and line breaks only lay the list out."""
    if not isinstance(chars, str):
        raise InputError(f"chars must be text, not {chars!r}. With papermill, pass it with -r.")
    chars = "".join(unicodedata.normalize("NFC", chars).split())
    if repeated := [char for char in set(chars) if chars.count(char) > 1]:
        raise InputError(
            f"chars names {min(repeated)!r} twice. List each glyph once, with no commas."
        )
    if not chars:
        raise InputError("chars is empty. Name the glyphs, such as AEGRS.")
    return chars


def _read(path: Path, chars: str | None, size: int | None, cell: tuple[int, int] | None) -> Drawing:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"It is over {MAX_BYTES >> 20} MB. Crop or subset it.")
    if path.suffix.lower() == ".fnt":
        raise InputError(
            "Neither BMFont nor Windows .fnt files are read. Give the atlas picture with --chars, "
            "or convert the font to BDF."
        )
    if path.suffix.lower() == ".json":
        saved = Drawing.from_json(path.read_bytes())
        kept = _pick(list(saved.font.glyphs), chars)
        return replace(
            saved, font=replace(saved.font, glyphs={c: saved.font.glyphs[c] for c in kept})
        )
    if is_font_file(path):
        return _read_font(FontFile(path), chars, size)
    sheet = read_sheet(path.read_bytes(), chars or DEFAULT_CHARS, cell)
    drawing = Drawing(PixelFont(sheet.glyphs, path.stem), False).checked()
    return drawing.respaced(sheet.centred or looks_monospaced(drawing.ascii))


def _pick(present: list[str], chars: str | None) -> list[str]:
    if missing := "".join(char for char in chars or "" if char not in present):
        raise InputError(
            f"It has no glyph for {missing}. chars picks glyphs to keep; the missing printable "
            "ASCII ones, and no others, are then generated."
        )
    return [char for char in present if chars is None or char in chars + " "]


def _read_font(file: FontFile, chars: str | None, size: int | None) -> Drawing:
    wanted, native, notes = _pick(list(file.indices), chars), file.native_size, []
    if native and (size is None or size == round(native)):
        glyphs, size = file.pixels(wanted), round(native)
        monospaced = is_monospaced(file.pixels(c for c in ASCII if c in file.indices))
        ascent, descent = file.line_metrics
    elif file.face.is_scalable:
        size = size or SMOOTH_SIZE
        glyphs = file.rasterise(wanted, size, hinted=True)
        monospaced, ascent, descent = file.face.is_fixed_width and is_monospaced(glyphs), 0, 0
        notes.append(f"Its outlines were rasterised at {size} px; --size changes that.")
    else:
        raise InputError(f"It is a bitmap font of {native} px, so it takes no other size.")
    # Font editors leave empty slots for the glyphs not yet drawn.
    glyphs = {c: g for c, g in glyphs.items() if g.ink.size or (c not in ASCII and g.advance > 0)}
    font = PixelFont(glyphs, f"{file.family} Completed", size, ascent, descent, file.notices)
    return Drawing(font, monospaced, notes=notes)
