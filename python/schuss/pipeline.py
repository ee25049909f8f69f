"""Steps in a row, and transformers side by side. Any of them may be another library's."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

from ._estimator_base import has_learnt
from ._input import Array, Data, is_sparse
from ._joining import Joining, Share, by_part, fit_transform, require_transformer, set_outputs
from ._meta import Bunch, NamedParts, Wrapper, available_if, name_each, named_parts
from ._params import NONE, Allowed, estimator, hint, only, required, verbose_param
from ._portable import Columns, Piece, PythonOnlyError, chain, piece_of
from ._tags import foreign_tags, input_tags, kind_of, with_answers_of
from .preprocessing import FunctionTransformer

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["FeatureUnion", "Pipeline", "make_pipeline", "make_union"]

_MEMORY = Allowed(
    "a path or a cache", lambda value: isinstance(value, str) or hasattr(value, "cache") or hasattr(value, "__fspath__")
)


def _is_skipped(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def _is_ready(step: Any) -> bool:
    """Whether a step has been fitted, or needs no fit."""
    tags = foreign_tags(step)
    if getattr(step, "_learns_nothing", False) if tags is None else not tags.requires_fit:
        return True
    return bool(step.__sklearn_is_fitted__()) if hasattr(step, "__sklearn_is_fitted__") else has_learnt(step)


def _of_last(method: str, doc: str) -> Any:
    """The method that transforms X by the earlier steps and calls that of the last one."""

    def call(self: Pipeline, X: Data, **params: Any) -> Any:
        return getattr(self._last(), method)(self._features(X), **params)

    call.__name__, call.__doc__ = method, doc
    return available_if(lambda self: hasattr(self._last(), method))(call)


@estimator
class Pipeline(NamedParts, Wrapper):
    """Transformers and then a last estimator, each fitted on what the one before makes. They are fitted in place.

    Attributes
    ----------
    named_steps, classes_, n_features_in_, feature_names_in_
    """

    _parts = "steps"

    steps: Any = required("The steps in order; 'passthrough' skips one.", named_parts(2, "a name and an estimator"))
    _: KW_ONLY
    transform_input: None = only(None)
    memory: Any = hint(None, _MEMORY | NONE)
    verbose: int = verbose_param(False)

    def _active(self, end: int | None = None) -> list[Any]:
        return [step for step in list(self._named().values())[:end] if not _is_skipped(step)]

    def _first(self) -> Any:
        return next(iter(self._active()), None)

    def _last(self) -> Any:
        return next(reversed(self._named().values()), None)

    def _can(self, *methods: str) -> bool:
        return _is_skipped(self._last()) or any(hasattr(self._last(), method) for method in methods)

    @property
    def named_steps(self) -> Bunch:
        """The steps by name."""
        return Bunch(self._named())

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, key: int | str | slice) -> Any:
        if isinstance(key, slice):
            if key.step not in (1, None):
                raise ValueError("Pipeline slicing only supports a step of 1")
            return type(self)(self.steps[key], memory=self.memory, verbose=self.verbose)
        return self._named()[key] if isinstance(key, str) else self.steps[key][1]

    def _fit_earlier(self, X: Data, y: Data, params: dict[str, Any]) -> tuple[Data, dict[str, Any]]:
        """Fit all steps but the last. Returns what that one gets, and its arguments."""
        self._check_params()
        self._check_names()
        if not self.steps:
            raise ValueError("The pipeline is empty. Please add steps.")
        for name, step in self.steps[:-1]:
            require_transformer(name, step, "passthrough", None)
        if not self._can("fit"):
            raise TypeError(f"Last step of Pipeline should implement fit or be 'passthrough', but is {self._last()!r}")
        own = by_part(params, list(self._named()), "Pipeline")
        for at, (name, step) in enumerate(self.steps, 1):
            if self.verbose:
                print(f"[Pipeline] step {at} of {len(self)}: {name}", flush=True)
            if at < len(self) and not _is_skipped(step):
                X = fit_transform(step, X, y, **own[name])
        return X, own[self.steps[-1][0]]

    def fit(self, X: Data, y: Data = None, **params: Any) -> Self:
        """Fit each step in turn. An argument called `step__argument` goes to that step's `fit`."""
        X, own = self._fit_earlier(X, y, params)
        if not _is_skipped(self._last()):
            self._last().fit(X, y, **own)
        return self

    @available_if(lambda self: self._can("transform", "fit_transform"))
    def fit_transform(self, X: Data, y: Data = None, **params: Any) -> Data:
        """Fit, and transform the same rows."""
        X, own = self._fit_earlier(X, y, params)
        return X if _is_skipped(self._last()) else fit_transform(self._last(), X, y, **own)

    @available_if(lambda self: hasattr(self._last(), "fit_predict"))
    def fit_predict(self, X: Data, y: Data = None, **params: Any) -> Any:
        """Fit, and predict the same rows."""
        X, own = self._fit_earlier(X, y, params)
        return self._last().fit_predict(X, y, **own)

    def _features(self, X: Data, end: int | None = -1) -> Data:
        for step in self._active(end):
            X = step.transform(X)
        return X

    predict = _of_last("predict", "The last step's predictions.")
    predict_proba = _of_last("predict_proba", "The last step's probabilities.")
    predict_log_proba = _of_last("predict_log_proba", "The logarithms of the last step's probabilities.")
    decision_function = _of_last("decision_function", "The last step's raw scores.")
    score_samples = _of_last("score_samples", "The last step's score of each row.")

    @available_if(lambda self: hasattr(self._last(), "score"))
    def score(self, X: Data, y: Data = None, sample_weight: Data = None) -> Any:
        """The last step's score."""
        weighted = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self._last().score(self._features(X), y, **weighted)

    @available_if(lambda self: self._can("transform"))
    def transform(self, X: Data) -> Data:
        """What all the steps make of the rows."""
        return self._features(X, None)

    @available_if(lambda self: all(hasattr(step, "inverse_transform") for step in self._active()))
    def inverse_transform(self, X: Data) -> Data:
        """The rows that `transform` turns into X."""
        for step in reversed(self._active()):
            X = step.inverse_transform(X)
        return X

    def get_feature_names_out(self, input_features: Data = None) -> Any:
        """The names of the columns that `transform` makes."""
        for step in self._active():
            if not hasattr(step, "get_feature_names_out"):
                raise AttributeError(f"{type(step).__name__} has no get_feature_names_out: try pipeline[:-1]")
            input_features = step.get_feature_names_out(input_features)
        return input_features

    def set_output(self, *, transform: str | None = None) -> Self:
        """Make every step's `transform` return an array ("default"), or a "pandas" or "polars" frame."""
        set_outputs(self._active(), transform)
        return self

    @property
    def classes_(self) -> Any:
        """The last step's classes."""
        return self._last().classes_

    @property
    def n_features_in_(self) -> Any:  # type: ignore[override]
        """The number of columns that the first step takes."""
        return self._first().n_features_in_

    @property
    def feature_names_in_(self) -> Any:  # type: ignore[override]
        """Their names."""
        return self._first().feature_names_in_

    @property
    def _estimator_type(self) -> str | None:
        return kind_of(self._last())

    def __sklearn_is_fitted__(self) -> bool:
        # An earlier step that cannot say for itself may be one that learns nothing.
        telling = [step for step in self._active() if hasattr(step, "__sklearn_is_fitted__")]
        return all(map(_is_ready, telling + self._active()[-1:]))

    def _portable(self, columns: Columns) -> Piece:
        pieces, for_features = [], columns.for_features
        for step in self._active():
            columns.for_features = for_features or step is not self._last()
            pieces.append(piece_of(step, columns))
            columns = Columns(pieces[-1].columns)
        if not pieces:
            raise PythonOnlyError("a Pipeline of no steps")
        return chain(*pieces)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = all(input_tags(step).sparse for step in self._active())
        tags.input_tags.allow_nan = all(input_tags(step).allow_nan for step in self._active())
        return with_answers_of(self._last(), tags)


