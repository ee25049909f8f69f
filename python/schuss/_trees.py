"""What single trees, forests and boosting share."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from . import _native
from ._estimator import Output, Regressor, Supervised, learnt
from ._input import Array, Data, Floats, Matrix, Rows, as_vector
from ._native import Learner, Model
from ._params import (
    ARRAY,
    NONE,
    POSITIVE,
    RandomState,
    estimator,
    instance_of,
    one_of,
    own,
    passed,
    random_state_param,
    refusal,
)
from ._portable import Columns, Piece, PythonOnlyError
from ._probabilities import ScorelessClassifier
from ._targets import as_columns, as_numbers, as_weights, class_factors, encode_labels

if TYPE_CHECKING:
    from typing_extensions import Self


def max_features_param(default: str | float | None) -> str | float | None:
    """The usual `max_features`."""
    doc = "How many columns each split chooses among: a number, a share, or a function of all."
    return own(default, doc, POSITIVE | one_of("sqrt", "log2", None))


def monotonic_param() -> Any:
    """The usual `monotonic_cst`."""
    doc = "For each column, 1 if the prediction may only rise with it, -1 if it may only fall, else 0."
    return own(None, doc, ARRAY | instance_of("a dict by the columns' names", Mapping) | NONE)


def class_weights_param(*words: str) -> Any:
    """`class_weight`, for one target or several."""
    doc = "A factor for the weight of each class's rows; 'balanced' gives every class the same total."
    dicts = instance_of("a dict from label to factor, or a list of one for each target", Mapping, list)
    return own(None, doc, dicts | one_of("balanced", *words, None))


def require_same_classes(before: Any, now: Any) -> None:
    """Refuse to add to members that learnt other classes, of one target or of a list of them."""
    old, new = (own if isinstance(own, list) else [own] for own in (before, now))
    if len(old) != len(new) or not all(map(np.array_equal, old, new)):
        raise ValueError(f"warm_start goes on from the classes {before}, but y has {now}")


class Trees(Supervised):
    """An estimator whose model takes about a microsecond for a row, which is less than the usual checks do."""

    _is_random = True

    def _apply(self, want: Output, X: Data) -> Floats:
        state = self.__dict__
        if "_model" in state and "feature_names_in_" not in state and not state.get("_categories"):
            found = self._model.apply_to_row(want, X)
            if found is not None:
                return found
        return super()._apply(want, X)

    @contextmanager
    def _fitting(self, X: Data, *, resume: bool = False) -> Iterator[tuple[Learner, Matrix]]:
        goes_on, classes = self._start() is not None, getattr(self, "classes_", None)
        with super()._fitting(X, resume=resume or goes_on) as frame:
            yield frame
            if goes_on:
                require_same_classes(classes, getattr(self, "classes_", None))

    def _next_seed(self) -> int:
        # A fit that goes on must draw, and set aside, the rows that the first one did.
        if self._start() is None or not hasattr(self, "_seed"):
            self._seed = super()._next_seed()
        return self._seed

    def _start(self) -> Model | None:
        """The model to go on from."""
        return getattr(self, "_model", None) if getattr(self, "warm_start", False) else None

    def _resume(self, learner: Learner, name: str, made: int) -> None:
        """Tell the learner to go on from the `made` trees or rounds, which the parameter `name` counts."""
        if getattr(self, name) < made:
            raise ValueError(f"{name}={getattr(self, name)} must be at least the {made} that warm_start goes on from")
        learner.set("resume", True)

    def _set_trends(self, learner: Learner, given: Any) -> None:
        names, width = list(getattr(self, "feature_names_in_", ())), self.n_features_in_
        if isinstance(given, Mapping):
            if not names or set(given) - set(names):
                raise refusal(self, "monotonic_cst", "a dict by the names of X's columns, or an array")
            given = [given.get(name, 0) for name in names]
        if given is not None:
            if np.shape(given) != (width,) or not np.isin(given, (-1, 0, 1)).all():
                raise refusal(self, "monotonic_cst", f"-1, 0 or 1 for each of the {width} columns")
            learner.set("trends", np.asarray(given, np.float64).tolist())

    def _set_sizes(self, learner: Learner, rows: Rows) -> None:
        """Pass on the limits that may be shares of the rows or of the columns."""
        height, width = rows.x.shape
        for name, native, least in (("min_samples_split", "split_rows", 2), ("min_samples_leaf", "leaf_rows", 1)):
            given = getattr(self, name)
            if not isinstance(given, Integral) and given > 1:
                raise refusal(self, name, "a whole number, or a share of at most 1")
            count = given if isinstance(given, Integral) else max(least, math.ceil(given * height))
            self._pass_on(learner, name, native, count)
        given = getattr(self, "max_features", None) or 1.0
        if isinstance(given, str):
            given = max(1, int(math.sqrt(width) if given == "sqrt" else math.log2(width)))
        self._columns_tried = min(int(given), width) if isinstance(given, Integral) else max(1, int(given * width))
        self._pass_on(learner, "max_features", "split_column_share", self._columns_tried / width)


@estimator
class ExactTrees(Trees):
    _learner_name = "tree"
    _fixed: ClassVar[tuple[tuple[str, object], ...]] = (("measured", True),)
    _reads_sparse = True
    _targets = 1

    _: KW_ONLY
    max_depth: int | None = passed(None, "depth")
    min_samples_split: float = own(2, "The fewest rows in a node that is split, as a number or a share.", POSITIVE)
    min_samples_leaf: float = own(1, "The fewest rows in a leaf, as a number or a share.", POSITIVE)
    min_weight_fraction_leaf: float = passed(0.0, "leaf_share")
    max_features: str | float | None = max_features_param(None)
    random_state: RandomState = random_state_param()
    max_leaf_nodes: int | None = passed(None, "leaves")
    min_impurity_decrease: float = passed(0.0, "least_gain")
    ccp_alpha: float = passed(0.0, "leaf_cost")
    monotonic_cst: Any = monotonic_param()

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Learn to predict `y`, of one column or several, from the rows of `X`, each counted by its weight."""
        with self._fitting(X) as (learner, x):
            table = as_columns(y, x.shape[0])
            self._targets = 1 if table is None else table.shape[1]
            if table is None:
                rows, several = self._rows(x, y, sample_weight), None
            else:
                rows, several = self._encode_several(x, table, sample_weight)
            self._set_sizes(learner, rows)
            self._set_trends(learner, self.monotonic_cst)
            self._model = self._grow(learner, rows, several)
            self._conclude(rows, table)
        return self

    def _encode_several(self, x: Matrix, table: Array, sample_weight: Data) -> tuple[Rows, Floats]:
        """The rows with a stand-in for a target, and the numbers to learn."""
        numbers = as_numbers(table, len(table), several=True)
        return Rows(x, as_vector(numbers[:, 0]), weights=as_weights(sample_weight, len(table))), numbers

    def _grow(self, learner: Learner, rows: Rows, several: Floats | None) -> Model:
        if several is None:
            return self._train(learner, rows, start=self._start())
        if getattr(self, "criterion", None) in ("absolute_error", "poisson"):
            raise refusal(self, "criterion", "'squared_error' where there are several targets")
        # The learner adds the targets' impurities up, where scikit-learn takes their mean.
        learner.set("least_gain", self.min_impurity_decrease * self._targets)
        learner.set("leaf_cost", self.ccp_alpha * self._targets)
        return self._run(_native.fit_several, learner, rows, several.ravel(), start=self._start())

    def _conclude(self, rows: Rows, table: Array | None) -> None:
        """Override this to learn more from the fitted model."""

    def _leaves(self, X: Data) -> Array:
        """For each row and tree, the native number of its leaf."""
        self._require_fitted()
        x = self._matrix(X)
        return _native.leaves(self._model, x).astype(np.intp).reshape(x.shape[0], -1)

    def _portable(self, columns: Columns) -> Piece:
        if self._targets > 1:
            raise PythonOnlyError(f"a {type(self).__name__} of several targets")
        return Piece(self._model)

    @learnt
    def n_outputs_(self) -> int:
        """The number of targets."""
        return self._targets

    @learnt
    def feature_importances_(self) -> Floats:
        """Each column's share of the impurity that splits removed."""
        importances: Floats = self._archive["importances"]
        return importances

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        if tags.classifier_tags:
            tags.classifier_tags.multi_label = True
        return tags


