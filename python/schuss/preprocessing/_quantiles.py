"""Transformers that place a value among the training values: by rank, or in a bin."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import numpy as np

from .._input import Array, Data, Floats, is_sparse
from .._params import (
    ARRAY,
    COUNT,
    FLAG,
    NONE,
    Allowed,
    RandomState,
    at_least,
    estimator,
    hint,
    one_of,
    own,
    random_state_param,
    refusal,
    to_seed,
)
from .._python_transformer import PythonTransformer, as_table, sound_weights
from .._signals import warn
from ..cluster import KMeans
from ._encoders import OneHotEncoder

if TYPE_CHECKING:
    from typing_extensions import Self

# Ranks stay this far from 0 and 1 on their way to a Gaussian.
_MARGIN = 1e-7
_BINS = at_least(2, whole=True)
_METHODS_WITH_WEIGHTS = ("inverted_cdf", "averaged_inverted_cdf")
_OTHER_METHODS = (
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "linear",
    "median_unbiased",
    "normal_unbiased",
)


def _subsample_param(default: int) -> int | None:
    return own(default, "The most rows that are looked at; None is all.", COUNT | NONE)


def weighted_quantiles(values: Floats, weights: Floats, shares: Floats, *, averaged: bool = False) -> Floats:
    """The least values that have these shares of the weight; if `averaged`, midway to the next where that is exact."""
    order = np.flatnonzero(weights)[np.argsort(values[weights > 0])]
    totals = np.cumsum(weights[order])
    wanted, slack = shares * totals[-1], 4 * np.finfo(float).eps * totals[-1]
    low, high = (values[order][np.searchsorted(totals[:-1], wanted + side)] for side in (-slack, slack))
    return np.asarray(low + (high - low) / 2 if averaged else low)


@estimator
class QuantileTransformer(PythonTransformer):
    """Replaces each value by its rank among its column's training values, from 0 to 1 or as a Gaussian.

    Attributes
    ----------
    n_quantiles_, quantiles_, references_, n_features_in_, feature_names_in_
    """

    _takes_sparse = True

    _: KW_ONLY
    n_quantiles: int = own(1000, "The number of landmarks, at most that of the rows.", COUNT)
    output_distribution: str = own("uniform", "The shape of the result.", one_of("uniform", "normal"))
    ignore_implicit_zeros: bool = own(False, "Whether only the stored cells of a sparse matrix count.", FLAG)
    subsample: int | None = _subsample_param(10_000)
    random_state: RandomState = random_state_param()
    copy: bool = hint(True, FLAG)

    def _takes_gaps(self) -> bool:
        return True

    def _table(self, X: Data) -> Data:
        x = super()._table(X)
        if is_sparse(x) and not self.ignore_implicit_zeros and (x.data < 0).any():
            raise ValueError("QuantileTransformer only accepts non-negative sparse matrices.")
        return x

    def _learn(self, x: Data) -> None:
        rows, most = x.shape[0], self.subsample or x.shape[0]
        if self.subsample is not None and self.n_quantiles > self.subsample:
            raise refusal(self, "n_quantiles", "at most subsample")
        if self.n_quantiles > rows:
            warn(f"n_quantiles ({self.n_quantiles}) is greater than the total number of samples ({rows})")
        self.n_quantiles_ = min(self.n_quantiles, rows)
        self.references_ = np.linspace(0, 1, self.n_quantiles_)
        rng = np.random.default_rng(to_seed(self.random_state) if rows > most else 0)
        x, found = x.tocsc() if is_sparse(x) else x, []
        for at in range(x.shape[1]):
            values = x.data[x.indptr[at] : x.indptr[at + 1]] if is_sparse(x) else x[:, at]
            if is_sparse(x):
                values = np.pad(values, (0, int(not len(values)) if self.ignore_implicit_zeros else rows - len(values)))
            values = values[~np.isnan(values)]
            values = np.sort(rng.choice(values, most, replace=False) if len(values) > most else values)
            found.append(np.percentile(values, self.references_ * 100) if len(values) else self.references_ * np.nan)
        self.quantiles_ = np.maximum.accumulate(np.column_stack(found))

    def _ranks(self, values: Floats, landmarks: Floats) -> Floats:
        # From below and from above, so that a repeated landmark gets the middle of its ranks.
        above = -np.interp(-values, -landmarks[::-1], -self.references_[::-1])
        ranks = np.where(np.isnan(values), np.nan, (np.interp(values, landmarks, self.references_) + above) / 2)
        ranks[values >= landmarks[-1]], ranks[values <= landmarks[0]] = 1, 0
        if self.output_distribution == "uniform":
            return ranks
        from scipy.special import ndtri

        return np.asarray(ndtri(ranks.clip(_MARGIN, 1 - _MARGIN)))

    def _values(self, ranks: Floats, landmarks: Floats) -> Floats:
        if self.output_distribution == "normal":
            from scipy.special import ndtr

            ranks = ndtr(ranks)
            ranks = np.where(abs(ranks - 0.5) > 0.5 - 1.001 * _MARGIN, ranks.round(), ranks)
        return np.where(np.isnan(ranks), np.nan, np.interp(ranks, self.references_, landmarks))

    def _change(self, x: Data, *, back: bool = False) -> Data:
        made: Data = x.tocsc(copy=True) if is_sparse(x) else np.array(x, order="F")
        for at, landmarks in enumerate(self.quantiles_.T):
            cells = made.data[made.indptr[at] : made.indptr[at + 1]] if is_sparse(x) else made[:, at]
            cells[:] = (self._values if back else self._ranks)(cells, landmarks)
        return made

    def inverse_transform(self, X: Data) -> Data:
        """The values that have these ranks."""
        self._require_fitted()
        x = as_table(X, sparse=True, gaps=True)
        self._require_width(x.shape[1])
        return self._change(x, back=True)


@estimator
class KBinsDiscretizer(PythonTransformer):
    """Cuts each column into intervals, and says which one each value is in.

    Attributes
    ----------
    bin_edges_, n_bins_, n_features_in_, feature_names_in_
    """

    n_bins: Any = own(5, "The number of bins, or one for each column.", _BINS | ARRAY)
    _: KW_ONLY
    encode: str = own(
        "onehot",
        "Whether a bin is a sparse or dense indicator, or a number.",
        one_of("onehot", "onehot-dense", "ordinal"),
    )
    strategy: str = own(
        "quantile", "Whether bins are equally full, equally wide, or clusters.", one_of("quantile", "uniform", "kmeans")
    )
    quantile_method: str = own(
        "averaged_inverted_cdf",
        "NumPy's name for the kind of quantile.",
        one_of(*_METHODS_WITH_WEIGHTS, *_OTHER_METHODS),
    )
    dtype: Any = own(
        None,
        "The type of the output.",
        Allowed("float32 or float64", lambda own: own in (np.float32, np.float64)) | NONE,
    )
    subsample: int | None = _subsample_param(200_000)
    random_state: RandomState = random_state_param()

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Learn the bins, with each row counted by its `sample_weight`. `y` is not used."""
        with self._refitting():
            x = self._first_table(X)
            weights, counts = sound_weights(sample_weight, len(x)), np.asarray(self.n_bins)
            if counts.shape not in ((), x.shape[1:]) or not all(map(_BINS.admits, counts.ravel().tolist())):
                raise refusal(self, "n_bins", f"{_BINS.words}, or one for each of the {x.shape[1]} columns")
            if self.subsample is not None and len(x) > self.subsample:
                rng, shares = np.random.default_rng(to_seed(self.random_state)), weights
                x, weights = rng.choice(x, self.subsample, p=None if shares is None else shares / shares.sum()), None
            elif weights is not None:
                x, weights = x[weights > 0], weights[weights > 0]
            self.bin_edges_ = np.empty(x.shape[1], object)
            for at, count in enumerate(np.broadcast_to(counts, x.shape[1]).tolist()):
                self.bin_edges_[at] = edges = self._edges(x[:, at], weights, count)
                if len(edges) <= count:
                    warn(f"Feature {at} has too few distinct values for {count} bins, and gets {len(edges) - 1}")
            self.n_bins_ = np.array([len(edges) - 1 for edges in self.bin_edges_])
            self._encoder = None if self.encode == "ordinal" else self._indicators()
        return self

    def _indicators(self) -> OneHotEncoder:
        bins, sparse = list(map(np.arange, self.n_bins_)), self.encode == "onehot"
        encoder = OneHotEncoder(categories=bins, sparse_output=sparse, dtype=self.dtype or np.float64)
        return encoder.set_output(transform="default").fit(np.zeros((1, len(bins))))

    def _edges(self, values: Floats, weights: Floats | None, count: int) -> Floats:
        low, high, shares = values.min(), values.max(), np.linspace(0, 1, count + 1)
        if low == high:
            return np.array([-np.inf, np.inf])
        if self.strategy == "uniform":
            return np.linspace(low, high, count + 1)
        if self.strategy == "kmeans":
            starts = (low + (high - low) * (shares[1:] + shares[:-1]) / 2)[:, None]
            centres = np.sort(
                KMeans(count, init=starts, random_state=0).fit(values[:, None], None, weights).cluster_centers_[:, 0]
            )
            edges = np.r_[low, (centres[1:] + centres[:-1]) / 2, high]
        elif self.quantile_method in _METHODS_WITH_WEIGHTS:
            weights = np.ones(len(values)) if weights is None else weights
            edges = weighted_quantiles(values, weights, shares, averaged=self.quantile_method != "inverted_cdf")
        elif weights is None:
            method: Any = self.quantile_method
            edges = np.percentile(values, np.linspace(0, 100, count + 1), method=method)
        else:
            raise refusal(self, "quantile_method", "'averaged_inverted_cdf' or 'inverted_cdf' if rows have weights")
        return np.asarray(edges[np.diff(edges, prepend=-np.inf) > 1e-8 * min(1, high - low)])

    def _change(self, x: Data) -> Data:
        bins = np.column_stack(
            [edges[1:-1].searchsorted(x[:, at], "right") for at, edges in enumerate(self.bin_edges_)]
        )
        return bins.astype(self.dtype or np.float64) if self._encoder is None else self._encoder.transform(bins)

    def inverse_transform(self, X: Data) -> Array:
        """The middle of each bin."""
        self._require_fitted()
        bins = (as_table(X) if self._encoder is None else self._encoder.inverse_transform(X)).astype(np.intp)
        self._require_width(bins.shape[1])
        if ((bins < 0) | (bins >= self.n_bins_)).any():
            raise ValueError(f"X holds a number that is no bin's: the columns have {self.n_bins_.tolist()} bins")
        with np.errstate(invalid="ignore"):
            return np.column_stack([(own[1:] + own[:-1])[bins[:, at]] / 2 for at, own in enumerate(self.bin_edges_)])

    def _name_outputs(self, names: list[str]) -> list[str]:
        if self._encoder is None:
            return names
        return [f"{name}_{float(at)}" for name, count in zip(names, self.n_bins_, strict=True) for at in range(count)]
