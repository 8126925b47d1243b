"""Picture files, in whichever mode they were saved."""

import io

import numpy as np
from PIL import Image, ImageOps


def to_rgba(picture: Image.Image) -> Image.Image:
    """The picture upright, with 8 bits a channel."""
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith("I"):  # Pillow would clip 16-bit greys, not scale them
        values = np.asarray(picture)
        picture = Image.fromarray((values >> 8 * (values.max() > 255)).astype(np.uint8))
    return picture.convert("RGBA")


def png_bytes(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "png", compress_level=3)
    return buffer.getvalue()
