"""Point-cloud data sets: the corpus's glyphs, ModelNet stand-ins, and the public folders."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm.auto import tqdm

from helpers.errors import InputError, check_choice
from helpers.files import Pathlike, require_outside
from helpers.fonts.bitmap import CAPITALS
from helpers.fonts.datasets import load_fonts

SYNSETS = {"02691156": "airplane", "03001627": "chair", "02958343": "car"}
POINTS = 2048
GLYPH_POINTS = 512


@dataclass(frozen=True)
class Clouds:
    """Float clouds (N, n, d) within the unit sphere, z up, and their labels."""

    points: Tensor
    labels: Tensor

    def __getitem__(self, rows: Tensor | slice) -> "Clouds":
        return Clouds(self.points[rows], self.labels[rows])


@dataclass(frozen=True)
class CloudData:
    """`scale` times a length here is that length in the files."""

    name: str
    classes: list[str]
    train: Clouds
    validation: Clouds
    test: Clouds
    scale: float = 1.0

    def of_class(self, split: str, name: str) -> Tensor:
        check_choice("class", name, self.classes)
        clouds = getattr(self, split)
        return clouds.points[clouds.labels == self.classes.index(name)]


def load_clouds(name: Pathlike = "glyphs") -> CloudData:
    """`"glyphs"` (embedded), `"shapes"`, an .npz file, or a ShapeNet or ModelNet folder."""
    if name == "glyphs":
        return _glyphs()
    path = require_outside("shapes.npz") if name == "shapes" else Path(str(name)).expanduser()
    if path.suffix == ".npz" and path.is_file():
        with np.load(path) as packed:
            if missing := {"points", "labels", "class_names", "is_test"} - set(packed):
                raise InputError(f"{path} lacks the arrays {', '.join(sorted(missing))}.")
            points = _checked(packed["points"], path, ndim=3)
            return _assemble(
                path.stem,
                packed["class_names"].tolist(),
                points,
                packed["labels"],
                packed["is_test"],
            )
    if name and path.is_dir():
        return _hdf5(path) if any(path.glob("*.h5")) else _folder(path)
    raise InputError(
        f"Unknown clouds {str(name)!r}. Use 'glyphs', 'shapes', an .npz file or a folder."
    )


def _glyphs() -> CloudData:
    """Points spread evenly over the ink of each capital, for every fourth font."""
    fonts, generator = load_fonts("open"), torch.Generator().manual_seed(0)

    def scatter(glyphs: Tensor) -> Clouds:
        pixels = torch.multinomial(
            glyphs.view(-1, 32 * 32), GLYPH_POINTS, True, generator=generator
        )
        corners = torch.stack([pixels % 32, 31 - pixels // 32], -1)
        points = (corners + torch.rand(corners.shape, generator=generator) - 16) / 20
        return Clouds(points, torch.arange(len(points)) % 26)

    splits = fonts.train, fonts.validation, fonts.test
    train, validation, test = (scatter(split.glyphs[::4].contiguous()) for split in splits)
    return CloudData("glyphs", list(CAPITALS), train, validation, test)


def _checked(points: np.ndarray, path: Path, ndim: int = 2) -> np.ndarray:
    if points.ndim != ndim or points.shape[-1] != 3 or not points.size:
        raise InputError(f"{path} has shape {points.shape}; it must hold points of 3 numbers each.")
    if not np.isfinite(points).all():
        raise InputError(f"{path} holds NaN or infinite points. Remove or repair it.")
    return points.astype(np.float32) / (127 if points.dtype == np.int8 else 1)


def _assemble(
    name: str, classes: list[str], points: np.ndarray, labels: np.ndarray, is_test: np.ndarray
) -> CloudData:
    """Scale by the training clouds, and keep every twentieth of them for validation."""
    test, rest = torch.from_numpy(is_test.astype(bool)), np.flatnonzero(~is_test.astype(bool))
    if len(rest) < 2 or not test.any():
        raise InputError(f"{name} needs at least two training clouds and one test cloud.")
    scale = float(np.linalg.norm(points[rest], axis=-1).max())
    clouds = Clouds(torch.from_numpy(points / scale), torch.from_numpy(labels).long().flatten())
    order = torch.from_numpy(np.random.default_rng(0).permutation(rest))
    held = len(order) // 20 + 1
    return CloudData(name, classes, clouds[order[held:]], clouds[order[:held]], clouds[test], scale)


def _folder(folder: Path) -> CloudData:
    """<class>/<split>/<id>.npy or .off. ShapeNet is evaluated on `val`, as PointFlow does."""
    held_out = "val" if any(folder.glob("*/val")) else "test"
    paths = sorted(
        path
        for split in ("train", held_out)
        for suffix in ("npy", "off")
        for path in folder.glob(f"*/{split}/[!.]*.{suffix}")
    )
    if not paths:
        raise InputError(f"{folder} has no <class>/train/*.npy or *.off files, and no *.h5 files.")
    names = [SYNSETS.get(path.parts[-3], path.parts[-3]) for path in paths]
    classes, labels = np.unique(names, return_inverse=True)
    is_test = np.array([path.parent.name == held_out for path in paths])
    clouds = [_read_cloud(*pair) for pair in zip(tqdm(paths, "Reading clouds", delay=1), is_test)]
    count = min(map(len, clouds))
    points = np.stack([cloud[:count] for cloud in clouds])
    return _assemble(folder.resolve().name, classes.tolist(), points, labels, is_test)


def _z_up(points: np.ndarray) -> np.ndarray:
    return points[..., [2, 0, 1]]


def _read_cloud(path: Path, is_test: bool) -> np.ndarray:
    try:
        if path.suffix == ".off":
            import trimesh

            surface = trimesh.sample.sample_surface(trimesh.load_mesh(path), POINTS, seed=0)[0]
            points = _checked(surface - surface.mean(0), path)
            return points / np.linalg.norm(points, axis=1).max()
        points = _checked(np.load(path), path)
    except InputError:
        raise
    except (OSError, ValueError, EOFError, IndexError, NameError) as error:
        raise InputError(f"{path} is unreadable ({error}). Remove or replace it.") from error
    # PC15k keeps rows from 10,000 on for evaluation.
    first = 10_000 if is_test and len(points) >= 10_000 + POINTS else 0
    return _z_up(points[first : first + POINTS])


def _hdf5(folder: Path) -> CloudData:
    """modelnet40_ply_hdf5_2048: ply_data_train*.h5 and ply_data_test*.h5."""
    import h5py

    parts = []
    for path in sorted(folder.glob("*.h5")):
        try:
            with h5py.File(path) as file:
                points, labels = _checked(file["data"][:], path, ndim=3), file["label"][:].ravel()
        except (OSError, KeyError) as error:
            raise InputError(f"{path} must be HDF5 with `data` and `label` ({error}).") from error
        parts.append((_z_up(points), labels, np.full(len(labels), "test" in path.name)))
    points, labels, is_test = map(np.concatenate, zip(*parts))
    listing = folder / "shape_names.txt"
    classes = (
        listing.read_text().split() if listing.exists() else list(map(str, range(labels.max() + 1)))
    )
    return _assemble(folder.resolve().name, classes, points, labels, is_test)
