"""Tell ink from paper and guide lines in a picture of glyphs."""

import io
import warnings
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from helpers.errors import InputError
from helpers.fonts.bitmap import Bitmap
from helpers.pictures import to_rgba

MAX_SIDE = 4096
_SHARPEN = "Draw without anti-aliasing, enlarge only by a whole number, and save as PNG."

Colours = NDArray[np.uint32]  # one packed RGBA value for each pixel


def read_colours(content: bytes) -> Colours:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(content)) as picture:
            if max(picture.size) > MAX_SIDE:
                raise Image.DecompressionBombError
            if picture.format == "JPEG":
                raise InputError(f"It is a JPEG, which blurs pixels. {_SHARPEN}")
            pixels = np.array(to_rgba(picture))
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(
            f"It is over {MAX_SIDE} pixels a side. Crop it, or save it at 1x."
        ) from error
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(
            "It is damaged, or neither a picture nor a font. Use PNG, GIF, BMP, TTF, OTF, WOFF2, "
            "BDF or PCF."
        ) from error
    return np.where(pixels[..., 3] > 0, pixels.view(np.uint32)[..., 0], np.uint32(0))


def _channels(colours: NDArray[np.uint32]) -> NDArray[np.int16]:
    return np.ascontiguousarray(colours)[..., None].view(np.uint8).astype(np.int16)


def readings(colours: Colours) -> Iterator[Bitmap]:
    """Ways to read the picture as ink, likeliest first."""
    # Equal neighbouring rows and columns add nothing, and an enlarged sheet is mostly those.
    rows = np.r_[True, (colours[1:] != colours[:-1]).any(1)]
    columns = np.r_[True, (colours[:, 1:] != colours[:, :-1]).any(0)]
    spread = np.ix_(rows.cumsum() - 1, columns.cumsum() - 1)
    small = colours[np.ix_(rows, columns)]
    palette, counts = np.unique(colours[:: len(colours) // 512 + 1], return_counts=True)
    if small.size == 1:
        raise InputError("It is blank. Draw the glyphs in a colour that differs from the paper.")
    papers = palette[np.argsort(-counts)[:3]].tolist()
    if len(palette) == 2 and 0 in papers:
        papers = [0]
    for rank, paper in enumerate(papers):
        contrast = np.abs(_channels(small) - _channels(np.array([paper], np.uint32))).max(-1)
        ink = contrast > contrast.max() / 4  # a chequered background is still paper
        if not rank and _is_blurred(small, paper, ink):
            raise InputError(f"It is blurred or anti-aliased. {_SHARPEN}")
        if (guides := _coloured_guides(small, ink)).any():
            yield (ink & ~guides)[spread]
        yield ink[spread]
        upright, level = _full_lines(ink, 0), _full_lines(ink, 1)
        # Guides may have the ink's own colour, but one or two tall bars are just letters.
        if (
            sum(np.diff(lines, prepend=0).clip(0).sum() for lines in (upright.any(0), level.any(1)))
            > 2
        ):
            yield (ink & ~upright & ~level)[spread]


def _full_lines(ink: Bitmap, axis: int) -> Bitmap:
    """The columns (axis 0) or rows (axis 1) inked from one side of the ink to the other."""
    used = np.flatnonzero(ink.any(1 - axis))
    if not used.size:
        return ink
    return ink & ink.take(range(used[0], used[-1] + 1), axis).all(axis, keepdims=True)


def _coloured_guides(colours: Colours, ink: Bitmap) -> Bitmap:
    """The pixels of the colours that appear only in full lines."""
    lines = _full_lines(ink, 0) | _full_lines(ink, 1)
    return np.isin(colours, np.setdiff1d(colours[lines], colours[ink & ~lines]))


def _is_blurred(colours: Colours, paper: int, ink: Bitmap) -> bool:
    """Whether the pixels next to the paper are often a blend of it and the pixel beyond."""
    colours = np.where(_coloured_guides(colours, ink), np.uint32(paper), colours)
    if len(np.unique(colours)) <= 3:
        return False
    base, blends, edges = _channels(np.array([paper], np.uint32)), 0, 0
    for view in (colours, colours[::-1], colours.T, colours.T[::-1]):
        edge = (view[:-2] == paper) & (view[1:-1] != paper)
        near, far = (
            (_channels(part[edge]) - base).astype(float) for part in (view[1:-1], view[2:])
        )
        lengths = np.linalg.norm(near, axis=1), np.linalg.norm(far, axis=1)
        aligned = (near * far).sum(1) > 0.98 * lengths[0] * lengths[1]
        blends += np.sum(aligned & (lengths[0] < 0.8 * lengths[1]))
        edges += edge.sum()
    return bool(blends > 0.3 * edges)
