"""Image data sets: the corpus's glyphs, MNIST, faces, or any folder of pictures."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor
from tqdm.auto import tqdm

from helpers.errors import InputError
from helpers.files import Pathlike, fetch, require_outside
from helpers.fonts.datasets import load_fonts
from helpers.pictures import to_rgba

SIDE = 32
MAX_IMAGES = 250_000
MNIST_URL = "https://ossci-datasets.s3.amazonaws.com/mnist"
MNIST_SHA256 = {
    "train-images-idx3": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "train-labels-idx1": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "t10k-images-idx3": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "t10k-labels-idx1": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
}


@dataclass(frozen=True)
class Images:
    """Three splits of uint8 images (N, C, H, W), and their classes where the data has any."""

    name: str
    train: Tensor
    validation: Tensor
    test: Tensor
    train_labels: Tensor | None = None
    test_labels: Tensor | None = None


def load_images(name: Pathlike = "glyphs") -> Images:
    """`"glyphs"` (embedded), `"mnist"`, `"faces"` or a folder. All but MNIST come as 32 x 32."""
    if name in (loaders := {"glyphs": _glyphs, "mnist": _mnist, "faces": _faces}):
        return loaders[str(name)]()
    if name and (folder := Path(str(name)).expanduser()).is_dir():
        return _folder(folder)
    raise InputError(f"Unknown images {str(name)!r}. Use 'glyphs', 'mnist', 'faces' or a folder.")


def _glyphs() -> Images:
    fonts = load_fonts("open")
    splits = [
        255 * s.glyphs.byte().view(-1, 1, SIDE, SIDE)
        for s in (fonts.train, fonts.validation, fonts.test)
    ]
    # Shuffled, so that the first few of a split are a fair sample.
    orders = [torch.from_numpy(np.random.default_rng(0).permutation(len(s))) for s in splits]
    train, validation, test = (split[order] for split, order in zip(splits, orders))
    return Images("glyphs", train, validation, test, orders[0] % 26, orders[2] % 26)


def _mnist() -> Images:
    def read(stem: str) -> Tensor:
        url = f"{MNIST_URL}/{stem}-ubyte.gz"
        raw = bytearray(fetch(url, MNIST_SHA256[stem], folder="mnist", unpacked=True))
        values = torch.frombuffer(raw, dtype=torch.uint8)
        return values[16:].view(-1, 1, 28, 28) if "images" in stem else values[8:].long()

    images, labels, test, test_labels = map(read, MNIST_SHA256)
    return Images("mnist", images[:55_000], images[55_000:], test, labels[:55_000], test_labels)


def _faces() -> Images:
    with np.load(require_outside("faces.npz")) as packed:
        pictures = [_square(Image.fromarray(image)) for image in packed["images"]]
        return _split("faces", np.stack(pictures), packed["subject"])


def _square(picture: Image.Image) -> np.ndarray:
    return np.atleast_3d(np.asarray(ImageOps.fit(picture, (SIDE, SIDE), Image.Resampling.BOX)))


def _folder(folder: Path) -> Images:
    suffixes = {s for s, kind in Image.registered_extensions().items() if kind in Image.OPEN}
    paths = sorted(p for p in folder.rglob("[!.]*") if p.suffix.lower() in suffixes and p.is_file())
    if not 10 <= len(paths) <= MAX_IMAGES:
        raise InputError(f"{folder} holds {len(paths)} images; it needs 10 to {MAX_IMAGES}.")
    pictures = []
    for path in tqdm(paths, "Reading images", delay=1):
        try:
            with Image.open(path) as file:
                file.draft("RGB", (2 * SIDE, 2 * SIDE))
                pictures.append(_square(on_white(file)))
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            raise InputError(f"{path} is unreadable ({error}). Remove or replace it.") from error
    images = np.stack(pictures)
    is_grey = (images == images[..., :1]).all()
    return _split(
        folder.resolve().name, images[..., :1] if is_grey else images, np.arange(len(paths))
    )


def on_white(picture: Image.Image) -> Image.Image:
    """An upright RGB picture, with whatever was transparent white."""
    layer = to_rgba(picture)
    return Image.alpha_composite(Image.new("RGBA", layer.size, "white"), layer).convert("RGB")


def _split(name: str, images: np.ndarray, subjects: np.ndarray) -> Images:
    """A tenth of the subjects for validation, and a fifth for the test."""
    rng = np.random.default_rng(0)
    distinct, subject = np.unique(subjects, return_inverse=True)
    order = rng.permutation(len(images))
    place = (rng.permutation(len(distinct)) / len(distinct))[subject][order]
    pixels = torch.from_numpy(images[order]).permute(0, 3, 1, 2).contiguous()
    sides = place >= 0.3, (place >= 0.2) & (place < 0.3), place < 0.2
    return Images(name, *(pixels[torch.from_numpy(side)] for side in sides))
