from dataclasses import replace

import pytest
import torch
from hypothesis import settings

import helpers
from helpers.fonts.datasets import FontSplit

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def corpus():
    return helpers.load_fonts("open")


@pytest.fixture(scope="session")
def few_fonts(corpus):
    def some(split, count):
        step = len(split) // count
        return FontSplit(split.glyphs[::step][:count], split.names[::step][:count])

    return replace(
        corpus,
        train=some(corpus.train, 24),
        validation=some(corpus.validation, 4),
        test=some(corpus.test, 4),
    )


@pytest.fixture(scope="session")
def fast():
    return helpers.load_model("fast")
