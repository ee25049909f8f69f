"""A fitted estimator as one native model, which Rust, the command line and ONNX can run.

That model takes numbers alone. A column of labels reaches it as each label's place in a list, which the steps
that meet the column add to.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ._input import Array
from ._native import Model


class PythonOnlyError(ValueError):
    """No native model does what some part does. The argument names that part."""


class Column:
    """One column on its way through the steps, and the labels that they know in it; none if it holds numbers."""

    def __init__(self) -> None:
        self.labels: dict[str, int] = {}
        self.lookups, self.is_read_as_number = 0, False

    def number(self, category: Any, *, of_labels: bool) -> float:
        """What stands for a category of this column."""
        self.lookups += 1
        if category is None or category != category:
            return math.nan
        return self.labels.setdefault(str(category), len(self.labels)) if of_labels else float(category)


class Piece(NamedTuple):
    """A model, the pieces that it is assembled from, and its output's columns if any of the input's go on in them."""

    model: Model
    parts: tuple[Piece, ...] = ()
    columns: list[Column] | None = None

    def paths(self, path: tuple[int, ...] = ()) -> Iterator[tuple[Model, tuple[int, ...]]]:
        """Each model in it, with the numbers of the parts that lead there."""
        yield self.model, path
        for at, part in enumerate(self.parts):
            yield from part.paths((*path, at))


class Columns:
    """A step's input columns, each made when it is first asked for."""

    def __init__(self, known: Sequence[Column] | None = None, *, for_features: bool = False) -> None:
        self.known = dict(enumerate(known or ()))
        # Whether the step is to transform them, even if it can predict.
        self.for_features = for_features
        # The names of a table's columns, while one step alone takes them and so may leave some out.
        self.names: list[str] = []
        self.is_shared = self.are_read_as_numbers = False

    def __getitem__(self, place: int) -> Column:
        if place not in self.known:
            self.known[place] = Column()
            self.known[place].is_read_as_number = self.are_read_as_numbers
        return self.known[place]

    def narrow(self, used: Sequence[int]) -> bool:
        """Ask the table for these columns alone, if that can be done."""
        if not self.names or self.is_shared:
            return False
        self.known, self.names = dict(enumerate([self[at] for at in used])), [self.names[at] for at in used]
        return True

    def first(self, count: int) -> list[Column]:
        """So many of them."""
        return [self[place] for place in range(count)]


def piece_of(estimator: Any, columns: Columns) -> Piece:
    """The piece that does what a fitted estimator does."""
    if not type(estimator).__module__.startswith("schuss."):
        raise PythonOnlyError(type(estimator).__name__)
    columns.is_shared |= "estimators_" in vars(estimator)
    before = {place: column.lookups for place, column in columns.known.items()}
    piece: Piece = estimator._portable(columns)
    if piece.columns is None and hasattr(estimator, "_learner_name"):
        columns.are_read_as_numbers = True
        for place, column in columns.known.items():
            column.is_read_as_number |= column.lookups == before.get(place, 0)
    return piece


def assemble(kind: str, fields: Mapping[str, Any], arrays: Mapping[str, Array], parts: Sequence[Piece] = ()) -> Piece:
    """The model of this type in the model file's terms."""
    return Piece(Model.from_archive(kind, json.dumps(fields), arrays, [part.model for part in parts]), tuple(parts))


def chain(*steps: Piece) -> Piece:
    """Each step takes what the one before makes."""
    return steps[0] if len(steps) == 1 else assemble("chain", {}, {}, steps)._replace(columns=steps[-1].columns)


def side_by_side(inputs: int, parts: Sequence[tuple[Sequence[int] | Array, Piece]]) -> Piece:
    """Each part takes its own columns."""
    columns = np.concatenate([np.asarray(own, np.uint32) for own, _ in parts])
    return assemble("side_by_side", {"inputs": inputs}, {"columns": columns}, [piece for _, piece in parts])


def selection(inputs: int, kept: Sequence[int] | Array, columns: Columns) -> Piece:
    """Only these columns go on."""
    if not len(kept):
        raise PythonOnlyError("a selection of no columns")
    return side_by_side(inputs, [(kept, recoding(len(kept), {}))])._replace(columns=[columns[int(at)] for at in kept])


class Lookup(NamedTuple):
    """What each listed number becomes, and what any other does: a number, "kept" or "refused"."""

    codes: Mapping[float, float]
    others: float | str


def lookup(column: Column, categories: Sequence[Any], codes: Sequence[float] | Array, others: float | str) -> Lookup:
    """The lookup that gives each of a column's categories its code."""
    of_labels = any(own is not None and (isinstance(own, bool) or not isinstance(own, Real)) for own in categories)
    numbers = [column.number(own, of_labels=of_labels) for own in categories]
    return Lookup(dict(zip(numbers, codes, strict=True)), others)


def recoding(inputs: int, lookups: Mapping[int, Lookup]) -> Piece:
    """Some columns are looked up, and the others stay."""
    places = sorted(lookups)
    tables = [sorted(lookups[at].codes.items(), key=lambda pair: (math.isnan(pair[0]), pair[0])) for at in places]
    others = [lookups[at].others for at in places]
    arrays: dict[str, Array] = {
        "columns": np.array(places, np.uint32),
        "level_counts": np.array(list(map(len, tables)), np.uint32),
        "levels": np.array([number for table in tables for number, _ in table], np.float64),
        "codes": np.array([code for table in tables for _, code in table], np.float64),
        "strangers": np.array([(own == "kept") + 2 * (own == "refused") for own in others], np.uint8),
        "defaults": np.array([0.0 if isinstance(own, str) else own for own in others], np.float64),
    }
    return assemble("recoding", {"inputs": inputs}, arrays)


def linear(coefficients: Array, intercepts: Array, classes: int | None) -> Piece:
    """The linear model with a row of coefficients for each score."""
    arrays = {"coefficients": np.ravel(coefficients.T), "intercepts": np.ravel(intercepts)}
    history = {"training_costs": np.empty(0), "validation_costs": np.empty(0)}
    return assemble("linear", {"inputs": coefficients.shape[1], "classes": classes, "iterations": 0}, arrays | history)


def committee(members: Sequence[Piece], weights: Array, *, hard: bool = False) -> Piece:
    """The members' weighted mean or, if `hard`, their vote."""
    fields = {"hard": hard, "classes": members[0].model.classes}
    return assemble("committee", fields, {"weights": np.asarray(weights, np.float64)}, members)


def describe(estimator: Any) -> tuple[Piece, str]:
    """The piece of a whole estimator, and its signature in JSON."""
    columns = Columns()
    columns.names = list(getattr(estimator, "feature_names_in_", ()))
    piece = piece_of(estimator, columns)
    for place, column in columns.known.items():
        # The codes of flags are their values.
        if column.is_read_as_number and list(column.labels) not in ([], ["False", "True"]):
            raise PythonOnlyError(f"column {place}, which is read both as labels and as numbers")
    classes = np.asarray(getattr(estimator, "classes_", ())).tolist() if piece.model.classes else []
    whole = all(isinstance(label, Real) and not isinstance(label, bool) for label in classes)
    signature = {
        "names": columns.names,
        "levels": [(place, list(column.labels)) for place, column in columns.known.items() if column.labels],
        "text": not hasattr(estimator, "n_features_in_") and piece.model.inputs == TEXT_WIDTH,
        "classes": [str(int(label) if whole else label) for label in classes],
        "whole_classes": whole,
    }
    return piece, json.dumps(signature)


# The number of columns of the matrix in which native models take texts.
TEXT_WIDTH = 1 << 24
