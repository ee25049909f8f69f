"""Whatever callers pass as X, in a layout that the native module borrows. Their data is never changed.

Some messages hold a phrase that scikit-learn's conventions fix, since callers match on it.
"""

import sys
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._arrow import as_frame

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Data: TypeAlias = Any  # A list, an array, a SciPy sparse matrix or a data frame.

_BORROWED = (np.dtype(np.float64), np.dtype(np.float32))


class Compressed(NamedTuple):
    """A sparse matrix of compressed rows, whose indices rise within each row."""

    shape: tuple[int, int]
    offsets: NDArray[np.uintp]
    indices: NDArray[np.uint32]
    values: Array


Matrix: TypeAlias = Array | Compressed


class Rows(NamedTuple):
    """What a learner learns from. The target is `numbers`, or `codes` below `classes`, or absent."""

    x: Matrix
    numbers: Floats | None = None
    codes: NDArray[np.uint32] | None = None
    classes: int = 0
    weights: Floats | None = None
    categorical: tuple[int, ...] = ()


def is_sparse(data: Data) -> bool:
    """Whether this is a SciPy sparse matrix, of which there are none until SciPy is imported."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(data))


def is_pandas(data: Data) -> bool:
    """Whether this is a pandas frame or series."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame | pandas.Series)


def as_matrix(X: Data) -> Matrix:
    """X with at least one row and one column, copied only if its type or layout demands it."""
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype in _BORROWED and X.size:
        flags = X.flags
        if flags.forc and flags.aligned:
            return X
    if is_sparse(X):
        require_table(X.shape)
        return _compress(X)
    array = as_floats(X, "X")
    require_table(array.shape)
    return array if array.flags.forc and array.flags.aligned else array.copy(order="K")


def as_scipy(x: Matrix) -> Any:
    """The same rows as an array or a SciPy matrix."""
    if not isinstance(x, Compressed):
        return x
    from scipy.sparse import csr_matrix

    return csr_matrix((x.values, x.indices.astype(np.intp), x.offsets.astype(np.intp)), shape=x.shape)


def as_dense(table: Data) -> Array:
    """An array of the same cells, also if they are sparse."""
    return np.asarray(table.toarray() if is_sparse(table) else table)


def csr_class() -> Any:
    """SciPy's class for sparse results: a matrix, unless scikit-learn's `sparse_interface` asks for arrays."""
    from scipy import sparse

    sklearn = sys.modules.get("sklearn")
    wants_arrays = sklearn is not None and sklearn.get_config().get("sparse_interface") == "sparray"
    return sparse.csr_array if wants_arrays else sparse.csr_matrix


def set_aside(rows: Rows, share: float, seed: int) -> tuple[Rows, Rows]:
    """The rows to learn from, and a random `share` of each class to validate on."""
    height = rows.x.shape[0]
    order, held = np.random.default_rng(seed).permutation(height), np.zeros(height, bool)
    for members in [order] if rows.codes is None else (order[rows.codes[order] == own] for own in range(rows.classes)):
        held[members[1:][: round(share * len(members))]] = True
    if not held.any():
        raise ValueError(f"a validation_fraction of {share:.3g} leaves none of the {height} rows to validate on")

    def part(kept: Array) -> Rows:
        by_row = {name: getattr(rows, name) for name in ("numbers", "codes", "weights")}
        taken = {name: values[kept] for name, values in by_row.items() if values is not None}
        return rows._replace(x=as_matrix(as_scipy(rows.x)[kept]), **taken)

    return part(~held), part(held)


def as_floats(data: Data, name: str) -> Array:
    """An array of float32 or float64, in which missing and masked values are NaN."""
    if type(data) is np.ndarray and data.dtype in _BORROWED:
        return data
    if is_sparse(data):
        raise TypeError(f"{name} must be dense, not sparse: convert it with toarray()")
    if is_pandas(data):
        dtypes = set(data.dtypes) if data.ndim == 2 else {data.dtype}
        for dtype in dtypes:
            _require_real(dtype, name)
        precision = np.float32 if dtypes == {np.dtype(np.float32)} else np.float64
        data = data.to_numpy(dtype=precision, na_value=np.nan)
    data = as_frame(data)
    # Polars would turn a date beside numbers into a number.
    for dtype in getattr(data, "dtypes", ()):
        if str(dtype).lower().startswith(("date", "time", "duration")):
            raise _temporal(name, dtype)
    array = np.asarray(data)
    _require_real(array.dtype, name)
    if array.dtype not in _BORROWED:
        array = array.astype(np.float64)
    if isinstance(data, np.ma.MaskedArray):
        array = np.where(np.ma.getmaskarray(data), np.nan, array)
    return array


def as_vector(array: Array, dtype: type[np.generic] = np.float64) -> Array:
    """A contiguous, aligned array of this type."""
    array = np.asarray(array, dtype, "C")
    return array if array.flags.aligned else array.copy()


def require_table(shape: tuple[int, ...]) -> None:
    """Fail unless this is the shape of some rows and columns."""
    if len(shape) != 2:
        raise ValueError(
            f"X must have two dimensions, but its shape is {shape}. "
            "Reshape your data: X.reshape(-1, 1) makes one column, and X.reshape(1, -1) one row."
        )
    for count, noun in zip(shape, ("sample", "feature"), strict=True):
        if count == 0:
            raise ValueError(f"X has 0 {noun}(s) (shape={shape}) while a minimum of 1 is required.")


def _require_real(dtype: Any, name: str) -> None:
    if dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold real numbers")
    if dtype.kind in "mM":
        raise _temporal(name, dtype)


def _temporal(name: str, dtype: object) -> ValueError:
    return ValueError(f"{name} holds dates or durations ({dtype}): turn them into numbers first")


def _compress(X: Data) -> Compressed:
    if X.shape[1] > np.iinfo(np.uint32).max:
        raise ValueError(f"X has {X.shape[1]} columns, and a sparse matrix must have under 2**32")
    X = X.tocsr()
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    indices, values = X.indices[: X.nnz], as_floats(X.data[: X.nnz], "X")
    if indices.dtype == np.int32:
        indices = indices.view(np.uint32)
    elif indices.size and not 0 <= indices.min() <= indices.max() < X.shape[1]:
        raise ValueError(f"the column indices of a sparse matrix must be from 0 to {X.shape[1] - 1}")
    offsets = as_vector(X.indptr, np.uintp)
    return Compressed(X.shape, offsets, as_vector(indices, np.uint32), as_vector(values, values.dtype.type))
