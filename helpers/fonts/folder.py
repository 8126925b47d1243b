"""Turn font files into a data set, with a reason for each file left out."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from tqdm.auto import tqdm

from helpers.errors import InputError
from helpers.fonts.bitmap import Bitmap
from helpers.fonts.reader import FontFile, is_font_file
from helpers.fonts.render import render_capitals

MAX_FILES = 20_000


def font_files(folder: Path) -> list[Path]:
    """Font files at any depth under `folder`, in a fixed order."""
    paths = sorted(path for path in folder.rglob("*") if is_font_file(path) and path.is_file())
    if len(paths) > MAX_FILES:
        raise InputError(f"{folder} holds {len(paths)} fonts; the limit is {MAX_FILES}.")
    return paths


def render_files(
    paths: Sequence[Path], root: Path
) -> tuple[torch.Tensor, pd.DataFrame, pd.DataFrame]:
    """Bool glyphs (N, 26, 32, 32), a row about each font, and the rejected files with reasons."""
    cells: list[Bitmap] = []
    accepted, rejected = [], []
    seen: dict[bytes, str] = {}
    for path in tqdm(paths, "Rendering fonts", unit="font", delay=1):
        file = path.relative_to(root).as_posix()
        try:
            font = FontFile(path)
            capitals = render_capitals(font)
            original = seen.setdefault(np.packbits(capitals).tobytes(), file)
            if original != file:
                raise InputError(f"duplicate: the same capitals as {original}")
            row = {"file": file, "family": font.family, "pixel": font.native_size is not None}
        except InputError as error:
            rejected.append((file, f"{'unreadable: ' * bool(error.__cause__)}{error}"))
        else:
            cells.append(capitals)
            accepted.append({"name": path.name.split(".")[0]} | row)
    return (
        torch.from_numpy(np.array(cells, bool)),
        pd.DataFrame(accepted),
        pd.DataFrame(rejected, columns=["file", "reason"]),
    )
