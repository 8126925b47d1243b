"""Distances between point clouds, and between collections of them, as PointFlow defines them."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, jensenshannon

from helpers.errors import InputError

Array = NDArray[np.floating]


def _collection(clouds: Array) -> Array:
    clouds = np.asarray(clouds, float)
    if clouds.ndim != 3 or not clouds.size:
        raise InputError(
            f"Clouds must be a non-empty array (count, points, d), not {clouds.shape}."
        )
    if not np.isfinite(clouds).all():
        raise InputError("A cloud holds NaN or infinite points.")
    return clouds


def chamfer_matrix(some: Array, others: Array) -> Array:
    """Mean squared distance to the nearest point, summed over both directions, for every pair."""
    some, others = _collection(some), _collection(others)

    def one_way(sources: Array, targets: Array) -> Array:
        return np.stack(
            [(KDTree(t).query(sources, workers=-1)[0] ** 2).mean(1) for t in targets], 1
        )

    forward = one_way(some, others)
    return forward + (forward if some is others else one_way(others, some)).T


def emd_matrix(some: Array, others: Array) -> Array:
    """Mean distance under the exact best one-to-one matching, for every pair."""
    some, others = _collection(some), _collection(others)
    if some.shape[1] != others.shape[1]:
        raise InputError(
            f"EMD needs equal point counts, not {some.shape[1]} and {others.shape[1]}."
        )
    costs = (cdist(a, b) for a in some for b in others)
    return np.reshape([c[linear_sum_assignment(c)].mean() for c in costs], (len(some), -1))


def paired_chamfer(some: Array, others: Array) -> float:
    """The mean Chamfer distance between corresponding clouds."""
    return float(
        np.mean([chamfer_matrix(a[None], b[None]) for a, b in zip(some, others, strict=True)])
    )


def compare(
    generated: Array,
    reference: Array,
    distance: Callable[[Array, Array], Array],
    within: Array | None = None,
) -> dict[str, float]:
    """MMD, and COV and 1-NNA in percent. `within` is `distance(reference, reference)`, if known."""
    across = distance(generated, reference)
    within = distance(reference, reference) if within is None else within
    everything = np.block([[distance(generated, generated), across], [across.T, within]])
    np.fill_diagonal(everything, np.inf)
    is_real = np.arange(len(everything)) >= len(generated)
    return {
        "mmd": float(across.min(0).mean()),
        "cov": 100 * len(set(across.argmin(1))) / len(reference),
        "nna": float(100 * np.mean(is_real[everything.argmin(1)] == is_real)),
    }


def occupancy_grid(size: int = 3) -> Array:
    """The nodes of a 28-a-side grid over [-0.5, 0.5] that lie within the sphere."""
    nodes = np.stack(np.meshgrid(*[np.linspace(-0.5, 0.5, 28)] * size), -1).reshape(-1, size)
    return nodes[np.linalg.norm(nodes, axis=1) <= 0.5]


def jsd(generated: Array, reference: Array) -> float:
    """Jensen-Shannon divergence in bits between where the two collections put their points."""
    sides = _collection(generated), _collection(reference)
    tree = KDTree(occupancy_grid(sides[0].shape[2]))
    p, q = (np.bincount(tree.query(side)[1].ravel(), minlength=tree.n) for side in sides)
    return float(jensenshannon(p, q, base=2) ** 2)
