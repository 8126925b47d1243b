"""Result tables: JSON Lines files, with one row for each run."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from helpers.files import DATA, Pathlike, write_atomically

RESULTS = DATA / "results"
Row = dict[str, Any]


def brief(record: dict[str, Any]) -> Row:
    """What a table keeps of a model's training record."""
    return {key: record[key] for key in ("settings", "hardware", "seconds")}


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    write_atomically(path, "".join(json.dumps(row) + "\n" for row in rows))


def load_table(name: str, folder: Pathlike = RESULTS) -> pd.DataFrame:
    """A committed table, or one from another `folder`."""
    return pd.DataFrame(map(json.loads, (Path(folder) / f"{name}.jsonl").read_text().splitlines()))
