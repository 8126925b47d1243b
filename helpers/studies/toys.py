"""Held-out likelihood on the toy processes, for each recipe and baseline."""

from collections.abc import Callable, Iterator
from functools import partial

from torch import Tensor

from helpers.ebp.gaussian import GaussianProcess
from helpers.ebp.toy import POINTS, RECIPES, Toy, predictive, train_toy
from helpers.errors import TrainingError
from helpers.studies import Study
from helpers.tables import Row, brief
from helpers.training import step_generator

#: log p(x | t, context), from (context x, context t, x, t).
Density = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


def held_out_nll(toy: Toy, density: Density | None, sets: int = 100) -> float:
    """Nats a point on 30 new points of each new set, given 30 others. None scores the truth."""
    x, t, own = toy.sample(sets, step_generator(0, 0, 4), 2 * POINTS)
    (context_x, x), (context_t, t) = x.chunk(2, 1), t.chunk(2, 1)
    found = density(context_x, context_t, x, t) if density else toy.log_density(x, t, own)
    return -found.mean().item()


def fit_gp(toy: Toy, seed: int = 0) -> GaussianProcess:
    return GaussianProcess.fit(*toy.sample(100, step_generator(seed, 0, 5))[:2])


def toys(study: Study) -> Iterator[Row]:
    toy = Toy(study.dataset)
    yield {"method": "truth", "nll": held_out_nll(toy, None)}
    yield {"method": "gp", "nll": held_out_nll(toy, fit_gp(toy).predictive)}
    for method, settings in RECIPES.items():
        try:
            model = train_toy(toy, study.folder(method), **settings)
        except TrainingError:
            yield {"method": method, "nll": None, "ended": "diverged"}
        else:
            nll = held_out_nll(toy, partial(predictive, model))
            yield {"method": method, "nll": nll} | brief(model.record)