@estimator
class FeatureUnion(Joining):
    """The outputs of several transformers of the same rows, side by side. They are fitted in place.

    Attributes
    ----------
    named_transformers, n_features_in_, feature_names_in_
    """

    _parts = "transformer_list"

    transformer_list: Any = required(
        "The parts; 'drop' leaves one out, and 'passthrough' is X itself.", named_parts(2, "a name and a transformer")
    )

    @property
    def named_transformers(self) -> Bunch:
        """The parts by name."""
        return Bunch(self._named())

    def __getitem__(self, name: str) -> Any:
        return self._named()[name]

    def _shares(self) -> list[Share]:
        identity = vars(self).get("_identity")
        kept = {name: part for name, part in self._named().items() if not (isinstance(part, str) and part == "drop")}
        return [Share(name, identity if isinstance(part, str) else part, None) for name, part in kept.items()]

    def fit(self, X: Data, y: Data = None, **fit_params: Any) -> Self:
        """Fit each part. An argument called `part__argument` goes to that part's `fit`."""
        self.fit_transform(X, y, **fit_params)
        return self

    def fit_transform(self, X: Data, y: Data = None, **params: Any) -> Data:
        """Fit, and transform the same rows."""
        with self._refitting():
            self._check_names()
            for name, part in self.transformer_list:
                require_transformer(name, part, "drop", "passthrough")
            self._identity = FunctionTransformer(feature_names_out="one-to-one").set_output(
                transform=self._output_library()
            )
            outputs = self._run(self._shares(), X, y, params)
            self._adopt_columns(self._shares()[0].transformer if outputs else None)
            return self._join(outputs, X, sparse=any(map(is_sparse, outputs)))

    def transform(self, X: Data) -> Data:
        """Each part's columns for each row."""
        self._require_fitted()
        outputs = self._run(self._shares(), X)
        return self._join(outputs, X, sparse=any(map(is_sparse, outputs)))

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of the columns that `transform` makes."""
        self._require_fitted()
        return self._output_names(input_features)

    def __sklearn_is_fitted__(self) -> bool:
        parts = [share.transformer for share in self._shares()]
        return "_widths" in vars(self) or all(part is not None and _is_ready(part) for part in parts)


def make_pipeline(*steps: Any, memory: Any = None, transform_input: None = None, verbose: bool = False) -> Pipeline:
    """A pipeline of these steps, each named after its class."""
    return Pipeline(name_each(steps), transform_input=transform_input, memory=memory, verbose=verbose)


def make_union(
    *transformers: Any, n_jobs: int | None = None, verbose: bool = False, verbose_feature_names_out: bool = True
) -> FeatureUnion:
    """A union of these transformers, each named after its class."""
    named = name_each(transformers)
    return FeatureUnion(named, n_jobs=n_jobs, verbose=verbose, verbose_feature_names_out=verbose_feature_names_out)
