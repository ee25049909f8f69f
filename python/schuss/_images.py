"""Classifying small images, from one subfolder for each class."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._auto import Effort, Fitting
from ._input import Array, Floats
from ._reports import Diagnosis, Evaluation
from ._tables import Path, thread_count

Image: TypeAlias = Any  # A path, the bytes of a PNG or JPEG file, a Pillow image, or an array of uint8.


def as_image(image: Image) -> Path | bytes | Array:
    """An image as the native module takes it."""
    if isinstance(image, str | bytes | os.PathLike):
        return image
    if hasattr(image, "getexif"):
        from PIL.ImageOps import exif_transpose

        upright = exif_transpose(image)
        return np.asarray(upright.convert("RGBA" if upright.has_transparency_data else "RGB"))
    pixels = np.asarray(image)
    if pixels.dtype != np.uint8 or not (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4))):
        raise ValueError(
            "an image is a path, a file's bytes, a Pillow image, or an array of uint8 by row, column and perhaps "
            f"1, 3 or 4 channels; this has {pixels.dtype} of shape {pixels.shape}"
        )
    return np.atleast_3d(pixels)


def fit_images(
    folder: Path,
    *,
    set: Mapping[str, object] | None = None,
    effort: Effort = "normal",
    metric: str | None = None,
    test: Path | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> ImageModel:
    """Choose, test and diagnose a classifier of the images in the subfolders of `folder`, and train it on them all.

    The options are those of the command `schuss fit FOLDER`.
    """
    fitting = Fitting("", set=tuple((set or {}).items()), effort=effort, metric=metric)
    native, rendered = _native.fit_images(folder, fitting, test, seed, thread_count(threads))
    return ImageModel(native, Diagnosis(*rendered))


class ImageModel:
    """A classifier of images of any size, from `fit_images` or `load`."""

    def __init__(self, native: _native.ImageModel, diagnosis: Diagnosis | None = None) -> None:
        self._native, self._diagnosis = native, diagnosis

    @property
    def classes_(self) -> Array:
        """The subfolders' names, in the order of `predict_proba`'s columns."""
        return np.array(self._native.classes)

    @property
    def summary(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        return self._diagnosed().summary

    def predict(self, images: Iterable[Image], *, threads: int | None = None) -> Array:
        """Each image's class. An image is a path, a file's bytes, a Pillow image or an array of uint8."""
        return self.classes_[self._apply(images, threads)[1]]

    def predict_proba(self, images: Iterable[Image], *, threads: int | None = None) -> Floats:
        """Each image's probability of each of `classes_`."""
        return self._apply(images, threads)[0].reshape(-1, len(self._native.classes))

    def evaluate(self, folder: Path, *, seed: int = 0, threads: int | None = None) -> Evaluation:
        """Score the model on a folder with a subfolder for each class."""
        return Evaluation(*self._native.evaluate(folder, seed, thread_count(threads)))

    def save(self, path: Path) -> None:
        """Write the model file, which `schuss.load` and the command line read."""
        _native.write_file(path, self._native.to_bytes())

    def save_report(self, path: Path) -> None:
        """Write the report, one offline HTML file."""
        self._diagnosed().save_report(path)

    def _apply(self, images: Iterable[Image], threads: int | None) -> tuple[Floats, Array]:
        if isinstance(images, str | bytes | os.PathLike):
            raise TypeError("images is a list of images, even if there is only one")
        return self._native.predict([as_image(image) for image in images], thread_count(threads))

    def _diagnosed(self) -> Diagnosis:
        if self._diagnosis is None:
            raise AttributeError("a model file holds no summary or report: only a model that was just fitted has them")
        return self._diagnosis

    def __getstate__(self) -> tuple[bytes, Diagnosis | None]:
        return self._native.to_bytes(), self._diagnosis

    def __setstate__(self, state: tuple[bytes, Diagnosis | None]) -> None:
        self._native, self._diagnosis = _native.File(state[0]).image_model(), state[1]

    def __repr__(self) -> str:
        plain = f"<schuss.ImageModel of {len(self._native.classes)} classes>"
        return plain if self._diagnosis is None else repr(self._diagnosis)

    def _repr_html_(self) -> str | None:
        return None if self._diagnosis is None else self._diagnosis._repr_html_()


ImageModel.__module__ = "schuss"
