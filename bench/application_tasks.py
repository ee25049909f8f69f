"""The tasks of applications.py. Each prepares its input, drives the product and scores what comes back."""

from __future__ import annotations

import gzip
import importlib
import io
import json
import os
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import combinations, permutations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.io import wavfile
from sklearn.metrics import normalized_mutual_info_score, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import KFold, train_test_split

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
TIMEOUT = 300  # Seconds for one command.
IDS = ["--user", "user", "--item", "item"]

Scores = dict[str, float]
Word = dict[str, Any]


class ProductError(Exception):
    """The product is missing, failed, or answered outside design/interface.md."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise ProductError(complaint)


@dataclass
class Trial:
    """One run of one task. `seconds` counts only the time spent in the product."""

    folder: Path
    seed: int
    seconds: float = 0.0

    @contextmanager
    def timed(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - start

    def schuss(self, *arguments: object) -> str:
        binary = shutil.which(os.environ.get("SCHUSS", "schuss"))
        if binary is None:
            raise ProductError("no schuss binary: set SCHUSS to its path")
        command = [os.path.abspath(binary), *map(str, arguments), "--seed", str(self.seed)]
        with self.timed():
            done = subprocess.run(
                command, cwd=self.folder, capture_output=True, encoding="utf-8", timeout=TIMEOUT, check=False
            )
        require(done.returncode == 0, f"{arguments[0]} exited with {done.returncode}: {done.stderr.strip()[-300:]}")
        return done.stdout

    def write(self, name: str, table: pd.DataFrame) -> str:
        table.to_csv(self.folder / name, index=False)
        return name

    def learn(self, command: str, table: pd.DataFrame, *options: object) -> None:
        self.schuss(command, self.write("train.csv", table), *options, "--out", "model.schuss")

    def predict(self, table: pd.DataFrame, column: str = "prediction") -> NDArray[np.float64]:
        output = self.schuss("predict", "model.schuss", self.write("new.csv", table))
        values: NDArray[np.float64] = pd.read_csv(io.StringIO(output))[column].to_numpy(float)
        require(len(values) == len(table) and np.isfinite(values).all(), f"predict: not one finite {column} per row")
        return values


def movielens(name: str) -> pd.DataFrame:
    return pd.read_csv(DATA / "ratings" / name, sep="\t", names=["user", "item", "rating"], usecols=[0, 1, 2])


def movielens_features() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Users by age, gender and occupation; films by year and genres. One film has no year."""
    folder = DATA / "ratings"
    users = pd.read_csv(folder / "u.user", sep="|", names=["user", "age", "gender", "occupation", "zip"])
    genres = list(pd.read_csv(folder / "u.genre", sep="|", header=None)[0])
    names = ["item", "title", "released", "video", "url", *genres]
    items = pd.read_csv(folder / "u.item", sep="|", names=names, encoding="latin-1")
    items["year"] = items["released"].str[-4:].astype("Int64")
    return users.drop(columns="zip"), items[["item", "year", *genres]]


def ratings(trial: Trial) -> Scores:
    """RMSE on the standard first split. 32 test rows name a film that training never saw."""
    train, test = movielens("u1.base"), movielens("u1.test")
    trial.learn("recommend", train, *IDS, "--rating", "rating")
    return {"rmse": root_mean_squared_error(test["rating"], trial.predict(test[["user", "item"]]))}


def top_n(trial: Trial) -> Scores:
    """The same split without its ratings: binary NDCG@10, averaged over the 459 users who have test rows."""
    train, test = movielens("u1.base")[["user", "item"]], movielens("u1.test")
    trial.learn("recommend", train, *IDS)
    top = pd.read_csv(io.StringIO(trial.schuss("suggest", "model.schuss", "--all-users", "-n", 10)))
    require(top.merge(train).empty, "suggest: offered an item that the user already has")
    require(not top.duplicated(["user", "item"]).any(), "suggest: offered an item twice")
    lists = top.sort_values("rank").groupby("user")["item"].agg(list)
    require(set(lists.index) == set(train["user"]) and set(map(len, lists)) == {10}, "suggest: not 10 for each user")
    gain = 1 / np.log2(np.arange(2, 12))
    wanted = test.groupby("user")["item"].agg(list)
    ndcg = [gain[np.isin(lists[user], items)].sum() / gain[: len(items)].sum() for user, items in wanted.items()]
    return {"ndcg": float(np.mean(ndcg))}


