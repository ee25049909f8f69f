"""Pictures of data, costs and models. Each shows itself in Jupyter, and `save` writes it as SVG or PNG.

An estimator here is anything fitted that has scikit-learn's methods, from any library.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from ._frames import is_frame
from ._input import Array, Data, Floats, Rows, as_floats, as_matrix, as_vector, is_pandas, is_sparse
from ._native import Figure, Plot, plot_q_table
from ._targets import as_labels, as_numbers, encode_known_labels, encode_labels
from .rl import DQN, GridWorld, QLearning, QTable
from .tree._estimators import _Tree

__all__ = [
    "Figure",
    "Plot",
    "averaged_costs",
    "boundary",
    "contours",
    "cost_curve",
    "costs",
    "fit",
    "grid",
    "images",
    "learning_curve",
    "learning_rates",
    "log_loss",
    "margin_losses",
    "margins",
    "policy",
    "q_table",
    "regression_losses",
    "residuals",
    "returns",
    "sigmoid",
    "surface",
    "tree",
    "validation_curve",
]

Estimator: TypeAlias = Any
Cost: TypeAlias = Callable[[Any], Any]  # It returns the cost, or the cost and its gradient.
Limits: TypeAlias = tuple[float, float]


def fit(estimator: Estimator | Mapping[str, Estimator], X: Data, y: Data) -> Plot:
    """The data with a fit: a curve over one feature, or with more, each answer against its prediction.

    Over one feature, a dict of estimators gives a named curve each. A classifier of two classes
    is drawn as the probability of the second.
    """
    if isinstance(estimator, Mapping):
        rows = _rows(next(iter(estimator.values()), None), X, y)
        plot = Plot._fits([(str(name), _asker(each, X)) for name, each in estimator.items()], rows)
    else:
        rows = _rows(estimator, X, y)
        plot = Plot._fit(_asker(estimator, X), rows, residuals=False)
    if rows.x.shape[1] > 1:
        return plot
    if rows.classes == 0 and isinstance(name := getattr(y, "name", None), str):
        plot = plot.y_title(name)
    return plot.x_title(str(X.columns[0])) if is_frame(X) else plot


def residuals(estimator: Estimator, X: Data, y: Data) -> Plot:
    """Each answer less its prediction, against the prediction. A good fit leaves no pattern."""
    return Plot._fit(_asker(estimator, X), _rows(estimator, X, y), residuals=True)


def boundary(estimator: Estimator, X: Data, y: Data) -> Plot:
    """Rows of two features over the region of each class that `estimator.predict` gives."""
    rows, classes = _classified(estimator, X, y)
    return _with_column_names(Plot._boundary(_asker(estimator, X, classes), rows, _texts(classes)), X)


def margins(estimator: Estimator, X: Data, y: Data) -> Plot:
    """The boundary between two classes, with the margins, where `decision_function` is 1 and -1.

    Rings mark `support_vectors_` or, for an estimator without them, the rows on or past their margin.
    """
    rows, classes = _classified(estimator, X, y)
    vectors = getattr(estimator, "support_vectors_", None)
    support = None if vectors is None else as_matrix(vectors)
    return _with_column_names(Plot._margins(_asker(estimator, X, classes), rows, _texts(classes), support), X)


def cost_curve(cost: Cost, limits: Limits, *, name: str = "θ") -> Plot:
    """A cost of one number between two limits, with a ring at its lowest."""
    return Plot._cost_curve(_value_of(cost), (name, *limits))


def contours(cost: Cost, x: Limits, y: Limits, *, path: Data = (), names: tuple[str, str] = ("θ₀", "θ₁")) -> Plot:
    """The contours of a cost of an array of two numbers, with the path that an optimiser took, a step a row."""
    return Plot._contours(_value_of(cost), [(names[0], *x), (names[1], *y)], _steps(path))


def surface(cost: Cost, x: Limits, y: Limits, *, path: Data = (), names: tuple[str, str] = ("θ₀", "θ₁")) -> Figure:
    """The same as `contours`, as a surface in three dimensions."""
    return Figure._surface(_value_of(cost), [(names[0], *x), (names[1], *y)], _steps(path))


def costs(history: Data | Mapping[Any, Data]) -> Plot:
    """The cost by iteration, of one history or a dict of named ones. One that diverges leaves at the top."""
    histories = history if isinstance(history, Mapping) else {"": history}
    return Plot._costs([(str(name), _numbers(each, "a history")) for name, each in histories.items()])


def learning_rates(f: Cost, x0: Data, rates: Iterable[float], *, steps: int = 50) -> Plot:
    """The cost by iteration of gradient descent from `x0` at each rate. `f` returns the cost and its gradient."""

    def objective(theta: Floats) -> tuple[float, list[float]]:
        cost, gradient = f(theta)
        return float(cost), np.ravel(gradient).tolist()

    return Plot._learning_rates(objective, _numbers(x0, "x0"), list(rates), steps)


def averaged_costs(costs: Data, *windows: int) -> Plot:
    """The noisy cost of each step of stochastic descent, averaged over windows of each length."""
    return Plot._averaged_costs(_numbers(costs, "costs"), list(windows))


def learning_curve(sizes: Data, training: Data, validation: Data, *, score: str = "score") -> Plot:
    """Scores against the number of rows. Where they have a column for each fold, the mean is drawn."""
    return Plot._learning_curve(_curve(sizes, training, validation)).y_title(score)


def validation_curve(
    values: Data,
    training: Data,
    validation: Data,
    *,
    parameter: str,
    score: str = "score",
    lower_is_better: bool = False,
) -> Plot:
    """Scores against a parameter, with a ring at the best. Where they have a column for each fold, the mean."""
    return Plot._validation_curve(_curve(values, training, validation), parameter, lower_is_better).y_title(score)


def sigmoid() -> Plot:
    """The sigmoid, which turns a score into a probability."""
    return Plot._functions()[0]


def log_loss() -> Plot:
    """The log loss of a predicted probability, for each true class."""
    return Plot._functions()[1]


def margin_losses() -> Plot:
    """The losses of classifiers against the margin."""
    return Plot._functions()[2]


def regression_losses() -> Plot:
    """The losses of regression against the error."""
    return Plot._functions()[3]


def images(weights: Data, shape: tuple[int, int], *, captions: Iterable[object] = ()) -> Figure:
    """Each row of `weights` as an image of (height, width) pixels, all on one scale of colour."""
    return Figure._images(as_matrix(weights), shape, _texts(captions))


def tree(
    estimator: _Tree,
    *,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | None = None,
    max_depth: int = 4,
) -> Figure:
    """A fitted tree from `schuss.tree`, down to `max_depth` splits."""
    if not isinstance(estimator, _Tree):
        given = f"{type(estimator).__module__}.{type(estimator).__name__}"
        raise TypeError(f"only a decision tree from schuss.tree can be drawn, not a {given}")
    estimator._require_fitted()
    features = getattr(estimator, "feature_names_in_", []) if feature_names is None else feature_names
    classes = getattr(estimator, "classes_", []) if class_names is None else class_names
    return Figure._tree(estimator._model, max_depth, _texts(features), _texts(classes))


def policy(world: GridWorld, table: QTable) -> Figure:
    """Each square's value and best action, from a solution of the world or an agent's `table()`."""
    if not isinstance(world, GridWorld):
        raise TypeError(f"policy draws a GridWorld, not {type(world).__name__}: use q_table")
    q = _q_values(table)
    return world._process.plot(q.ravel().tolist(), q.shape[1])


def q_table(table: QTable, columns: int, actions: Sequence[str] | None = None) -> Figure:
    """The same for any table, with its states in rows of `columns`. `actions` has a short name or a sign for each."""
    q = _q_values(table)
    names = list(map(str, range(q.shape[1]) if actions is None else actions))
    if len(names) != q.shape[1]:
        raise ValueError(f"there are {q.shape[1]} actions, but {len(names)} names")
    return plot_q_table(q.ravel().tolist(), max(columns, 0), names)


def _q_values(table: QTable) -> Floats:
    if not isinstance(table, QTable) or np.ndim(table.q) != 2:
        raise TypeError("the table must be a QTable of states by actions, such as an agent's table()")
    return np.asarray(table.q, float)


def returns(agent: DQN | QLearning) -> Plot:
    """The return of each episode of an agent's training, their running mean, and when the kept policy was frozen."""
    return agent._agent.plot()


