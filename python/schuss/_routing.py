"""Telling scikit-learn's metadata routing which further arguments, such as weights, a method wants.

A router passes over an object that says nothing, so it would train without the weights and not tell.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from typing_extensions import Self

# True or False; the name under which the router gets the argument; or None, which makes passing it an error.
Wish: TypeAlias = bool | str | None

_ROWS = {"estimator", "X", "X_test", "raw_documents", "y", "y_true"}


def is_routing() -> bool:
    """Whether scikit-learn's routing is switched on."""
    sklearn = sys.modules.get("sklearn")
    return sklearn is not None and bool(sklearn.get_config()["enable_metadata_routing"])


def as_request(owner: object, wishes: Mapping[str, Mapping[str, Wish]]) -> Any:
    """scikit-learn's form of these wishes for each method's arguments."""
    from sklearn.utils.metadata_routing import MetadataRequest

    request = MetadataRequest(owner=type(owner).__name__)
    for method, arguments in wishes.items():
        for name, wish in arguments.items():
            getattr(request, method).add_request(param=name, alias=wish)
    return request


def _further_arguments(method: Any) -> tuple[list[str], bool]:
    """A method's arguments beside the rows and the target, and whether it takes any others too."""
    parameters = inspect.signature(method).parameters.values() if method else ()
    names = [own.name for own in parameters if own.kind not in (own.VAR_POSITIONAL, own.VAR_KEYWORD)]
    takes_any = any(own.kind == own.VAR_KEYWORD for own in parameters)
    return [name for name in names if name not in _ROWS] + ["sample_weight"] * takes_any, takes_any


class Requests:
    """A scorer or an estimator that notes which arguments a router is to give it."""

    _requests: dict[str, dict[str, Wish]]

    def _routed_methods(self) -> dict[str, Any]:
        """What a router calls under each name, or None."""
        raise NotImplementedError

    def _request(self, method: str, wishes: dict[str, Wish]) -> Self:
        if not is_routing():
            raise RuntimeError(f"set_{method}_request needs sklearn.set_config(enable_metadata_routing=True)")
        names, takes_any = _further_arguments(self._routed_methods()[method])
        if not takes_any and (strangers := [name for name in wishes if name not in names]):
            raise TypeError(f"{type(self).__name__}.{method} takes no {strangers[0]!r}: choose from {names}")
        as_request(self, {method: wishes})  # It refuses what is no wish.
        earlier = getattr(self, "_requests", {})
        self._requests = earlier | {method: earlier.get(method, {}) | wishes}
        return self

    def set_score_request(self, **wishes: Wish) -> Self:
        """Say which arguments scikit-learn's routing is to pass on for a score."""
        return self._request("score", wishes)

    def get_metadata_routing(self) -> Any:
        """What has been requested, in scikit-learn's form."""
        noted = getattr(self, "_requests", {})
        unset = {name: dict.fromkeys(_further_arguments(own)[0]) for name, own in self._routed_methods().items()}
        return as_request(self, {method: own | noted.get(method, {}) for method, own in unset.items()})


class EstimatorRequests(Requests):
    """An estimator's requests, for learning as well."""

    def _routed_methods(self) -> dict[str, Any]:
        return {name: getattr(self, name, None) for name in ("fit", "partial_fit", "score")}

    def set_fit_request(self, **wishes: Wish) -> Self:
        """Say which arguments scikit-learn's routing is to pass on to `fit`."""
        return self._request("fit", wishes)

    def set_partial_fit_request(self, **wishes: Wish) -> Self:
        """The same for `partial_fit`."""
        return self._request("partial_fit", wishes)
