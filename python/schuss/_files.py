"""A Python object's attributes inside a model file, as JSON and raw numbers. Reading them runs no code.

A value that JSON has no exact form for is a list that begins with the name of its type.
"""

import datetime
import json
import math
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._native import Model, TableModel

_BIT_GENERATORS = {
    kind.__name__: kind
    for kind in (np.random.MT19937, np.random.PCG64, np.random.PCG64DXSM, np.random.Philox, np.random.SFC64)
}
_CALENDAR: dict[str, Any] = {kind.__name__: kind for kind in (datetime.date, datetime.time, datetime.datetime)}
_SCALARS: list[type] = [int, float, *(np.dtype(code).type for code in "?bBhHiIlLqQefd")]
_NUMBER_TYPES = {kind.__name__: kind for kind in _SCALARS}


class Contents(NamedTuple):
    """What a model file holds. Unless Python wrote it, there is only the `model`."""

    model: Model | TableModel
    estimator: str | None
    attributes: dict[str, Any]


def pack(attributes: Mapping[str, Any], estimator: str | None = None) -> tuple[bytes, dict[str, Any]]:
    """The bytes of a model file with these attributes, which include its models, and those that it cannot hold."""
    writer, written, rest = _Writer(), {}, {}
    for name, value in attributes.items():
        try:
            written[name] = writer.write(value)
        except (TypeError, UnicodeError, RecursionError):
            rest[name] = value
    state = json.dumps({"estimator": estimator, "attributes": written})
    return _native.pack(writer.models[0], writer.models[1:], state, bytes(writer.data)), rest


def unpack(file: bytes) -> Contents:
    """The contents of a model file."""
    models, text, data = _native.unpack(file)
    state, reader = json.loads(text) or {"estimator": None, "attributes": {}}, _Reader(models, data)
    try:
        attributes = {name: reader.read(value) for name, value in state["attributes"].items()}
        return Contents(models[0], state["estimator"], attributes)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"this schuss cannot read the model file's Python part ({error!r}); upgrade schuss") from None


class _Writer:
    def __init__(self) -> None:
        self.models: list[Any] = []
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
            if value not in self.models:
                self.models.append(value)
            return ["model", self.models.index(value)]
        return self._write_rare(value)

    def _write_rare(self, value: Any) -> Any:
        kind, pandas = type(value), sys.modules.get("pandas")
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
        raise TypeError(kind)

    def _write_generator(self, state: Any) -> Any:
        if state["bit_generator"] not in _BIT_GENERATORS:
            raise TypeError(state["bit_generator"])
        return self.write(state)


class _Reader(NamedTuple):
    models: list[Model | TableModel]
    data: bytes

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
            case ["model", place]:
                return self.models[place]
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
