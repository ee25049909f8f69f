"""Texts as sparse rows, and the course's features of an e-mail."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import KW_ONLY
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _native
from .._estimator import learnt
from .._input import Array, Data, Floats
from .._params import COUNT, FLAG, NONE, Allowed, estimator, one_of, own, passed
from .._portable import Columns, Piece, PythonOnlyError
from .._transformer import DTYPE, Transformer, as_result
from ..base import clone
from ._documents import Documents, in_column_order, strip_accents_ascii, strip_accents_unicode

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = [
    "CountVectorizer",
    "HashingVectorizer",
    "TfidfTransformer",
    "TfidfVectorizer",
    "email_words",
    "stem",
    "strip_accents_ascii",
    "strip_accents_unicode",
]

for _function in (strip_accents_ascii, strip_accents_unicode):
    _function.__module__ = __name__

_NORM = one_of("l1", "l2", None)
_SHARE_OR_COUNT = Allowed("a share from 0.0 to 1.0", lambda share: isinstance(share, Real) and 0 <= float(share) <= 1)
_SHARE_OR_COUNT |= COUNT


def email_words(email: str, headers: bool = False) -> list[str]:
    """The stemmed words of an e-mail, with HTML removed and numbers, links, addresses and money named by their kind.

    Headers are left out or, with `headers`, give words such as 'subject:free'. It can be a vectorizer's `analyzer`.
    """
    return _native.email_words(email, headers)


def stem(word: str) -> str:
    """The stem of an English word in lower case, by Porter's original algorithm."""
    return _native.stem(word)


class _Vectorizer(Documents):
    dtype: Any

    def _settings(self, documents: int) -> dict[str, Any]:
        raise NotImplementedError

    def _fit_texts(self, documents: Data) -> tuple[_native.Model, Data]:
        self._make_learner()
        texts = self._texts(documents)
        model, made = _native.fit_texts(self._cutting() | self._settings(len(texts)), texts)
        return model, self._typed(made)

    def _typed(self, made: Any) -> Data:
        shape, offsets, indices, values = made
        return as_result((shape, offsets, indices, values.astype(self.dtype, copy=False)))

    def _portable(self, columns: Columns) -> Piece:
        if np.dtype(self.dtype).itemsize < 4:
            raise PythonOnlyError(f"{type(self).__name__} with the dtype {np.dtype(self.dtype)}")
        return super()._portable(columns)


@estimator
class CountVectorizer(_Vectorizer):
    """Counts each term in each document. The columns are in the terms' sorted order.

    Attributes
    ----------
    vocabulary_, fixed_vocabulary_
    """

    _: KW_ONLY
    max_df: float = own(1.0, "A term must be in at most this share, or number, of documents.", _SHARE_OR_COUNT)
    min_df: float = own(1, "A term must be in at least this share, or number, of documents.", _SHARE_OR_COUNT)
    max_features: int | None = own(None, "Only this many of the most frequent terms.", COUNT | NONE)
    vocabulary: Any = own(
        None,
        "The terms in order, or each one's column, in place of those that the documents have.",
        Allowed("a list or a dict", lambda terms: isinstance(terms, Iterable) and not isinstance(terms, str)) | NONE,
    )
    binary: bool = own(False, "Whether every count is taken as 1.", FLAG)
    dtype: Any = own(np.int64, "The type of the output.", DTYPE)

    def _settings(self, documents: int) -> dict[str, Any]:
        settings = {"binary": self.binary, "idf": False, "norm": None}
        if self.vocabulary is not None:
            return settings | {"vocabulary": in_column_order(self.vocabulary)}
        least, most = (df if isinstance(df, Integral) else df * documents for df in (self.min_df, self.max_df))
        if most < least and documents:
            raise ValueError("max_df corresponds to fewer documents than min_df")
        share = min(1.0, (np.floor(most) + 0.5) / max(documents, 1))
        return settings | {"least_texts": int(np.ceil(least)), "most_share": share, "most_terms": self.max_features}

    def fit(self, raw_documents: Data, y: Data = None) -> Self:
        """Learn the terms of the documents. `y` is not used."""
        self.fit_transform(raw_documents)
        return self

    def fit_transform(self, raw_documents: Data, y: Data = None) -> Data:  # type: ignore[override]
        """Learn the terms of the documents, and give each document's row."""
        self._model, rows = self._fit_texts(raw_documents)
        self.fixed_vocabulary_, self._learnt = self.vocabulary is not None, {}
        return rows

    def _require_fitted(self) -> None:
        # A given vocabulary leaves nothing to learn, unless terms are weighed by their rarity.
        if not hasattr(self, "_model") and self.vocabulary is not None and not getattr(self, "use_idf", False):
            self.fit([])
        super()._require_fitted()

    def transform(self, raw_documents: Data) -> Data:
        """Each document's row. Terms that have no column are left out."""
        self._require_fitted()
        return self._typed(_native.transform_texts(self._model, self._texts(raw_documents)))

    def inverse_transform(self, X: Data) -> list[Array]:
        """The terms that each row has."""
        from scipy.sparse import csr_array

        terms, rows = self.get_feature_names_out().astype(str), csr_array(X != 0 if hasattr(X, "shape") else X)
        if rows.shape[1] != len(terms):
            raise ValueError(f"X has {rows.shape[1]} columns, but there are {len(terms)} terms")
        return [terms[columns] for columns in np.split(rows.indices, rows.indptr[1:-1])]

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The term of each column."""
        self._require_fitted()
        return np.array(_native.terms(self._model), object)

    @learnt
    def vocabulary_(self) -> dict[str, int]:
        """The column of each term."""
        return {term: column for column, term in enumerate(_native.terms(self._model))}


@estimator
class _Weighing(Transformer):
    _learner_name = "tf_idf"

    _: KW_ONLY
    norm: str | None = passed("l2", "norm", allowed=_NORM)
    use_idf: bool = passed(True, "idf")
    smooth_idf: bool = passed(True, "smooth_idf")
    sublinear_tf: bool = passed(False, "sublinear")

    @learnt
    def idf_(self) -> Floats:
        """Each term's inverse document frequency."""
        if not self._archive["idf"]:
            raise AttributeError("idf_ exists only with use_idf=True")
        return np.asarray(self._archive["rarities"])


