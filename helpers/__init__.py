"""Complete missing data with energy networks.

>>> import helpers
>>> fonts = helpers.load_fonts("open")
>>> model = helpers.load_model("fast")
>>> visible = helpers.letters_mask("AEGRS").expand(4, 26)
>>> model.complete(fonts.test.glyphs[:4], visible).shape
torch.Size([4, 26, 32, 32])
"""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

# Without huge pages, a quarter of a large CPU training step goes on page faults.
if Path("/sys/kernel/mm/transparent_hugepage").exists():
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

# Imported on first use, so that `spen --help` does not wait for torch.
_HOMES = {
    "InputError": "errors",
    "TrainingError": "errors",
    "complete_font": "designer.completion",
    "evaluate": "spen.evaluation",
    "fit_energy": "spen.general",
    "impute": "spen.imputation",
    "letters_mask": "masks",
    "load_fonts": "fonts.datasets",
    "load_model": "models",
    "save_model": "storage",
    "train": "presets",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'helpers' has no attribute {name!r}")
    return getattr(import_module(f"helpers.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
