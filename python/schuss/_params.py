"""Declaring an estimator's parameters once: default, allowed values, meaning and documentation."""

import dataclasses
import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np

from ._native import Learner, default_threads

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:

    def dataclass_transform(**_):
        return lambda decorator: decorator


T = TypeVar("T")
RandomState: TypeAlias = "int | np.random.RandomState | np.random.Generator | None"


class Allowed(NamedTuple):
    """Some values, in words and as a test. `a | b` allows both."""

    words: str
    admits: Callable[[Any], bool]

    def __or__(self, other: "Allowed") -> "Allowed":
        return Allowed(f"{self.words}, or {other.words}", lambda value: self.admits(value) or other.admits(value))


def one_of(*options: str | float | None) -> Allowed:
    """Exactly these values."""
    words = " or ".join(map(repr, options))
    return Allowed(words, lambda value: (value is None or np.isscalar(value)) and value in options)


def instance_of(words: str, *types: type) -> Allowed:
    """Any value of these types."""
    return Allowed(words, lambda value: isinstance(value, types))


def at_least(low: float, *, whole: bool = False) -> Allowed:
    """Finite numbers from `low` upwards."""
    words = f"a {'whole' if whole else 'finite'} number, at least {low}"
    # The plain types come first, since abstract ones are slow to test for.
    types = (int, Integral) if whole else (float, int, Real)
    return Allowed(words, lambda value: isinstance(value, types) and low <= float(value) < np.inf)


NONE = one_of(None)
FLAG = instance_of("True or False", bool, np.bool_)
COUNT = at_least(1, whole=True)
FUNCTION = Allowed("a function", callable)
SHARE = Allowed("a number from 0 to 1", lambda value: isinstance(value, Real) and 0 <= float(value) <= 1)
POSITIVE = Allowed("a number above 0", lambda value: isinstance(value, Real) and float(value) > 0)
ARRAY = Allowed(
    "an array", lambda value: isinstance(value, list | tuple) or (hasattr(value, "__array__") and np.ndim(value) > 0)
)
SEED = at_least(0, whole=True) | Allowed(
    "a NumPy random generator", lambda value: isinstance(value, np.random.RandomState | np.random.Generator)
)
JOBS = Allowed("a whole number other than 0", lambda value: isinstance(value, Integral) and value != 0) | NONE
SPLITTER = Allowed(
    "a splitter, or pairs of training and validation rows",
    lambda value: not isinstance(value, str) and (hasattr(value, "split") or isinstance(value, Iterable)),
)


class Param(NamedTuple):
    """One parameter. Where `doc` or `allowed` is absent, the learner's own declaration of `native` supplies it."""

    doc: str | None
    allowed: Allowed | None
    native: str | None = None
    convert: Callable[[Any], object] | None = None

    def describe(self, learner: str) -> tuple[str, str]:
        """What it does and what it allows, in words."""
        is_described = not self.native or (self.doc and self.allowed)
        doc, allowed = ("", "") if is_described else Learner(learner).describe(self.native or "")
        return self.doc or doc, self.allowed.words if self.allowed else allowed


def _declare(default: T, param: Param) -> T:
    return dataclasses.field(default=default, metadata={Param: param})


def passed(
    default: T,
    native: str,
    doc: str | None = None,
    allowed: Allowed | None = None,
    convert: Callable[[Any], object] | None = None,
) -> T:
    """A parameter that sets the learner's `native`, after `convert` if that is given."""
    return _declare(default, Param(doc, allowed, native, convert))


def own(default: T, doc: str, allowed: Allowed) -> T:
    """A parameter that the estimator's own code acts on."""
    return _declare(default, Param(doc, allowed))


def required(doc: str, allowed: Allowed) -> Any:
    """The same without a default."""
    return dataclasses.field(metadata={Param: Param(doc, allowed)})


def hint(default: T, allowed: Allowed) -> T:
    """A parameter that only says how to compute the same answer."""
    return own(default, "A hint about how to compute the answer; it has no effect here.", allowed)


def only(default: T, *others: str | float | None) -> T:
    """A parameter whose other values in scikit-learn are not supported."""
    words, admits = one_of(cast(Any, default), *others)
    return own(default, "Accepted for compatibility.", Allowed(f"{words} (schuss supports nothing else)", admits))


def random_state_param() -> RandomState:
    """The usual `random_state`."""
    return own(None, "The source of the seed; None is NumPy's global generator.", SEED | NONE)


def n_jobs_param() -> int | None:
    """The usual `n_jobs`."""
    return own(None, "The number of threads; None and -1 are all, -2 all but one.", JOBS)


def fits_at_once_param() -> int | None:
    """The `n_jobs` of an estimator that fits others."""
    return own(None, "The fits that run at once, on threads; None is one at a time, -1 one a core.", JOBS)


def verbose_param(default: int = 0) -> int:
    """The usual `verbose`."""
    return own(default, "Whether to print progress.", FLAG | at_least(0, whole=True))


def class_weight_param() -> Mapping[Any, float] | str | None:
    """The usual `class_weight`."""
    doc = "A factor for the weight of each class's rows; 'balanced' gives every class the same total."
    return own(None, doc, instance_of("a dict from label to factor", Mapping) | one_of("balanced", None))


def to_seed(random_state: RandomState) -> int:
    """A whole number as it is, else a draw from the generator."""
    if random_state is None or isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes((random_state or np.random).bytes(8), "little")
    return int(random_state) % 2**64


def to_threads(n_jobs: int | None) -> int:
    """The number of threads, or 0 for the default."""
    if n_jobs is None:
        return 0
    return int(n_jobs) if n_jobs > 0 else max(1, default_threads() + 1 + int(n_jobs))


def declared(estimator: Any) -> dict[str, Param]:
    """The parameters of an estimator or of its class, in the order of their declaration."""
    return {field.name: field.metadata[Param] for field in dataclasses.fields(estimator)}


def refusal(estimator: object, name: str, allowed: str) -> ValueError:
    """The error for a parameter whose value is not allowed."""
    owner, value = type(estimator).__name__, getattr(estimator, name)
    return ValueError(f"The {name!r} parameter of {owner} must be {allowed}. Got {value!r} instead.")


@dataclass_transform(eq_default=False)
def estimator(cls: type[T]) -> type[T]:
    """Give a class its `__init__`, and its docstring a list of parameters, from their declarations."""
    cls = dataclasses.dataclass(eq=False, repr=False)(cls)
    lines = ["Parameters", "----------"]
    for name, param in declared(cls).items():
        doc, allowed = param.describe(getattr(cls, "_learner_name", ""))
        default = cast(Any, cls).__dataclass_fields__[name].default
        usual = (
            "" if default is dataclasses.MISSING else f", default={getattr(default, '__name__', None) or repr(default)}"
        )
        lines += [f"{name} : {allowed}{usual}", textwrap.indent(doc, "    ")]
    summary, heading, attributes = inspect.cleandoc(cls.__doc__ or "").partition("\n\nAttributes\n")
    cls.__doc__ = f"{summary}\n\n" + "\n".join(lines) + heading + attributes
    return cls
