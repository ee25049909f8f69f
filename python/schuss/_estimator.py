"""Estimators that a native learner fits."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, NoReturn, TypeVar, cast, overload

import numpy as np

from ._estimator_base import Estimator
from ._files import pack, public_name, unpack
from ._input import Array, Data, Floats, Matrix, Rows, as_matrix, is_sparse
from ._native import Learner, Model
from ._params import Param, declared, refusal, to_seed, to_threads
from ._portable import Columns, Piece
from ._signals import warn
from ._targets import as_labels, as_numbers, as_weights, class_factors, encode_known_labels, encode_labels
from .base import ClassifierMixin, RegressorMixin

if TYPE_CHECKING:
    from typing_extensions import Self

T = TypeVar("T")
Output = Literal["prediction", "probabilities", "scores", "embedding"]


class learnt(Generic[T]):
    """A fitted attribute that is read from the model on first use.

    It cannot be changed, since predictions come from the model and would not follow it.
    """

    def __init__(self, read: Callable[[Any], T]) -> None:
        self.read, self.__doc__ = read, read.__doc__

    @overload
    def __get__(self, estimator: None, owner: type) -> Self: ...
    @overload
    def __get__(self, estimator: NativeEstimator, owner: type) -> T: ...
    def __get__(self, estimator: NativeEstimator | None, owner: type) -> Self | T:
        if estimator is None:
            return self
        estimator._require_fitted()
        name, cache = self.read.__name__, estimator._learnt
        if name not in cache:
            cache[name] = value = self.read(estimator)
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
        return cast(T, cache[name])

    def __set__(self, estimator: NativeEstimator, value: NoReturn) -> None:
        raise AttributeError(f"{self.read.__name__} cannot be set: a fitted model does not change")


def read_archive(model: Model) -> dict[str, Any]:
    """A model's fields and flat arrays, by the names that they have in its file."""
    _, fields, arrays = model.to_archive()
    return {**json.loads(fields), **arrays}


@functools.lru_cache(256)
def _at_defaults(kind: Any) -> tuple[Learner, list[tuple[str, object, Param]]]:
    """A class's learner with every parameter at its default, and those parameters with their defaults."""
    learner, parameters = Learner(kind._learner_name), []
    for name, value in kind._fixed:
        learner.set(name, value)
    for name, param in declared(kind).items():
        default = kind.__dataclass_fields__[name].default
        parameters.append((name, default, param))
        if param.native:
            learner.set(param.native, param.convert(default) if param.convert else default)
    return learner, parameters


