"""Reading text beside Tesseract, and classifying MNIST from a folder.

    python bench/ocr.py --fonts FOLDER

FOLDER is what scripts/ocr-fonts makes. The pages are drawn by Pillow in its `test` fonts, from the prose of the
language reference that comes with Python. SCHUSS names the command; `tesseract` is found on PATH.
"""

import argparse
import csv
import gzip
import io
import json
import os
import re
import subprocess
import tempfile
import textwrap
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import pandas as pd
from application_tasks import DATA, Trial, Word, plate_similarity
from PIL import Image, ImageDraw, ImageFont

#: For each set, the page segmentation with which Tesseract does best.
LAYOUTS = {"pages": "6", "receipts": "6", "plates": "11"}


def draw_pages(fonts: Path, folder: Path) -> None:
    """A page for each font, at 20 to 44 pixels to the em: from a screen's size to 11 points at 300 dpi."""
    words = " ".join(re.findall(r"^[A-Za-z][\w ,.;()'-]{55,}$", "\n".join(topics.values()), re.MULTILINE | re.ASCII))
    lines, rows = iter(textwrap.wrap(words, 60)), []
    for number, path in enumerate(sorted(fonts.glob("test/*/*"))):
        size = 20 + 6 * (number % 5)
        font, page = ImageFont.truetype(path, size), Image.new("L", (42 * size, 32 * size), "white")
        for row in range(20):
            rows.append({"image": f"{number}.png", "text": next(lines)})
            ImageDraw.Draw(page).text((2 * size, (2 + 1.35 * row) * size), rows[-1]["text"], font=font)
        page.save(folder / f"{number}.png")
    pd.DataFrame(rows).to_csv(folder / "boxes.csv", index=False)


def by_schuss(paths: list[Path], method: str) -> list[list[Word]]:
    answer = json.loads(Trial(Path.cwd(), 0).schuss("ocr", "read", *paths, "--method", method, "--json"))
    return [image["words"] for image in answer["images"]]


def by_tesseract(paths: list[Path], layout: str) -> list[list[Word]]:
    """One process of one thread for each core, which is faster than its own threads. Each loads its model once."""

    def read(share: list[Path]) -> list[list[Word]]:
        command, listing = ["tesseract", "-", "-", "--psm", layout, "tsv"], "\n".join(map(str, share))
        alone = os.environ | {"OMP_THREAD_LIMIT": "1"}
        done = subprocess.run(command, input=listing, env=alone, capture_output=True, text=True, check=True)
        table = io.StringIO(done.stdout)
        words = pd.read_csv(table, sep="\t", quoting=csv.QUOTE_NONE, dtype={"text": str}, na_filter=False)
        words = words[words.text.str.strip() != ""].rename(columns={"left": "x", "top": "y"})
        return [words[words.page_num == page + 1].to_dict("records") for page in range(len(share))]

    cores = os.cpu_count() or 1
    with ThreadPoolExecutor(cores) as pool:
        shares = list(pool.map(read, [paths[first::cores] for first in range(cores)]))
    return [shares[number % cores][number // cores] for number in range(len(paths))]


def scored(name: str, found: list[list[Word]], truths: list[pd.DataFrame]) -> str:
    if name == "plates":
        best = np.array(list(map(plate_similarity, found, (dict(truth.iloc[0]) for truth in truths))))
        return f"{np.sum(best == 1)} of {len(best)} exact, similarity {best.mean():.3f}"
    # The receipts' labels are all in capitals.
    folded = str.upper if name == "receipts" else str
    shared = total = 0
    for words, truth in zip(found, truths, strict=True):
        read = Counter(folded(" ".join(word["text"] for word in words)).split())
        true = Counter(folded(" ".join(truth.text)).split())
        shared, total = shared + (read & true).total(), total + read.total() + true.total()
    return f"word F1 {2 * shared / total:.3f}"


def compare(name: str, folder: Path) -> None:
    boxes = pd.read_csv(folder / "boxes.csv", dtype={"text": str}, keep_default_na=False).groupby("image")
    paths, truths = [folder / image for image, _ in boxes], [truth for _, truth in boxes]
    readers = {
        "schuss": lambda: by_schuss(paths, "lines"),
        "schuss, by characters": lambda: by_schuss(paths, "characters"),
        "Tesseract": lambda: by_tesseract(paths, LAYOUTS[name]),
    }
    for reader, read in readers.items():
        seconds = []
        for _ in range(3):
            start, found = time.perf_counter(), read()
            seconds.append(time.perf_counter() - start)
        print(f"{name} ({len(paths)})  {reader:22} {scored(name, found, truths)}  {min(seconds):.2f} s", flush=True)


def write_digits(part: str, folder: Path) -> None:
    """The first 10,000 images of a part of MNIST, in a subfolder for each digit."""
    [images, labels] = (
        gzip.decompress(next((DATA / "images" / "mnist").glob(f"{part}-{kind}*")).read_bytes())
        for kind in ["images", "labels"]
    )
    pictures = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 28, 28)[:10_000]
    for number, (picture, digit) in enumerate(zip(pictures, labels[8:], strict=False)):
        (folder / str(digit)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(folder / str(digit) / f"{number}.png")


def digits(folder: Path, seed: int) -> None:
    for part in ["train", "t10k"]:
        write_digits(part, folder / part)
    trial = Trial(folder, seed)
    own, seconds = json.loads(trial.schuss("fit", "train", "--json"))["test"]["accuracy"], trial.seconds
    other = json.loads(trial.schuss("evaluate", "train.schuss", "t10k", "--json"))["test"]["accuracy"]
    print(f"MNIST  accuracy {own:.4f} on the images set aside, {other:.4f} on its own test set  {seconds:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="*", default=[*LAYOUTS, "mnist"], help="pages, receipts, plates or mnist")
    parser.add_argument("--fonts", type=Path, default=Path("fonts"))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in options.sets:
        with tempfile.TemporaryDirectory() as temporary:
            if name == "mnist":
                digits(Path(temporary), options.seed)
            elif name == "pages":
                draw_pages(options.fonts, Path(temporary))
                compare(name, Path(temporary))
            else:
                compare(name, DATA / "images" / name)


if __name__ == "__main__":
    main()
