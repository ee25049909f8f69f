"""Support vector machines."""

import copy
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from ._coefficients import Sparsifiable
from ._estimator import Classifier, Regressor, Supervised, learnt
from ._input import Array, Data, Floats, Matrix, Rows, as_matrix, csr_class
from ._meta import available_if
from ._native import Learner, Model
from ._params import (
    COUNT,
    FLAG,
    FUNCTION,
    POSITIVE,
    RandomState,
    class_weight_param,
    estimator,
    hint,
    one_of,
    own,
    passed,
    random_state_param,
    refusal,
    verbose_param,
)
from ._portable import Columns, Piece, PythonOnlyError
from ._targets import ClassWeight

__all__ = ["SVC", "SVR", "LinearSVC", "LinearSVR"]

_KERNELS = {
    "rbf": "gaussian",
    "linear": "linear",
    "poly": "polynomial",
    "sigmoid": "sigmoid",
    "precomputed": "precomputed",
}
_TUBES = {"epsilon_insensitive": "hinge", "squared_epsilon_insensitive": "squared_hinge"}


@estimator
class _Machine(Supervised):
    _learner_name = "svm"
    _fixed = (("scale_target", False),)

    _: KW_ONLY
    C: float = passed(1.0, "c")
    kernel: str | Callable[[Data, Data], Data] = passed(
        "rbf",
        "kernel",
        "How alike two rows are. A function gets two sets of rows, of any type, and returns the matrix between them.",
        one_of(*_KERNELS) | FUNCTION,
        lambda kernel: "precomputed" if callable(kernel) else _KERNELS[kernel],
    )
    degree: int = passed(3, "degree")
    gamma: float | str = own(
        "scale",
        "The kernel's factor; 'scale' is 1 / (columns times variance), and 'auto' 1 / columns.",
        POSITIVE | one_of("scale", "auto"),
    )
    coef0: float = passed(0.0, "coef0")
    shrinking: bool = hint(True, FLAG)
    tol: float = passed(1e-3, "tolerance")
    cache_size: float = passed(200, "cache_megabytes", "The megabytes for rows of the kernel matrix.")
    verbose: int = verbose_param(False)
    max_iter: int = passed(
        -1,
        "max_iterations",
        "The most steps for each machine; with -1, only a limit far above what scaled columns need.",
        COUNT | one_of(-1),
        lambda steps: None if steps == -1 else steps,
    )

    def _learn_columns(self, X: Data) -> Matrix:
        self._training_rows = copy.deepcopy(X) if callable(self.kernel) else None
        return self._encode_columns(X)

    def _encode_columns(self, X: Data) -> Matrix:
        return as_matrix(self.kernel(X, self._training_rows) if callable(self.kernel) else X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _learn(self, learner: Learner, rows: Rows) -> Model:
        self.shape_fit_ = rows.x.shape
        if self.gamma != "scale":
            self._pass_on(learner, "gamma", "gamma", 1 / self.n_features_in_ if self.gamma == "auto" else self.gamma)
        return self._train(learner, rows)

    def _portable(self, columns: Columns) -> Piece:
        if callable(self.kernel):
            raise PythonOnlyError("a kernel of your own")
        return Piece(self._model)

    def _signed(self, values: Floats) -> Floats:
        """With over two classes, scikit-learn's machines are positive for the earlier one, and ours for the later."""
        return -values if len(getattr(self, "classes_", ())) > 2 else values

    def _rows_of(self, name: str) -> Data:
        """A matrix of the archive, sparse if the training rows were."""
        archive = self._archive
        if not archive["sparse"]:
            return archive[name].reshape(-1, self.n_features_in_)
        lengths = archive[f"{name}_lengths"]
        parts = archive[name], archive[f"{name}_columns"], np.r_[0, np.cumsum(lengths, dtype=np.int64)]
        return csr_class()(parts, shape=(len(lengths), self.n_features_in_))

    @learnt
    def support_(self) -> Array:
        """The number of each support row among the training rows."""
        return np.asarray(self._archive["support_indices"], np.int32)

    @learnt
    def support_vectors_(self) -> Data:
        """The support rows, class by class; none if the kernel is precomputed or a function."""
        given = self._archive["kernel"]["name"] == "precomputed"
        return np.empty((0, 0)) if given else self._rows_of("support_vectors")

    @learnt
    def n_support_(self) -> Array:
        """How many support rows each class has; for regression, their total."""
        return np.asarray(self._archive["support_counts"], np.int32)

    @learnt
    def dual_coef_(self) -> Floats:
        """Each support row's coefficient in the machine against each other class."""
        shape = max(1, len(self.n_support_) - 1), len(self.support_)
        return self._signed(self._archive["dual_coefficients"].reshape(shape))

    @learnt
    def intercept_(self) -> Floats:
        """The intercept of each machine."""
        return self._signed(self._archive["intercepts"])

    @learnt
    def coef_(self) -> Data:
        """With the linear kernel, a row of coefficients for each machine."""
        if "planes" not in self._archive:
            raise AttributeError("coef_ exists only with kernel='linear'")
        return self._signed(self._rows_of("planes"))

    @learnt
    def fit_status_(self) -> int:
        """0 if the solver converged, else 1."""
        return int(not self._converged)


@estimator
class SVC(Classifier, _Machine):
    """A support vector classifier. More than two classes get a machine for each pair, and the machines vote.

    Attributes
    ----------
    classes_, class_weight_, support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, fit_status_,
    n_iter_, shape_fit_, n_features_in_, feature_names_in_
    """

    _is_random = True

    _: KW_ONLY
    probability: bool | str = passed(
        "deprecated",
        "probabilities",
        allowed=FLAG | one_of("deprecated"),
        convert=lambda wanted: wanted != "deprecated" and bool(wanted),
    )
    class_weight: ClassWeight = class_weight_param()
    decision_function_shape: str = own(
        "ovr", "Whether `decision_function` scores each class or each pair.", one_of("ovr", "ovo")
    )
    break_ties: bool = passed(False, "break_ties")
    random_state: RandomState = random_state_param()

    def predict(self, X: Data) -> Array:
        """The class that wins each row's vote."""
        self._require_fitted()
        if self.break_ties and self.decision_function_shape == "ovo":
            raise refusal(self, "break_ties", "False while decision_function_shape is 'ovo'")
        if len(self.classes_) == 2:
            return super().predict(X)
        # A score is the number of votes, give or take under a third for the margins.
        scores = self._apply("scores", X)
        return np.asarray(self.classes_[(scores if self.break_ties else scores.round()).argmax(axis=1)])

    def decision_function(self, X: Data) -> Floats:
        """With two classes, each row's margin; else its score for each class ('ovr') or each pair ('ovo')."""
        self._require_fitted()
        if self.decision_function_shape == "ovo" and len(self.classes_) > 2:
            return self._signed(self._apply("embedding", X))
        return super().decision_function(X)

    def _is_calibrated(self) -> bool:
        return self.probability != "deprecated" and bool(self.probability)

    @available_if(_is_calibrated, "it needs probability=True")
    def predict_proba(self, X: Data) -> Floats:
        """Each row's probability of each class. It needs `probability=True`."""
        return self._apply("probabilities", X)

    @available_if(_is_calibrated, "it needs probability=True")
    def predict_log_proba(self, X: Data) -> Floats:
        """The logarithm of `predict_proba`."""
        return np.log(self._apply("probabilities", X))

    @learnt
    def class_weight_(self) -> Floats:
        """What `C` is multiplied by for each class."""
        return self._class_factors

    @learnt
    def n_iter_(self) -> Array:
        """The solver's steps for all machines together, in an array of one."""
        return np.array([self._model.iterations])


@estimator
class SVR(Regressor, _Machine):
    """A support vector regressor: errors within `epsilon` cost nothing, and larger ones grow linearly.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, fit_status_, n_iter_, shape_fit_,
    n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    epsilon: float = passed(0.1, "epsilon")

    @learnt
    def n_iter_(self) -> int:
        """The solver's steps."""
        return self._model.iterations


@estimator
class _LinearMachine(Supervised):
    _learner_name = "linear_svm"
    _fixed = (("scale_target", False), ("probabilities", False))
    _is_random = True

    _: KW_ONLY
    dual: bool | str = hint("auto", FLAG | one_of("auto"))
    tol: float = passed(1e-4, "tolerance")
    C: float = passed(1.0, "c")
    fit_intercept: bool = passed(True, "intercept")
    verbose: int = verbose_param()
    random_state: RandomState = random_state_param()
    max_iter: int = passed(1000, "max_iterations")

    @learnt
    def intercept_(self) -> Floats | float:
        """The intercept of each machine, or 0.0 if none is fitted."""
        return self._archive["intercepts"] if self.fit_intercept else 0.0

    @learnt
    def n_iter_(self) -> int:
        """The most passes and steps that any machine took."""
        return self._model.iterations


@estimator
class LinearSVC(Sparsifiable, Classifier, _LinearMachine):
    """A support vector classifier without a kernel, for many rows or sparse columns. Each class faces the rest.

    Attributes
    ----------
    classes_, coef_, intercept_, n_iter_, n_features_in_, feature_names_in_
    """

    penalty: str = own("l2", "The kind of penalty; 'l1' sets some coefficients to zero.", one_of("l1", "l2"))
    loss: str = passed("squared_hinge", "loss")
    _: KW_ONLY
    multi_class: str = own(
        "ovr", "Whether each class faces the rest, or all are learnt at once.", one_of("ovr", "crammer_singer")
    )
    intercept_scaling: float = hint(1, POSITIVE)
    class_weight: ClassWeight = class_weight_param()

    def _learn(self, learner: Learner, rows: Rows) -> Model:
        if self.multi_class == "crammer_singer" and rows.classes == 2:
            # Two opposite planes are one at twice the cost, whose solver also copes with unscaled columns.
            learner.set("loss", "hinge")
            learner.set("c", 2 * self.C)
        elif self.multi_class == "crammer_singer":
            if self.fit_intercept and self.intercept_scaling != 1:
                raise refusal(self, "intercept_scaling", "1 under multi_class='crammer_singer'")
            learner.set("formulation", "joint")
        elif self.penalty == "l1":
            if self.loss != "squared_hinge":
                raise refusal(self, "loss", "'squared_hinge' under penalty='l1'")
            learner.set("formulation", "sparse")
        return self._train(learner, rows)


@estimator
class LinearSVR(Regressor, _LinearMachine):
    """A support vector regressor without a kernel, for many rows or sparse columns.

    Attributes
    ----------
    coef_, intercept_, n_iter_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    epsilon: float = passed(0.0, "epsilon")
    loss: str = passed("epsilon_insensitive", "loss", allowed=one_of(*_TUBES), convert=_TUBES.get)
    intercept_scaling: float = hint(1.0, POSITIVE)

    @learnt
    def coef_(self) -> Floats:
        """A coefficient for each column."""
        return np.asarray(self._archive["coefficients"])
