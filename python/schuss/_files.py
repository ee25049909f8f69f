"""A Python object's attributes inside a model file, as JSON and raw numbers. Reading them runs no code.

A value that JSON has no exact form for is a list that begins with the name of its type.
"""

import datetime
import importlib
import inspect
import json
import math
import re
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._input import is_sparse
from ._native import Model, TableModel
from ._portable import Piece

_BIT_GENERATORS = {
    kind.__name__: kind
    for kind in (np.random.MT19937, np.random.PCG64, np.random.PCG64DXSM, np.random.Philox, np.random.SFC64)
}
_CALENDAR: dict[str, Any] = {kind.__name__: kind for kind in (datetime.date, datetime.time, datetime.datetime)}
_SCALARS: list[type] = [int, float, bool, str, object, np.number, np.integer, np.floating, np.bool_]
_SCALARS += [*(np.dtype(code).type for code in "?bBhHiIlLqQefd")]
_NUMBER_TYPES = {kind.__name__: kind for kind in _SCALARS}


class Contents(NamedTuple):
    """What a model file holds. Unless Python wrote it, it has no attributes."""

    file: _native.File
    estimator: str | None
    attributes: dict[str, Any]


def public_name(thing: Any) -> str:
    """What a model file calls one of the package's classes or functions."""
    return f"{thing.__module__.partition('._')[0]}.{thing.__name__}"


def public_thing(name: str) -> Any:
    """The class or function of this name. Only what a public module of the package lists can be named."""
    module, _, own = name.rpartition(".")
    is_public = re.fullmatch(r"schuss(\.[a-z][a-z_]*)+", module)
    try:
        if is_public and own in (found := importlib.import_module(module)).__all__:
            return getattr(found, own)
    except ModuleNotFoundError:
        pass
    raise ValueError(f"this schuss has no estimator {name!r}; upgrade schuss")


def _is_ours(thing: Any) -> bool:
    try:
        return public_thing(public_name(thing)) is thing
    except (AttributeError, ValueError):
        return False


def revive(name: str, attributes: Mapping[str, Any]) -> Any:
    """An object of the package with these attributes. Parameters that are absent have their defaults."""
    kind = public_thing(name)
    if not isinstance(kind, type) or not any(
        hasattr(kind, method) for method in ("fit", "split", "transform", "__call__")
    ):
        raise ValueError(f"{name} is no estimator")
    thing: Any = object.__new__(kind)
    defaults = (
        {own.name: own.default for own in inspect.signature(kind).parameters.values()} if hasattr(kind, "fit") else {}
    )
    vars(thing).update(
        {key: value for key, value in defaults.items() if value is not inspect.Parameter.empty}, **attributes
    )
    return thing


def pack(
    attributes: Mapping[str, Any],
    first: Piece | TableModel | str,
    estimator: str | None = None,
    signature: str | None = None,
) -> tuple[bytes, dict[str, tuple[Any, str]]]:
    """The bytes of a model file with these attributes; and each that it cannot hold, with the name of the obstacle.

    `first` is what Rust finds in the file: a model, or the name of what only Python can run.
    """
    writer, written, rest = _Writer(first), {}, {}
    for name, value in attributes.items():
        try:
            written[name] = writer.write(value)
        except (TypeError, UnicodeError, RecursionError) as obstacle:
            rest[name] = value, str(obstacle)
    state = json.dumps({"estimator": estimator, "attributes": written})
    own = first.model if isinstance(first, Piece) else first
    return _native.pack(own, signature, writer.further, state, bytes(writer.data)), rest


def unpack(content: bytes) -> Contents:
    """The contents of a model file."""
    file = _native.File(content)
    text, data = file.python()
    state, reader = json.loads(text) or {"estimator": None, "attributes": {}}, _Reader(file, data, {})
    try:
        return Contents(
            file, state["estimator"], {name: reader.read(value) for name, value in state["attributes"].items()}
        )
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"this schuss cannot read the model file's Python part ({error}); upgrade schuss") from None


