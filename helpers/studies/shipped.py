"""Score the shipped models, beside the baselines that need no training."""

from collections.abc import Iterator

from helpers.errors import check_choice
from helpers.fonts.datasets import load_fonts
from helpers.hardware import default_device, describe
from helpers.metrics import bootstrap_interval
from helpers.models import load_model
from helpers.spen.baselines import AverageBaseline, NearestFont
from helpers.spen.evaluation import FIXED_COUNTS, evaluate, iou_by_steps
from helpers.studies import Study
from helpers.tables import Row


def letter_models(study: Study) -> Iterator[Row]:
    fonts, device = load_fonts(study.dataset), default_device()
    test, masks = fonts.require("test").glyphs, 1 if study.reduced else 100
    average = AverageBaseline.fit(fonts.train.glyphs, fonts.validation.glyphs)
    row: Row = {"label": "average", "threshold": average.threshold}
    yield row | evaluate(average, test, 1).summary() | {"iou": round(average.score(test), 2)}
    nearest = NearestFont(fonts.train.glyphs.to(device))
    yield {"label": "nearest font"} | evaluate(nearest, test, masks).summary()
    counts, most = ([5], 1) if study.reduced else (list(FIXED_COUNTS), 6)
    for name in ("autoencoder", "paper", "best"):
        model = load_model(name, device)
        row = {"label": name} | evaluate(model, test, masks, progress=True).summary() | model.record
        by_steps = iou_by_steps(model, test, counts, most)
        yield row | {"iou_by_steps": by_steps, "scored_on": describe(device)}


def designer(study: Study) -> Iterator[Row]:
    from helpers.designer.data import split_specimens, unseen_paper_fonts
    from helpers.designer.evaluation import evaluate_designer

    check_choice("dataset", study.dataset, ("open", "dafont"))
    fonts = split_specimens()["test"] if study.dataset == "open" else unseen_paper_fonts()
    model = load_model("designer", default_device())
    scores = evaluate_designer(model, fonts, alternatives=0 if study.reduced else 8)
    measures = ["iou", "exact", "topology", "best_of_8"]
    for (starter, method, kind), rows in scores.groupby(["starter", "method", "class"], sort=False):
        families = rows[measures]
        row = {"starter": starter, "method": method, "class": kind, "families": len(rows)}
        interval = [round(end, 1) for end in bootstrap_interval(families["iou"])]
        yield row | families.mean().dropna().round(1).to_dict() | {"interval": interval, "seed": 0}
