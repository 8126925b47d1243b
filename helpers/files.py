"""Where embedded and outside data live, and atomic writing."""

import os
import uuid
from pathlib import Path

from helpers.errors import InputError

Pathlike = str | os.PathLike[str]

_PACKAGE = Path(__file__).parent
# A wheel carries data/ inside the package; a checkout keeps it alongside.
DATA = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent / "data"


def find_outside(name: str) -> Path | None:
    """The file or folder `name` under $SPEN_DATA, if it is there."""
    folder = os.environ.get("SPEN_DATA")
    return path if folder and (path := Path(folder).expanduser() / name).exists() else None


def write_atomically(path: Pathlike, content: bytes | str) -> None:
    """Write a file so that a reader, or a crash, finds the old content or the new, never part."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def fetch(url: str, sha256: str) -> Path:
    """A file with a known hash, from $SPEN_DATA if it is there, else downloaded once."""
    import pooch

    name = url.rsplit("/", 1)[1]
    if path := find_outside(name):
        if pooch.file_hash(str(path)) != sha256:
            raise InputError(f"{path} does not have the expected hash. Replace it from {url}.")
        return path
    try:
        return Path(pooch.retrieve(url, sha256, name, pooch.os_cache("spen"), progressbar=True))
    except (OSError, ValueError) as error:
        raise InputError(
            f"Could not download {url} ({type(error).__name__}). "
            f"Put {name} in a folder and set SPEN_DATA to that folder."
        ) from error