class NativeEstimator(Estimator):
    """Checks parameters and input, runs the learner called `_learner_name`, and applies its model."""

    _learner_name: ClassVar[str]
    # The learner's parameters that always differ from its defaults, to match scikit-learn.
    _fixed: ClassVar[tuple[tuple[str, object], ...]] = ()
    # Whether `random_state` can change the result. If not, no generator is drawn from.
    _is_random: ClassVar[bool] = False
    # Whether it takes sparse rows although its learner needs room for every cell.
    _reads_sparse: ClassVar[bool] = False

    _model: Model
    _learnt: dict[str, Any]
    _converged: bool

    @contextmanager
    def _fitting(self, X: Data, *, resume: bool = False) -> Iterator[tuple[Learner, Matrix]]:
        """The frame of every `fit`. If it fails or is interrupted, the estimator stays as it was.

        With `resume`, a fitted estimator keeps its columns, and X must have the same.
        """
        before = vars(self).copy()
        try:
            learner = self._make_learner()
            if is_sparse(X) and not (learner.takes_sparse or self._reads_sparse):
                raise TypeError(f"{type(self).__name__} takes no sparse input: convert it with X.toarray()")
            if resume and "_model" in before:
                x = self._matrix(X)
            else:
                self._learn_names(X)
                x = self._learn_columns(X)
            self.n_features_in_, self._learnt = x.shape[1], {}
            yield learner, x
        except BaseException:
            self.__dict__ = before
            raise

    def _make_learner(self) -> Learner:
        usual, parameters = _at_defaults(cast(type, type(self)))
        learner = usual.copy()
        for name, default, param in parameters:
            if (value := getattr(self, name)) is default:
                continue
            if param.allowed and not param.allowed.admits(value):
                raise refusal(self, name, param.allowed.words)
            if param.native:
                self._pass_on(learner, name, param.native, param.convert(value) if param.convert else value)
        return learner

    def _pass_on(self, learner: Learner, name: str, native: str, value: object) -> None:
        """Set the learner's `native`, and blame this estimator's `name` if it refuses."""
        try:
            learner.set(native, value)
        except ValueError:
            raise refusal(self, name, learner.describe(native)[1]) from None

    def _train(self, learner: Learner, rows: Rows, validation: Rows | None = None, start: Model | None = None) -> Model:
        return self._run(learner.fit, rows, validation=validation, start=start)

    def _run(self, fit: Callable[..., tuple[Model, list[tuple[bool, str]]]], *given: object, **named: object) -> Model:
        """Call a native `fit` with this estimator's seed, threads and progress, and pass its warnings on."""

        def say(text: str) -> None:
            print(f"[{type(self).__name__}] {text}", flush=True)

        verbose = getattr(self, "verbose", False)
        model, doubts = fit(
            *given,
            **named,
            seed=self._next_seed() if self._is_random else 0,
            threads=to_threads(getattr(self, "n_jobs", None)),
            progress=(lambda stage, done, total: say(f"{stage}: {done} of at most {total}")) if verbose else None,
        )
        if verbose:
            say(f"done after {model.iterations} iterations")
        self._converged = True
        for about_convergence, message in doubts:
            self._converged &= not about_convergence
            warn(message.replace("max_iterations", "max_iter"), "ConvergenceWarning" if about_convergence else None)
        return model

    def _next_seed(self) -> int:
        return to_seed(getattr(self, "random_state", 0))

    def _learn_columns(self, X: Data) -> Matrix:
        """Training's X as numbers. An override may learn here how to encode it."""
        return as_matrix(X)

    def _encode_columns(self, X: Data) -> Matrix:
        """Any later X as numbers."""
        return as_matrix(X)

    def _matrix(self, X: Data) -> Matrix:
        """X as numbers, if its columns are those of training."""
        self._require_names(X)
        x = self._encode_columns(X)
        self._require_width(x.shape[1])
        return x

    def _apply(self, want: Output, X: Data) -> Floats:
        self._require_fitted()
        return self._model.apply(want, self._matrix(X), to_threads(getattr(self, "n_jobs", None)))

    @learnt
    def _archive(self) -> dict[str, Any]:
        return read_archive(self._model)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _portable(self, columns: Columns) -> Piece:
        return Piece(self._model)

    def _state(self) -> dict[str, Any]:
        # What was read from the models can be read again.
        return super()._state() | ({"_learnt": {}} if hasattr(self, "_model") else {})

    def __getstate__(self) -> tuple[bytes | None, dict[str, Any]]:
        if not hasattr(self, "_model"):
            return None, vars(self).copy()
        # The model file, and beside it whatever that cannot hold as it is.
        params = {name: getattr(self, name) for name in declared(self)}
        loose = {name: value for name, value in params.items() if not (value is None or np.isscalar(value))}
        kept: dict[str, Any] = {name: value for name, value in vars(self).items() if name not in loose} | {
            "_learnt": {}
        }
        file, rest = pack(kept, Piece(self._model), public_name(type(self)))
        return file, loose | {name: value for name, (value, _) in rest.items()}

    def __setstate__(self, state: tuple[bytes | None, dict[str, Any]]) -> None:
        file, rest = state
        vars(self).update(unpack(file).attributes if file else {}, **rest)

    def __sklearn_tags__(self) -> Any:
        tags, learner = super().__sklearn_tags__(), Learner(self._learner_name)
        tags.input_tags.sparse, tags.input_tags.allow_nan = (
            learner.takes_sparse or self._reads_sparse,
            learner.takes_missing,
        )
        return tags


