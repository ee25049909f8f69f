"""The isolation forest."""

from __future__ import annotations

from dataclasses import KW_ONLY
from numbers import Integral, Real

import numpy as np

from .._detector import Detector, contamination_param
from .._estimator import learnt
from .._input import Matrix
from .._native import Learner, Model
from .._params import (
    COUNT,
    Allowed,
    RandomState,
    estimator,
    n_jobs_param,
    one_of,
    only,
    own,
    passed,
    random_state_param,
    refusal,
    verbose_param,
)
from .._portable import Columns, Piece
from .._signals import warn

_AMOUNT = COUNT | Allowed(
    "a share above 0 and at most 1", lambda value: isinstance(value, Real) and 0 < float(value) <= 1
)


def _count(amount: float, available: int) -> int:
    return int(amount) if isinstance(amount, Integral) else max(1, int(amount * available))


@estimator
class IsolationForest(Detector):
    """Trees of random cuts, which isolate an anomaly sooner than an ordinary row.

    Attributes
    ----------
    max_samples_, offset_, n_features_in_, feature_names_in_
    """

    _learner_name = "isolation_forest"

    _: KW_ONLY
    n_estimators: int = passed(100, "trees")
    max_samples: float | str = own(
        "auto", "The number or share of rows for each tree; 'auto' is up to 256.", _AMOUNT | one_of("auto")
    )
    contamination: float | str = contamination_param("those that score below -0.5")
    max_features: float = own(1.0, "The number or share of columns that each tree may cut.", _AMOUNT)
    bootstrap: bool = passed(False, "bootstrap")
    n_jobs: int | None = n_jobs_param()
    random_state: RandomState = random_state_param()
    verbose: int = verbose_param()
    warm_start: bool = only(False)

    def _adapt(self, learner: Learner, x: Matrix) -> None:
        rows, columns = x.shape
        wanted = min(256, rows) if isinstance(self.max_samples, str) else _count(self.max_samples, rows)
        if wanted > rows > 0:
            warn(f"max_samples is {wanted}, but there are only {rows} rows: each tree gets them all")
        if _count(self.max_features, columns) > columns > 0:
            raise refusal(self, "max_features", f"at most the {columns} columns")
        self.max_samples_, self._by_share = min(wanted, rows), self.contamination != "auto"
        learner.set("rows_per_tree", max(1, self.max_samples_))
        learner.set("columns_per_tree", _count(self.max_features, columns))

    def _portable(self, columns: Columns) -> Piece:
        if self._by_share:
            return Piece(self._model)
        # Rust is to draw the line where `offset_` does.
        kind, fields, arrays = self._model.to_archive()
        return Piece(Model.from_archive(kind, fields, arrays | {"threshold": np.array([0.5])}))

    @learnt
    def offset_(self) -> float:
        """The score below which a row is an anomaly."""
        return -float(self._archive["threshold"][0]) if self._by_share else -0.5
