"""A transformer for each group of columns, and one for the target."""

from __future__ import annotations

import re
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import numpy as np

from ._arrow import as_frame
from ._frames import as_cells, column_names
from ._input import Array, Data, is_pandas, is_sparse
from ._joining import Joining, Share, require_transformer
from ._meta import ESTIMATOR, Bunch, Wrapper, count_rows, name_each, named_parts, take_columns
from ._params import FLAG, FUNCTION, NONE, SHARE, estimator, one_of, own, required
from ._signals import warn
from ._targets import as_numbers
from .base import OneToOneFeatureMixin, RegressorMixin, clone
from .linear_model import LinearRegression
from .preprocessing import FunctionTransformer

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["ColumnTransformer", "TransformedTargetRegressor", "make_column_selector", "make_column_transformer"]


def _as_table(X: Data) -> Data:
    return X if is_sparse(X) or as_frame(X) is not X else as_cells(X)


def _places(chosen: Any, names: list[str], width: int) -> Array | int:
    """The numbers of the columns that names, numbers, flags or a slice of either choose; one alone stays a number."""

    def place(name: str) -> int:
        if names.count(name) != 1:
            cause = "X has no names for its columns" if not names else f"X has {names.count(name)} of that name"
            raise ValueError(f"The column {name!r} cannot be selected: {cause}")
        return names.index(name)

    if isinstance(chosen, slice) and (isinstance(chosen.start, str) or isinstance(chosen.stop, str)):
        chosen = slice(chosen.start and place(chosen.start), chosen.stop and place(chosen.stop) + 1)
    elif isinstance(chosen, str):
        chosen = place(chosen)
    elif np.ndim(chosen) == 1:
        chosen = [place(own) if isinstance(own, str) else own for own in chosen] or np.empty(0, np.intp)
    try:
        found = np.arange(width)[chosen]
    except IndexError as error:
        raise ValueError(f"The columns {chosen!r} cannot be selected from {width}: {error}") from None
    return int(found) if found.ndim == 0 else np.asarray(found)


@estimator
class ColumnTransformer(OneToOneFeatureMixin, Joining):
    """A copy of each transformer for its own columns, with the outputs side by side.

    Where columns have names, `transform` finds them by those, and needs none that is dropped.

    Attributes
    ----------
    transformers_, named_transformers_, output_indices_, sparse_output_, n_features_in_, feature_names_in_
    """

    _parts = "transformers"

    transformers: Any = required(
        "Each part's name; its transformer, 'drop' or 'passthrough'; and its columns, or a function that finds them.",
        named_parts(3, "a name, a transformer and columns"),
    )
    _: KW_ONLY
    remainder: Any = own("drop", "What happens to the other columns.", one_of("drop", "passthrough") | ESTIMATOR)
    sparse_threshold: float = own(0.3, "Where a part's output is sparse, the density below which the whole is.", SHARE)

    def fit(self, X: Data, y: Data = None, **params: Any) -> Self:
        """Fit each part. An argument called `part__argument` goes to that part's `fit`."""
        self.fit_transform(X, y, **params)
        return self

    def fit_transform(self, X: Data, y: Data = None, **params: Any) -> Data:
        """Fit, and transform the same rows."""
        with self._refitting():
            self._check_names()
            self._learn_names(X := _as_table(X))
            self.n_features_in_, names = X.shape[1], list(getattr(self, "feature_names_in_", ()))
            parts = [
                (name, part, chosen(X) if callable(chosen) else chosen) for name, part, chosen in self.transformers
            ]
            self._places = [_places(chosen, names, X.shape[1]) for _, _, chosen in parts]
            if len(rest := np.setdiff1d(np.arange(X.shape[1]), np.hstack([np.empty(0, np.intp), *self._places]))):
                is_named = names and any(isinstance(own, str) for _, _, chosen in parts for own in np.ravel(chosen))
                parts.append(("remainder", self.remainder, [names[at] if is_named else at for at in rest.tolist()]))
                self._places.append(rest)
            self.transformers_ = [(name, self._fresh(name, part), chosen) for name, part, chosen in parts]
            outputs = self._run(self._shares(), X, y, params)
            stored = sum(made.nnz if is_sparse(made) else np.prod(np.shape(made)) for made in outputs)
            is_thin = stored < self.sparse_threshold * X.shape[0] * sum(self._widths)
            self.sparse_output_ = bool(is_thin and any(map(is_sparse, outputs)))
            ends = np.cumsum(self._widths).tolist()
            spans = {
                share.name: slice(end - width, end)
                for share, width, end in zip(self._shares(), self._widths, ends, strict=True)
            }
            self.output_indices_ = dict.fromkeys([*self._named(), "remainder"], slice(0, 0)) | spans
            return self._join(outputs, X, sparse=self.sparse_output_)

    def _fresh(self, name: str, part: Any) -> Any:
        require_transformer(name, part, "drop", "passthrough")
        if not isinstance(part, str):
            return clone(part)
        identity = FunctionTransformer(accept_sparse=True, check_inverse=False, feature_names_out="one-to-one")
        return part if part == "drop" else identity.set_output(transform=self._output_library())

    def _shares(self) -> list[Share]:
        each = zip(self.transformers_, self._places, strict=True)
        return [Share(name, part, own) for (name, part, _), own in each if not isinstance(part, str) and np.size(own)]

    def _take(self, X: Data, share: Share) -> Data:
        places, given, known = share.columns, column_names(X), getattr(self, "feature_names_in_", None)
        if known is not None and given is not None and not np.array_equal(known, given):
            if absent := set(np.atleast_1d(known[places])) - set(given):
                raise ValueError(f"columns are missing: {absent}")
            places = _places(known[places], list(given), len(given))
        return take_columns(X, np.arange(0) if places is None else places)

    def transform(self, X: Data) -> Data:
        """Each part's columns for each row."""
        self._require_fitted()
        if column_names(X := _as_table(X)) is None or not hasattr(self, "feature_names_in_"):
            self._require_width(X.shape[1])
        return self._join(self._run(self._shares(), X), X, sparse=self.sparse_output_)

    def _name_outputs(self, names: list[str]) -> list[str]:
        return list(self._output_names(np.array(names, object)))

    @property
    def named_transformers_(self) -> Bunch:
        """The fitted parts by name."""
        return Bunch({name: part for name, part, _ in self.transformers_})

    def __getitem__(self, name: str) -> Any:
        self._require_fitted()
        return self.named_transformers_[name]


