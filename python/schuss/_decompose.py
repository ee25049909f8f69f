"""The one-command jobs that decompose: `reduce` for a table, and `separate` for recordings."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from . import _native
from ._auto import TableModel
from ._discover import discovered
from ._input import Data, Floats
from ._loading import MatrixModel
from ._reports import Diagnosis
from ._tables import Path, ReadingOptions, thread_count

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _count(name: str, value: int | None) -> int | None:
    if value is not None and value < 1:
        raise ValueError(f"{name} must be at least 1, not {value}")
    return value


def reduce(
    table: Data,
    *,
    components: int | None = None,
    variance: float | None = None,
    colour: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    **reading: Unpack[ReadingOptions],
) -> TableModel:
    """Find the principal components of a table, as the command `schuss reduce` does.

    Give either the number of `components` or the share of the `variance` to keep; the default is 0.99. The column
    `colour` is left out of the fit, and colours the report's views.
    """
    count = _count("components", components)
    return discovered(
        lambda rows, workers: _native.reduce(rows, count, variance, colour, seed, workers),
        table,
        seed,
        threads,
        reading,
    )


class Separation(Diagnosis):
    """Separated sounds, with a report that Jupyter shows.

    `sources` has a column for each, between -1 and 1, at `rate` samples a second. `model.transform` unmixes more
    samples from the same microphones.
    """

    def __init__(self, samples: Floats, model: _native.Model, rendered: tuple[str, str, str]) -> None:
        super().__init__(*rendered)
        self.sources = samples.reshape(-1, self.summary["samples"]).T
        self.rate: int = self.summary["rate"]
        self.model = MatrixModel(model)


def separate(
    recordings: Path | Iterable[Path],
    out: Path | None = None,
    *,
    sources: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Separation:
    """Separate the sounds in several WAV files, or in one with several channels, as `schuss separate` does.

    If `out` is given, that folder gets `source_1.wav` and so on. For arrays, use `decomposition.FastICA`.
    """
    files: list[Path] = [recordings] if isinstance(recordings, str | os.PathLike) else list(recordings)
    return Separation(*_native.separate(files, out, _count("sources", sources), seed, thread_count(threads)))
