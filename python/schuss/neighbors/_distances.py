"""Finding neighbours under any metric: by the native search where that can serve, else by measuring every pair."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._input import Array, Compressed, Floats, Matrix, as_floats, as_matrix, as_scipy

_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan", "infinity": "chebyshev", "p": "minkowski"}
_POWERS = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
NATIVE = ("euclidean", "manhattan", "chebyshev", "minkowski", "cosine")
# The most distances that are held at once.
_ROOM = 1 << 22


class Found(NamedTuple):
    """For each row in turn its neighbours, nearest first, and how many those are."""

    distances: Floats
    places: Array
    counts: Array

    def owners(self) -> Array:
        """The row that each neighbour belongs to."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    def only(self, kept: Array) -> Found:
        """Those for which `kept` is true."""
        counts = np.bincount(self.owners()[kept], minlength=len(self.counts))
        return Found(self.distances[kept], self.places[kept], counts)

    def first(self, count: int) -> Found:
        """Each row's nearest `count`."""
        return self.only(np.arange(len(self.places)) - (np.cumsum(self.counts) - self.counts)[self.owners()] < count)

    def split(self, values: Array) -> Array:
        """A value for each neighbour, as an array of objects with an array for each row."""
        return np.fromiter(np.split(values, np.cumsum(self.counts)[:-1]), object, len(self.counts))


class Metric(NamedTuple):
    """A metric's usual name, and its parameters."""

    name: Any
    params: dict[str, Any]

    @classmethod
    def of(cls, metric: Any, p: float | None, params: dict[str, Any] | None) -> Metric:
        """What an estimator's parameters mean."""
        name, params = _ALIASES.get(metric, metric), dict(params or {})
        if name == "minkowski":
            params = {"p": p, "w": None} | params
            if params["p"] is None:
                raise ValueError("The 'p' parameter must be a number above 0 for the Minkowski distance")
            if params["w"] is None and params["p"] in _POWERS:
                name = _POWERS[params.pop("p")]
                del params["w"]
        if name in NATIVE and (strangers := set(params) - ({"p", "w"} if name == "minkowski" else set())):
            raise ValueError(f"metric_params holds {strangers.pop()!r}, which the {name} distance does not take")
        return cls(name, params)

    def native(self) -> str | None:
        """The native distance that orders the `moved` rows as this orders the rows, if there is one."""
        if self.name == "minkowski":
            return _POWERS.get(self.params["p"], "minkowski")
        if self.name in ("sqeuclidean", "haversine", "seuclidean", "mahalanobis"):
            return "euclidean"
        return self.name if self.name in NATIVE else None

    def is_plain(self) -> bool:
        """Whether it is the native distance itself."""
        return self.name in NATIVE and self.params.get("w") is None

    def moved(self, x: Matrix) -> Matrix:
        """The rows as the native search is to see them."""
        if self.is_plain() or self.native() is None or self.name == "sqeuclidean":
            return x
        if isinstance(x, Compressed):
            raise TypeError(f"the metric {self.name!r} with these parameters takes no sparse input")
        if self.name == "haversine":
            if x.shape[1] != 2:
                raise ValueError("the haversine distance takes two columns: latitude and longitude, in radians")
            north, east = x.T.astype(np.float64)
            return np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
        if self.name == "minkowski":
            weights, power = as_floats(self.params["w"], "w"), self.params["p"]
            return as_matrix(x * (weights ** (1 / power) if power < np.inf else weights > 0))
        if self.name == "seuclidean":
            return as_matrix(x / np.sqrt(self._required("V")))
        is_inverse = self.name == "mahalanobis" and "V" not in self.params
        sizes, axes = np.linalg.eigh(self._required("VI" if is_inverse else "V"))
        return as_matrix(x @ (axes * np.maximum(sizes, 0) ** (0.5 if is_inverse else -0.5)))

    def _required(self, name: str) -> Floats:
        if name not in self.params:
            raise ValueError(f"the metric {self.name!r} needs {name!r} in metric_params")
        return np.asarray(self.params[name], np.float64)

    def from_native(self, distances: Floats) -> Floats:
        """Native distances as this metric's."""
        if self.name == "haversine":
            return np.asarray(2 * np.arcsin(np.minimum(distances / 2, 1)))
        return distances**2 if self.name == "sqeuclidean" else distances

    def native_radius(self, radius: float) -> float:
        """A native radius that holds all that is within this one."""
        if self.name == "haversine":
            return float(2 * np.sin(min(radius, np.pi) / 2) * (1 + 1e-12))
        return float(np.sqrt(radius) * (1 + 1e-12)) if self.name == "sqeuclidean" else radius

    def measure_all(self, x: Matrix, points: Callable[[], Matrix], count: int | None, radius: float) -> Found:
        """Each row's nearest `count`, or else all within `radius`. Of equals the earlier comes first."""
        if self.name == "precomputed" and isinstance(x, Compressed):
            owners = np.repeat(np.arange(x.shape[0]), np.diff(x.offsets).astype(np.intp))
            found = _sorted(x.values, owners, x.indices.astype(np.intp), x.shape[0])
            return found.only(found.distances <= radius) if count is None else found.first(count)
        from ..metrics import pairwise_distances

        rows, others = as_scipy(x), None if self.name == "precomputed" else as_scipy(points())
        parts, step = [], max(1, _ROOM // (x.shape[1] if others is None else others.shape[0]))
        for start in range(0, x.shape[0], step):
            apart = rows[start : start + step]
            if others is not None:
                apart = pairwise_distances(apart, others, metric=self.name, **self.params)
            limits = radius if count is None else np.partition(apart, count - 1)[:, count - 1, None]
            owners, places = np.nonzero(~(apart > limits))
            found = _sorted(apart[owners, places], owners, places, len(apart))
            parts.append(found if count is None else found.first(count))
        return Found(*map(np.concatenate, zip(*parts, strict=True)))


def _sorted(distances: Array, owners: Array, places: Array, rows: int) -> Found:
    if not (distances >= 0).all():
        raise ValueError("Negative values in data, or NaN: a distance is a number, and at least 0")
    order = np.lexsort((places, distances, owners))
    return Found(distances[order].astype(np.float64), places[order], np.bincount(owners, minlength=rows))
