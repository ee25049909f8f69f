"""Checks of the arguments of plain functions."""

from typing import Any

import numpy as np

from ._meta import count_rows
from ._params import NONE, SEED, Allowed, RandomState


def require(name: str, value: Any, allowed: Allowed) -> None:
    """Fail unless the argument has an allowed value."""
    if not allowed.admits(value):
        raise ValueError(f"The {name!r} parameter must be {allowed.words}. Got {value!r} instead.")


def indexable(data: Any) -> Any:
    """The data itself, or an array of it if that is all that it can become."""
    return np.asarray(data) if hasattr(data, "__array__") and not hasattr(data, "shape") else data


def same_length(*collections: Any) -> int:
    """The number of rows, which all that are not None must share."""
    lengths = [count_rows(indexable(rows)) for rows in collections if rows is not None]
    if not lengths:
        raise ValueError("Expected a collection of rows, got None")
    if len(set(lengths)) > 1:
        raise ValueError(f"Found input variables with inconsistent numbers of samples: {lengths}")
    return lengths[0]


def legacy_random(random_state: RandomState) -> np.random.RandomState:
    """The generator that scikit-learn would draw from, so that a seed picks the same rows."""
    require("random_state", random_state, SEED | NONE)
    if random_state is None:
        return np.random.mtrand._rand
    if isinstance(random_state, np.random.Generator):
        return np.random.RandomState(random_state.bit_generator)
    return random_state if isinstance(random_state, np.random.RandomState) else np.random.RandomState(random_state)


def draw_distinct(population: int, count: int, random: np.random.RandomState) -> list[int]:
    """Distinct numbers below `population`, by the method that scikit-learn picks for a sample of this share."""
    share = count / population if population else 1.0
    if 0.01 < share < 0.99:
        return [int(number) for number in random.permutation(population)[:count]]
    if share < 0.2:
        drawn: dict[int, None] = {}
        while len(drawn) < count:
            drawn[int(random.randint(population))] = None
        return list(drawn)
    reservoir = list(range(count))
    for number in range(count, population):
        if (place := random.randint(number + 1)) < count:
            reservoir[place] = number
    return reservoir
