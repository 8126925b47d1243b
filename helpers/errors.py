"""The errors that users see, and checks that raise them."""

from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """An argument or a file cannot be used. The message names the cause and the remedy."""


class TrainingError(RuntimeError):
    """A run diverged or stalled. Its best model so far is kept."""


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Require `value` to be one of `choices`, and suggest the closest."""
    if value not in list(choices):
        names = [str(choice) for choice in choices]
        hint = "".join(f" Did you mean {c!r}?" for c in get_close_matches(str(value), names, n=1))
        raise InputError(f"Unknown {name} {value!r}. Choose from: {', '.join(names)}.{hint}")


def check_number(
    name: str, value: Any, low: float, high: float = float("inf"), *, whole: bool = False
) -> None:
    """Require a number in [low, high]."""
    numeric = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (numeric and low <= value <= high):
        span = f"of at least {low}" if high == float("inf") else f"from {low} to {high}"
        raise InputError(f"{name} must be a {'whole ' * whole}number {span}, not {value!r}.")


def check_flag(name: str, value: Any) -> None:
    """Require a real bool: papermill passes `-p name false` as a string, which is truthy."""
    if not isinstance(value, bool):
        raise InputError(f"{name} must be True or False (capitalised), not {value!r}.")
