"""Splitters that deal all rows into folds, each of which is tested once."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from .._arguments import legacy_random, require, same_length
from .._input import Array, Data
from .._params import COUNT, FLAG, RandomState, at_least
from .._routing import as_request
from .._signals import warn
from .._targets import encode_labels
from ..metrics._checks import kind_of_target, require_finite, target, vector

Split: TypeAlias = tuple[Array, Array]


def encode_groups(groups: Data) -> Array:
    """Each row's place among the distinct groups."""
    if groups is None:
        raise ValueError("The 'groups' parameter should not be None.")
    values = vector(np.asarray(groups), "groups")
    if values.dtype.kind == "f":
        require_finite(values, "groups")
    return np.unique(values, return_inverse=True)[1]


class BaseCrossValidator:
    """A way to split rows for training and testing. A subclass gives `_iter_test_indices` and `get_n_splits`."""

    _uses_groups = False

    def split(self, X: Data, y: Data = None, groups: Data = None) -> Iterator[Split]:
        """The numbers of the training rows and of the test rows, for each split."""
        if groups is not None and not self._uses_groups and type(self).__module__.startswith("schuss."):
            warn(f"The groups parameter is ignored by {type(self).__name__}")
        return self._splits(X, y, groups)

    def _splits(self, X: Data, y: Data, groups: Data) -> Iterator[Split]:
        same_length(X, y, groups)
        for tested in self._iter_test_masks(X, y, groups):
            yield np.flatnonzero(~tested), np.flatnonzero(tested)

    def _iter_test_masks(self, X: Data, y: Data, groups: Data) -> Iterator[Array]:
        for rows in self._iter_test_indices(X, y, groups):
            tested = np.zeros(same_length(X, y, groups), bool)
            tested[rows] = True
            yield tested

    def _iter_test_indices(self, X: Data, y: Data, groups: Data) -> Iterator[Any]:
        raise NotImplementedError

    def get_n_splits(self, X: Data = None, y: Data = None, groups: Data = None) -> int:
        """The number of splits."""
        return int(vars(self)["n_splits"])

    def get_metadata_routing(self) -> Any:
        """Asks scikit-learn's routing for the groups, if they are used."""
        return as_request(self, {"split": {"groups": True}} if self._uses_groups else {})

    def __repr__(self) -> str:
        names = sorted(inspect.signature(type(self)).parameters)
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name, None)!r}' for name in names)})"


class _Folds(BaseCrossValidator):
    def __init__(self, n_splits: int = 5, *, shuffle: bool = False, random_state: RandomState = None) -> None:
        require("n_splits", n_splits, at_least(2, whole=True))
        require("shuffle", shuffle, FLAG)
        if not shuffle and random_state is not None:
            raise ValueError("Setting a random_state has no effect since shuffle is False: set shuffle=True.")
        self.n_splits, self.shuffle, self.random_state = int(n_splits), shuffle, random_state

    def _iter_test_indices(self, X: Data, y: Data, groups: Data) -> Iterator[Array]:
        self._require_enough(rows := same_length(X, y, groups), "samples")
        folds = self._deal(rows, y, groups)
        return (np.flatnonzero(folds == fold) for fold in range(self.n_splits))

    def _deal(self, rows: int, y: Data, groups: Data) -> Array:
        """Each row's fold."""
        raise NotImplementedError

    def _require_enough(self, count: int, things: str) -> None:
        if self.n_splits > count:
            raise ValueError(
                f"Cannot have number of splits n_splits={self.n_splits} greater than the number of {things}: "
                f"n_{things}={count}."
            )

    def _order(self, count: int) -> Array:
        return legacy_random(self.random_state).permutation(count) if self.shuffle else np.arange(count)

    def _in_runs(self, count: int) -> Array:
        folds = np.empty(count, np.intp)
        for fold, run in enumerate(np.array_split(self._order(count), self.n_splits)):
            folds[run] = fold
        return folds

    def _classes(self, y: Data) -> Array:
        labels = target(y, "y")
        if (kind := kind_of_target(labels)) not in ("binary", "multiclass"):
            raise ValueError(f"Supported target types are: ('binary', 'multiclass'). Got {kind!r} instead.")
        sizes = np.bincount(codes := encode_labels(labels)[1])
        if sizes.max() < self.n_splits:
            raise ValueError(f"n_splits={self.n_splits} cannot be greater than the number of members in each class.")
        if sizes.min() < self.n_splits:
            warn(f"The least populated class in y has only {sizes.min()} members, fewer than n_splits={self.n_splits}.")
        return codes


