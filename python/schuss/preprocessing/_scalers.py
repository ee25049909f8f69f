"""Transformers that change each column by itself, and can undo that."""

from __future__ import annotations

from dataclasses import KW_ONLY
from numbers import Real
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _native
from .._estimator import learnt, read_archive
from .._input import Data, Floats, Rows, as_floats, as_matrix, is_sparse
from .._native import Learner, Model
from .._params import FLAG, Allowed, estimator, hint, one_of, own, passed, refusal
from .._portable import Columns, Piece, PythonOnlyError, assemble, chain
from .._targets import as_weights
from .._transformer import Transformer, as_result

if TYPE_CHECKING:
    from typing_extensions import Self


def _is_pair(value: Any) -> bool:
    return isinstance(value, tuple | list) and len(value) == 2 and all(isinstance(end, Real) for end in value)


def _scaling(centres: Floats, spreads: Floats, statistics: Floats) -> Piece:
    arrays = {"centres": centres, "spreads": spreads, "statistics": statistics}
    return assemble("column_scaling", {"inputs": len(centres)}, {name: own.flatten() for name, own in arrays.items()})


def _pooled(first: Floats, second: Floats) -> Floats:
    """The statistics of two sets of rows together. Each has a row of five for each column."""
    weights, lows, highs, means, deviations = np.stack([first, second]).transpose(2, 0, 1)
    total = weights.sum(axis=0)
    shares, gap = weights / np.where(total > 0, total, 1), means[1] - means[0]
    deviation = np.hypot(np.hypot(*(np.sqrt(shares) * deviations)), np.sqrt(shares.prod(axis=0)) * gap)
    both = np.column_stack([total, lows.min(axis=0), highs.max(axis=0), means[0] + shares[1] * gap, deviation])
    return np.where(first[:, :1] == 0, second, np.where(second[:, :1] == 0, first, both))


class _Invertible(Transformer):
    def inverse_transform(self, X: Data) -> Data:
        """The rows that `transform` turns into X."""
        self._require_fitted()
        return as_result(_native.transform(self._model, as_matrix(X), True), X)


class _Scaler(_Invertible):
    _learner_name = "scale"

    def _statistic(self, name: str) -> Floats:
        place = ("weight", "minimum", "maximum", "mean", "deviation").index(name)
        return np.array(self._archive["statistics"][place::5])

    def _add(self, X: Data, sample_weight: Data = None) -> int:
        """Pool the statistics of more rows with those so far, and count the rows."""
        with self._fitting(X, resume=True) as (learner, x):
            model = self._train(learner, Rows(x, weights=as_weights(sample_weight, x.shape[0])))
            each = (read_archive(own)["statistics"].reshape(-1, 5) for own in (self._model, model))
            statistics = _pooled(*each)
            _, low, high, mean, deviation = statistics.T
            size = np.maximum(abs(low), abs(high))
            # The native learner's rule: values that differ only by rounding are not divided.
            varies = high - low > 4 * np.finfo(float).eps * size
            centres, spreads = self._measure(
                np.where(varies, low, mean), (high - low) * varies, size, mean, deviation * varies
            )
            self._model = _scaling(centres, np.where(spreads > 0, spreads, 1.0), statistics).model
        return int(x.shape[0])

    def _measure(
        self, low: Floats, span: Floats, size: Floats, mean: Floats, deviation: Floats
    ) -> tuple[Floats, Floats]:
        """The centres and spreads that follow from pooled statistics."""
        raise NotImplementedError

    def _accepting_sparse(self, accepts: bool) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = bool(accepts)
        return tags