def grid(parts: Iterable[Plot | Figure], *, columns: int | None = None) -> Figure:
    """Plots and figures side by side, or in rows of `columns`."""
    parts = list(parts)
    return Figure._grid(parts, len(parts) if columns is None else columns)


def _rows(estimator: Estimator, X: Data, y: Data) -> Rows:
    if hasattr(estimator, "classes_"):
        return _classified(estimator, X, y)[0]
    x = as_matrix(X)
    return Rows(x, numbers=as_numbers(y, x.shape[0]))


def _classified(estimator: Estimator, X: Data, y: Data) -> tuple[Rows, Array]:
    x = as_matrix(X)
    labels = as_labels(y, x.shape[0])
    classes = np.asarray(estimator.classes_) if hasattr(estimator, "classes_") else encode_labels(labels)[0]
    return Rows(x, codes=encode_known_labels(labels, classes), classes=len(classes)), classes


def _asker(estimator: Estimator, X: Data, classes: Array | None = None) -> Callable[[str, Floats | None], Floats]:
    """A function that calls an estimator's method on X itself, or on other points in the same container."""

    def ask(method: str, points: Floats | None) -> Floats:
        output = np.asarray(getattr(estimator, method)(X if points is None else _like(X, points)))
        if classes is not None and method == "predict":
            output = encode_known_labels(output.ravel(), classes)
        return as_vector(output.ravel())

    return ask


def _like(X: Data, points: Floats) -> Data:
    if is_frame(X):
        return type(X)(points, columns=X.columns) if is_pandas(X) else type(X)(points, schema=X.columns, orient="row")
    return type(X)(points) if is_sparse(X) else points


def _with_column_names(plot: Plot, X: Data) -> Plot:
    return plot.x_title(str(X.columns[0])).y_title(str(X.columns[1])) if is_frame(X) else plot


def _value_of(cost: Cost) -> Callable[[Any], float]:
    def value(theta: Any) -> float:
        result = cost(theta)
        return float(result[0] if isinstance(result, tuple) else result)

    return value


def _texts(values: Iterable[object]) -> list[str]:
    return [str(value) for value in values]


def _numbers(values: Data, name: str) -> list[float]:
    array = as_floats(values, name)
    if array.ndim != 1:
        raise ValueError(f"{name} must have one dimension, but its shape is {array.shape}")
    return list(array.tolist())


def _steps(path: Data) -> list[list[float]]:
    return [_numbers(step, "a step of the path") for step in as_floats(path, "path")]


def _curve(at: Data, training: Data, validation: Data) -> list[tuple[float, float, float]]:
    places = _numbers(at, "the horizontal axis")
    scores = [as_floats(each, "a score") for each in (training, validation)]
    if any(each.ndim not in (1, 2) or len(each) != len(places) for each in scores):
        raise ValueError(
            f"there are {len(places)} points, but scores of shapes {scores[0].shape} and {scores[1].shape}"
        )
    means = [(each.mean(axis=1) if each.ndim == 2 else each).tolist() for each in scores]
    return list(zip(places, means[0], means[1], strict=True))