def make_column_transformer(
    *transformers: tuple[Any, Any],
    remainder: Any = "drop",
    sparse_threshold: float = 0.3,
    n_jobs: int | None = None,
    verbose: bool = False,
    verbose_feature_names_out: bool = True,
) -> ColumnTransformer:
    """A `ColumnTransformer` of these pairs of a transformer and its columns, each named after its class."""
    named = zip(name_each([part for part, _ in transformers]), transformers, strict=True)
    return ColumnTransformer(
        [(name, part, columns) for (name, part), (_, columns) in named],
        remainder=remainder,
        sparse_threshold=sparse_threshold,
        n_jobs=n_jobs,
        verbose=verbose,
        verbose_feature_names_out=verbose_feature_names_out,
    )


class make_column_selector:
    """A function that gives the names of a pandas frame's columns that match a `pattern` and have the right types."""

    def __init__(self, pattern: str | None = None, *, dtype_include: Any = None, dtype_exclude: Any = None) -> None:
        self.pattern, self.dtype_include, self.dtype_exclude = pattern, dtype_include, dtype_exclude

    def __call__(self, df: Data) -> list[Any]:
        if not is_pandas(df):
            raise ValueError("make_column_selector can only be applied to pandas dataframes")
        if self.dtype_include is not None or self.dtype_exclude is not None:
            df = df.iloc[:1].select_dtypes(include=self.dtype_include, exclude=self.dtype_exclude)
        return [name for name in df.columns if self.pattern is None or re.search(self.pattern, name)]


@estimator
class TransformedTargetRegressor(RegressorMixin, Wrapper):
    """A regressor that learns a transformed target, and whose predictions are transformed back.

    Attributes
    ----------
    regressor_, transformer_, n_features_in_, feature_names_in_
    """

    regressor: Any = own(None, "What is copied and fitted; None is least squares.", ESTIMATOR | NONE)
    _: KW_ONLY
    transformer: Any = own(None, "What transforms the target, and can undo that.", ESTIMATOR | NONE)
    func: Any = own(None, "A function in its place.", FUNCTION | NONE)
    inverse_func: Any = own(None, "That function's inverse.", FUNCTION | NONE)
    check_inverse: bool = own(True, "Whether to warn if undoing does not give the target back.", FLAG)

    def _first(self) -> Any:
        return LinearRegression() if self.regressor is None else self.regressor

    def fit(self, X: Data, y: Data, **fit_params: Any) -> Self:
        """Fit the transformer to `y`, and the regressor to what that makes. `fit_params` go to the regressor."""
        with self._refitting():
            if (self.func is None) != (self.inverse_func is None) or not (
                self.transformer is None or self.func is None
            ):
                raise ValueError("give a transformer, or else both func and inverse_func")
            numbers = as_numbers(y, 0 if y is None else count_rows(y), several=True)
            self._is_flat, table = numbers.ndim == 1, numbers.reshape(len(numbers), -1 if len(numbers) else 1)
            plain = FunctionTransformer(self.func, self.inverse_func, validate=True, check_inverse=False)
            self.transformer_ = clone(plain if self.transformer is None else self.transformer).fit(table)
            made = np.asarray(self.transformer_.transform(table))
            if self.check_inverse and not np.allclose(self.transformer_.inverse_transform(made), table):
                warn("The provided functions or transformer are not strictly inverse of each other")
            self.regressor_ = clone(self._first()).fit(X, made[:, 0] if self._is_flat else made, **fit_params)
            self._adopt_columns(self.regressor_)
        return self

    def predict(self, X: Data, **predict_params: Any) -> Array:
        """The regressor's predictions, transformed back."""
        self._require_fitted()
        made = np.asarray(self.regressor_.predict(X, **predict_params))
        numbers = np.asarray(self.transformer_.inverse_transform(made.reshape(len(made), -1)))
        return numbers[:, 0] if self._is_flat else numbers

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score, tags.target_tags.multi_output = (
            True,
            self._first().__sklearn_tags__().target_tags.multi_output,
        )
        return tags
