"""`schuss ocr`, on pictures that Pillow draws in its own font, which no reader was trained on."""

import io
import json
import shutil
import struct
import subprocess
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import SCHUSS, run
from PIL import Image, ImageDraw, ImageFilter, ImageFont

import schuss

ROWS = ["The quick brown fox jumps over", "a lazy dog, on 14/03/2021 (noon).", "Total: $1,250.75 for 36 boxes"]
BUILT_IN = Path(__file__).resolve().parents[1] / "crates" / "ocr" / "reader.schuss"
RELEASED = Path(__file__).with_name("saved_models") / "images" / "format1_reader.schuss"


def page(rows=ROWS, size=28):
    image = Image.new("L", (20 * size, (2 * len(rows) + 3) * size), "white")
    for number, row in enumerate(rows):
        ImageDraw.Draw(image).text((size, (2 * number + 2) * size), row, font=ImageFont.load_default(size))
    return image


def words(image, *options, name="page.png", **saving):
    image.save(name, **saving)
    [entry] = json.loads(run("ocr", "read", name, "--json", *options).stdout)["images"]
    return entry["words"]


def f1(found, rows=ROWS):
    read, true = Counter(word["text"] for word in found), Counter(" ".join(rows).split())
    return 2 * (read & true).total() / (read.total() + true.total())


@pytest.fixture
def fonts():
    Path("fonts").mkdir()
    Path("fonts/one.ttf").write_bytes(ImageFont.load_default(20).font_bytes)
    Path("fonts/broken.otf").write_bytes(b"OTTO" + bytes(100))
    return "fonts"


def test_text_comes_in_reading_order_and_each_box_lies_on_its_word():
    found = words(page(), "--draw", "boxes")
    assert run("ocr", "read", "page.png").stdout.splitlines() == ROWS
    font, boxes = ImageFont.load_default(28), iter(found)
    for number, row in enumerate(ROWS):
        for at, text in enumerate(row.split()):
            left, top = 28 + font.getlength("".join(f"{before} " for before in row.split()[:at])), 56 * (number + 1)
            word, true = next(boxes), np.add(font.getbbox(text), [left, top] * 2)
            assert (word["text"], word["row"]) == (text, number) and 0 < word["confidence"] <= 1
            box = [word["x"], word["y"], word["x"] + word["width"], word["y"] + word["height"]]
            np.testing.assert_allclose(box, true, atol=10)
    drawn = np.asarray(Image.open("boxes/page.boxes.png")).astype(int)
    assert np.ptp(drawn[found[0]["y"] - 1, found[0]["x"] + 5]) > 100 and np.ptp(drawn[5, 5]) == 0


def lit_unevenly(image):
    light = np.linspace(0.25, 1, image.width) * np.where(np.arange(image.height) > 130, 0.6, 1)[:, None]
    noise = np.random.default_rng(0).normal(0, 3, light.shape)
    return Image.fromarray(((np.asarray(image) * 0.7 + 60) * light + noise).clip(0, 255).astype(np.uint8))


def on_nothing(shade):
    def ink(image):
        return Image.merge("LA", [Image.new("L", image.size, shade), image.point(lambda value: 255 - value)])

    return ink


CHANGES = {
    "light on dark": lambda image: image.point(lambda value: 255 - value),
    "uneven light": lit_unevenly,
    "turned left": lambda image: image.rotate(8, Image.BICUBIC, expand=True, fillcolor=255),
    "turned right": lambda image: image.rotate(-4, Image.BICUBIC, expand=True, fillcolor=255),
    "blurred": lambda image: image.filter(ImageFilter.GaussianBlur(1.2)),
    "small": lambda _: page(size=14),
    "huge": lambda _: page(size=150),
    "cropped to the ink": lambda image: image.crop(image.point(lambda value: 255 - value).getbbox()),
    "black on nothing": on_nothing(0),
    "white on nothing": on_nothing(255),
    "16 bits": lambda image: Image.fromarray(np.asarray(image).astype(np.uint16) * 257),
    "1 bit": lambda image: image.point(lambda value: 255 * (value > 140)).convert("1"),
    "palette": lambda image: image.convert("RGB").quantize(16),
}


@pytest.mark.parametrize("change", CHANGES)
def test_ordinary_pictures_are_read(change):
    found = words(CHANGES[change](page()))
    assert f1(found) > 0.85 and found[-1]["row"] == 2


