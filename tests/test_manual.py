"""The manual's Python snippets and commands run, its links lead somewhere, and its map names what exists."""

import inspect
import json
import operator
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import amounts, answers, run
from PIL import Image, ImageDraw
from scipy.io import wavfile

import schuss
from schuss._tables import ReadingOptions

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def snippets(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    """Its calls of schuss, but for the one that trains a reader for half an hour."""
    lines = [shlex.split(line, comments=True) for snippet in snippets(page, "sh") for line in snippet.splitlines()]
    return [words[1:] for words in lines if words[:1] == ["schuss"] and words[1:3] != ["ocr", "train"]]


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """A small file for each name that the manual uses."""
    folder, rng = tmp_path_factory.mktemp("manual"), np.random.default_rng(0)
    shutil.copytree(ROOT / "examples", folder / "examples")
    amounts(200).rename(columns={"y": "price"}).to_csv(folder / "houses.csv", index=False)
    clicks = answers(400).drop(columns="kind").rename(columns={"y": "clicked"})
    clicks.to_parquet(folder / "clicks.parquet")
    for name, part in [("clicks", clicks), ("january", clicks[:200]), ("february", clicks[200:])]:
        part.to_csv(folder / f"{name}.csv", index=False)

    user, film = np.divmod(rng.permutation(60 * 30)[:900], 30)
    ratings = pd.DataFrame({"user": user, "film": film, "stars": 2 + 2 * (user % 2 == film % 2)})
    ratings.to_csv(folder / "ratings.csv", index=False)
    ratings[:3].drop(columns="user").to_csv(folder / "mine.csv", index=False)
    titles = ["Toy Story (1995)", *(f"Film number {number} of the thirty" for number in range(29))]
    pd.DataFrame({"film": range(30), "title": titles}).to_csv(folder / "films.csv", index=False)

    for name, mix in [("left", [1, 0.5]), ("right", [0.4, 1])]:
        wavfile.write(
            folder / f"{name}.wav", 8000, (np.random.default_rng(1).laplace(size=(8000, 2)) @ mix / 20).astype("f4")
        )
    photo = Image.new("L", (200, 60), "white")
    ImageDraw.Draw(photo).text((10, 10), "Way out", font_size=30)
    pictures = {"photo.jpg": photo, "scans/1.png": photo, "new/0001.png": photo}
    for at in range(8):
        for name, shade in [("sound", 100), ("scratched", 150)]:
            pixels = Image.fromarray(rng.integers(shade, size=(8, 8), dtype=np.uint8))
            pictures |= {f"parts/{name}/{at}.png": pixels, f"later/{name}/{at}.png": pixels}
    for name, picture in pictures.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        picture.save(folder / name)
    return folder


@pytest.fixture
def files(originals):
    shutil.copytree(originals, ".", dirs_exist_ok=True)


def run_python(source):
    done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.stem)
def test_the_commands_of_a_page_succeed(page, files):
    for command in commands(page):
        run(*command)


@pytest.mark.parametrize("page", [page for page in PAGES if snippets(page, "python")], ids=lambda page: page.stem)
def test_the_python_of_a_page_runs(page, files):
    run_python("\n".join(snippets(page, "python")))


def test_the_notebook_runs(files, monkeypatch):
    monkeypatch.chdir("examples")
    cells = json.loads(Path("tour.ipynb").read_text())["cells"]
    run_python("\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], path


def test_the_map_of_the_course_names_what_exists():
    rust = "".join(path.read_text() for path in ROOT.glob("crates/*/src/**/*.rs"))
    rows = [
        row.split("|")[2:5] for row in (ROOT / "docs" / "course.md").read_text().splitlines() if row.startswith("| ")
    ]
    assert len(rows) > 60
    for in_rust, in_python, examples in ([re.findall(r"`([\w.:]+)`", cell) for cell in row] for row in rows):
        for name in in_rust:
            assert re.search(rf"\b(struct|enum|trait|fn|mod|as) {name.split('::')[-1]}\b", rust), name
        for name in in_python:
            assert operator.attrgetter(name.removeprefix("schuss."))(schuss)
        for name in examples:
            assert any((ROOT / "crates" / "schuss" / "examples").glob(f"{name}*")), name


@pytest.mark.parametrize(
    ("command", "function"),
    [
        ("fit", schuss.fit),
        ("cluster", schuss.find_clusters),
        ("anomalies", schuss.find_anomalies),
        ("reduce", schuss.reduce),
        ("separate", schuss.separate),
        ("recommend", schuss.recommend.fit),
    ],
)
def test_the_options_of_a_command_are_the_keywords_of_its_function(command, function):
    options = re.findall(r"^ +(?:-\w, )?--?([\w-]+)", run(command, "-h").stdout, re.MULTILINE)
    _, *keywords = inspect.signature(function).parameters
    if "reading" in keywords:
        keywords = [*keywords[:-1], *ReadingOptions.__annotations__]
    # Python's results have methods to save and to print them, and `separate --model` fits nothing.
    apart = {"out", "json", "quiet", "help", "no_header", *(["model"] if command == "separate" else [])}
    assert {option.replace("-", "_") for option in options} - apart == set(keywords) - apart


def subcommands(*command):
    listed = run(*command, "--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    names = [name for name in re.findall(r"^  (\w+)", listed, re.MULTILINE) if name != "help"]
    return [each for name in names for each in [(*command, name), *subcommands(*command, name)]]


def test_every_command_has_an_example_a_man_page_and_completions():
    run("man", "--out", "pages")
    scripts = [run("completions", shell).stdout for shell in ["bash", "zsh", "fish", "powershell", "elvish"]]
    every = subcommands()
    assert len(every) > 15
    for command in every:
        assert f"\n  schuss {' '.join(command)}" in run(*command, "--help").stdout.partition("Example")[2], command
        assert "Example" in Path("pages", "-".join(["schuss", *command]) + ".1").read_text()
        assert all(command[-1] in script for script in scripts)
    assert ".TH schuss 1" in run("man").stdout
    complete = scripts[0] + "COMP_WORDS=(schuss fit --eff) COMP_CWORD=2; _schuss schuss --eff fit; echo $COMPREPLY"
    assert subprocess.run(["bash"], input=complete, capture_output=True, text=True).stdout == "--effort\n"
