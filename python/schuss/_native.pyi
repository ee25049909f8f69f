from collections.abc import Callable, Mapping
from typing import Any, Literal, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from ._input import Matrix, Rows

__all__ = ["VERSION", "Learner", "Model", "default_threads"]

VERSION: str

def default_threads() -> int: ...

@final
class Learner:
    def __new__(cls, name: str) -> Self: ...
    def set(self, name: str, value: object) -> None: ...
    def describe(self, name: str) -> tuple[str, str]: ...
    @property
    def takes_sparse(self) -> bool: ...
    @property
    def takes_missing(self) -> bool: ...
    def fit(
        self,
        rows: Rows,
        *,
        validation: Rows | None,
        start: Model | None,
        seed: int,
        threads: int,
        progress: Callable[[str, int, int], object] | None,
    ) -> tuple[Model, list[tuple[bool, str]]]: ...

@final
class Model:
    def __new__(cls, data: bytes) -> Self: ...
    @staticmethod
    def from_archive(kind: str, fields: str, arrays: Mapping[str, NDArray[Any]]) -> Model: ...
    def to_archive(self) -> tuple[str, str, dict[str, NDArray[Any]]]: ...
    def to_bytes(self) -> bytes: ...
    @property
    def iterations(self) -> int: ...
    def apply(
        self, want: Literal["prediction", "probabilities", "scores", "embedding"], x: Matrix, threads: int
    ) -> NDArray[np.float64]: ...