def cold_start(trial: Trial) -> Scores:
    """RMSE on films known only by their features. Three folds hold each film out once, which steadies the figure."""
    rows, (users, items) = movielens("u.data"), movielens_features()
    features = ["--users", trial.write("users.csv", users), "--items", trial.write("items.csv", items)]
    predictions = np.empty(len(rows))
    for _, fold in KFold(3, shuffle=True, random_state=trial.seed).split(items):
        cold = rows["item"].isin(items["item"].iloc[fold]).to_numpy()
        trial.learn("recommend", rows[~cold], *IDS, "--rating", "rating", *features, "--model", "towers")
        predictions[cold] = trial.predict(rows.loc[cold, ["user", "item"]])
    return {"rmse": root_mean_squared_error(rows["rating"], predictions)}


def anomalies(trial: Trial) -> Scores:
    """ROC AUC on a stratified 40% of each set, after learning from the rest, outliers included, without labels."""
    scores = {}
    for name in ("cardio", "mammography", "satellite", "thyroid"):
        rows = pd.read_csv(DATA / "anomaly" / f"{name}.csv")
        train, test = train_test_split(rows, test_size=0.4, stratify=rows["y"], random_state=trial.seed)
        trial.learn("anomalies", train.drop(columns="y"))
        scores[name] = roc_auc_score(test["y"], trial.predict(test.drop(columns="y"), "score"))
    return {"roc_auc": float(np.mean(list(scores.values()))), **scores}


def news(trial: Trial) -> Scores:
    """Normalised mutual information between five clusters of the shuffled articles and their topics."""
    rows = pd.read_csv(DATA / "text" / "bbc_news.csv.gz").sample(frac=1, random_state=trial.seed)
    articles = pd.DataFrame({"text": (rows["title"] + ". " + rows["text"]).str.split().str.join(" ")})
    trial.learn("cluster", articles, "--clusters", 5)
    clusters = trial.predict(articles).astype(int)
    require(len(set(clusters)) <= 5, "cluster: more than 5 clusters")
    return {"nmi": normalized_mutual_info_score(rows["topic"], clusters)}


def cocktail(trial: Trial) -> Scores:
    """|Correlation| of the worst recovered source, under the best one-to-one matching."""
    rates, sources = zip(*(wavfile.read(path) for path in sorted((DATA / "audio").glob("*.wav"))))
    candidates = np.random.default_rng(trial.seed).uniform(0.3, 1.0, (1000, 3, 3))
    mixes = next(matrix for matrix in candidates if np.linalg.cond(matrix) < 20) @ np.array(sources)
    names = [f"mix_{number}.wav" for number in (1, 2, 3)]
    for name, mix in zip(names, mixes * 30_000 / np.abs(mixes).max()):
        wavfile.write(trial.folder / name, rates[0], mix.round().astype(np.int16))
    trial.schuss("separate", *names, "--out", "separated")
    found = [wavfile.read(trial.folder / "separated" / f"source_{number}.wav")[1] for number in (1, 2, 3)]
    match = np.nan_to_num(np.abs(np.corrcoef(sources, found)[:3, 3:]))
    return {"correlation": max(match[range(3), order].min() for order in permutations(range(3)))}


