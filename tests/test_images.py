"""`schuss fit FOLDER`, on pictures of parts with and without faults."""

import base64
import io
import json
import pickle
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import PENGUINS, findings, run
from PIL import Image, ImageDraw

import schuss

QUICK = ("--effort", "quick", "--set", "views=4000", "--set", "side=24")
RELEASED = Path(__file__).with_name("saved_models") / "images" / "format1_images.schuss"
FAULTS = ["rusty", "scratched", "sound"]


def part(fault, rng):
    """A grainy plate. Rust is as bright as the metal, so only its colour shows it."""
    side = int(rng.integers(44, 52))
    image = Image.fromarray(rng.normal(128, 10, (side, side)).astype(np.uint8)).convert("RGB")
    x, y = rng.integers(4, 26, size=2)
    if fault == "rusty":
        ImageDraw.Draw(image).ellipse([x, y, x + 12, y + 12], fill=(190, 110, 60))
    elif fault == "scratched":
        ImageDraw.Draw(image).line([x, y, x + 14, y + rng.integers(14)], fill="white", width=2)
    return image


def folder(name="parts", each=50, faults=FAULTS, seed=0):
    rng = np.random.default_rng(seed)
    for fault in faults:
        Path(name, fault).mkdir(parents=True)
        for number in range(each):
            part(fault, rng).save(Path(name, fault, f"{number}.{'png' if number % 2 else 'JPG'}"))
    return name


def fit(*arguments):
    return json.loads(run("fit", *arguments, *QUICK, "--json").stdout)


def test_faults_anywhere_and_in_colour_are_learnt_and_new_images_are_classified():
    summary = fit(folder())
    assert (summary["classes"], summary["rows"], summary["split"]["test_rows"]) == (FAULTS, 150, 30)
    assert summary["test"]["accuracy"] > 0.9 and "24 × 24 pixels in colour" in summary["model"]  # noqa: RUF001

    found = pd.read_csv(io.StringIO(run("predict", "parts.schuss", folder("new", 10, seed=1)).stdout))
    assert list(found.columns) == ["image", "prediction", *(f"p_{fault}" for fault in FAULTS)]
    accuracy = np.mean(found.prediction == [Path(path).parent.name for path in found.image])
    assert accuracy > 0.9
    assert json.loads(run("evaluate", "parts.schuss", "new", "--json").stdout)["test"]["accuracy"] == pytest.approx(
        accuracy
    )
    page = re.sub(r"<style>.*?</style>|<[^>]*>", " ", Path("parts.html").read_text(), flags=re.DOTALL)
    assert "test images" in page and not re.findall(r".{30}\b(?:row|column)s?\b", page)
    assert "a classifier of images" in run("inspect", "parts.schuss").stdout

    model = pickle.loads(pickle.dumps(schuss.load("parts.schuss")))
    np.testing.assert_allclose(model.predict_proba(found.image), found.iloc[:, 2:], rtol=1e-12)
    png = found.image[found.image.str.endswith("png")].iloc[0]
    ways = model.predict_proba([png, Path(png).read_bytes(), Image.open(png), np.asarray(Image.open(png))])
    assert (ways == ways[0]).all()
    same = schuss.fit_images("parts", effort="quick", set={"views": 4000, "side": 24}, threads=1)
    same.save("same.schuss")
    assert same.summary == summary and Path("same.schuss").read_bytes() == Path("parts.schuss").read_bytes()

    Path("new/bad.png").write_bytes(b"")
    done = run("predict", "parts.schuss", "new", "--json", status=1)
    assert len(json.loads(done.stdout)["rows"]) == 30 and "bad.png" in done.stderr
    assert "is an input" in run("predict", "parts.schuss", "new", "--out", png, status=1).stderr


def test_the_report_shows_misfiled_images_and_names_what_was_left_out():
    rng, marked = np.random.default_rng(2), "<b id=mark>"
    folder(faults=["scratched", "sound"], each=60)
    for number in range(12):
        part("scratched", rng).save(f"parts/sound/{marked}{number}.png")
    shutil.copy("parts/sound/1.png", "parts/sound/copy.png")
    for name in ["sound/broken.png", "sound/notes.txt", "sound/.DS_Store", "sound/._1.png"]:
        Path("parts", name).write_bytes(b"\x89PNG\r\n\x1a\n")
    shutil.copy("parts/sound/1.png", "parts/loose.png")
    summary = fit("parts")
    said = " ".join(finding["message"] for finding in findings(summary, "reading"))
    assert all(name in said for name in ["broken.png", "notes.txt", "loose.png"]) and "DS_Store" not in said
    images = summary["details"]["images"]
    assert summary["rows"] == 133 and {"kind": "duplicates", "files": ["sound/copy.png"]} in images["named"]
    assert all(marked in wrong["file"] and wrong["predicted"] == "scratched" for wrong in images["worst"][:3])
    page = Path("parts.html").read_text()
    shown = [Image.open(io.BytesIO(base64.b64decode(data))) for data in re.findall(r'png;base64,([^"]+)', page)]
    assert len(shown) == len(images["worst"]) and np.asarray(shown[0]).max() > 190 and marked not in page


def test_a_test_folder_is_scored_whole_and_overlap_is_a_problem():
    shutil.copy(Path(folder(each=20), "rusty", "1.png"), Path(folder("new", 5, seed=1), "rusty", "seen.png"))
    summary = fit("parts", "--test", "new")
    assert (summary["split"]["kind"], summary["split"]["test_rows"]) == ("file", 16) and summary["test"][
        "accuracy"
    ] > 0.8
    assert [finding["severity"] for finding in findings(summary, "duplicates")] == ["problem"]


def test_wrong_use_is_explained():
    assert "--target" in run("fit", PENGUINS, status=2).stderr
    assert "two subfolders" in run("fit", folder("one", faults=["sound"]), status=1).stderr
    assert "no subfolder" in run("fit", "one/sound", status=1).stderr
    folder(each=5)
    for options in ["--model forest", "--group x", "--drop x", "--set side=1", "--set filers=8", "--metric rmse"]:
        run("fit", "parts", *options.split(), status=2)
    assert "--memory" in run("fit", folder("many", 60), "--memory", "16MiB", status=1).stderr
    assert "no class" in run("evaluate", RELEASED, folder("other", 2, ["bent"]), status=1).stderr


def test_a_released_classifier_still_tells_the_faults():
    rng = np.random.default_rng(5)
    assert schuss.load(RELEASED).predict([part(fault, rng) for fault in FAULTS * 3]).tolist() == FAULTS * 3
