"""Splitters that leave nothing to chance, and what a parameter `cv` means."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np

from .._arguments import require, same_length
from .._input import Array, Data
from .._params import COUNT, NONE, RandomState, at_least
from ..metrics._checks import kind_of_target, target, vector
from ._folds import BaseCrossValidator, KFold, Split, StratifiedKFold, encode_groups


class _Exhaustive(BaseCrossValidator):
    """Tests every choice of so many units, which are rows or groups."""

    def _units(self, X: Data, groups: Data) -> tuple[Array, int]:
        """Each row's unit, and how many are tested at once."""
        raise NotImplementedError

    def _iter_test_masks(self, X: Data, y: Data, groups: Data) -> Iterator[Array]:
        units, size = self._units(X, groups)
        if (count := len(np.unique(units))) <= size:
            raise ValueError(f"Cannot perform {self!r}: leaving out {size} of {count} leaves nothing to train on.")
        return (np.isin(units, chosen) for chosen in itertools.combinations(range(count), size))

    def get_n_splits(self, X: Data = None, y: Data = None, groups: Data = None) -> int:
        """The number of splits of these rows or groups."""
        units, size = self._units(X, groups)
        return math.comb(len(np.unique(units)), size)


class LeaveOneOut(_Exhaustive):
    """Each row is tested alone."""

    def _units(self, X: Data, groups: Data) -> tuple[Array, int]:
        return np.arange(same_length(X)), 1


class LeavePOut(_Exhaustive):
    """Every choice of `p` rows is tested."""

    def __init__(self, p: int) -> None:
        require("p", p, COUNT)
        self.p = p

    def _units(self, X: Data, groups: Data) -> tuple[Array, int]:
        return np.arange(same_length(X)), self.p


class LeaveOneGroupOut(_Exhaustive):
    """Each group is tested alone."""

    _uses_groups = True

    def _units(self, X: Data, groups: Data) -> tuple[Array, int]:
        return encode_groups(groups), 1


class LeavePGroupsOut(_Exhaustive):
    """Every choice of `n_groups` groups is tested."""

    _uses_groups = True

    def __init__(self, n_groups: int) -> None:
        require("n_groups", n_groups, COUNT)
        self.n_groups = n_groups

    def _units(self, X: Data, groups: Data) -> tuple[Array, int]:
        return encode_groups(groups), self.n_groups


class TimeSeriesSplit(BaseCrossValidator):
    """The last `n_splits` runs of `test_size` rows are tested, each on the rows up to `gap` before it."""

    def __init__(
        self, n_splits: int = 5, *, max_train_size: int | None = None, test_size: int | None = None, gap: int = 0
    ) -> None:
        require("n_splits", n_splits, at_least(2, whole=True))
        require("max_train_size", max_train_size, at_least(0, whole=True) | NONE)
        require("test_size", test_size, COUNT | NONE)
        require("gap", gap, at_least(0, whole=True))
        self.n_splits, self.max_train_size, self.test_size, self.gap = n_splits, max_train_size, test_size, gap

    def _splits(self, X: Data, y: Data, groups: Data) -> Iterator[Split]:
        rows = same_length(X, y, groups)
        size = self.test_size or rows // (self.n_splits + 1)
        if size == 0 or (first := rows - self.n_splits * size) <= self.gap:
            raise ValueError(
                f"Too many splits={self.n_splits} for {rows} samples with test_size={size} and gap={self.gap}."
            )
        for start in range(first, rows, size):
            end = start - self.gap
            yield np.arange(max(0, end - (self.max_train_size or end)), end), np.arange(start, start + size)


class PredefinedSplit(BaseCrossValidator):
    """`test_fold` gives each row the fold that tests it, or -1 for none."""

    def __init__(self, test_fold: Data) -> None:
        self.test_fold = vector(np.array(test_fold, int), "test_fold")
        self.unique_folds = np.unique(self.test_fold[self.test_fold != -1])

    def split(self, X: Data = None, y: Data = None, groups: Data = None) -> Iterator[Split]:
        """The numbers of the training rows and of the test rows, for each fold."""
        return super().split(X, y, groups)

    def _splits(self, X: Data, y: Data, groups: Data) -> Iterator[Split]:
        for fold in self.unique_folds:
            yield np.flatnonzero(self.test_fold != fold), np.flatnonzero(self.test_fold == fold)

    def get_n_splits(self, X: Data = None, y: Data = None, groups: Data = None) -> int:
        """The number of folds."""
        return len(self.unique_folds)


class _Listed(BaseCrossValidator):
    def __init__(self, cv: Iterable[Split]) -> None:
        self.cv = list(cv)
        self.n_splits = len(self.cv)

    def split(self, X: Data = None, y: Data = None, groups: Data = None) -> Iterator[Split]:
        return iter(self.cv)


def check_cv(
    cv: Any = 5, y: Data = None, *, classifier: bool = False, shuffle: bool = False, random_state: RandomState = None
) -> Any:
    """The splitter that `cv` means: itself, a list of splits, or so many folds, stratified for a `classifier`."""
    if cv is None or isinstance(cv, Integral):
        has_classes = classifier and y is not None and kind_of_target(target(y, "y")) in ("binary", "multiclass")
        kind = StratifiedKFold if has_classes else KFold
        return kind(5 if cv is None else int(cv), shuffle=shuffle, random_state=random_state if shuffle else None)
    if isinstance(cv, str | type) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(f"Expected `cv` as an integer, a splitter, or an iterable of (train, test). Got {cv!r}.")
    return cv if hasattr(cv, "split") else _Listed(cv)
