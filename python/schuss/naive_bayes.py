"""Naive Bayes."""

from __future__ import annotations

import json
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import numpy as np

from ._estimator import learnt, read_archive
from ._input import Array, Compressed, Data, Floats, Matrix, Rows, as_floats, as_matrix, as_scipy
from ._native import Learner, Model, partial_fit, transform
from ._params import ARRAY, COUNT, FLAG, NONE, at_least, estimator, own, passed, refusal
from ._portable import Piece, assemble, chain, linear
from ._probabilities import LogProbabilityClassifier, ScorelessClassifier

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["BernoulliNB", "CategoricalNB", "ComplementNB", "GaussianNB", "MultinomialNB"]

# Without force_alpha, a smaller alpha becomes this.
_LEAST_ALPHA = 1e-10
# Without smoothing, what a class never showed is this rare in it, as in the native model.
_RAREST = 1e-100
_MOST_CATEGORIES = 2**20


def _priors_param() -> Any:
    return own(None, "Each class's prior probability, in place of its share of the rows.", ARRAY | NONE)


def _stored(x: Matrix) -> Any:
    return x.values if isinstance(x, Compressed) else x


class _Bayes(ScorelessClassifier, LogProbabilityClassifier):
    _learner_name = "bayes"

    def partial_fit(self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None) -> Self:
        """Add these rows to those that it has learnt from. The first call must list all `classes`."""
        with self._fitting(X, resume=True) as (learner, x):
            self._model = self._learn(learner, self._next_rows(x, y, sample_weight, classes), go_on=True)
        return self

    def predict_joint_log_proba(self, X: Data) -> Floats:
        """For each row and class, the logarithm of the chance of both together."""
        self._require_fitted()
        self._model.apply("scores", x := self._matrix(X), 0)  # It refuses what `predict` does.
        return np.where(self.class_count_ > 0, self._joint(as_scipy(x)), -np.inf)

    def _joint(self, x: Any) -> Any:
        raise NotImplementedError

    def _learn(self, learner: Learner, rows: Rows, *, go_on: bool = False) -> Model:
        self._prepare(learner)
        if go_on and self._tallied() is None and rows.weights is not None and not rows.weights.any():
            raise ValueError("every sample_weight is zero, so there is nothing to learn from")
        return partial_fit(learner, rows, self._tallied(), 0, 0) if go_on else self._train(learner, rows)

    def _prepare(self, learner: Learner) -> None:
        """Set the parameters that depend on the classes."""

    def _tallied(self) -> Model | None:
        """The native naive Bayes, once there is one."""
        return getattr(self, "_model", None)

    def _set_priors(self, learner: Learner, name: str) -> None:
        priors, classes = as_floats(getattr(self, name), name), len(self.classes_)
        if priors.shape != (classes,) or not (priors >= 0).all() or not np.isclose(priors.sum(), 1):
            raise refusal(self, name, f"{classes} probabilities, one for each class, that sum to 1")
        learner.set("priors", priors.tolist())

    def _table(self, name: str) -> Floats:
        return np.reshape(self._archive[name], (len(self.classes_), -1))

    @learnt
    def class_count_(self) -> Floats:
        """The total weight of each class's rows."""
        return np.asarray(self._archive["class_weights"])


@estimator
class GaussianNB(_Bayes):
    """Naive Bayes for measurements, whose units do not matter.

    Attributes
    ----------
    classes_, class_count_, class_prior_, theta_, var_, epsilon_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    priors: Any = _priors_param()
    var_smoothing: float = passed(1e-9, "variance_smoothing")

    def _learn(self, learner: Learner, rows: Rows, *, go_on: bool = False) -> Model:
        share = self.var_smoothing / (1 + self.var_smoothing)
        # Going on takes the smoothing off the variances again.
        if go_on and share != getattr(self, "_share_added", share):
            raise refusal(self, "var_smoothing", "the same in every call of partial_fit")
        self._share_added = share
        return super()._learn(learner, rows, go_on=go_on)

    def _prepare(self, learner: Learner) -> None:
        if self.priors is not None:
            self._set_priors(learner, "priors")

    def _joint(self, x: Any) -> Any:
        varied = (self.var_ >= np.finfo(float).tiny).all(axis=0)
        x = (x if isinstance(x, np.ndarray) else x.toarray())[:, varied]
        bells = zip(self.theta_[:, varied], self.var_[:, varied], strict=True)
        costs = [((x - mean) ** 2 / var + np.log(2 * np.pi * var)).sum(axis=1) / 2 for mean, var in bells]
        with np.errstate(divide="ignore"):
            return np.log(self.class_prior_) - np.transpose(costs)

    @learnt
    def class_prior_(self) -> Floats:
        """Each class's prior probability."""
        return np.asarray(self._archive["priors"])

    @learnt
    def theta_(self) -> Floats:
        """For each class, the mean of each column."""
        return self._table("means")

    @learnt
    def var_(self) -> Floats:
        """For each class, the smoothed variance of each column."""
        return self._table("variances")

    @learnt
    def epsilon_(self) -> float:
        """The most that smoothing added to a variance."""
        between = (self.theta_ - np.average(self.theta_, 0, self.class_count_)) ** 2
        return float(self._share_added * np.average(self.var_ + between, 0, self.class_count_).max())