@estimator
class TfidfTransformer(_Weighing):
    """Weighs counts of terms by how few documents have them, and gives every row the same length.

    Attributes
    ----------
    idf_, n_features_in_, feature_names_in_
    """

    def transform(self, X: Data, copy: bool = True) -> Data:
        """The weights, as sparse rows. X is never changed, whatever `copy` is."""
        return self._transformed(X)


@estimator
class TfidfVectorizer(CountVectorizer, _Weighing):
    """`CountVectorizer` and `TfidfTransformer` in one step.

    Attributes
    ----------
    vocabulary_, fixed_vocabulary_, idf_
    """

    _: KW_ONLY
    dtype: Any = own(np.float64, "The type of the output; one that is not a float means float64.", DTYPE)

    def _settings(self, documents: int) -> dict[str, Any]:
        weighing = {"norm": self.norm, "idf": self.use_idf, "smooth_idf": self.smooth_idf}
        return super()._settings(documents) | weighing | {"sublinear": self.sublinear_tf}

    def _typed(self, made: Any) -> Data:
        return super()._typed(made) if np.dtype(self.dtype).kind == "f" else as_result(made)


@estimator
class HashingVectorizer(_Vectorizer):
    """Counts each term in the column that its hash names. It learns nothing, so it needs no `fit`."""

    _: KW_ONLY
    n_features: int = own(2**20, "The number of columns.", COUNT)
    binary: bool = own(False, "Whether every count is taken as 1.", FLAG)
    norm: str | None = own("l2", "The length that is made 1 for each row.", _NORM)
    alternate_sign: bool = own(True, "Whether half of the terms count negatively, so that collisions cancel.", FLAG)
    dtype: Any = own(np.float64, "The type of the output; with a norm, one that is not a float means float64.", DTYPE)

    def _settings(self, documents: int) -> dict[str, Any]:
        hashing = {"buckets": self.n_features, "signed": self.alternate_sign}
        return hashing | {"binary": self.binary, "norm": self.norm, "idf": False}

    def _typed(self, made: Any) -> Data:
        return super()._typed(made) if self.norm is None or np.dtype(self.dtype).kind == "f" else as_result(made)

    def fit(self, X: Data, y: Data = None) -> Self:
        """Check the parameters. Neither `X` nor `y` is used."""
        self._model, _ = self._fit_texts([])
        return self

    def partial_fit(self, X: Data, y: Data = None) -> Self:
        """The same as `fit`."""
        return self.fit(X)

    def transform(self, X: Data) -> Data:
        """Each document's row."""
        return self._fit_texts(X)[1]

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def _portable(self, columns: Columns) -> Piece:
        # Like `transform`, this follows the parameters as they are now.
        return _Vectorizer._portable(clone(self).fit([]), columns)

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """Hashed columns have no terms, so they are numbered."""
        return np.array([f"hashingvectorizer{column}" for column in range(self.n_features)], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
