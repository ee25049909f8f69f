"""Estimators, of any library, whose predictions are averaged or fed to another."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import numpy as np

from .._input import Array, Data, Floats, as_floats, is_sparse
from .._meta import ESTIMATOR, Bunch, NamedParts, Wrapper, available_if, count_rows, named_parts
from .._parallel import map_in_threads
from .._params import (
    ARRAY,
    FLAG,
    NONE,
    Allowed,
    estimator,
    fits_at_once_param,
    one_of,
    own,
    refusal,
    required,
    verbose_param,
)
from .._portable import Columns, Piece, committee, piece_of
from .._tags import input_tags, kind_of
from .._targets import as_labels, as_numbers, encode_labels
from ..base import ClassifierMixin, OneToOneFeatureMixin, RegressorMixin, TransformerMixin, clone
from ..linear_model import LogisticRegression, RidgeCV

if TYPE_CHECKING:
    from typing_extensions import Self


@estimator
class _Members(OneToOneFeatureMixin, TransformerMixin, NamedParts, Wrapper):
    _parts = "estimators"

    estimators: Any = required("The members; 'drop' leaves one out.", named_parts(2, "a name and an estimator"))
    _: KW_ONLY
    n_jobs: int | None = fits_at_once_param()
    verbose: int = verbose_param(False)

    def _kept(self) -> dict[str, Any]:
        return {name: member for name, member in self._named().items() if member != "drop"}

    def _first(self) -> Any:
        return next(iter(self._kept().values()), None)

    def _require_kind(self, parts: dict[str, Any]) -> None:
        if strangers := [name for name, part in parts.items() if kind_of(part) != kind_of(self)]:
            raise ValueError(f"The estimator {strangers[0]!r} should be a {kind_of(self)}.")

    def _fit_members(self, X: Data, y: Data, fit_params: dict[str, Any], *, are_fitted: bool = False) -> Array:
        """Fit a copy of each member, and return the target that they learnt."""
        self._check_names()
        if not (kept := self._kept()):
            raise ValueError("All estimators are dropped. At least one is required to be an estimator.")
        rows = count_rows(X if y is None else np.asarray(y))
        if isinstance(self, ClassifierMixin):
            self.classes_, codes = encode_labels(as_labels(y, rows))
            target: Array = codes.astype(np.intp)
        else:
            target = as_numbers(y, rows)

        def fit(name: str) -> Any:
            if self.verbose:
                print(f"[{type(self).__name__}] fitting {name}", flush=True)
            return kept[name] if are_fitted else clone(kept[name]).fit(X, target, **fit_params)

        self.estimators_ = map_in_threads(fit, kept, self.n_jobs)
        self._adopt_columns(self.estimators_[0])
        return target

    @property
    def named_estimators(self) -> Bunch:
        """The members by name, as they were given."""
        return Bunch(self._named())

    @property
    def named_estimators_(self) -> Bunch:
        """The fitted members by name."""
        return Bunch(self._named() | dict(zip(self._kept(), self.estimators_, strict=True)))

    def __sklearn_tags__(self) -> Any:
        tags, each = super().__sklearn_tags__(), list(map(input_tags, self._kept().values()))
        tags.input_tags.sparse = all(own.sparse for own in each)
        tags.input_tags.allow_nan = all(own.allow_nan for own in each)
        tags.transformer_tags.preserves_dtype = []
        return tags


@estimator
class _Voting(_Members):
    _: KW_ONLY
    weights: Any = own(None, "A weight for each member.", ARRAY | NONE)

    def fit(self, X: Data, y: Data, **fit_params: Any) -> Self:
        """Fit a copy of each member. `fit_params`, such as `sample_weight`, go to all."""
        with self._refitting():
            if self.weights is not None and np.shape(self.weights) != (len(self.estimators),):
                raise refusal(self, "weights", f"one number for each of the {len(self.estimators)} estimators")
            self._require_kind(self._kept())
            self._fit_members(X, y, fit_params)
            if not 0 < abs(self._weights().sum()) < np.inf:
                raise refusal(self, "weights", "finite numbers whose sum is not zero")
        return self

    def _weights(self) -> Floats:
        given = np.ones(len(self.estimators)) if self.weights is None else np.asarray(self.weights, np.float64)
        return given[[member != "drop" for _, member in self.estimators]]

    def _ask(self, method: str, X: Data) -> Array:
        self._require_fitted()
        return np.array([getattr(member, method)(X) for member in self.estimators_])

    def _portable(self, columns: Columns) -> Piece:
        members = [piece_of(member, columns) for member in self.estimators_]
        return committee(members, self._weights(), hard=getattr(self, "voting", None) == "hard")


@estimator
class VotingRegressor(RegressorMixin, _Voting):
    """The weighted mean of some regressors' predictions.

    Attributes
    ----------
    estimators_, named_estimators_, n_features_in_, feature_names_in_
    """

    def predict(self, X: Data) -> Floats:
        """The weighted mean for each row."""
        return np.asarray(np.average(self._ask("predict", X), 0, self._weights()))

    def transform(self, X: Data) -> Data:
        """Each member's prediction for each row."""
        return self._contain(self._ask("predict", X).T, X)

    def _name_outputs(self, names: list[str]) -> list[str]:
        return [f"votingregressor_{name}" for name in self._kept()]


