"""Where embedded and outside data live, and atomic writing."""

import gzip
import hashlib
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


def require_outside(name: str) -> Path:
    """The same, for data that cannot be downloaded."""
    if path := find_outside(name):
        return path
    raise InputError(f"Set SPEN_DATA to the folder that holds {name}; docs/data.md describes it.")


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


def fetch(url: str, sha256: str, *, folder: str = "", unpacked: bool = False) -> bytes:
    """Bytes with a known hash: from $SPEN_DATA/`folder` if there, else downloaded once.

    With `unpacked`, the file is gzipped, and both the hash and the result are of its content.
    """
    name = url.rsplit("/", 1)[1]
    if not (path := find_outside(f"{folder or '.'}/{name}")):
        import pooch

        try:
            known = None if unpacked else sha256
            path = Path(pooch.retrieve(url, known, name, pooch.os_cache("spen"), progressbar=True))
        except (OSError, ValueError) as error:
            raise InputError(
                f"Could not download {url} ({type(error).__name__}). Set SPEN_DATA to a folder "
                f"that holds {Path(folder, name)}."
            ) from error
    content = gzip.decompress(path.read_bytes()) if unpacked else path.read_bytes()
    if hashlib.sha256(content).hexdigest() != sha256:
        raise InputError(f"{path} does not have the expected hash. Replace it from {url}.")
    return content
