"""Splitters that draw each test set afresh."""

from __future__ import annotations

import math
from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._arguments import legacy_random, require, same_length
from .._input import Array, Data
from .._meta import take_rows
from .._params import COUNT, FLAG, NONE, Allowed, RandomState
from ..metrics._checks import target
from ._folds import BaseCrossValidator, Split, encode_groups

_SIZE = Allowed("a share between 0 and 1", lambda size: isinstance(size, Real) and 0 < float(size) < 1) | COUNT | NONE


def _sizes(count: int, train_size: Any, test_size: Any, usual: float) -> tuple[int, int]:
    """How many train and how many are tested."""
    require("train_size", train_size, _SIZE)
    require("test_size", test_size, _SIZE)
    test_size = usual if test_size is None and train_size is None else test_size
    train: Any = train_size if isinstance(train_size, Integral | None) else math.floor(train_size * count)
    test: Any = test_size if isinstance(test_size, Integral | None) else math.ceil(test_size * count)
    train, test = count - test if train is None else train, count - train if test is None else test
    if min(train, test) < 1 or train + test > count:
        fault = (
            "they are more than all"
            if min(train, test) > 0
            else "the resulting train set will be empty"
            if train < 1
            else "the test set will be empty"
        )
        raise ValueError(f"With n_samples={count}, test_size={test_size} and train_size={train_size}, {fault}.")
    return int(train), int(test)


class BaseShuffleSplit(BaseCrossValidator):
    """`n_splits` random splits. Each size is a share or a count, and by default what the other leaves."""

    _default_test_size = 0.1

    def __init__(
        self,
        n_splits: int = 10,
        *,
        test_size: float | None = None,
        train_size: float | None = None,
        random_state: RandomState = None,
    ) -> None:
        require("n_splits", n_splits, COUNT)
        self.n_splits, self.test_size, self.train_size, self.random_state = (
            n_splits,
            test_size,
            train_size,
            random_state,
        )

    def _splits(self, X: Data, y: Data, groups: Data) -> Iterator[Split]:
        return self._iter_indices(X, y, groups)

    def _iter_indices(self, X: Data, y: Data, groups: Data) -> Iterator[Split]:
        """The splits, under the name that a subclass written for scikit-learn overrides."""
        return self._draw(same_length(X, y, groups))

    def _draw(self, count: int) -> Iterator[Split]:
        train, test = _sizes(count, self.train_size, self.test_size, self._default_test_size)
        random = legacy_random(self.random_state)
        for _ in range(self.n_splits):
            order = random.permutation(count)
            yield order[test : test + train], order[:test]


class ShuffleSplit(BaseShuffleSplit):
    """`n_splits` random splits of the rows. Each size is a share or a count; by default a tenth is tested."""


class GroupShuffleSplit(BaseShuffleSplit):
    """`n_splits` random splits of whole groups. The sizes count groups; by default a fifth is tested."""

    _uses_groups = True
    _default_test_size = 0.2

    def __init__(
        self,
        n_splits: int = 5,
        *,
        test_size: float | None = None,
        train_size: float | None = None,
        random_state: RandomState = None,
    ) -> None:
        super().__init__(n_splits, test_size=test_size, train_size=train_size, random_state=random_state)

    def _iter_indices(self, X: Data, y: Data, groups: Data) -> Iterator[Split]:
        codes = encode_groups(groups)
        same_length(X, y, groups)
        for train, test in self._draw(codes.max() + 1):
            yield np.flatnonzero(np.isin(codes, train)), np.flatnonzero(np.isin(codes, test))


def _apportion(sizes: Array, seats: int, random: np.random.RandomState) -> Array:
    """Seats in proportion to the sizes, the last ones by largest remainder and then by lot."""
    exact = sizes / sizes.sum() * seats
    given, remainders = exact.astype(np.intp), exact % 1
    for remainder in np.unique(remainders)[::-1]:
        if (left := seats - given.sum()) > 0:
            given[random.permutation(np.flatnonzero(remainders == remainder))[:left]] += 1
    return np.asarray(given)


class StratifiedShuffleSplit(BaseShuffleSplit):
    """`n_splits` random splits, each side with the classes in the same shares. By default a tenth is tested."""

    def _iter_indices(self, X: Data, y: Data, groups: Data) -> Iterator[Split]:
        train, test = _sizes(same_length(X, y, groups), self.train_size, self.test_size, self._default_test_size)
        labels = target(y, "y")
        labels = labels if labels.ndim == 1 else np.array([" ".join(row) for row in labels.astype(str)])
        classes, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        if sizes.min() < 2:
            raise ValueError(f"The least populated classes in y have only 1 member: {classes[sizes < 2][:10].tolist()}")
        if min(train, test) < len(classes):
            raise ValueError(
                f"The train_size = {train} and test_size = {test} should be greater or equal to the number of "
                f"classes = {len(classes)}"
            )
        members, random = (
            np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1]),
            legacy_random(self.random_state),
        )
        for _ in range(self.n_splits):
            trained = _apportion(sizes, train, random)
            ends = np.column_stack([trained, trained + _apportion(sizes - trained, test, random)])
            parts = [np.split(random.permutation(rows), own) for rows, own in zip(members, ends, strict=True)]
            first, second = (random.permutation(np.concatenate([own[side] for own in parts])) for side in (0, 1))
            yield first, second


def train_test_split(
    *arrays: Data,
    test_size: float | None = None,
    train_size: float | None = None,
    random_state: RandomState = None,
    shuffle: bool = True,
    stratify: Data = None,
) -> list[Data]:
    """The training and the test rows of each array in turn, in its own container. By default a quarter is tested."""
    if not arrays:
        raise ValueError("At least one array required as input")
    require("shuffle", shuffle, FLAG)
    train, test = _sizes(same_length(*arrays), train_size, test_size, 0.25)
    if shuffle:
        kind = ShuffleSplit if stratify is None else StratifiedShuffleSplit
        split = next(kind(1, test_size=test, train_size=train, random_state=random_state).split(arrays[0], stratify))
    elif stratify is None:
        split = np.arange(train), np.arange(train, train + test)
    else:
        raise ValueError("Stratified train/test split is not implemented for shuffle=False")
    return [take_rows(list(data) if isinstance(data, range) else data, rows) for data in arrays for rows in split]