@estimator
class _Counting(_Bayes):
    _: KW_ONLY
    alpha: float = passed(1.0, "smoothing", allowed=at_least(0))
    force_alpha: bool = own(True, f"Whether to keep an alpha below {_LEAST_ALPHA}.", FLAG)
    fit_prior: bool = own(True, "Whether the priors are the classes' shares of the rows, and not all equal.", FLAG)
    class_prior: Any = _priors_param()

    def _prepare(self, learner: Learner) -> None:
        if not self.force_alpha:
            learner.set("smoothing", max(self.alpha, _LEAST_ALPHA))
        if self.class_prior is not None:
            self._set_priors(learner, "class_prior")
        elif not self.fit_prior:
            learner.set("priors", [1.0] * len(self.classes_))

    def _log_share(self, counts: Floats, totals: Floats, outcomes: int) -> Floats:
        alpha = max(self._archive["smoothing"], _RAREST)
        return np.asarray(np.log(counts + alpha) - np.log(totals + outcomes * alpha)[:, None])

    @learnt
    def class_log_prior_(self) -> Floats:
        """The logarithm of each class's prior probability."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self._archive["priors"]))

    @learnt
    def feature_count_(self) -> Floats:
        """For each class, the weighted count of each column."""
        return self._table("counts")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # The checks' rows are measurements, for which these models are not meant.
        tags.classifier_tags.poor_score = True
        return tags


@estimator
class MultinomialNB(_Counting):
    """Naive Bayes for counts, such as of words.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_, feature_count_, feature_log_prob_, n_features_in_, feature_names_in_
    """

    _fixed = (("distribution", "multinomial"),)

    def _encode_columns(self, X: Data) -> Matrix:
        x = as_matrix(X)
        if -np.inf < _stored(x).min(initial=0) < 0:
            raise ValueError(
                f"Negative values in data passed to {type(self).__name__}: for measurements, use GaussianNB"
            )
        return x

    _learn_columns = _encode_columns

    @learnt
    def feature_log_prob_(self) -> Floats:
        """For each class, the logarithm of each column's smoothed share of its counts."""
        return self._log_share(self.feature_count_, self.feature_count_.sum(1), self.n_features_in_)

    def _joint(self, x: Any) -> Any:
        return x @ self.feature_log_prob_.T + self.class_log_prior_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


@estimator
class BernoulliNB(_Counting):
    """Naive Bayes for flags, such as whether a word occurs.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_, feature_count_, feature_log_prob_, n_features_in_, feature_names_in_
    """

    _fixed = (("distribution", "bernoulli"),)

    _: KW_ONLY
    binarize: float | None = passed(
        0.0,
        "threshold",
        "A column says yes when its number is above this; with None, it must be 0 or 1.",
        convert=lambda threshold: 0.0 if threshold is None else threshold,
    )

    def _encode_columns(self, X: Data) -> Matrix:
        x = as_matrix(X)
        if self.binarize is None and not np.isin(_stored(x), (0, 1)).all():
            raise ValueError("with binarize=None, X must hold only 0 and 1")
        return x

    _learn_columns = _encode_columns

    @learnt
    def feature_log_prob_(self) -> Floats:
        """For each class, the logarithm of each column's smoothed chance of a yes."""
        return self._log_share(self.feature_count_, self.class_count_, 2)

    def _joint(self, x: Any) -> Any:
        totals, threshold = self.class_count_, self._archive["threshold"]
        yes, no = self.feature_log_prob_, self._log_share((totals[:, None] - self.feature_count_).clip(0), totals, 2)
        # Counting what is unlike zero keeps sparse rows sparse.
        unlike, zero, other = (x <= threshold, yes, no) if threshold < 0 else (x > threshold, no, yes)
        return unlike @ (other - zero).T + zero.sum(axis=1) + self.class_log_prior_


class _Derived(MultinomialNB):
    """Naive Bayes whose model is a linear one, made from the native model's counts."""

    _counts: Model

    def _tallied(self) -> Model | None:
        return getattr(self, "_counts", None)

    def _linear(self, lines: Floats, intercepts: Floats) -> Piece:
        lines, intercepts = lines.clip(-1e30, 1e30), np.where(self.class_count_ > 0, intercepts.clip(-1e30), -1e30)
        if len(lines) == 2:
            lines, intercepts = lines[1:] - lines[:1], intercepts[1:] - intercepts[:1]
        return linear(lines, intercepts, len(self.classes_))

    @learnt
    def _archive(self) -> dict[str, Any]:
        return read_archive(self._counts)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_counts")