@estimator
class StandardScaler(_Scaler):
    """Gives each column a mean of 0 and a standard deviation of 1.

    Attributes
    ----------
    mean_, var_, scale_, n_samples_seen_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    copy: bool = hint(True, FLAG)
    with_mean: bool = passed(True, "centre")
    with_std: bool = passed(True, "divide")

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Learn each column's mean and variance, with each row counted by its `sample_weight`. `y` is not used."""
        with self._fitting(X) as (learner, x):
            self._model = self._train(learner, Rows(x, weights=as_weights(sample_weight, x.shape[0])))
        return self

    def partial_fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Learn from more rows, as if `fit` had seen them with the earlier ones."""
        if not hasattr(self, "_model"):
            return self.fit(X, y, sample_weight)
        self._add(X, sample_weight)
        return self

    def _measure(
        self, low: Floats, span: Floats, size: Floats, mean: Floats, deviation: Floats
    ) -> tuple[Floats, Floats]:
        return mean * self.with_mean, deviation * self.with_std

    def transform(self, X: Data, copy: bool | None = None) -> Data:
        """The scaled rows. X is never changed, whatever `copy` is."""
        return super().transform(X)

    def inverse_transform(self, X: Data, copy: bool | None = None) -> Data:
        """The rows that `transform` turns into X."""
        return super().inverse_transform(X)

    @learnt
    def mean_(self) -> Floats | None:
        """Each column's mean, unless neither it nor the variance is used."""
        return self._statistic("mean") if self.with_mean or self.with_std else None

    @learnt
    def var_(self) -> Floats | None:
        """Each column's variance, if it is used."""
        return self._statistic("deviation") ** 2 if self.with_std else None

    @learnt
    def scale_(self) -> Floats | None:
        """What each column is divided by, if anything."""
        return self._archive["spreads"] if self.with_std else None

    @learnt
    def n_samples_seen_(self) -> Any:
        """The weight of the rows; if gaps make it differ, one for each column."""
        weights = self._statistic("weight")
        weights = weights.round().astype(np.int64) if np.allclose(weights, weights.round(), 1e-9, 0) else weights
        return weights[0] if np.ptp(weights) == 0 else weights

    def __sklearn_tags__(self) -> Any:
        return self._accepting_sparse(not self.with_mean)


class _Counting(_Scaler):
    clip: bool

    def _learn(self, learner: Learner, rows: Rows) -> Model:
        self.n_samples_seen_ = rows.x.shape[0]
        return self._train(learner, rows)

    def partial_fit(self, X: Data, y: Data = None) -> Self:
        """Learn from more rows, as if `fit` had seen them with the earlier ones."""
        if not hasattr(self, "_model"):
            return self.fit(X)
        self.n_samples_seen_ += self._add(X)
        return self

    def _portable(self, columns: Columns) -> Piece:
        if self.clip:
            raise PythonOnlyError(f"{type(self).__name__} with clip=True")
        return Piece(self._model)


@estimator
class MinMaxScaler(_Counting):
    """Maps each column's least and greatest value to the ends of a range.

    Attributes
    ----------
    min_, scale_, data_min_, data_max_, data_range_, n_samples_seen_, n_features_in_, feature_names_in_
    """

    _fixed = (("method", "range"),)

    feature_range: tuple[float, float] = own(
        (0, 1),
        "Where the least and the greatest value go.",
        Allowed("two finite numbers, rising", lambda ends: _is_pair(ends) and -np.inf < ends[0] < ends[1] < np.inf),
    )
    _: KW_ONLY
    copy: bool = hint(True, FLAG)
    clip: bool = own(False, "Whether new values are held within the range.", FLAG)

    def _learn(self, learner: Learner, rows: Rows) -> Model:
        self._low, self._high = map(float, self.feature_range)
        return super()._learn(learner, rows)

    def _measure(
        self, low: Floats, span: Floats, size: Floats, mean: Floats, deviation: Floats
    ) -> tuple[Floats, Floats]:
        return low, span

    def _portable(self, columns: Columns) -> Piece:
        unit, width = super()._portable(columns), self.n_features_in_
        if (self._low, self._high) == (0, 1):
            return unit
        spreads = np.full(width, 1 / (self._high - self._low))
        return chain(unit, _scaling(-self._low * spreads, spreads, np.zeros((width, 5))))

    def _transformed(self, X: Data) -> Data:
        scaled = super()._transformed(X.toarray() if is_sparse(X) else X)
        if (self._low, self._high) != (0, 1):
            scaled *= self._high - self._low
            scaled += self._low
        return scaled.clip(self._low, self._high, scaled) if self.clip else scaled

    def inverse_transform(self, X: Data) -> Data:
        """The rows that `transform` turns into X."""
        self._require_fitted()
        return super().inverse_transform((as_floats(X, "X").astype(np.float64) - self._low) / (self._high - self._low))

    @learnt
    def scale_(self) -> Floats:
        """What each column is multiplied by."""
        return np.asarray((self._high - self._low) / self._archive["spreads"])

    @learnt
    def min_(self) -> Floats:
        """What is then added."""
        return np.asarray(self._low - self._archive["centres"] * self.scale_)

    @learnt
    def data_min_(self) -> Floats:
        """Each column's least value."""
        return self._statistic("minimum")

    @learnt
    def data_max_(self) -> Floats:
        """Each column's greatest value."""
        return self._statistic("maximum")

    @learnt
    def data_range_(self) -> Floats:
        """The distance between those."""
        return self.data_max_ - self.data_min_


