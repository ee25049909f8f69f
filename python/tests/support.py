"""What the tests of the package share."""

import importlib
import inspect
import operator
import subprocess
import sys

import numpy as np

import schuss

# These hold no estimator that stands on its own.
APART = ("anomaly", "base", "feature_extraction", "inspection", "metrics", "optimize", "plot", "recommend")
# These work through other estimators or functions, and their own tests check them.
APART += ("compose", "feature_selection", "model_selection", "multiclass", "pipeline")
# Agents learn from an environment, and a reader of text from fonts, not from rows.
APART += ("rl", "ocr")
MODULES = [name for name in schuss.__all__ if inspect.ismodule(getattr(schuss, name)) and name not in APART]
TWINLESS = ("KMedians", "SphericalKMeans")
PATHS = [f"{module}.{name}" for module in MODULES for name in getattr(schuss, module).__all__ if name not in TWINLESS]
PATHS = [path for path in PATHS if hasattr(operator.attrgetter(path)(schuss), "_learner_name")]


def look_up(package, path):
    module, name = path.split(".")
    return getattr(importlib.import_module(f"{package}.{module}"), name)


def make(path, package="schuss", **params):
    """The estimator at `path`, seeded if it takes a seed."""
    model = look_up(package, path)(**params)
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def generated(rows=300, columns=5, classes=None, seed=0):
    """Noisy rows whose target, a number or one of `classes`, follows the columns."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    y = X @ np.linspace(1, -1, columns) + np.sin(2 * X[:, 0]) + 0.5 * rng.standard_normal(rows)
    return X, y if classes is None else np.digitize(y, np.quantile(y, np.linspace(0, 1, classes + 1)[1:-1] ** 0.7))


def suited(path, rows=300, classes=None):
    """Generated rows that the estimator at `path` takes: for some, none may be negative."""
    X, y = generated(rows, classes=classes)
    return np.exp(X) if make(path).__sklearn_tags__().input_tags.positive_only else X, y


def answers(model, X):
    """The finest output that the model has."""
    if hasattr(model, "kneighbors") and not hasattr(model, "predict"):
        return model.kneighbors(X)[0]
    methods = ("decision_function", "transform", "predict", "mahalanobis")
    found = next(getattr(model, name)(X) for name in methods if hasattr(model, name))
    return found.toarray() if hasattr(found, "toarray") else found


def in_new_process(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def houses(rows=240, seed=0):
    """Columns of every kind, as a dict of lists. `price` and `sold` follow `area` and `town`."""
    rng = np.random.default_rng(seed)
    area, town = rng.normal(100, 25, rows), rng.choice(["Graz", "Köln", "Linz"], rows)
    price = 2 * area + 40 * (town == "Graz") + rng.normal(0, 15, rows)
    words = ["bright", "quiet", "old", "garden", "roomy"]
    return {
        "house_id": list(range(1000, 1000 + rows)),
        "area": area.tolist(),
        "town": town.tolist(),
        "rooms": [None if row % 17 == 0 else int(count) for row, count in enumerate(rng.integers(1, 7, rows))],
        "built": (np.datetime64("1990-01-01") + rng.integers(0, 9000, rows)).astype(str).tolist(),
        "advert": [" ".join(rng.choice(words, 5)) for _ in range(rows)],
        "country": ["AT"] * rows,
        "price": price.tolist(),
        "sold": (price + rng.normal(0, 25, rows) < 210).tolist(),
    }
