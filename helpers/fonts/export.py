"""A pixel font as files: outlines, BDF, a BMFont atlas, or a specimen picture."""

import math
import re
from pathlib import Path

import numpy as np
from PIL import Image

from helpers.errors import InputError
from helpers.fonts.bitmap import Bitmap, PixelFont, is_monospaced, stamp
from helpers.pictures import png_bytes

FORMATS = (".ttf", ".otf", ".woff2", ".bdf", ".fnt", ".png")
PANGRAM = "The quick brown fox jumps over the lazy dog."
SPECIMEN = f"""ABCDEFGHIJKLMNOPQRSTUVWXYZ
abcdefghijklmnopqrstuvwxyz
0123456789 !"#$%&'()*+,-./
:;<=>?@[\\]^_`{{|}}~
{PANGRAM}"""


def targets(path: Path) -> list[Path]:
    """The files that saving to `path` writes. A BMFont has its atlas beside it."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(
            f"Cannot tell the format of {path.name}. End it with {', '.join(FORMATS)}."
        )
    atlas = path.with_name(f"{_one_line(path.stem)}_0.png")
    return [path, atlas] if path.suffix.lower() == ".fnt" else [path]


def check_targets(path: Path, source: Path | None, overwrite: bool) -> None:
    """Refuse to write over `source` ever, or over any other file unasked."""
    for target in filter(Path.exists, targets(path)):
        if source and source.exists() and target.samefile(source):
            raise InputError(
                f"{target} is the input, which is never overwritten. Choose another name."
            )
        if target.is_dir() or not overwrite:
            raise InputError(
                f"{target} exists. Choose another name, or pass --overwrite (overwrite=True)."
            )


def export(font: PixelFont, path: Path) -> dict[Path, bytes]:
    """The content of each of `targets(path)`."""
    files = targets(path)
    match path.suffix.lower():
        case ".bdf":
            return {path: _bdf(font).encode()}
        case ".fnt":
            return dict(zip(files, _bmfont(font, files[1].name)))
        case ".png":
            page = np.pad(set_text(font, SPECIMEN), 4)
            return {path: png_bytes(Image.fromarray(~page.repeat(4, 0).repeat(4, 1)))}
    from helpers.fonts.outlines import outline_bytes

    return {path: outline_bytes(font, path.suffix.lower())}


def set_text(font: PixelFont, text: str) -> Bitmap:
    """Lines of `text` as ink. Characters that the font lacks are set as spaces."""
    lines = [
        [font.glyphs.get(char, font.glyphs[" "]) for char in line] for line in text.split("\n")
    ]
    height, margin = font.ascent + font.descent + 1, 2
    width = max(sum(glyph.advance for glyph in line) for line in lines)
    page = np.zeros((height * len(lines), width + 2 * margin), bool)
    for number, line in enumerate(lines):
        pen = margin
        for glyph in line:
            stamp(page, glyph.ink, number * height + font.ascent - glyph.top, pen + glyph.left)
            pen += glyph.advance
    return page


def _one_line(text: str) -> str:
    """Text that can stand between double quotes in a line-based format."""
    return " ".join(text.replace('"', "'").split())


def _bdf(font: PixelFont) -> str:
    assert font.size
    glyphs = dict(sorted(font.glyphs.items()))
    inked = [glyph for glyph in glyphs.values() if glyph.ink.size]
    left, bottom = min(g.left for g in inked), min(g.bottom for g in inked)
    right, top = max(g.left + g.width for g in inked), max(g.top for g in inked)
    xlfd = {
        "FOUNDRY": "Misc",
        "FAMILY_NAME": font.family,
        "WEIGHT_NAME": "Medium",
        "SLANT": "R",
        "SETWIDTH_NAME": "Normal",
        "ADD_STYLE_NAME": "",
        "PIXEL_SIZE": font.size,
        "POINT_SIZE": 10 * font.size,
        "RESOLUTION_X": 72,
        "RESOLUTION_Y": 72,
        "SPACING": "M" if is_monospaced(glyphs) else "P",
        "AVERAGE_WIDTH": round(10 * sum(g.advance for g in glyphs.values()) / len(glyphs)),
        "CHARSET_REGISTRY": "ISO10646",
        "CHARSET_ENCODING": "1",
    }
    properties = xlfd | {
        "FONT_ASCENT": font.ascent,
        "FONT_DESCENT": font.descent,
        "DEFAULT_CHAR": 32,
    }
    if 0 in font.notices:
        properties["COPYRIGHT"] = font.notices[0]
    if licence := " ".join(font.notices.get(key, "") for key in (13, 14)).strip():
        properties["NOTICE"] = licence
    lines = [
        "STARTFONT 2.1",
        "FONT "
        + "".join("-" + re.sub(r"[^\w .]", "", str(v), flags=re.ASCII) for v in xlfd.values()),
        f"SIZE {font.size} 72 72",
        f"FONTBOUNDINGBOX {right - left} {top - bottom} {left} {bottom}",
        f"STARTPROPERTIES {len(properties)}",
        *(
            f'{k} "{_one_line(v)}"' if isinstance(v, str) else f"{k} {v}"
            for k, v in properties.items()
        ),
        "ENDPROPERTIES",
        f"CHARS {len(glyphs)}",
    ]
    for char, glyph in glyphs.items():
        lines += [
            f"STARTCHAR uni{ord(char):04X}",
            f"ENCODING {ord(char)}",
            f"SWIDTH {round(1000 * glyph.advance / font.size)} 0",
            f"DWIDTH {glyph.advance} 0",
            f"BBX {glyph.width} {glyph.height} {glyph.left} {glyph.bottom}",
            "BITMAP",
            *(np.packbits(row).tobytes().hex().upper() for row in glyph.ink),
            "ENDCHAR",
        ]
    return "\n".join([*lines, "ENDFONT", ""])


def _bmfont(font: PixelFont, atlas_name: str) -> tuple[bytes, bytes]:
    """AngelCode's text format, and its atlas: white on transparent, so that engines can tint it."""
    glyphs = dict(sorted(font.glyphs.items()))
    width, height = (
        1 + max(sides) for sides in zip(*((g.width, g.height) for g in glyphs.values()))
    )
    columns = math.ceil(len(glyphs) ** 0.5)
    atlas = np.zeros([1 << (columns * side).bit_length() for side in (height, width)], bool)
    lines = [
        f'info face="{_one_line(font.family)}" size={font.size} bold=0 italic=0 charset="" '
        "unicode=1 stretchH=100 smooth=0 aa=1 padding=0,0,0,0 spacing=1,1 outline=0",
        f"common lineHeight={font.ascent + font.descent} base={font.ascent} "
        f"scaleW={atlas.shape[1]} scaleH={atlas.shape[0]} pages=1 packed=0",
        f'page id=0 file="{atlas_name}"',
        f"chars count={len(glyphs)}",
    ]
    for index, (char, glyph) in enumerate(glyphs.items()):
        x, y = 1 + index % columns * width, 1 + index // columns * height
        stamp(atlas, glyph.ink, y, x)
        lines.append(
            f"char id={ord(char)} x={x} y={y} width={glyph.width} height={glyph.height} "
            f"xoffset={glyph.left} yoffset={font.ascent - glyph.top} xadvance={glyph.advance} "
            "page=0 chnl=15"
        )
    picture = Image.new("RGBA", atlas.shape[::-1], "white")
    picture.putalpha(Image.fromarray(atlas))
    return "\n".join([*lines, ""]).encode(), png_bytes(picture)