class Supervised(NativeEstimator):
    """An estimator that learns from a target."""

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Learn to predict `y` from the rows of `X`, each counted by its `sample_weight`."""
        with self._fitting(X) as (learner, x):
            self._model = self._learn(learner, self._rows(x, y, sample_weight))
        return self

    def _rows(self, x: Matrix, y: Data, sample_weight: Data, *, training: bool = True) -> Rows:
        """The rows with their target encoded and their weights."""
        raise NotImplementedError

    def _learn(self, learner: Learner, rows: Rows) -> Model:
        """Override this to set parameters that depend on each other or on the rows."""
        return self._train(learner, rows)


class Regressor(RegressorMixin, Supervised):
    """A native estimator of one number for each row."""

    def _rows(self, x: Matrix, y: Data, sample_weight: Data, *, training: bool = True) -> Rows:
        return Rows(x, numbers=as_numbers(y, x.shape[0]), weights=as_weights(sample_weight, x.shape[0]))

    def predict(self, X: Data) -> Floats:
        """The predicted number for each row."""
        return self._apply("prediction", X)


class Classifier(ClassifierMixin, Supervised):
    """A native estimator of one class for each row. It honours a parameter `class_weight`."""

    classes_: Array
    _class_factors: Floats

    def _rows(self, x: Matrix, y: Data, sample_weight: Data, *, training: bool = True) -> Rows:
        labels, weights = as_labels(y, x.shape[0]), as_weights(sample_weight, x.shape[0])
        class_weight = self._class_weight()
        if training:
            self.classes_, codes = encode_labels(labels)
            if weights is not None and len(self.classes_) > 1 and np.count_nonzero(np.bincount(codes, weights)) == 1:
                raise ValueError("only one class has a sample_weight above zero, and a classifier needs at least two")
            self._class_factors = class_factors(class_weight, self.classes_, codes, weights)
        else:
            codes = encode_known_labels(labels, self.classes_)
        if class_weight is not None:
            weights = self._class_factors[codes] * (1.0 if weights is None else weights)
        return Rows(x, codes=codes, classes=len(self.classes_), weights=weights)

    def _class_weight(self) -> Any:
        return getattr(self, "class_weight", None)

    def _next_rows(self, x: Matrix, y: Data, sample_weight: Data, classes: Data) -> Rows:
        """The same for `partial_fit`, whose first call lists all the `classes`."""
        class_weight = getattr(self, "class_weight", None)
        if isinstance(class_weight, str):
            raise ValueError("class_weight 'balanced' needs all rows at once: give partial_fit a dict")
        listed = None if classes is None else encode_labels(as_labels(classes, len(classes)))[0]
        if not hasattr(self, "_model"):
            if listed is None:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            self.classes_ = listed
        elif listed is not None and not np.array_equal(listed, self.classes_):
            raise ValueError(f"classes is {listed}, but the model has learnt {self.classes_}")
        self._class_factors = class_factors(class_weight, self.classes_, np.empty(0, np.uint32), None)
        return self._rows(x, y, sample_weight, training=False)

    def predict(self, X: Data) -> Array:
        """The predicted class for each row."""
        codes = self._apply("prediction", X).astype(np.intp)
        return self.classes_[codes]

    def decision_function(self, X: Data) -> Floats:
        """Each row's raw score for each class or, with two classes, for the second alone."""
        scores = self._apply("scores", X)
        return scores[:, 0] if scores.shape[1] == 1 else scores


class ProbabilisticClassifier(Classifier):
    """A classifier that always gives probabilities."""

    def predict_proba(self, X: Data) -> Floats:
        """Each row's probability of each class, in the order of `classes_`."""
        return self._apply("probabilities", X)
