"""Score completed fonts against their real glyphs, on families that training never saw."""

import string
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import torch
from tqdm.auto import tqdm

from helpers.designer.canvas import Canvas
from helpers.designer.completer import Completer
from helpers.designer.data import learned_and_held_out
from helpers.designer.model import Designer
from helpers.fonts.anatomy import topology
from helpers.fonts.bitmap import ASCII, Glyphs
from helpers.fonts.material import Specimen
from helpers.metrics import font_similarity, iou

STARTERS = ("AEGRS", "AEGRSaegn2")
CLASSES = {
    "capitals": string.ascii_uppercase,
    "lowercase": string.ascii_lowercase,
    "digits": string.digits,
    "punctuation": string.punctuation,
}
_SCORING = Canvas(36, 12, 36)


def overlaps(guesses: Glyphs, truth: Glyphs, chars: str) -> np.ndarray:
    """IoU of each glyph, with both on one baseline and their ink starting in one column."""
    ours, theirs = (torch.from_numpy(_SCORING.paint(g, chars)).float() for g in (guesses, truth))
    return iou(ours, theirs).numpy()


def nearest_font(train: list[Specimen], starter: str) -> Callable[[Glyphs], list[Glyphs]]:
    """The baseline: the eight whole training fonts whose starter glyphs overlap most."""
    whole = [font.glyphs for font in train if len(font.glyphs) == len(ASCII)]
    painted = torch.from_numpy(np.stack([_SCORING.paint(font, starter) for font in whole])).float()

    def find(drawn: Glyphs) -> list[Glyphs]:
        ours = torch.from_numpy(_SCORING.paint(drawn, starter))[None]
        return [whole[index] for index in font_similarity(ours, painted)[0].topk(8).indices]

    return find


def _rows(
    truth: Glyphs, drawn: Glyphs, guess: Glyphs, others: list[Glyphs]
) -> list[dict[str, Any]]:
    rows = []
    for name, members in CLASSES.items():
        if chars := "".join(char for char in members if char in truth and char not in drawn):
            scores = overlaps(guess, truth, chars)
            same = [topology(guess[char].ink) == topology(truth[char].ink) for char in chars]
            best = (
                np.max([overlaps(other, truth, chars) for other in others], 0) if others else np.nan
            )
            values = {"iou": scores, "exact": scores == 1, "topology": same, "best_of_8": best}
            rows.append(
                {"class": name} | {key: 100 * float(np.mean(v)) for key, v in values.items()}
            )
    return rows


def _offers(completer: Completer, guess: Glyphs, chars: str, count: int) -> list[Glyphs]:
    """The best guess at `chars` and its alternatives, as `count` fonts."""
    found = completer.alternatives(guess, chars, count - 1)
    choices = {char: [guess[char], *found[char]] * count for char in chars}
    return [{char: glyphs[rank] for char, glyphs in choices.items()} for rank in range(count)]


def evaluate_designer(
    model: Designer,
    fonts: list[Specimen],
    starters: tuple[str, ...] = STARTERS,
    alternatives: int = 8,
) -> pd.DataFrame:
    """A row for the first font of each family, each starter set, method and class of glyph.

    The model is given the starter glyphs and, if its file says, whether the font is monospaced.
    The baseline searches the real and outline fonts that the model learned from.
    """
    train, _ = learned_and_held_out(model.record.get("settings", {}).get("refit", False))
    rows = []
    for starter in starters:
        families = {f.family: f for f in fonts[::-1] if set(starter) <= f.glyphs.keys()}
        if not families:
            continue
        nearest = nearest_font(train, starter)
        for font in tqdm(families.values(), starter):
            drawn = {char: font.glyphs[char] for char in starter}
            completer = Completer(model, drawn, font.monospaced)
            guess, neighbours = completer.missing()[0], nearest(drawn)
            scored = "".join(char for char in guess if char in font.glyphs)
            offers = _offers(completer, guess, scored, alternatives) if alternatives else []
            about = {"font": font.name, "family": font.family, "starter": starter}
            for method, ours, others in (
                ("designer", guess, offers),
                ("designer, one pass", completer.missing(rounds=1)[0], []),
                ("nearest font", neighbours[0], neighbours),
            ):
                rows += [
                    about | {"method": method} | row
                    for row in _rows(font.glyphs, drawn, ours, others)
                ]
    return pd.DataFrame(rows)
