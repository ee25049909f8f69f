"""Transformers whose outputs stand side by side."""

from __future__ import annotations

import importlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ._input import Array, Data, as_dense, is_pandas, is_sparse
from ._meta import NamedParts, count_rows
from ._parallel import map_in_threads
from ._params import FLAG, FUNCTION, NONE, estimator, fits_at_once_param, instance_of, own, verbose_param
from ._portable import Column, Columns, Piece, PythonOnlyError, piece_of, side_by_side
from ._tags import input_tags
from .base import TransformerMixin

if TYPE_CHECKING:
    from typing_extensions import Self


def fit_transform(transformer: Any, X: Data, y: Data, **params: Any) -> Data:
    """Fit a transformer of any library, and transform the same rows."""
    if hasattr(transformer, "fit_transform"):
        return transformer.fit_transform(X, y, **params)
    return transformer.fit(X, y, **params).transform(X)


def require_transformer(name: str, part: Any, *words: str | None) -> None:
    """Fail unless a part can fit and transform, or is one of the `words`."""
    is_word = (part is None or isinstance(part, str)) and part in words
    if not is_word and not (hasattr(part, "transform") and (hasattr(part, "fit") or hasattr(part, "fit_transform"))):
        raise TypeError(f"{name!r} should be a transformer, with fit and transform, or one of {words}: it is {part!r}")


def set_outputs(parts: Sequence[Any], library: str | None) -> None:
    """Have each part that transforms return this library's frames."""
    for part in parts if library is not None else ():
        if hasattr(part, "transform"):
            if not hasattr(part, "set_output"):
                raise ValueError(f"Unable to configure output for {part!r} because `set_output` is not available.")
            part.set_output(transform=library)


def by_part(params: dict[str, Any], names: Sequence[str], owner: str) -> dict[str, dict[str, Any]]:
    """Arguments that are called `part__argument`, for each part."""
    sorted_out: dict[str, dict[str, Any]] = {name: {} for name in names}
    for key, value in params.items():
        name, _, argument = key.partition("__")
        if not argument or name not in sorted_out:
            raise ValueError(f"{owner}.fit does not accept the {key} parameter: pass it as stepname__{key}")
        sorted_out[name][argument] = value
    return sorted_out


class Share(NamedTuple):
    """A transformer, and the numbers of the columns that it gets: one number for a lone column, None for X itself."""

    name: str
    transformer: Any
    columns: Array | int | None


