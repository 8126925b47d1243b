"""Build data/corpus from unpacked Debian packages: `make corpus`."""

import gzip
import io
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from helpers.files import write_atomically
from helpers.fonts.bitmap import save_glyph_sets
from helpers.fonts.datasets import CORPUS
from helpers.fonts.folder import font_files, render_files
from helpers.fonts.native import native_glyphs, small_renderings
from helpers.fonts.reader import FontFile
from helpers.fonts.splits import assign_splits, family_key, twin_pairs

TEX = "texlive-fonts-extra"
# A TeX package lists the licences of its fonts and of its macros together.
TEX_LICENCES = {"ofl": "OFL-1.1", "apache2": "Apache-2.0"}


def tex_licences(root: Path) -> dict[str, str]:
    """The open font licence of each TeX package that has one."""
    listing = gzip.decompress((root / TEX / f"usr/share/doc/{TEX}/Licenses.gz").read_bytes())
    return {
        package: " or ".join(found)
        for package, keys in re.findall(r"^(\S+): (.+)$", listing.decode(), re.MULTILINE)
        if (found := [TEX_LICENCES[key] for key in keys.split() if key in TEX_LICENCES])
    }


def list_sources(root: Path) -> pd.DataFrame:
    """Every candidate file, with its package and licence."""
    by_tex_package = tex_licences(root)
    rows = []
    for package, licence, leave_out in pd.read_csv(CORPUS / "sources.csv").fillna("").to_numpy():
        # Short names first: of a font's many encodings, the plain one is kept.
        for path in sorted(font_files(root / package), key=lambda path: len(path.name)):
            terms = licence or by_tex_package.get(path.parent.name)
            if terms and not path.is_symlink() and not re.search(leave_out or "$^", path.name):
                rows.append((path.relative_to(root).as_posix(), package, terms))
    return pd.DataFrame(rows, columns=["file", "source", "licence"])


def build(root: Path) -> None:
    sources = list_sources(root)
    glyphs, index, rejected = render_files([root / file for file in sources["file"]], root)
    index = index.merge(sources, on="file")
    families = index["family"].map(family_key).tolist()
    index["split"] = assign_splits(families, twin_pairs(glyphs, glyphs))

    notices, pixel, small = [], [], []
    for row, file in enumerate(tqdm(index["file"], "Reading native grids")):
        font = FontFile(root / file)
        notices.append(" ".join(font.notices.get(0, "").split()))
        if font.native_size:
            pixel.append((str(row), native_glyphs(font)))
        else:
            small += [(str(row), found) for found in small_renderings(font, seed=row)]
    index["copyright"] = notices
    for name, fonts in (("pixel", pixel), ("small", small)):
        save_glyph_sets(CORPUS / f"{name}.npz", [g for _, g in fonts], [row for row, _ in fonts])

    buffer = io.BytesIO()
    np.savez_compressed(buffer, bits=np.packbits(glyphs.numpy(), axis=-1))
    write_atomically(CORPUS / "capitals.npz", buffer.getvalue())
    for name, table in (("fonts", index), ("rejected", rejected)):
        short = table.replace(r"/usr/share/\S*/", "/", regex=True)
        write_atomically(CORPUS / f"{name}.csv", short.to_csv(index=False))
    for package in set(index["source"]) - {TEX}:
        notice = root / package / f"usr/share/doc/{package}/copyright"
        write_atomically(CORPUS / "licences" / f"{package}.txt", notice.read_bytes())


if __name__ == "__main__":
    build(Path(sys.argv[1]))
