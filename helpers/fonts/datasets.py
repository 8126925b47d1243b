"""The font data sets: the embedded corpus, the paper's fonts, or a folder."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from helpers.errors import InputError, check_choice
from helpers.files import DATA, Pathlike, fetch
from helpers.fonts.bitmap import CAPITALS

CORPUS = DATA / "corpus"
DAFONT_URL = (
    "https://raw.githubusercontent.com/olavobacelar/spens-data-completion/"
    "a730fca3b4ef8915f5badec7561014fe99fdebb9/data/fonts_32_df.zip"
)
DAFONT_SHA256 = "71f55c72118c276d4b0d2a5a0fbdc3760243259ef9d1e56698bd4f7397a46fef"


@dataclass(frozen=True)
class FontSplit:
    """Float glyphs (N, 26, 32, 32) with ink = 1, and a name for each font."""

    glyphs: Tensor
    names: list[str]

    def __len__(self) -> int:
        return len(self.names)


@dataclass(frozen=True)
class Fonts:
    """Three splits, a row about each font in `index`, and the files that were left out."""

    name: str
    train: FontSplit
    validation: FontSplit
    test: FontSplit
    index: pd.DataFrame
    rejected: pd.DataFrame

    def require(self, split: str) -> FontSplit:
        """A split by name, which must hold fonts."""
        check_choice("split", split, ("train", "validation", "test"))
        if not len(getattr(self, split)):
            raise InputError(
                f"{self.name} has no {split} fonts: three splits need three unrelated families."
            )
        return getattr(self, split)


def load_fonts(name: Pathlike = "open") -> Fonts:
    """Load `"open"` (embedded), `"dafont"` (the paper's), or render a folder of font files."""
    if name == "open":
        return _load_corpus()
    if name == "dafont":
        return _load_dafont()
    if isinstance(name, str | Path) and name and (folder := Path(name).expanduser()).is_dir():
        return _load_folder(folder)
    raise InputError(f"Unknown data set {str(name)!r}. Use 'open', 'dafont' or a folder of fonts.")


def _assemble(
    name: str, glyphs: Tensor, index: pd.DataFrame, rejected: pd.DataFrame | None = None
) -> Fonts:
    def split(label: str) -> FontSplit:
        rows = index[index["split"] == label]
        return FontSplit(glyphs[rows.index.tolist()].float(), rows["name"].tolist())

    if rejected is None:
        rejected = pd.DataFrame(columns=["file", "reason"])
    return Fonts(name, split("train"), split("validation"), split("test"), index, rejected)


def _load_corpus() -> Fonts:
    with np.load(CORPUS / "capitals.npz") as packed:
        glyphs = torch.from_numpy(np.unpackbits(packed["bits"], axis=-1))
    index, rejected = (pd.read_csv(CORPUS / f"{name}.csv") for name in ("fonts", "rejected"))
    return _assemble("open", glyphs, index, rejected)


def _load_dafont() -> Fonts:
    # The file is a pickle. `fetch` checks its hash on every load, so only known bytes get here.
    table = pd.read_pickle(io.BytesIO(fetch(DAFONT_URL, DAFONT_SHA256)), compression="zip")
    glyphs = np.stack([np.stack(table[letter]).astype(bool) for letter in CAPITALS], axis=1)
    test, rest = np.split(np.random.RandomState(48).permutation(len(table)), [180])
    validation, train = np.split(rest[np.random.RandomState(49).permutation(len(rest))], [180])
    order = np.concatenate([train, validation, test])
    split = np.repeat(["train", "validation", "test"], [len(train), len(validation), len(test)])
    index = pd.DataFrame({"name": table["font_name"].to_numpy()[order], "split": split})
    return _assemble("dafont", torch.from_numpy(glyphs[order]), index)


def _load_folder(folder: Path) -> Fonts:
    # FreeType and SciPy are slow to import, and only folders need them.
    from helpers.fonts.folder import font_files, render_files
    from helpers.fonts.splits import assign_splits, family_key, twin_pairs

    glyphs, index, rejected = render_files(font_files(folder), folder)
    if index.empty:
        reasons = "".join(f"\n  {file}: {why}" for file, why in rejected.head(10).to_numpy())
        raise InputError(f"{folder} holds no usable TTF, OTF, WOFF2, BDF or PCF font.{reasons}")
    families = index["family"].map(family_key).tolist()
    index["split"] = assign_splits(families, twin_pairs(glyphs, glyphs))
    return _assemble(folder.resolve().name, glyphs, index, rejected)
