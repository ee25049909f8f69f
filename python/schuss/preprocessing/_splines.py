"""Smooth bumps along each column."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import numpy as np

from .._input import Data, Floats
from .._params import ARRAY, FLAG, at_least, estimator, one_of, own, refusal
from .._python_transformer import PythonTransformer, as_table, sound_weights
from .._transformer import as_result
from ._quantiles import weighted_quantiles

if TYPE_CHECKING:
    from typing_extensions import Self


@estimator
class SplineTransformer(PythonTransformer):
    """Replaces each column by a basis of B-splines. It needs SciPy.

    Attributes
    ----------
    bsplines_, n_features_out_, n_features_in_, feature_names_in_
    """

    n_knots: int = own(5, "The number of knots, unless `knots` lists them.", at_least(2, whole=True))
    degree: int = own(3, "The degree of the pieces.", at_least(0, whole=True))
    _: KW_ONLY
    knots: Any = own(
        "uniform", "How knots are spaced, or a column of them for each.", one_of("uniform", "quantile") | ARRAY
    )
    extrapolation: str = own(
        "constant",
        "What happens beyond the outer knots.",
        one_of("error", "constant", "linear", "continue", "periodic"),
    )
    include_bias: bool = own(True, "Whether each column keeps its last spline, with which they sum to 1.", FLAG)
    order: str = own("C", "Whether dense output lies row by row or column by column.", one_of("C", "F"))
    handle_missing: str = own("error", "Whether a gap is an error, or all zeros.", one_of("error", "zeros"))
    sparse_output: bool = own(False, "Whether the output is sparse.", FLAG)

    def _takes_gaps(self) -> bool:
        return self.handle_missing == "zeros"

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Place the knots, with each row counted by its `sample_weight`. `y` is not used."""
        with self._refitting():
            x = self._first_table(X)
            if len(x) < 2:
                raise ValueError("X has 1 sample, but knots need at least 2")
            weights = sound_weights(sample_weight, len(x))
            if isinstance(self.knots, str):
                knots = np.column_stack([self._place(column, weights) for column in x.T])
            else:
                knots = as_table(self.knots)
                if len(knots) < 2 or knots.shape[1] != x.shape[1] or (np.diff(knots, axis=0) <= 0).any():
                    raise refusal(self, "knots", f"two or more rising values for each of the {x.shape[1]} columns")
            self._is_periodic, self._degree = self.extrapolation == "periodic", int(self.degree)
            if self._is_periodic and len(knots) <= self.degree:
                raise refusal(self, "degree", "less than the number of knots for periodic splines")
            self._knots = self._extended(knots)
            self._splines = len(knots) - 1 + (0 if self._is_periodic else self._degree)
            self.n_features_out_ = x.shape[1] * (self._splines - (not self.include_bias))
        return self

    def _place(self, values: Floats, weights: Floats | None) -> Floats:
        counted = ~np.isnan(values) if weights is None else ~np.isnan(values) & (weights > 0)
        if not counted.any():
            return np.zeros(self.n_knots)
        values, shares = values[counted], np.linspace(0, 1, self.n_knots)
        if self.knots == "uniform":
            return np.linspace(values.min(), values.max(), self.n_knots)
        return np.quantile(values, shares) if weights is None else weighted_quantiles(values, weights[counted], shares)

    def _extended(self, knots: Floats) -> Floats:
        """With `degree` more at each end: those of the next period, or at the outermost spacing."""
        if self._is_periodic:
            period = knots[-1] - knots[0]
            return np.vstack([knots[-self._degree - 1 : -1] - period, knots, knots[1 : self._degree + 1] + period])
        steps = np.arange(1, self._degree + 1)[:, None]
        before, after = knots[0] - steps[::-1] * (knots[1] - knots[0]), knots[-1] + steps * (knots[-1] - knots[-2])
        return np.vstack([before, knots, after])

    @property
    def bsplines_(self) -> list[Any]:
        """Each column's basis, as SciPy's `BSpline`."""
        from scipy.interpolate import BSpline

        self._require_fitted()
        # In a periodic basis, the last splines are the first ones again.
        coefficients = np.eye(self._splines)[np.arange(len(self._knots) - self._degree - 1) % self._splines]
        beyond = "periodic" if self._is_periodic else self.extrapolation == "continue"
        return [BSpline.construct_fast(knots.copy(), coefficients, self._degree, beyond) for knots in self._knots.T]

    def _basis(self, values: Floats, spline: Any) -> Floats:
        low, high, gaps = spline.t[self._degree], spline.t[-self._degree - 1], np.isnan(values)
        values = np.where(gaps, low, values)
        inside = values.clip(low, high)
        if self.extrapolation == "error" and (inside != values).any():
            raise ValueError("X contains values beyond the limits of the knots")
        if low == high:
            made = np.zeros((len(values), self._splines))
        else:
            made = spline(values if spline.extrapolate else inside)
            if self.extrapolation == "linear" and self._degree:
                made += (values - inside)[:, None] * spline(inside, nu=1)
        made[gaps] = 0
        return made if self.include_bias else made[:, :-1]

    def _change(self, x: Data) -> Data:
        parts = map(self._basis, x.T, self.bsplines_)
        if not self.sparse_output:
            made = np.hstack(list(parts))
            return np.asfortranarray(made) if self.order == "F" else np.ascontiguousarray(made)
        from scipy import sparse

        rows = sparse.hstack(list(map(sparse.csr_array, parts)), "csr")
        return as_result((rows.shape, rows.indptr, rows.indices.astype(np.uint32), rows.data))

    def _name_outputs(self, names: list[str]) -> list[str]:
        return [f"{name}_sp_{at}" for name in names for at in range(self.n_features_out_ // len(names))]