@estimator
class MaxAbsScaler(_Counting):
    """Divides each column by its greatest distance from 0. Sparse rows stay sparse.

    Attributes
    ----------
    scale_, max_abs_, n_samples_seen_, n_features_in_, feature_names_in_
    """

    _fixed = (("method", "max"),)

    _: KW_ONLY
    copy: bool = hint(True, FLAG)
    clip: bool = own(False, "Whether new values are held between -1 and 1.", FLAG)

    def _measure(
        self, low: Floats, span: Floats, size: Floats, mean: Floats, deviation: Floats
    ) -> tuple[Floats, Floats]:
        return np.zeros(len(size)), size

    def _transformed(self, X: Data) -> Data:
        scaled = super()._transformed(X)
        if self.clip:
            values = scaled.data if is_sparse(scaled) else scaled
            values.clip(-1, 1, values)
        return scaled

    @learnt
    def scale_(self) -> Floats:
        """What each column is divided by."""
        return np.asarray(self._archive["spreads"])

    @learnt
    def max_abs_(self) -> Floats:
        """Each column's greatest distance from 0."""
        return np.maximum(abs(self._statistic("minimum")), abs(self._statistic("maximum")))

    def __sklearn_tags__(self) -> Any:
        return self._accepting_sparse(True)


@estimator
class RobustScaler(_Scaler):
    """Subtracts each column's median, and divides by the distance between two of its quantiles.

    Attributes
    ----------
    center_, scale_, n_features_in_, feature_names_in_
    """

    _fixed = (("method", "robust"),)

    _: KW_ONLY
    with_centering: bool = passed(True, "centre")
    with_scaling: bool = passed(True, "divide")
    quantile_range: tuple[float, float] = own(
        (25.0, 75.0),
        "The two quantiles, in percent.",
        Allowed("two numbers from 0 to 100, rising", lambda ends: _is_pair(ends) and 0 <= ends[0] <= ends[1] <= 100),
    )
    copy: bool = hint(True, FLAG)
    unit_variance: bool = own(False, "Whether a Gaussian column ends with a variance of 1.", FLAG)

    def _learn(self, learner: Learner, rows: Rows) -> Model:
        low, high = (end / 100 for end in self.quantile_range)
        learner.set("low_quantile", low)
        learner.set("high_quantile", high)
        model = self._train(learner, rows)
        if not (self.unit_variance and self.with_scaling):
            return model
        if not 0 < low < high < 1:
            raise refusal(self, "quantile_range", "two different numbers between 0 and 100 if unit_variance is set")
        kind, fields, arrays = model.to_archive()
        arrays["spreads"] /= NormalDist().inv_cdf(high) - NormalDist().inv_cdf(low)
        return Model.from_archive(kind, fields, arrays)

    @learnt
    def center_(self) -> Floats | None:
        """Each column's median, if it is used."""
        return self._archive["centres"] if self.with_centering else None

    @learnt
    def scale_(self) -> Floats | None:
        """What each column is divided by, if anything."""
        return self._archive["spreads"] if self.with_scaling else None

    def __sklearn_tags__(self) -> Any:
        return self._accepting_sparse(not self.with_centering)


@estimator
class PowerTransformer(_Invertible):
    """Bends each column by the power under which it is most likely to be Gaussian.

    Attributes
    ----------
    lambdas_, n_features_in_, feature_names_in_
    """

    _learner_name = "power"

    method: str = passed(
        "yeo-johnson", "method", allowed=one_of("yeo-johnson", "box-cox"), convert=lambda name: name.replace("-", "_")
    )
    _: KW_ONLY
    standardize: bool = passed(True, "standardise")
    copy: bool = hint(True, FLAG)

    @learnt
    def lambdas_(self) -> Floats:
        """Each column's power."""
        return np.array(self._archive["curves"][::4])