@estimator
class VotingClassifier(ClassifierMixin, _Voting):
    """The class that wins some classifiers' vote, or has their greatest mean probability.

    Attributes
    ----------
    classes_, estimators_, named_estimators_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    voting: str = own("hard", "Whether classes are counted, or probabilities averaged.", one_of("hard", "soft"))
    flatten_transform: bool = own(True, "Whether `transform` puts the members' probabilities side by side.", FLAG)

    def predict(self, X: Data) -> Array:
        """The class for each row; of equals, the first."""
        if self.voting == "soft":
            votes = self.predict_proba(X)
        else:
            votes = np.tensordot(
                self._weights(), self._ask("predict", X)[..., None] == np.arange(len(self.classes_)), 1
            )
        return np.asarray(self.classes_[votes.argmax(axis=1)])

    @available_if(lambda self: self.voting == "soft")
    def predict_proba(self, X: Data) -> Floats:
        """The weighted mean of the members' probabilities."""
        return np.asarray(np.average(self._ask("predict_proba", X), 0, self._weights()))

    def transform(self, X: Data) -> Data:
        """Each member's probabilities, or the place of its class, for each row."""
        if self.voting == "hard":
            return self._contain(self._ask("predict", X).T, X)
        each = self._ask("predict_proba", X)
        return self._contain(np.hstack(list(each)), X) if self.flatten_transform else each

    def _name_outputs(self, names: list[str]) -> list[str]:
        places = [""] if self.voting == "hard" else range(len(self.classes_))
        return [f"votingclassifier_{name}{place}" for name in self._kept() for place in places]


def _final_has(method: str) -> Callable[[Callable[..., Any]], Any]:
    return available_if(lambda self: hasattr(vars(self).get("final_estimator_", self._final()), method))