@estimator
class ComplementNB(_Derived):
    """Naive Bayes for counts that asks how unlike a row is to all other classes, which suits uneven classes.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_, feature_count_, feature_all_, feature_log_prob_, n_features_in_,
    feature_names_in_
    """

    _: KW_ONLY
    norm: bool = own(False, "Whether each class's weights are divided by their sum.", FLAG)

    def _learn(self, learner: Learner, rows: Rows, *, go_on: bool = False) -> Model:
        self._counts = super()._learn(learner, rows, go_on=go_on)
        return self._linear(self.feature_log_prob_, np.zeros(rows.classes)).model

    def _joint(self, x: Any) -> Any:
        return x @ self.feature_log_prob_.T

    @learnt
    def feature_all_(self) -> Floats:
        """The weighted count of each column."""
        return np.asarray(self.feature_count_.sum(axis=0))

    @learnt
    def feature_log_prob_(self) -> Floats:
        """For each class, minus the logarithm of each column's smoothed share of the other classes' counts."""
        others = np.maximum(self.feature_all_ - self.feature_count_, 0) + max(self._archive["smoothing"], _RAREST)
        surprises = np.log(others.sum(axis=1, keepdims=True) / others)
        return np.asarray(surprises / surprises.sum(axis=1, keepdims=True).clip(1e-300) if self.norm else surprises)


@estimator
class CategoricalNB(_Derived):
    """Naive Bayes for categories, which are numbered from 0 in each column. One that training lacks says nothing.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_, category_count_, n_categories_, feature_log_prob_, n_features_in_,
    feature_names_in_
    """

    _: KW_ONLY
    min_categories: Any = own(None, "The fewest categories of every column, or of each.", COUNT | ARRAY | NONE)

    def _encode_columns(self, X: Data) -> Matrix:
        if isinstance(x := super()._encode_columns(X), Compressed):
            raise TypeError("CategoricalNB takes no sparse input: convert it with X.toarray()")
        if not x.max() < _MOST_CATEGORIES:
            raise ValueError(f"categories must be numbers below {_MOST_CATEGORIES}, and not NaN or infinity")
        return np.trunc(x)

    _learn_columns = _encode_columns

    def _learn(self, learner: Learner, rows: Rows, *, go_on: bool = False) -> Model:
        self.n_categories_: Array
        x, earlier = np.asarray(rows.x), self._tallied() if go_on else None
        least = np.asarray(1 if self.min_categories is None else self.min_categories)
        if least.shape not in ((), x.shape[1:]) or least.dtype.kind not in "iu" or least.max() > _MOST_CATEGORIES:
            raise refusal(self, "min_categories", f"one whole number up to {_MOST_CATEGORIES}, or {x.shape[1]} of them")
        sizes = np.maximum(x.max(axis=0) + 1, least).astype(np.intp)
        if earlier is not None:
            sizes = np.maximum(sizes, self.n_categories_)
            self._counts = self._widened(earlier, sizes)
        arrays: dict[str, Array] = {
            "columns": np.arange(len(sizes), dtype=np.uint32),
            "level_counts": sizes.astype(np.uint32),
            "levels": np.concatenate([np.arange(float(size)) for size in sizes]),
        }
        flags = assemble("indicators", {"inputs": len(sizes), "drop_first": False, "sparse": True}, arrays)
        rows = rows._replace(x=Compressed(*transform(flags.model, x, False)))
        self._counts, self.n_categories_ = super()._learn(learner, rows, go_on=go_on), sizes
        return chain(flags, self._linear(np.hstack(self.feature_log_prob_), self.class_log_prior_)).model

    def _widened(self, counts: Model, sizes: Array) -> Model:
        """The counts so far, with zeros for new categories."""
        kind, fields, arrays = counts.to_archive()
        old = np.split(arrays["counts"].reshape(len(self.classes_), -1), np.cumsum(self.n_categories_)[:-1], axis=1)
        new = np.hstack([np.pad(own, [(0, 0), (0, size - own.shape[1])]) for own, size in zip(old, sizes, strict=True)])
        return assemble(kind, json.loads(fields) | {"inputs": new.shape[1]}, arrays | {"counts": new.ravel()}).model

    @learnt
    def category_count_(self) -> list[Floats]:
        """For each column, each class's weighted count of each category."""
        return np.split(self._table("counts"), np.cumsum(self.n_categories_)[:-1], axis=1)

    @learnt
    def feature_log_prob_(self) -> Any:
        """For each column, the logarithm of each category's smoothed share in each class."""
        return [self._log_share(own, own.sum(axis=1), own.shape[1]) for own in self.category_count_]

    def _joint(self, x: Any) -> Any:
        # An unknown category gets the zero at the end.
        tables = [np.pad(own, [(0, 0), (0, 1)]).T for own in self.feature_log_prob_]
        places = np.minimum(x, self.n_categories_).astype(np.intp).T
        return sum(table[own] for table, own in zip(tables, places, strict=True)) + self.class_log_prior_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical, tags.input_tags.sparse = True, False
        return tags
