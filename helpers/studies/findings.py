"""Read conclusions off the result tables, by fixed rules."""

import numpy as np
import pandas as pd

from helpers.files import Pathlike
from helpers.metrics import bootstrap_interval
from helpers.tables import RESULTS, load_table

#: A difference of less than this many IoU points counts as none.
MARGIN = 1.0


def against(table: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Each label's IoU over its seeds, and its difference from `reference` on the same fonts.

    `low` and `high` bound the difference (95%, bootstrap over fonts). `spread` is the range of
    the seeds. Runs scored at other counts than the reference are left out.
    """
    base = table[table["label"] == reference]
    comparable = table[table["counts"].map(len) == len(base["counts"].iloc[0])]
    rows = {}
    for label, runs in comparable.groupby("label", sort=False):
        gain = np.mean(runs["by_font"].tolist(), 0) - np.mean(base["by_font"].tolist(), 0)
        rows[label] = (
            len(runs),
            runs["iou"].mean(),
            np.ptp(runs["iou"]),
            gain.mean(),
            *bootstrap_interval(gain),
        )
    columns = ["seeds", "iou", "spread", "difference", "low", "high"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns).round(2)


def fixed_runs(table: pd.DataFrame) -> dict[str, list[float]]:
    """The models trained at one count each, joined into one curve."""
    runs = table[table["label"].str.startswith("fixed")].sort_values(
        "counts", key=lambda c: c.str[0]
    )
    return {
        key: runs[key].str[0].tolist() for key in ("counts", "curve", "median", "lowest", "highest")
    }


def mixed_minus_fixed(table: pd.DataFrame, mixed: str) -> pd.Series:
    """At each count, the IoU of mixed training less that of training for this count alone."""
    runs, fixed = table[table["label"] == mixed], fixed_runs(table)
    curve = pd.Series(np.mean(runs["curve"].tolist(), 0), runs["counts"].iloc[0])
    return (curve - pd.Series(fixed["curve"], fixed["counts"])).dropna().round(2)


def rate_grid(rates: pd.DataFrame) -> pd.DataFrame:
    """IoU by outer rate (rows) and inner rate (columns)."""
    settings = pd.DataFrame(rates["settings"].tolist())
    return settings.assign(iou=rates["iou"]).pivot_table("iou", "rate", "inner_rate")


def _verdict(held: bool, refuted: bool) -> str:
    return "held" if held else "did not hold" if refuted else "unclear"


def _higher(row: pd.Series) -> tuple[str, str]:
    """Clear if the interval excludes zero, and the seeds differ by less than the effect."""
    clear = row["low"] * row["high"] > 0 and abs(row["difference"]) > row["spread"]
    return _verdict(clear and row["difference"] > 0, clear), _evidence(row)


def _level(rows: pd.DataFrame) -> tuple[str, str]:
    """Held if every interval lies within the margin, and not if one lies wholly beyond it."""
    inside = (rows["low"] > -MARGIN) & (rows["high"] < MARGIN)
    beyond = (rows["low"] > MARGIN) | (rows["high"] < -MARGIN)
    worst = rows["difference"].abs().idxmax()
    return _verdict(inside.all(), beyond.any()), f"{worst}: {_evidence(rows.loc[worst])}"


def _evidence(row: pd.Series) -> str:
    return f"{row['difference']:+.2f} ({row['low']:+.2f} to {row['high']:+.2f})"


def _mostly(gains: pd.Series) -> tuple[str, str]:
    ahead, behind = (gains > 0).sum(), (gains < -MARGIN).sum()
    verdict = _verdict(2 * ahead > len(gains), 2 * behind > len(gains))
    return verdict, f"ahead at {ahead} of {len(gains)} counts, by {gains.mean():+.2f} on average"


def _inner_matters_more(rates: pd.DataFrame) -> tuple[str, str]:
    grid = rate_grid(rates)
    outer, inner = grid.stack().idxmax()
    near = [rate for rate in grid.columns if 0.099 < rate / inner < 10.1]
    by_inner = np.ptp(grid.loc[outer, near])
    by_outer = np.ptp(grid.loc[[rate for rate in grid.index if 0.099 < rate / outer < 10.1], inner])
    evidence = f"ten times off the best costs up to {by_inner:.1f} (inner), {by_outer:.1f} (outer)"
    return _verdict(by_inner - by_outer >= MARGIN, by_outer - by_inner >= MARGIN), evidence


def claims(folder: Pathlike = RESULTS) -> pd.DataFrame:
    """The paper's claims, each with a verdict and its evidence in IoU points."""
    ablations = load_table("ablations", folder)
    models, sets = load_table("models"), load_table("sets")
    effects = against(ablations, "reference")
    verdicts = {
        "The energy network beats the autoencoder": _higher(
            against(models, "autoencoder").loc["paper"]
        ),
        "The autoencoder beats the average baseline": _higher(
            against(models, "average").loc["autoencoder"]
        ),
        "One step is almost as good as three": _level(effects.loc[["T = 1"]]),
        "The initialisation hardly matters": _level(effects.filter(like="start", axis=0)),
        "Compress helps the autoencoder start": _higher(
            against(ablations, "autoencoder start").loc["autoencoder start, Compress"]
        ),
        "beta = 1 trains better than beta = 25": _higher(
            against(ablations, "beta = 25").loc["reference"]
        ),
        "Dropout hardly matters": _level(effects.loc[["no dropout"]]),
        "Mixed training pays for the autoencoder": _mostly(
            mixed_minus_fixed(load_table("autoencoders", folder), "mixed")
        ),
        "Mixed training pays for the energy network": _mostly(
            mixed_minus_fixed(ablations, "reference")
        ),
        "The inner rate matters more than the outer": _inner_matters_more(
            load_table("rates", folder)
        ),
        "An energy beats a comparable feed-forward network": _higher(
            against(sets, "feed-forward").loc["energy, T = 1"]
        ),
    }
    return pd.DataFrame.from_dict(verdicts, "index", columns=["verdict", "evidence"])