@estimator
class Joining(TransformerMixin, NamedParts):
    _: KW_ONLY
    n_jobs: int | None = fits_at_once_param()
    transformer_weights: Any = own(
        None, "A factor for each part's output, by its name.", instance_of("a dict", dict) | NONE
    )
    verbose: int = verbose_param(False)
    verbose_feature_names_out: Any = own(
        True,
        "Whether a column's name begins with its part's; or a format of `transformer_name` and `feature_name`.",
        FLAG | FUNCTION | instance_of("a text", str),
    )

    def _shares(self) -> list[Share]:
        """The fitted parts that make columns."""
        raise NotImplementedError

    def _take(self, X: Data, share: Share) -> Data:
        return X

    def _run(self, shares: list[Share], X: Data, y: Data = None, params: dict[str, Any] | None = None) -> list[Data]:
        """Each part's output. With `params`, the parts are fitted first."""
        weights = self.transformer_weights or {}
        if strangers := set(weights) - {*self._named(), "remainder"}:
            raise ValueError(f"Attempting to weight transformer {strangers.pop()!r}, but there is none of that name")
        own_params = by_part(params or {}, [share.name for share in shares], type(self).__name__)

        def run(share: Share) -> Data:
            given = self._take(X, share)
            if self.verbose and params is not None:
                print(f"[{type(self).__name__}] fitting {share.name}", flush=True)
            part = share.transformer
            made = part.transform(given) if params is None else fit_transform(part, given, y, **own_params[share.name])
            if len(getattr(made, "shape", None) or np.shape(made)) != 2:
                raise ValueError(f"The output of the {share.name!r} transformer should be 2D")
            return made * weights[share.name] if share.name in weights else made

        outputs = map_in_threads(run, shares, self.n_jobs)
        if params is not None:
            self._widths = [np.shape(made)[1] for made in outputs]
        return outputs

    def _join(self, outputs: list[Data], X: Data, *, sparse: bool) -> Data:
        library = self._output_library()
        if library is not None and outputs and all(type(made).__module__.startswith(library) for made in outputs):
            # Frames are joined as they are, so that each column keeps its type.
            frames, module = (
                [made.copy(deep=False) if is_pandas(made) else made.clone() for made in outputs],
                importlib.import_module(library),
            )
            named = iter(self._name_all([list(frame.columns) for frame in frames]))
            for frame in frames:
                frame.columns = [next(named) for _ in frame.columns]
                if is_pandas(frame):
                    frame.index = X.index if is_pandas(X) else range(len(frame))
            return (
                module.concat(frames, axis=1)
                if library == "pandas"
                else frames[0].hstack([c for own in frames[1:] for c in own])
            )
        if sparse:
            from scipy.sparse import hstack

            return self._contain(
                hstack([made if is_sparse(made) else np.asarray(made, np.float64) for made in outputs], "csr"), X
            )
        dense = [as_dense(made) for made in outputs]
        # Beside text, NumPy would write numbers as text too.
        dense = [made.astype(object) if made.dtype.kind in "US" else made for made in dense]
        return self._contain(np.hstack(dense) if dense else np.empty((count_rows(X), 0)), X)

    def _name_all(self, each: list[list[Any]]) -> list[str]:
        style = self.verbose_feature_names_out
        pattern = (
            style if isinstance(style, str) else "{transformer_name}__{feature_name}" if style else "{feature_name}"
        )
        combine = (
            style if callable(style) else lambda part, name: pattern.format(transformer_name=part, feature_name=name)
        )
        names = [combine(share.name, name) for share, own in zip(self._shares(), each, strict=True) for name in own]
        if twice := sorted(name for name, count in Counter(names).items() if count > 1):
            raise ValueError(f"Output feature names: {twice[:5]} are not unique. Set verbose_feature_names_out=True")
        return names

    def _output_names(self, inputs: Array | None) -> Array:
        each = []
        for name, part, columns in self._shares():
            if not hasattr(part, "get_feature_names_out"):
                raise AttributeError(
                    f"Transformer {name} (type {type(part).__name__}) does not provide get_feature_names_out."
                )
            own = inputs if columns is None or inputs is None else inputs[np.atleast_1d(columns)]
            each.append(list(part.get_feature_names_out(own)))
        return np.array(self._name_all(each), object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Make `transform`, and that of every part, return an array ("default"), or a "pandas" or "polars" frame."""
        fitted = [share.transformer for share in self._shares()] if self.__sklearn_is_fitted__() else []
        set_outputs([*self._named().values(), getattr(self, "remainder", None), *fitted], transform)
        return super().set_output(transform=transform)

    def _portable(self, columns: Columns) -> Piece:
        shares, width, owner = self._shares(), getattr(self, "n_features_in_", 0), type(self).__name__
        if (
            not (shares and width)
            or self.transformer_weights
            or any(isinstance(share.columns, int) for share in shares)
        ):
            raise PythonOnlyError(f"a {owner} with weights, with texts, or of no columns")
        places = [np.arange(width) if share.columns is None else np.asarray(share.columns) for share in shares]
        if columns.narrow((used := np.unique(np.concatenate(places))).tolist()):
            places, width = [np.searchsorted(used, own) for own in places], len(used)
        parts, made = [], []
        for share, taken, count in zip(shares, places, self._widths, strict=True):
            piece = piece_of(share.transformer, Columns([columns[at] for at in taken.tolist()], for_features=True))
            parts.append((taken, piece))
            made += piece.columns or [Column() for _ in range(count)]
        return side_by_side(width, parts)._replace(columns=made)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = all(
            isinstance(part, str) or input_tags(part).sparse for part in self._named().values()
        )
        return tags
