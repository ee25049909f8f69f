"""The settings that a search tries."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._arguments import draw_distinct, legacy_random, require
from .._params import COUNT, RandomState
from .._signals import warn


def as_spaces(given: Any, *, drawn: bool = True) -> list[Mapping[str, Any]]:
    """A list of dicts from a parameter to its values or, if they are `drawn`, perhaps to a distribution."""
    spaces = list(given) if isinstance(given, Iterable) and not isinstance(given, Mapping) else [given]
    for space in spaces:
        if not isinstance(space, Mapping):
            raise TypeError(f"Parameter grid should be a dict or a list of dicts, got: {given!r}")
        for name, values in space.items():
            if drawn and hasattr(values, "rvs"):
                continue
            if isinstance(values, str) or not isinstance(values, Sequence | np.ndarray):
                raise TypeError(
                    f"Parameter grid for parameter {name!r} needs to be a list or a numpy array, but got {values!r}. "
                    "Put a single value in a list."
                )
            if getattr(values, "ndim", 1) != 1 or not len(values):
                raise ValueError(f"Parameter grid for parameter {name!r} must be a non-empty sequence, got: {values!r}")
    return spaces


class ParameterGrid:
    """Every combination of the values in a dict, or in each of a list of dicts."""

    def __init__(self, param_grid: Any) -> None:
        self.param_grid = as_spaces(param_grid, drawn=False)

    def _sizes(self) -> list[int]:
        return [math.prod(map(len, space.values())) for space in self.param_grid]

    def __len__(self) -> int:
        return sum(self._sizes())

    def __getitem__(self, place: int) -> dict[str, Any]:
        for space, size in zip(self.param_grid, self._sizes(), strict=True):
            if 0 <= place < size:
                setting = {}
                for name in sorted(space):
                    size //= len(space[name])
                    setting[name] = space[name][place // size % len(space[name])]
                return setting
            place -= size
        raise IndexError("ParameterGrid index out of range")

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self.__getitem__, range(len(self)))


class ParameterSampler:
    """`n_iter` random settings, drawn from lists and from objects with `rvs`. From lists alone, none comes twice."""

    def __init__(self, param_distributions: Any, n_iter: int, *, random_state: RandomState = None) -> None:
        require("n_iter", n_iter, COUNT)
        self.param_distributions, self.n_iter, self.random_state = as_spaces(param_distributions), n_iter, random_state

    def _grid(self) -> ParameterGrid | None:
        is_drawn = any(hasattr(values, "rvs") for space in self.param_distributions for values in space.values())
        return None if is_drawn else ParameterGrid(self.param_distributions)

    def __len__(self) -> int:
        return self.n_iter if (grid := self._grid()) is None else min(self.n_iter, len(grid))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        random = legacy_random(self.random_state)
        if (grid := self._grid()) is not None:
            if len(grid) < self.n_iter:
                warn(f"The total space of parameters {len(grid)} is smaller than n_iter={self.n_iter}. All are tried.")
            yield from map(grid.__getitem__, draw_distinct(len(grid), len(self), random))
            return

        def draw(values: Any) -> Any:
            return values.rvs(random_state=random) if hasattr(values, "rvs") else values[random.randint(len(values))]

        for _ in range(self.n_iter):
            space = draw(self.param_distributions)
            yield {name: draw(space[name]) for name in sorted(space)}


class Distribution:
    """One of `scipy.stats`' distributions by its name and arguments, which is how a model file holds it."""

    def __init__(self, name: str, *args: Any, **kwds: Any) -> None:
        self.name, self.args, self.kwds = name, args, kwds

    def __call__(self) -> Any:
        """SciPy's own object."""
        from scipy import stats

        if not isinstance(family := getattr(stats, self.name, None), stats.rv_continuous | stats.rv_discrete):
            raise ValueError(f"scipy.stats has no distribution {self.name!r}")
        return family(*self.args, **self.kwds)

    def rvs(self, size: Any = None, random_state: RandomState = None) -> Any:
        """Random values."""
        return self().rvs(size, random_state)


def without_scipy(spaces: Any) -> Any:
    """The same spaces, with each of SciPy's named distributions as a `Distribution`."""
    if isinstance(spaces, list | tuple):
        return [without_scipy(space) for space in spaces]

    def plain(values: Any) -> Any:
        if not (type(values).__module__.startswith("scipy.stats") and hasattr(values, "dist")):
            return values
        from scipy import stats

        is_named = type(getattr(stats, values.dist.name, None)) is type(values.dist)
        return Distribution(values.dist.name, *values.args, **values.kwds) if is_named else values

    return {name: plain(values) for name, values in spaces.items()}
