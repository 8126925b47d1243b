"""`impute` against scikit-learn's imputers, on the tables that scikit-learn bundles."""

import warnings
from collections.abc import Iterator

import numpy as np
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer

from helpers.spen.imputation import impute
from helpers.studies import Study
from helpers.tables import Row

TABLES = ("iris", "wine", "diabetes", "breast_cancer", "digits", "linnerud")
MISSING = 0.2


def bundled_table(name: str) -> np.ndarray:
    bundle = getattr(datasets, f"load_{name}")()
    return np.hstack([bundle.data, bundle.target]) if name == "linnerud" else bundle.data


def score_imputers(truth: np.ndarray, seed: int) -> Row:
    """RMSE on the hidden cells, in standard deviations of their columns.

    The baselines get standardised columns, without which nearest neighbours would be far worse.
    """
    hidden = np.random.default_rng(seed).random(truth.shape) < MISSING
    holed = np.where(hidden, np.nan, truth)
    mean, spread = np.nanmean(holed, 0), np.nanstd(holed, 0)
    spread[spread == 0] = 1
    imputers = {
        "spen": impute,
        "knn": KNNImputer().fit_transform,
        "iterative": IterativeImputer(random_state=0).fit_transform,
    }
    row: Row = {"seed": seed, "rows": len(truth), "columns": truth.shape[1]}
    for name, fill in imputers.items():
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            guess = fill((holed - mean) / spread) * spread + mean
        errors = (guess - truth) / np.where(truth.std(0) > 0, truth.std(0), 1)
        row[name] = round(float(np.sqrt(np.mean(errors[hidden] ** 2))), 4)
    return row


def imputation(study: Study) -> Iterator[Row]:
    for name in TABLES:
        for seed in range(1 if study.reduced else 3):
            yield {"table": name} | score_imputers(bundled_table(name), seed)
