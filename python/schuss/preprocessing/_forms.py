"""The transformers as functions, which fit and transform in one call. `copy` is a hint: X is never changed."""

from typing import Any

import numpy as np

from .._input import Data, as_floats, is_sparse
from .._params import RandomState
from .._python_transformer import as_table
from ._quantiles import QuantileTransformer
from ._rows import Binarizer, Normalizer
from ._scalers import MaxAbsScaler, MinMaxScaler, PowerTransformer, RobustScaler, StandardScaler


def _along(axis: int, transformer: Any, X: Data, usual: int = 0) -> Data:
    """What a transformer that works along the `usual` axis makes of X. One column may be a vector."""
    if axis not in (0, 1):
        raise ValueError(f"axis must be 0 or 1, but it is {axis!r}")
    x, change = X if is_sparse(X) else as_floats(X, "X"), transformer.set_output(transform="default").fit_transform
    if x.ndim == 1 and usual == 0:
        return change(x[:, None])[:, 0]
    return change(x) if axis == usual else change(x.T).T


def scale(X: Data, *, axis: int = 0, with_mean: bool = True, with_std: bool = True, copy: bool = True) -> Data:
    """`StandardScaler` on each column or, with `axis=1`, each row."""
    return _along(axis, StandardScaler(with_mean=with_mean, with_std=with_std, copy=copy), X)


def minmax_scale(X: Data, feature_range: tuple[float, float] = (0, 1), *, axis: int = 0, copy: bool = True) -> Data:
    """`MinMaxScaler` on each column or, with `axis=1`, each row."""
    return _along(axis, MinMaxScaler(feature_range, copy=copy), X)


def maxabs_scale(X: Data, *, axis: int = 0, copy: bool = True) -> Data:
    """`MaxAbsScaler` on each column or, with `axis=1`, each row."""
    return _along(axis, MaxAbsScaler(copy=copy), X)


def robust_scale(
    X: Data,
    *,
    axis: int = 0,
    with_centering: bool = True,
    with_scaling: bool = True,
    quantile_range: tuple[float, float] = (25.0, 75.0),
    copy: bool = True,
    unit_variance: bool = False,
) -> Data:
    """`RobustScaler` on each column or, with `axis=1`, each row."""
    scaler = RobustScaler(with_centering=with_centering, with_scaling=with_scaling, quantile_range=quantile_range)
    return _along(axis, scaler.set_params(copy=copy, unit_variance=unit_variance), X)


def power_transform(X: Data, method: str = "yeo-johnson", *, standardize: bool = True, copy: bool = True) -> Data:
    """`PowerTransformer` on each column."""
    return _along(0, PowerTransformer(method, standardize=standardize, copy=copy), X)


def quantile_transform(
    X: Data,
    *,
    axis: int = 0,
    n_quantiles: int = 1000,
    output_distribution: str = "uniform",
    ignore_implicit_zeros: bool = False,
    subsample: int | None = 100_000,
    random_state: RandomState = None,
    copy: bool = True,
) -> Data:
    """`QuantileTransformer` on each column or, with `axis=1`, each row."""
    ranker = QuantileTransformer(n_quantiles=n_quantiles, output_distribution=output_distribution, subsample=subsample)
    ranker.set_params(ignore_implicit_zeros=ignore_implicit_zeros, random_state=random_state, copy=copy)
    return _along(axis, ranker, X)


def normalize(X: Data, norm: str = "l2", *, axis: int = 1, copy: bool = True, return_norm: bool = False) -> Data:
    """`Normalizer` on each row or, with `axis=0`, each column; and with `return_norm` their former lengths."""
    normalizer = Normalizer(norm, copy=copy)
    made = _along(axis, normalizer, X, usual=1)
    if not return_norm:
        return made
    x = as_table(X, sparse=True)
    return made, normalizer._lengths(x if axis == 1 else as_table(x.T, sparse=True))


def binarize(X: Data, *, threshold: float = 0.0, copy: bool = True) -> Data:
    """1 for each value above `threshold`, and 0 for the others."""
    return _along(1, Binarizer(threshold=threshold, copy=copy), X, usual=1)


def add_dummy_feature(X: Data, value: float = 1.0) -> Data:
    """X after a first column of `value`."""
    x = as_table(X, sparse=True)
    first = np.full((x.shape[0], 1), float(value))
    if not is_sparse(x):
        return np.hstack([first, x])
    from scipy import sparse

    return sparse.hstack([type(x)(first), x], X.format)
