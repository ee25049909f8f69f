"""Reading text from Python, and ceiling analysis of any pipeline."""

import io
import pickle

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import schuss
from schuss.metrics import accuracy_score, mean_absolute_error


def test_every_form_of_an_image_gives_the_same_words(tmp_path):
    image = Image.new("RGB", (300, 80), "navy")
    ImageDraw.Draw(image).text((20, 20), "Platform 42", font=ImageFont.load_default(36), fill="yellow")
    image.save(path := tmp_path / "sign.png")
    reading = schuss.ocr.read(path)
    assert reading.text == "Platform 42" and [word.row for word in reading.words] == [0, 0]
    exif = Image.Exif()
    exif[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(turned := io.BytesIO(), "png", exif=exif)
    arrays = [np.asarray(image), np.asfortranarray(image), np.asarray(image.convert("RGBA"))]
    for form in [str(path), path.read_bytes(), image, Image.open(turned), *arrays]:
        assert schuss.ocr.read(form, threads=1).words == reading.words
    assert pickle.loads(pickle.dumps(schuss.ocr.Reader())).read(np.asarray(image.convert("L"))).text == "Platform 42"
    reading.draw(tmp_path / "boxes.png")
    assert Image.open(tmp_path / "boxes.png").size == image.size


@pytest.mark.parametrize(
    ("image", "error", "cause"),
    [
        (np.zeros((9, 9)), ValueError, "uint8"),
        (np.zeros((3, 9, 9), np.uint8), ValueError, "channels"),
        (np.zeros((0, 9), np.uint8), ValueError, "no pixels"),
        (b"GIF89a", ValueError, "no PNG or JPEG"),
        ("absent.png", FileNotFoundError, "absent.png"),
    ],
)
def test_what_is_no_image_is_refused(image, error, cause):
    with pytest.raises(error, match=cause):
        schuss.ocr.read(image)


def test_each_stage_is_credited_with_its_own_errors():
    x = np.arange(100)
    stages = {"a": lambda x: np.where(x < 10, -1, x), "b": lambda x: x, "c": lambda x: np.where(x < 35, -1, x)}
    found = schuss.ceiling(
        stages | {"c": lambda x: np.where(x >= 75, -1, x)}, x, dict.fromkeys(stages, x), accuracy_score
    )
    assert found.summary["score"] == 0.65 and found.gains == pytest.approx({"a": 0.1, "b": 0, "c": 0.25})
    assert "Work on c" in repr(found) and "accuracy_score" in found.plot()._repr_svg_()
    # A later stage that fails on the same cases hides what an earlier one could gain.
    assert schuss.ceiling(stages, x, dict.fromkeys(stages, x), accuracy_score).gains["a"] == 0


def test_a_loss_gains_by_falling():
    x = np.zeros(4)
    found = schuss.ceiling({"a": lambda x: x + 3, "b": lambda x: x + 1}, x, {"b": x, "a": x}, mean_absolute_error)
    assert found.gains == {"a": 3, "b": 1}
    with pytest.raises(ValueError, match="stages' names"):
        schuss.ceiling({"a": abs}, x, {"b": x}, mean_absolute_error)