class KFold(_Folds):
    """`n_splits` folds of consecutive rows, or of random ones if `shuffle`."""

    def _deal(self, rows: int, y: Data, groups: Data) -> Array:
        return self._in_runs(rows)


class StratifiedKFold(_Folds):
    """`n_splits` folds, each with the classes in the same shares."""

    def _deal(self, rows: int, y: Data, groups: Data) -> Array:
        codes, random = self._classes(y), legacy_random(self.random_state)
        folds, dealt = np.empty(rows, np.intp), 0
        # Like cards, one class after another in the order of their first rows.
        for code in np.argsort(np.unique(codes, return_index=True)[1]):
            members = np.flatnonzero(codes == code)
            hand = np.sort(np.arange(dealt, dealt + len(members)) % self.n_splits)
            folds[members], dealt = random.permutation(hand) if self.shuffle else hand, dealt + len(members)
        return folds


class GroupKFold(_Folds):
    """`n_splits` folds of whole groups: with like numbers of rows or, if `shuffle`, of random groups."""

    _uses_groups = True

    def _deal(self, rows: int, y: Data, groups: Data) -> Array:
        sizes = np.bincount(codes := encode_groups(groups))
        self._require_enough(len(sizes), "groups")
        if self.shuffle:
            return np.asarray(self._in_runs(len(sizes))[codes])
        folds, loads = np.empty(len(sizes), np.intp), np.zeros(self.n_splits)
        for group in np.argsort(sizes, kind="stable")[::-1]:
            folds[group] = loads.argmin()
            loads[folds[group]] += sizes[group]
        return np.asarray(folds[codes])


class StratifiedGroupKFold(_Folds):
    """`n_splits` folds of whole groups, with the classes in shares as alike as that allows."""

    _uses_groups = True

    def __init__(self, n_splits: int = 5, shuffle: bool = False, random_state: RandomState = None) -> None:
        super().__init__(n_splits, shuffle=shuffle, random_state=random_state)

    def _deal(self, rows: int, y: Data, groups: Data) -> Array:
        classes, codes = self._classes(y), encode_groups(groups)
        counts = np.zeros((codes.max() + 1, classes.max() + 1))
        self._require_enough(len(counts), "groups")
        np.add.at(counts, (codes, classes), 1)
        order, totals, each = self._order(len(counts)), counts.sum(axis=0), np.eye(self.n_splits)[:, :, None]
        folds, loads = np.empty(len(counts), np.intp), np.zeros((self.n_splits, len(totals)))
        # The most lopsided group first, into the fold that it leaves most even, or else the smallest.
        for group in order[np.argsort(-counts[order].std(axis=1), kind="stable")]:
            spreads = ((loads + each * counts[group]) / totals).std(axis=1).mean(axis=1)
            best, sizes = 0, loads.sum(axis=1)
            for fold in range(1, self.n_splits):
                excess = spreads[fold] - spreads[best]
                if excess < 0 or (excess <= 1e-8 + 1e-5 * spreads[best] and sizes[fold] < sizes[best]):
                    best = fold
            folds[group] = best
            loads[best] += counts[group]
        return np.asarray(folds[codes])


class _Repeated(BaseCrossValidator):
    _once: type[_Folds]

    def __init__(self, *, n_splits: int = 5, n_repeats: int = 10, random_state: RandomState = None) -> None:
        require("n_splits", n_splits, at_least(2, whole=True))
        require("n_repeats", n_repeats, COUNT)
        self.n_splits, self.n_repeats, self.random_state = n_splits, n_repeats, random_state

    def _splits(self, X: Data, y: Data, groups: Data) -> Iterator[Split]:
        once = self._once(self.n_splits, shuffle=True, random_state=legacy_random(self.random_state))
        for _ in range(self.n_repeats):
            yield from once.split(X, y)

    def get_n_splits(self, X: Data = None, y: Data = None, groups: Data = None) -> int:
        """The number of splits in all repeats."""
        return self.n_splits * self.n_repeats


class RepeatedKFold(_Repeated):
    """`KFold` `n_repeats` times, each shuffled anew."""

    _once = KFold


class RepeatedStratifiedKFold(_Repeated):
    """`StratifiedKFold` `n_repeats` times, each shuffled anew."""

    _once = StratifiedKFold
