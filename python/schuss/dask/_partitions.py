"""Dask's arrays and frames as partitions of whole rows."""

from __future__ import annotations

import itertools
from typing import Any

import dask
import dask.array
import numpy as np

from .._input import Array, Data, is_pandas, is_sparse
from .._meta import count_rows
from ._client import results


def as_collection(data: Data, parts: int = 1) -> Any:
    """A Dask array whose chunks hold whole rows, or a Dask frame. Data in memory is cut into so many parts."""
    if is_pandas(data):
        from dask.dataframe import from_pandas

        with dask.config.set({"dataframe.convert-string": False}):
            return from_pandas(data.reset_index(drop=True), parts, sort=False)
    if not dask.is_dask_collection(data):
        data = data.tocsr() if is_sparse(data) else np.asarray(data)
        if data.ndim == 0:
            raise ValueError(f"a Dask array or data frame is needed, not {data.item()!r}")
        chunks = (max(1, -(-data.shape[0] // parts)), *data.shape[1:])
        return dask.array.from_array(data, chunks, name=False, asarray=False)
    if isinstance(data, dask.array.Array):
        return data.rechunk({axis: -1 for axis in range(1, data.ndim) if data.numblocks[axis] > 1})
    if not hasattr(data, "map_partitions") or not hasattr(data, "index"):
        raise TypeError(f"a Dask array or data frame is needed, not a {type(data).__name__}")
    return data


def persisted(client: Any, *data: Data) -> list[Data]:
    """The same data, with Dask's collections on the workers.

    What they have in common is done once. Done twice, a shuffle could give X and y different orders.
    """
    lazy = {at: own for at, own in enumerate(data) if dask.is_dask_collection(own)}
    # Dask cannot optimise arrays and frames together.
    for are_arrays in (True, False):
        if alike := [at for at, own in lazy.items() if isinstance(own, dask.array.Array) == are_arrays]:
            lazy.update(zip(alike, client.persist([lazy[at] for at in alike]), strict=True))
    return [lazy.get(at, own) for at, own in enumerate(data)]


def place(client: Any, *data: Data) -> list[list[Any] | None]:
    """For each of some collections, the futures of its partitions in order."""
    workers = max(1, len(client.nthreads()))
    placed = persisted(client, *(None if own is None else as_collection(own, workers) for own in data))
    return [None if own is None else sorted(client.futures_of(own), key=lambda part: part.key[1:]) for own in placed]


def _joined(stretches: list[tuple[int, int]], *parts: Data) -> Array:
    return np.concatenate([np.asarray(part)[start:end] for part, (start, end) in zip(parts, stretches, strict=True)])


def align(client: Any, name: str, parts: list[Any], heights: list[int]) -> list[Any]:
    """The same rows in partitions of these `heights`. One of no rows may be None."""
    own = results(client, count_rows, parts)
    if own == heights:
        return parts
    if sum(own) != sum(heights):
        raise ValueError(f"There are inconsistent numbers of samples: {sum(heights)} in X, but {sum(own)} in {name}")
    starts, aligned = np.cumsum([0, *own]).tolist(), []
    for start, end in itertools.pairwise(np.cumsum([0, *heights]).tolist()):
        met = [at for at in range(len(own)) if max(start, starts[at]) < min(end, starts[at + 1])]
        stretches = [(max(0, start - starts[at]), end - starts[at]) for at in met]
        aligned.append(client.submit(_joined, stretches, *(parts[at] for at in met), pure=False) if met else None)
    return aligned
