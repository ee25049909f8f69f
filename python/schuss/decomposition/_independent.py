"""Independent components."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from .. import _native
from .._estimator import learnt
from .._input import Data, Floats, Matrix, as_floats
from .._params import (
    ARRAY,
    COUNT,
    NONE,
    Allowed,
    RandomState,
    estimator,
    hint,
    one_of,
    own,
    passed,
    random_state_param,
)
from .._signals import warn
from ._projection import Projection

_ALPHA = Allowed("a dict that holds 'alpha'", lambda value: isinstance(value, Mapping) and set(value) <= {"alpha"})


@estimator
class FastICA(Projection):
    """Independent component analysis: the unmixing whose sources are least Gaussian.

    Attributes
    ----------
    components_, mixing_, mean_, whitening_, n_iter_, n_features_in_, feature_names_in_
    """

    _learner_name = "ica"

    n_components: int | None = own(None, "The number of sources; None is as many as the columns hold.", COUNT | NONE)
    _: KW_ONLY
    algorithm: str = passed("parallel", "algorithm", allowed=one_of("parallel", "deflation"))
    whiten: str | bool = passed(
        "unit-variance",
        "whiten",
        "Either word gives sources of variance 1; False takes the rows to be white already.",
        one_of("unit-variance", "arbitrary-variance", False),
        bool,
    )
    fun: str = passed("logcosh", "contrast", allowed=one_of("logcosh", "exp", "cube"))
    fun_args: Mapping[str, float] | None = own(None, "The sharpness of 'logcosh', from 1 to 2.", _ALPHA | NONE)
    max_iter: int = passed(200, "max_iterations")
    tol: float = passed(1e-4, "tolerance")
    w_init: Any = own(None, "The first unmixing of the whitened rows; None is a random one.", ARRAY | NONE)
    whiten_solver: str = hint("svd", one_of("svd", "eigh"))
    random_state: RandomState = random_state_param()

    def _configure(self, learner: _native.Learner, x: Matrix) -> None:
        if x.shape[0] < 2:
            raise ValueError("1 sample holds no sources: FastICA needs at least 2")
        count = self.n_components
        if count is not None and not self.whiten:
            warn("n_components is ignored, since whiten is False")
            count = None
        elif count is not None and count > min(x.shape):
            warn(f"n_components is too large: it will be set to {min(x.shape)}")
            count = min(x.shape)
        learner.set("components", count)
        self._pass_on(learner, "fun_args", "sharpness", (self.fun_args or {}).get("alpha", 1.0))
        if self.w_init is not None:
            self._pass_on(learner, "w_init", "start", as_floats(self.w_init, "w_init").ravel().tolist())

    def transform(self, X: Data, copy: bool = True) -> Data:
        """Each row's sources. X is never changed, whatever `copy` is."""
        return super().transform(X)

    def inverse_transform(self, X: Data, copy: bool = True) -> Floats:
        """The rows that these sources mix into."""
        return super().inverse_transform(X)

    @learnt
    def mixing_(self) -> Floats:
        """A column for each source: what it adds to a row."""
        return np.reshape(self._archive["patterns"], (-1, self.n_features_in_)).T

    @learnt
    def mean_(self) -> Floats:
        """The mean of each column."""
        return np.asarray(self._archive["mean"])

    @learnt
    def whitening_(self) -> Floats:
        """The principal components, each divided by its singular value."""
        axes, spreads, _ = np.linalg.svd(self.mixing_, full_matrices=False)
        return np.asarray((axes * np.copysign(1, axes[0]) / (spreads * np.sqrt(self.n_samples_))).T)

    @learnt
    def n_iter_(self) -> int:
        """The number of steps; with deflation, the most that any source took."""
        return self._model.iterations
