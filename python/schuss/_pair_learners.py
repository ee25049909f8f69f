"""Recommenders with given parameters, which learn from pairs of a user and an item."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrow import as_frame
from ._columns import has_columns, split_columns
from ._input import Array, Data, Floats
from ._params import RandomState, to_seed, to_threads
from ._recommender import Recommender, Sources, details, two_columns
from ._signals import not_fitted
from ._tables import Path, gather, to_reading
from .base import BaseEstimator, RegressorMixin

if TYPE_CHECKING:
    from typing_extensions import Self


def _split(X: Data) -> list[tuple[str, Data]]:
    if not has_columns(X := as_frame(X)):
        return list(zip(["user", "item"], two_columns(X), strict=True))
    if len(columns := split_columns(X)) != 2:
        raise ValueError(f"X needs two columns, the user and the item, but it has {len(columns)}")
    return columns


class PairLearner(RegressorMixin, BaseEstimator):
    """What the recommenders share. `model_` is the trained `Recommender`."""

    random_state: RandomState
    n_jobs: int | None

    def _learner(self, is_implicit: bool) -> tuple[str, dict[str, object]]:
        """The native learner's name and settings."""
        raise NotImplementedError

    def fit(self, X: Data, y: Data = None, *, users: Data = None, items: Data = None) -> Self:
        """Learn from pairs. `X` has two columns of ids, the user's and the item's.

        `y` is ratings, or 1 for a like and 0 for a dislike; without it, each row is a click or a purchase. `X` may
        instead be a sparse users by items matrix of ratings. `users` and `items` are tables of an id and features.
        """
        if hasattr(X, "tocoo"):
            if y is not None:
                raise ValueError("a sparse X holds the ratings itself, so y must be None")
            cells = X.tocoo(copy=True)
            cells.sum_duplicates()
            X, y = np.column_stack([cells.row, cells.col]), cells.data
        columns, workers = _split(X), to_threads(self.n_jobs)
        (user, _), (item, _) = columns
        rating = None if y is None else "rating" if "rating" not in (user, item) else "y"
        log = gather("X", columns + ([] if rating is None else [(rating, _numbers(y))]), workers)
        users, items = details("users", users, workers), details("items", items, workers)
        sources = Sources(log, user, item, rating, None, None, users, items, None, to_reading(None, {}))
        name, settings = self._learner(y is None)
        native = _native.fit_recommender(sources, name, list(settings.items()), to_seed(self.random_state), workers)
        self.model_ = Recommender(native)
        return self

    def _fitted(self) -> Recommender:
        if "model_" not in vars(self):
            raise not_fitted(self)
        return self.model_

    def predict(self, X: Data) -> Floats:
        """The rating, probability of a like or preference for each pair. Unknown ids are answered, with a warning."""
        model, columns = self._fitted(), dict(_split(X))
        names = model._native.columns()
        pairs = columns if set(names) == set(columns) else dict(zip(names, columns.values(), strict=True))
        return model.predict(pairs, threads=to_threads(self.n_jobs) or None)

    def suggest(self, users: Any = None, n: int = 10) -> dict[str, Array]:
        """The `n` best items for one user, a list of users, or all. See `Recommender.suggest`."""
        return self._fitted().suggest(users, n, threads=to_threads(self.n_jobs) or None)

    def suggest_for(self, ratings: Mapping[Any, float] | Iterable[Any], n: int = 10) -> dict[str, Array]:
        """The `n` best items for a new user with these ratings. See `Recommender.suggest_for`."""
        return self._fitted().suggest_for(ratings, n)

    def similar(self, item: Any, n: int = 10) -> dict[str, Array]:
        """The `n` items most like one. See `Recommender.similar`."""
        return self._fitted().similar(item, n)

    def save(self, path: Path) -> None:
        """Write a model file, which `schuss.load` opens as a `Recommender`."""
        self._fitted().save(path)

    @property
    def users_(self) -> Array:
        """The users' ids."""
        return self._fitted().users

    @property
    def items_(self) -> Array:
        """The items' ids."""
        return self._fitted().items

    @property
    def user_factors_(self) -> NDArray[np.float32]:
        """A row for each of `users_`. With biases, it begins with the user's."""
        return self._fitted()._native.vectors()[0].reshape(len(self.users_) + 1, -1)[:-1]

    @property
    def item_factors_(self) -> NDArray[np.float32]:
        """A row for each of `items_`. With biases, it begins with 1."""
        return self._fitted()._native.vectors()[1].reshape(len(self.items_) + 1, -1)[:-1]

    @property
    def item_offsets_(self) -> NDArray[np.float32]:
        """What is added to the inner product of a user's and each item's factors."""
        return self._fitted()._native.vectors()[2][:-1]


def _numbers(y: Data) -> Data:
    values = np.asarray(y)
    return values.astype(np.float64) if values.dtype == bool else y


