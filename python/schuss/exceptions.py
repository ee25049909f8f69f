"""Exceptions and warnings. Where scikit-learn is installed they are its own, so either name catches both."""

from contextlib import suppress
from typing import TYPE_CHECKING

__all__ = [
    "ConvergenceWarning",
    "DataConversionWarning",
    "FitFailedWarning",
    "NotFittedError",
    "UndefinedMetricWarning",
]


class NotFittedError(ValueError, AttributeError):
    """An estimator was used before `fit`."""


class ConvergenceWarning(UserWarning):
    """A solver stopped before it reached an optimum."""


class DataConversionWarning(UserWarning):
    """The input had to be given another shape."""


class FitFailedWarning(RuntimeWarning):
    """Some fits of a cross-validation raised an error."""


class UndefinedMetricWarning(UserWarning):
    """A score would divide by zero, and was given a fixed value."""


if not TYPE_CHECKING:
    with suppress(ImportError):
        from sklearn.exceptions import (
            ConvergenceWarning,
            DataConversionWarning,
            FitFailedWarning,
            NotFittedError,
            UndefinedMetricWarning,
        )
