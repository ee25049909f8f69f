"""Powers and products of columns."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import KW_ONLY
from itertools import combinations, combinations_with_replacement
from typing import Any

import numpy as np

from .._estimator import learnt
from .._input import Array, Data, Rows
from .._native import Learner, Model
from .._params import Allowed, at_least, estimator, one_of, own, passed
from .._transformer import Transformer

_DEGREE = at_least(0, whole=True)


def _is_range(ends: Any) -> bool:
    return isinstance(ends, tuple | list) and len(ends) == 2 and all(map(_DEGREE.admits, ends)) and ends[0] <= ends[1]


@estimator
class PolynomialFeatures(Transformer):
    """Makes every product of columns up to a degree: 1, a, b, a², ab, b², ...

    Attributes
    ----------
    powers_, n_output_features_, n_features_in_, feature_names_in_
    """

    _learner_name = "polynomial"

    degree: int | tuple[int, int] = own(
        2, "The highest degree, or the lowest and the highest.", _DEGREE | Allowed("two of those, rising", _is_range)
    )
    _: KW_ONLY
    interaction_only: bool = passed(False, "interactions_only")
    include_bias: bool = passed(True, "constant")
    order: str = own("C", "Whether dense output lies row by row or column by column.", one_of("C", "F"))

    def _learn(self, learner: Learner, rows: Rows) -> Model:
        least, most = self.degree if isinstance(self.degree, tuple | list) else (0, self.degree)
        self._pass_on(learner, "degree", "degree", most)
        learner.set("least_degree", max(least, 1))
        return self._train(learner, rows)

    def _transformed(self, X: Data) -> Data:
        terms = super()._transformed(X)
        return np.asfortranarray(terms) if self.order == "F" and isinstance(terms, np.ndarray) else terms

    def _terms(self) -> Iterator[Counter[int]]:
        archive = self._archive
        choose = combinations if archive["interactions_only"] else combinations_with_replacement
        for degree in [0] * archive["constant"] + list(range(archive["least_degree"], archive["degree"] + 1)):
            yield from map(Counter, choose(range(self.n_features_in_), degree))

    def _name_outputs(self, names: list[str]) -> list[str]:
        def name(term: Counter[int]) -> str:
            return " ".join(f"{names[at]}^{power}" if power > 1 else names[at] for at, power in term.items()) or "1"

        return list(map(name, self._terms()))

    @learnt
    def powers_(self) -> Array:
        """For each output column, the power of each input column."""
        return np.array([[term[at] for at in range(self.n_features_in_)] for term in self._terms()])

    @learnt
    def n_output_features_(self) -> int:
        """The number of columns that it makes."""
        return sum(1 for _ in self._terms())