class MatrixFactorization(PairLearner):
    """Collaborative filtering: factors for each user and item.

    It minimises half the squared error of ratings, or the log loss of likes, plus half of each penalty times the
    squared factors or biases. Implicit feedback is fitted as by `ImplicitALS`, with the confidence `2 log2(1 + count)`.

    Parameters
    ----------
    factors : int, default=14
        The number of factors; 0 leaves only the biases.
    regularization : float or None, default=None
        The penalty on the factors. None is 12, or 10 for implicit feedback.
    bias_regularization : float or None, default=None
        The penalty on the biases. None is 5.
    center : "biases", "item_means" or "zero", default="biases"
        What the factors' inner product is added to.
    solver : "als", "lbfgs" or "gibbs", default="als"
        Alternating least squares, L-BFGS on the joint cost, or Gibbs sampling, which learns the penalties itself.
    iterations : int or None, default=None
        The rounds of ALS (15), tens of steps of L-BFGS (15), or samples (120).
    random_state : int, a NumPy generator or None, default=None
    n_jobs : int or None, default=None
    """

    def __init__(
        self,
        factors: int = 14,
        regularization: float | None = None,
        iterations: int | None = None,
        random_state: RandomState = None,
        *,
        bias_regularization: float | None = None,
        center: Literal["biases", "item_means", "zero"] = "biases",
        solver: Literal["als", "lbfgs", "gibbs"] = "als",
        n_jobs: int | None = None,
    ) -> None:
        self.factors, self.regularization, self.iterations = factors, regularization, iterations
        self.bias_regularization, self.center, self.solver = bias_regularization, center, solver
        self.random_state, self.n_jobs = random_state, n_jobs

    def _learner(self, is_implicit: bool) -> tuple[str, dict[str, object]]:
        if self.solver not in ("als", "lbfgs", "gibbs"):
            raise ValueError(f'solver must be "als", "lbfgs" or "gibbs", not {self.solver!r}')
        if self.center not in ("biases", "item_means", "zero"):
            raise ValueError(f'center must be "biases", "item_means" or "zero", not {self.center!r}')
        settings: dict[str, object] = {"l2": self.regularization, "iterations": self.iterations}
        if is_implicit:
            name, case, fixed = "implicit_factors", "implicit feedback", ["solver", "center", "bias_regularization"]
        elif self.solver == "gibbs":
            name, case, fixed = (
                "bayesian_factors",
                "Gibbs sampling",
                ["regularization", "center", "bias_regularization"],
            )
            settings = {"samples": self.iterations}
        else:
            name, case, fixed = "matrix_factorization", "", []
            settings |= {"bias_l2": self.bias_regularization, "centre": self.center, "solver": self.solver}
        if changed := [each for each in fixed if getattr(self, each) != self._defaults()[each]]:
            raise ValueError(f"{changed[0]}={getattr(self, changed[0])!r} does not apply to {case}")
        return name, {"factors": self.factors} | {key: value for key, value in settings.items() if value is not None}


class UserRegressions(PairLearner):
    """Content-based filtering: a ridge or logistic regression for each user on the features of `items`.

    Parameters
    ----------
    regularization : float, default=30.0
        The penalty on each user's squared weights.
    n_jobs : int or None, default=None
    """

    random_state = 0

    def __init__(self, regularization: float = 30.0, *, n_jobs: int | None = None) -> None:
        self.regularization, self.n_jobs = regularization, n_jobs

    def _learner(self, is_implicit: bool) -> tuple[str, dict[str, object]]:
        return "user_regressions", {"l2": self.regularization}


class TwoTower(PairLearner):
    """Two networks, of a user's and of an item's features and id, whose outputs' inner product is the score.

    Parameters
    ----------
    factors : int, default=31
        The length of each tower's vector, beside its bias.
    hidden : int, default=32
        The number of units in each tower's hidden layer.
    regularization : float, default=10.0
        The penalty on the ids' squared vectors.
    id_dropout : float, default=0.1
        The share of pairs in which a tower with features is not told the id.
    epochs : int, default=20
    learning_rate : float, default=0.004
        The first step of Adam, which falls to zero.
    negatives : int, default=3
        With implicit feedback, the number of random items that serve as dislikes for each pair.
    random_state : int, a NumPy generator or None, default=None
    n_jobs : int or None, default=None
    """

    def __init__(
        self,
        factors: int = 31,
        *,
        hidden: int = 32,
        regularization: float = 10.0,
        id_dropout: float = 0.1,
        epochs: int = 20,
        learning_rate: float = 0.004,
        negatives: int = 3,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.factors, self.hidden, self.regularization, self.id_dropout = factors, hidden, regularization, id_dropout
        self.epochs, self.learning_rate, self.negatives = epochs, learning_rate, negatives
        self.random_state, self.n_jobs = random_state, n_jobs

    def _learner(self, is_implicit: bool) -> tuple[str, dict[str, object]]:
        same = ("factors", "hidden", "id_dropout", "epochs", "learning_rate", "negatives")
        return "two_tower", {name: getattr(self, name) for name in same} | {"l2": self.regularization}


for _public in (MatrixFactorization, TwoTower, UserRegressions):
    _public.__module__ = "schuss.recommend"