def mnist(part: str) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    def read(name: str, header: int) -> NDArray[np.uint8]:
        packed = (DATA / "images" / "mnist" / f"{part}-{name}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header).copy()

    return (read("images-idx3", 16).reshape(-1, 784) / 255).astype(np.float32), read("labels-idx1", 8)


def digits(trial: Trial) -> Scores:
    """MNIST test accuracy of a 784-256-10 network after 15 epochs of Adam on float32 pixels. Only fit is timed."""
    network = importlib.import_module("schuss.neural_network").MLPClassifier
    model = network(hidden_layer_sizes=(256,), batch_size=128, max_iter=15, random_state=trial.seed)
    train, (pixels, labels) = mnist("train"), mnist("t10k")
    with trial.timed():
        model.fit(*train)
    return {"accuracy": float(np.mean(model.predict(pixels) == labels))}


def read_images(trial: Trial, name: str) -> list[tuple[list[Word], pd.DataFrame]]:
    """For each image, the words read and its true boxes. The product gets copies, away from the labels."""
    folder = DATA / "images" / name
    boxes = pd.read_csv(folder / "boxes.csv", dtype={"text": str}, keep_default_na=False)
    images = sorted(set(boxes["image"]))
    for image in images:
        shutil.copy(folder / image, trial.folder)
    answer = json.loads(trial.schuss("ocr", "read", *images, "--json"))
    words = {Path(image["path"]).name: image["words"] for image in answer["images"]}
    require(sorted(words) == images, "ocr read: not one entry per image")
    return [(words[image], boxes[boxes["image"] == image]) for image in images]


def receipts(trial: Trial) -> Scores:
    """F1 of each scan's bag of words, pooled over the scans. Case is ignored; punctuation counts."""
    shared = total = 0
    for words, boxes in read_images(trial, "receipts"):
        read = Counter(" ".join(word["text"] for word in words).upper().split())
        true = Counter(" ".join(boxes["text"]).upper().split())
        shared += (read & true).total()
        total += read.total() + true.total()
    return {"f1": 2 * shared / total}


def plate_text(text: str) -> str:
    """Case, spaces and dashes do not count. Nor does O against 0, which the labels themselves confuse."""
    return "".join(text.upper().split()).replace("-", "").replace("O", "0")


def plate_similarity(words: list[Word], plate: Word) -> float:
    """The best difflib ratio of any run of neighbouring words, left to right, whose centres lie on the plate."""
    on_plate = [
        plate_text(word["text"])
        for word in sorted(words, key=lambda word: word["x"])
        if 0 <= word["x"] + word["width"] / 2 - plate["x"] <= plate["width"]
        and 0 <= word["y"] + word["height"] / 2 - plate["y"] <= plate["height"]
    ]
    runs = ("".join(on_plate[start:end]) for start, end in combinations(range(len(on_plate) + 1), 2))
    return max((SequenceMatcher(None, run, plate_text(plate["text"])).ratio() for run in runs), default=0.0)


def plates(trial: Trial) -> Scores:
    """The share of plates read exactly, and their mean similarity. Other text in the scene costs nothing."""
    best = np.array([plate_similarity(words, dict(boxes.iloc[0])) for words, boxes in read_images(trial, "plates")])
    return {"exact": float(np.mean(best == 1)), "similarity": float(best.mean())}


def control(trial: Trial, name: str, steps: int) -> Scores:
    """Mean return of 20 greedy episodes from unseen starts, after DQN with default settings. Only fit is timed."""
    agent = importlib.import_module("schuss.rl").DQN(random_state=trial.seed)
    gymnasium = importlib.import_module("gymnasium")
    practice = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make(name), buffer_length=steps)
    practice.reset(seed=trial.seed)
    with trial.timed():
        agent.fit(practice, steps=steps)
    require(sum(practice.length_queue) <= steps * 1.02, f"DQN: took more than {steps} steps")
    exam, total = gymnasium.make(name), 0.0
    for start in np.random.default_rng(trial.seed).integers(2**31, size=20):
        observation, over = exam.reset(seed=int(start))[0], False
        while not over:
            observation, reward, ended, cut_short, _ = exam.step(int(agent.predict(observation)))
            total, over = total + float(reward), ended or cut_short
    return {"return": total / 20}


TASKS: dict[str, Callable[[Trial], Scores]] = {
    "ratings": ratings,
    "top-n": top_n,
    "cold-start": cold_start,
    "anomalies": anomalies,
    "news": news,
    "cocktail": cocktail,
    "digits": digits,
    "receipts": receipts,
    "plates": plates,
    "cartpole": lambda trial: control(trial, "CartPole-v1", 50_000),
    "lunar-lander": lambda trial: control(trial, "LunarLander-v3", 300_000),
}