@estimator
class _Stacking(_Members):
    final_estimator: Any = own(None, "What learns from the members; None is a linear model.", ESTIMATOR | NONE)
    _: KW_ONLY
    cv: Any = own(
        None,
        "The folds in which the members predict; 'prefit' takes them as they are.",
        Allowed("folds", lambda _: True),
    )
    passthrough: bool = own(False, "Whether the final estimator gets X's columns too.", FLAG)
    verbose: int = verbose_param()

    def _final(self) -> Any:
        usual = LogisticRegression if isinstance(self, ClassifierMixin) else RidgeCV
        return usual() if self.final_estimator is None else self.final_estimator

    def fit(self, X: Data, y: Data, **fit_params: Any) -> Self:
        """Fit the members, and then the final estimator on what they predict for rows that they have not seen."""
        from ..model_selection import check_cv, cross_val_predict

        with self._refitting():
            are_fitted = isinstance(self.cv, str) and self.cv == "prefit"
            self._require_kind({"final_estimator": self._final()})
            target = self._fit_members(X, y, fit_params, are_fitted=are_fitted)
            wanted = getattr(self, "stack_method", "predict")
            methods = ("predict_proba", "decision_function", "predict") if wanted == "auto" else (wanted,)
            self.stack_method_ = [
                next((own for own in methods if hasattr(member, own)), "") for member in self.estimators_
            ]
            if "" in self.stack_method_:
                raise refusal(self, "stack_method", "a method that every member has")
            if are_fitted:
                answers = self._answers(X)
            else:
                folds = list(check_cv(self.cv, target, classifier=isinstance(self, ClassifierMixin)).split(X, target))
                each = zip(self._kept().values(), self.stack_method_, strict=True)
                options: dict[str, Any] = {"cv": folds, "n_jobs": self.n_jobs, "params": fit_params}
                answers = [cross_val_predict(member, X, target, method=method, **options) for member, method in each]
            self.final_estimator_ = clone(self._final()).fit(
                self._join(answers, X, is_training=True), target, **fit_params
            )
        return self

    def _answers(self, X: Data) -> list[Array]:
        self._require_fitted()
        return [getattr(member, method)(X) for member, method in zip(self.estimators_, self.stack_method_, strict=True)]

    def _join(self, answers: list[Array], X: Data, *, is_training: bool = False) -> Data:
        # Of two probabilities, one says all.
        each = zip(answers, self.stack_method_, strict=True)
        parts = [own[:, 1:] if method == "predict_proba" and own.shape[1] == 2 else own for own, method in each]
        parts = [np.reshape(own, (len(own), -1)) for own in parts]
        if is_training:
            self._widths = [own.shape[1] for own in parts]
        if self.passthrough and is_sparse(X):
            from scipy.sparse import hstack

            return hstack([*parts, X], format="csr")
        return np.hstack([*parts, as_floats(X, "X")] if self.passthrough else parts)

    def transform(self, X: Data) -> Data:
        """What the final estimator gets for each row."""
        return self._contain(self._join(self._answers(X), X), X)

    def _ask_final(self, method: str, X: Data, **params: Any) -> Any:
        features = self._join(self._answers(X), X)
        return getattr(self.final_estimator_, method)(features, **params)

    def _name_outputs(self, names: list[str]) -> list[str]:
        each, stem = zip(self._kept(), self._widths, strict=True), type(self).__name__.lower()
        own = [f"{stem}_{name}{at if width > 1 else ''}" for name, width in each for at in range(width)]
        return own + names * self.passthrough


@estimator
class StackingRegressor(RegressorMixin, _Stacking):
    """A regressor that learns from other regressors' predictions.

    Attributes
    ----------
    estimators_, named_estimators_, final_estimator_, stack_method_, n_features_in_, feature_names_in_
    """

    def predict(self, X: Data, **predict_params: Any) -> Any:
        """The final estimator's prediction for each row."""
        return self._ask_final("predict", X, **predict_params)


@estimator
class StackingClassifier(ClassifierMixin, _Stacking):
    """A classifier that learns from other estimators' predictions.

    Attributes
    ----------
    classes_, estimators_, named_estimators_, final_estimator_, stack_method_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    stack_method: str = own(
        "auto",
        "What the members are asked; 'auto' is the first that each has.",
        one_of("auto", "predict_proba", "decision_function", "predict"),
    )

    def predict(self, X: Data, **predict_params: Any) -> Array:
        """The final estimator's class for each row."""
        places = self._ask_final("predict", X, **predict_params)
        return np.asarray(self.classes_[places])

    @_final_has("predict_proba")
    def predict_proba(self, X: Data) -> Any:
        """The final estimator's probabilities."""
        return self._ask_final("predict_proba", X)

    @_final_has("decision_function")
    def decision_function(self, X: Data) -> Any:
        """The final estimator's raw scores."""
        return self._ask_final("decision_function", X)