class _Writer:
    def __init__(self, first: Piece | TableModel | str) -> None:
        paths = first.paths() if isinstance(first, Piece) else [(first, ())]
        # For each model, its place in the file and then the numbers of the parts that lead to it.
        self.places: dict[Any, tuple[int, ...]] = {model: (0, *path) for model, path in paths}
        self.further: list[Model] = []
        self.data = bytearray()

    def write(self, value: Any) -> Any:
        kind = type(value)
        if kind is str:
            return value.encode().decode()  # A lone surrogate fails here.
        if value is None or kind is bool or (kind is int and abs(value) < 2**53):
            return value
        if kind is float and math.isfinite(value):
            return value
        if kind in (int, float):
            return [kind.__name__, repr(value)]
        if kind in (list, tuple):
            return [kind.__name__, *map(self.write, value)]
        if kind is dict:
            return ["dict", *([self.write(key), self.write(item)] for key, item in value.items())]
        if kind is np.ndarray and value.dtype == object:
            return ["objects", value.shape, *map(self.write, value.flat)]
        if (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in "biufmMSU":
            start, array = len(self.data), np.asarray(value)
            self.data += array.tobytes()
            return ["array" if kind is np.ndarray else "scalar", array.dtype.str, array.shape, start]
        if kind in (Model, TableModel):
            if value not in self.places:
                self.further.append(value)
                self.places[value] = (len(self.further),)
            return ["model", *self.places[value]]
        if _is_ours(kind):
            return [
                "object",
                public_name(kind),
                self.write(value._state() if hasattr(value, "_state") else vars(value)),
            ]
        return self._write_rare(value)

    def _write_rare(self, value: Any) -> Any:
        kind, pandas = type(value), sys.modules.get("pandas")
        if inspect.isfunction(value) and _is_ours(value):
            return ["function", public_name(value)]
        if kind in (slice, range):
            return [kind.__name__, *map(self.write, (value.start, value.stop, value.step))]
        if kind in (set, frozenset):
            return [kind.__name__, *map(self.write, sorted(value, key=repr))]
        if kind is np.ma.MaskedArray:
            return ["masked", self.write(np.asarray(value)), self.write(np.ma.getmaskarray(value))]
        if is_sparse(value):
            rows = value.tocsr()
            return ["sparse", rows.shape, *map(self.write, (rows.data, rows.indices, rows.indptr))]
        if isinstance(value, Mapping):
            return self.write(dict(value))
        if pandas is not None and isinstance(value, pandas.Index | pandas.Series):
            return self.write(np.asarray(value))
        if kind is bytes:
            return ["bytes", value.hex()]
        if isinstance(value, np.dtype) and value.kind in "biuf":
            return ["dtype", value.str]
        if isinstance(value, type) and _NUMBER_TYPES.get(value.__name__) is value:
            return ["type", value.__name__]
        if kind in _CALENDAR.values():
            return ["calendar", kind.__name__, value.isoformat()]
        if kind is np.random.RandomState:
            return ["RandomState", self._write_generator(value.get_state(legacy=False))]
        if kind is np.random.Generator:
            return ["Generator", self._write_generator(value.bit_generator.state)]
        if pandas is not None and kind is pandas.Interval:
            return ["Interval", self.write(value.left), self.write(value.right), value.closed]
        if pandas is not None and kind is pandas.Timestamp:
            return ["Timestamp", value.isoformat()]
        if callable(value) and hasattr(value, "__name__"):
            raise TypeError(f"the Python callable {value.__name__!r}")
        raise TypeError(f"{kind.__module__.partition('.')[0]}'s {kind.__name__}")

    def _write_generator(self, state: Any) -> Any:
        if state["bit_generator"] not in _BIT_GENERATORS:
            raise TypeError(state["bit_generator"])
        return self.write(state)


class _Reader(NamedTuple):
    file: _native.File
    data: bytes
    models: dict[tuple[int, ...], Model | TableModel]

    def read(self, written: Any) -> Any:
        match written:
            case ["int", text]:
                return int(text)
            case ["float", text]:
                # Parameters compare equal only if their NaN is the same object.
                return np.nan if text == "nan" else float(text)
            case ["list", *items]:
                return list(map(self.read, items))
            case ["tuple", *items]:
                return tuple(map(self.read, items))
            case ["dict", *pairs]:
                return {self.read(key): self.read(item) for key, item in pairs}
            case ["objects", shape, *items]:
                return np.fromiter(map(self.read, items), object, len(items)).reshape(shape)
            case ["array" | "scalar" as form, dtype, shape, start]:
                array = np.frombuffer(self.data, dtype, math.prod(shape), start).reshape(shape).copy()
                return array if form == "array" else array[()]
            case ["model", place, *path]:
                if (place, *path) not in self.models:
                    self.models[(place, *path)] = self.file.model(place, path)
                return self.models[(place, *path)]
            case ["object", name, attributes]:
                return revive(name, self.read(attributes))
            case ["function", name]:
                return public_thing(name)
            case ["slice" | "range" as form, *ends]:
                return (slice if form == "slice" else range)(*map(self.read, ends))
            case ["set" | "frozenset" as form, *items]:
                return (set if form == "set" else frozenset)(map(self.read, items))
            case ["masked", values, mask]:
                return np.ma.MaskedArray(self.read(values), self.read(mask))
            case ["sparse", shape, *arrays]:
                from scipy.sparse import csr_matrix

                rows = csr_matrix(tuple(map(self.read, arrays)), tuple(shape))
                rows.check_format()
                return rows
            case ["dtype", name]:
                return np.dtype(name)
            case ["type", name]:
                return _NUMBER_TYPES[name]
            case ["bytes", digits]:
                return bytes.fromhex(digits)
            case ["calendar", name, text]:
                return _CALENDAR[name].fromisoformat(text)
            case ["RandomState" | "Generator" as form, state]:
                return _generator(form, self.read(state))
            case ["Interval", left, right, closed]:
                import pandas

                return pandas.Interval(self.read(left), self.read(right), closed)
            case ["Timestamp", text]:
                import pandas

                return pandas.Timestamp(text)
            case [name, *_]:
                raise ValueError(f"unknown type {name!r}")
        return written


def _generator(form: str, state: Any) -> object:
    bits = _BIT_GENERATORS[state["bit_generator"]]()
    if form == "Generator":
        bits.state = state
        return np.random.Generator(bits)
    legacy = np.random.RandomState(bits)
    legacy.set_state(state)
    return legacy
