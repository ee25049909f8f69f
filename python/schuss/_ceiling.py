"""Ceiling analysis: which stage of a pipeline deserves the next week's work."""

import json
import math
from collections.abc import Callable, Mapping
from typing import Any

from . import _native


class Ceiling:
    """What each stage of a pipeline could gain. `repr` gives the table."""

    def __init__(self, native: _native.Ceiling) -> None:
        self._native = native
        #: What `schuss ocr ceiling --json` prints: `metric`, `score`, and for each of `stages` its `score` and `gain`.
        self.summary: dict[str, Any] = json.loads(native.summary())

    @property
    def gains(self) -> dict[str, float]:
        """By stage, how much better the end-to-end score is once it is perfect too."""
        return {row["stage"]: row["gain"] for row in self.summary["stages"]}

    def plot(self) -> _native.Plot:
        """A flight of steps from the pipeline's score to a perfect one's."""
        return self._native.plot()

    def __repr__(self) -> str:
        return self._native.table()


def ceiling(
    stages: Mapping[str, Callable[[Any], Any]],
    inputs: Any,
    truths: Mapping[str, Any],
    score: Callable[[Any, Any], float],
) -> Ceiling:
    """Put the truth in the place of one stage after another, and score the whole pipeline each time.

    `stages` are in order. The first is called with `inputs`, which hold all the cases, and each other with what the one
    before it returned. `truths` has what each stage should return. `score(truth, output)` judges the last stage's
    output, as scikit-learn's metrics do; it may be a score or a loss.
    """
    names = list(stages)
    if not names:
        raise ValueError("a ceiling analysis needs at least one stage")
    if set(truths) != set(names):
        raise ValueError(f"truths should have the stages' names, {names}, but has {list(truths)}")
    metric = getattr(score, "__name__", "score").replace("<lambda>", "score")

    def scored(perfect: int) -> float:
        data = truths[names[perfect - 1]] if perfect else inputs
        for name in names[perfect:]:
            data = stages[name](data)
        value = float(score(truths[names[-1]], data))
        if not math.isfinite(value):
            raise ValueError(f"the {metric} is {value}")
        return value

    first, *others = map(scored, range(len(names) + 1))
    return Ceiling(_native.Ceiling(metric, first, list(zip(names, others, strict=True))))


Ceiling.__module__ = "schuss"