@pytest.mark.parametrize(
    ("orientation", "turn"), [(1, None), (2, "FLIP_LEFT_RIGHT"), (3, "ROTATE_180"), (6, "ROTATE_90"), (8, "ROTATE_270")]
)
def test_a_photograph_is_turned_as_its_exif_says(orientation, turn):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = page().transpose(Image.Transpose[turn]) if turn else page()
    found = words(
        stored.convert("CMYK" if orientation == 1 else "RGB"), name="a.jpg", exif=exif, progressive=bool(turn)
    )
    assert f1(found) > 0.9 and abs(found[0]["x"] - 28) < 10


def test_the_courses_three_stages_read_too():
    assert f1(words(page(), "--method", "characters")) > 0.7


def test_pictures_without_text_give_no_words():
    from sklearn.datasets import load_sample_images

    rng, (y, x) = np.random.default_rng(0), np.mgrid[:300, :400]
    arrays = [
        rng.integers(256, size=(300, 400)),
        255 * (x // 6 % 2),
        255 * ((x // 12 + y // 12) % 2),
        0 * x,
        x[:1, :1],
        x[:2],
    ]
    for array in [*arrays, x[:, :3], *load_sample_images().images]:
        assert words(Image.fromarray(array.astype(np.uint8))) == []
    assert run("ocr", "read", "page.png").stdout == ""


def test_bad_images_are_named_and_the_others_still_read():
    page().save("good.jpg"), page().save("good.png")
    jpeg, png = Path("good.jpg").read_bytes(), Path("good.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 29_000, 29_000) + png[24:29]
    bad = {
        "cut.jpg": (jpeg[: len(jpeg) // 2], "damaged"),
        "cut.png": (png[: len(png) // 2], "damaged"),
        "huge.png": (png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:], "120 megapixels"),
        "empty.png": (b"", "no PNG or JPEG"),
        "text.jpg": (b"a,b\n1,2\n", "no PNG or JPEG"),
    }
    for name, (content, _) in bad.items():
        Path(name).write_bytes(content)
    Path("misnamed.png").write_bytes(jpeg + b"what a phone appends")
    done = run("ocr", "read", *bad, "absent.png", "misnamed.png", "--json", status=1)
    *failed, absent, good = json.loads(done.stdout)["images"]
    for entry, (name, (_, cause)) in zip(failed, bad.items(), strict=True):
        assert entry["words"] == [] and cause in entry["error"] and f"error: {name}: " in done.stderr
    assert "cannot read absent.png" in absent["error"] and f1(good["words"]) > 0.9
    assert "6 of the 7 images" in done.stderr
    assert ROWS[0] in run("ocr", "read", "cut.png", "good.png", status=1).stdout


def test_no_change_of_a_files_bytes_crashes_the_reader():
    rng, names = np.random.default_rng(0), []
    for ending in ["png", "jpeg"]:
        page(ROWS[:1], 12).save(file := io.BytesIO(), ending)
        for number in range(60):
            content = np.frombuffer(file.getvalue(), np.uint8).copy()
            content[rng.integers(len(content) if number % 2 else 150, size=3)] = rng.choice([0, 255, 1, 217], 3)
            names.append(f"{number}.{ending}")
            content.tofile(names[-1])
    assert len(json.loads(run("ocr", "read", *names, "--json", status=1).stdout)["images"]) == 120


def test_folders_pipes_and_threads_give_the_same_words_and_no_input_is_overwritten():
    expected = words(page())
    for folder in ["scans/a", "scans/b"]:
        Path(folder).mkdir(parents=True)
        shutil.copy("page.png", folder)
    found = json.loads(run("ocr", "read", "scans", "--json", "--threads", 5, "--draw", "out").stdout)["images"]
    assert [entry["words"] for entry in found] == [expected] * 2
    assert sorted(path.name for path in Path("out").iterdir()) == ["page.2.boxes.png", "page.boxes.png"]
    assert "is an input" in run("ocr", "read", "page.png", "out", "--draw", "out", status=1).stderr
    piped = subprocess.run([SCHUSS, "ocr", "read", "-"], input=Path("page.png").read_bytes(), capture_output=True)
    assert piped.stdout.decode().splitlines() == ROWS
    with open("/dev/full", "w") as full:
        assert subprocess.run([SCHUSS, "ocr", "read", "page.png"], stdout=full, stderr=full).returncode == 1


def test_the_ceiling_of_generated_pages(fonts):
    run("ocr", "pages", fonts, "--out", "pages", "--count", 6)
    assert "not empty" in run("ocr", "pages", fonts, "--out", "pages", status=2).stderr
    by_characters = json.loads(run("ocr", "ceiling", "pages", "--method", "characters", "--json").stdout)
    assert [row["stage"] for row in by_characters["stages"]] == ["detection", "segmentation", "recognition"]
    assert by_characters["score"] + sum(row["gain"] for row in by_characters["stages"]) == pytest.approx(1)

    labels = pd.read_csv("pages/boxes.csv", dtype=str, keep_default_na=False)
    shared = total = 0
    for entry in json.loads(run("ocr", "read", "pages", "--json").stdout)["images"]:
        true = Counter(" ".join(labels.text[labels.image == Path(entry["path"]).name]).upper().split())
        read = Counter(word["text"].upper() for word in entry["words"])
        shared, total = shared + (true & read).total(), total + true.total() + read.total()
    by_lines = json.loads(run("ocr", "ceiling", "pages", "--json", "--plot", "ceiling.svg").stdout)
    assert by_lines["score"] == pytest.approx(2 * shared / total) and by_lines["stages"][0]["score"] > 0.8
    assert by_lines["score"] > by_characters["score"] and "reading" in Path("ceiling.svg").read_text()
    assert schuss.ocr.Reader().ceiling("pages").summary == by_lines

    labels.assign(height=["0", *labels.height[1:]]).to_csv("pages/boxes.csv", index=False)
    assert "boxes.csv, line 2: the box is empty" in run("ocr", "ceiling", "pages", status=1).stderr
    labels.drop(columns="text").to_csv("pages/boxes.csv", index=False)
    assert "text" in run("ocr", "ceiling", "pages", status=1).stderr


def test_training_lowers_every_loss_and_repeats_on_any_number_of_threads(fonts):
    options = ["ocr", "train", fonts, "--json", "--length"]
    summary = json.loads(run(*options, 0.002).stdout)
    assert (
        summary["fonts"] == 1 and len(summary["stages"]) == 4 and "Learning curves" in Path("reader.html").read_text()
    )
    assert all(stage["losses"][-1] < 0.95 * stage["losses"][0] for stage in summary["stages"])
    for threads in [1, 3]:
        run(*options, 0.0001, "--threads", threads, "--out", f"{threads}.schuss")
    assert Path("1.schuss").read_bytes() == Path("3.schuss").read_bytes()
    assert "holds no font" in run("ocr", "train", Path(__file__).parent, status=1).stderr
    assert "length" in run(*options, 0, status=2).stderr


def test_labelled_crops_teach_what_no_font_shows(fonts):
    Path("crops").mkdir()
    image = page(["Z4K 7F2"]).transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    image.save("crops/a.png")
    left, top, right, bottom = image.point(lambda value: 255 - value).getbbox()
    box = f"{left},{top - 2},{right - left},{bottom - top + 4}"
    Path("crops/boxes.csv").write_text(f"\ufeffimage,x,y,width,height,text\r\na.png,{box},Z4K 7F2\r\n")
    assert f1(words(image), ["Z4K 7F2"]) == 0
    run("ocr", "train", fonts, "--from", "built-in", "--crops", "crops", "--stage", "reading", "--length", 0.005)
    assert f1(words(image, "--model", "reader.schuss"), ["Z4K 7F2"]) == 1
    assert f1(words(page(), "--model", "reader.schuss")) > 0.9


def test_the_built_in_reader_is_small_and_a_released_one_still_reads():
    assert BUILT_IN.stat().st_size < 2_000_000
    assert f1(words(page(), "--model", RELEASED)) == 1
    assert schuss.load(RELEASED).read("page.png").text.splitlines() == ROWS
    assert "a reader of text" in run("inspect", RELEASED).stdout
    assert "schuss ocr read" in run("predict", RELEASED, "page.png", status=1).stderr
    other = RELEASED.with_name("format1_images.schuss")
    assert "no reader of text" in run("ocr", "read", "page.png", "--model", other, status=1).stderr