@estimator
class ExactRegressor(ExactTrees, Regressor):
    _: KW_ONLY
    criterion: str = passed(
        "squared_error",
        "criterion",
        allowed=one_of("squared_error", "friedman_mse", "absolute_error", "poisson"),
        convert=lambda name: name if name in ("absolute_error", "poisson") else "gini",
    )

    def predict(self, X: Data, check_input: bool = True) -> Floats:
        """The predicted number, or row of numbers, for each row."""
        return self._apply("prediction" if self._targets == 1 else "scores", X)


@estimator
class ExactClassifier(ExactTrees, ScorelessClassifier):
    _: KW_ONLY
    criterion: str = passed(
        "gini",
        "criterion",
        allowed=one_of("gini", "entropy", "log_loss"),
        convert=lambda name: "gini" if name == "gini" else "entropy",
    )
    class_weight: Any = class_weights_param()

    def _class_weight(self) -> Any:
        if isinstance(self.class_weight, list):
            raise refusal(self, "class_weight", "no list where there is one target")
        return self.class_weight

    def _encode_several(self, x: Matrix, table: Array, sample_weight: Data) -> tuple[Rows, Floats]:
        encoded, given = [encode_labels(column) for column in table.T], self.class_weight
        if isinstance(given, Mapping) or (isinstance(given, list) and len(given) != len(encoded)):
            raise refusal(self, "class_weight", f"a list of {len(encoded)} dicts, one for each target")
        weights, factors = as_weights(sample_weight, len(table)), np.ones(len(table))
        for at, (classes, codes) in enumerate(encoded):
            factors *= class_factors(given[at] if isinstance(given, list) else given, classes, codes, weights)[codes]
        vars(self)["classes_"] = [classes for classes, _ in encoded]
        flags = np.hstack([codes[:, None] == np.arange(len(classes)) for classes, codes in encoded])
        return Rows(x, np.zeros(len(table)), weights=factors * (1.0 if weights is None else weights)), as_vector(flags)

    def _by_target(self, shares: Floats) -> list[Floats]:
        return np.split(shares, np.cumsum(self.n_classes_)[:-1], axis=1)

    def _likeliest(self, shares: Floats) -> Array:
        """The class, or row of classes, that has each row's greatest shares."""
        if self._targets == 1:
            return np.asarray(self.classes_[shares.argmax(axis=1)])
        each = zip(self.classes_, self._by_target(shares), strict=True)
        return np.column_stack([classes[own.argmax(axis=1)] for classes, own in each])

    def predict(self, X: Data, check_input: bool = True) -> Array:
        """The predicted class, or row of classes, for each row."""
        return super().predict(X) if self._targets == 1 else self._likeliest(self._apply("scores", X))

    def predict_proba(self, X: Data, check_input: bool = True) -> Any:
        """Each row's probability of each class; with several targets, a list of such arrays."""
        return self._apply("probabilities", X) if self._targets == 1 else self._by_target(self._apply("scores", X))

    def predict_log_proba(self, X: Data) -> Any:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            shares = self.predict_proba(X)
            return np.log(shares) if self._targets == 1 else list(map(np.log, shares))

    @learnt
    def n_classes_(self) -> Any:
        """The number of classes, or that of each target."""
        return len(self.classes_) if self._targets == 1 else np.array(list(map(len, self.classes_)))
