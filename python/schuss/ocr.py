"""Photo OCR: finding and reading text in photographs and scans."""

import functools
import json
from typing import Literal, NamedTuple, TypeAlias

from . import _native
from ._ceiling import Ceiling
from ._images import Image, as_image
from ._tables import Path, thread_count

__all__ = ["Reader", "Reading", "Word", "read"]

Method: TypeAlias = Literal["lines", "characters"]


class Word(NamedTuple):
    """A word with its upright box, in pixels from the image's top left, and its row in reading order."""

    text: str
    x: int
    y: int
    width: int
    height: int
    confidence: float
    row: int


class Reading:
    """The `words` of an image in reading order, and its `text` with a line for each row. Jupyter shows their boxes."""

    def __init__(self, native: _native.ReadText) -> None:
        self._native = native
        self.words = [Word(**word) for word in json.loads(native.words())]
        self.text = native.text()

    def draw(self, path: Path) -> None:
        """Write a PNG copy of the image with a box round each word."""
        _native.write_file(path, self._native.drawn())

    def __repr__(self) -> str:
        return self.text

    def _repr_png_(self) -> bytes:
        return self._native.drawn()


class Reader:
    """The reader that comes with schuss. `schuss.load` opens one from `schuss ocr train`."""

    def __init__(self, native: _native.Reader | None = None) -> None:
        self._native = native or _native.Reader()

    def read(self, image: Image, *, method: Method = "lines", threads: int | None = None) -> Reading:
        """The text of an image: a path, the bytes of a PNG or JPEG file, a Pillow image, or an array of uint8."""
        return Reading(self._native.read(as_image(image), method, thread_count(threads)))

    def ceiling(self, folder: Path, *, method: Method = "lines", threads: int | None = None) -> Ceiling:
        """What each stage could gain in word F1, on a folder of images with a `boxes.csv`."""
        return Ceiling(self._native.ceiling(folder, method, thread_count(threads)))

    def save(self, path: Path) -> None:
        """Write the model file."""
        _native.write_file(path, self._native.to_bytes())

    def __getstate__(self) -> bytes:
        return self._native.to_bytes()

    def __setstate__(self, file: bytes) -> None:
        self._native = _native.File(file).reader()


_built_in = functools.cache(Reader)


def read(image: Image, *, method: Method = "lines", threads: int | None = None) -> Reading:
    """The text of an image, by the reader that comes with schuss. See `Reader.read`."""
    return _built_in().read(image, method=method, threads=threads)
