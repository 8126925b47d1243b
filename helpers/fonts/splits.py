"""Split fonts so that relatives and lookalikes stay on one side."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from helpers.metrics import font_similarity

SPLITS = ("train", "validation", "test")
TWIN_IOU = 0.85


def family_key(family: str) -> str:
    """What a family's weights, widths and sizes share: its first word, or two if that is short."""
    words = re.findall(r"[^\W\d_]+", family.lower()) or [family]
    return words[0] if len(words[0]) > 3 else " ".join(words[:2])


def twin_pairs(some: Tensor, others: Tensor, threshold: float = TWIN_IOU) -> Tensor:
    """(N, 2) index pairs of fonts whose whole-font IoU reaches `threshold`."""
    others, chunk = others.float(), 512
    return torch.cat(
        [
            (font_similarity(some[start : start + chunk], others) >= threshold).nonzero()
            + torch.tensor([start, 0])
            for start in range(0, len(some), chunk)
        ]
    )


def assign_splits(
    families: Sequence[str], twins: Tensor, held_out: tuple[float, float] = (0.12, 0.12)
) -> NDArray[np.str_]:
    """A split name for each font. Fonts linked by family or as twins, at any remove, share one.

    `held_out` gives the validation and test shares. A group that would fill over a third of
    either goes to training, so that no one family decides a score.
    """
    count = len(families)
    _, first, family = np.unique(families, return_index=True, return_inverse=True)
    links = np.concatenate([twins.numpy(), np.stack([np.arange(count), first[family]], 1)])
    graph = coo_array((np.ones(len(links)), tuple(links.T)), (count, count))
    groups, group = connected_components(graph, directed=False)
    sizes = np.bincount(group)
    order = np.random.default_rng(0).permutation(groups)
    home = np.zeros(groups, int)
    for split in (2, 1):
        quota: Any = held_out[split - 1] * count
        limit = max(quota / 3, np.sort(sizes)[:2].max())
        for candidate in order:
            free = home[candidate] == 0 and (home == 0).sum() > 1
            if quota > 0 and free and sizes[candidate] <= limit:
                home[candidate] = split
                quota -= sizes[candidate]
    return np.array(SPLITS)[home[group]]
