"""Raising and warning. `exceptions` is imported only when needed, since it may import scikit-learn."""

import sys
import threading
import warnings
from types import FrameType

# In a thread that works for another, `stop` is the event that says that the other has been interrupted.
worker = threading.local()


def check_interrupt() -> None:
    """Stop a worker whose work is no longer wanted. Native work calls this now and then."""
    if (stop := getattr(worker, "stop", None)) is not None and stop.is_set():
        raise KeyboardInterrupt


def warn(message: str, category: str | None = None) -> None:
    """Warn at the line that called the package. `category` names a class of `schuss.exceptions`."""
    kind = UserWarning
    if category is not None:
        from . import exceptions

        kind = getattr(exceptions, category)
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("schuss."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, kind, stacklevel=level)


def not_fitted(estimator: object) -> Exception:
    """The error for an estimator that is used before `fit`."""
    from .exceptions import NotFittedError

    return NotFittedError(f"This {type(estimator).__name__} is not fitted yet: call 'fit' first.")
