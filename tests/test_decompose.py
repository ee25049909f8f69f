"""The commands `reduce` and `separate`."""

import json
import struct
import wave
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import PENGUINS, findings, predict, run, saved
from numpy.testing import assert_allclose
from scipy.io import wavfile


def reduce(table, *options):
    return json.loads(run("reduce", saved(table), "--out", "m.schuss", "--json", *options).stdout)


def measurements(rows=300):
    """Two lengths that nearly agree, in very different units and far from zero, and an unrelated weight."""
    size, noise, weight = np.random.default_rng(0).normal(size=(3, rows))
    return pd.DataFrame({"km": 1e-3 * size, "mm": 1e9 + 1e3 * (size + 0.05 * noise), "weight": weight})


def test_reduce_gives_the_components_of_the_standardised_columns():
    frame = measurements()
    summary = reduce(frame)
    left, values, _ = np.linalg.svd((frame - frame.mean()) / frame.std(ddof=0), full_matrices=False)
    assert_allclose(summary["variance_shares"], values**2 / (values**2).sum(), rtol=1e-6)
    assert {one["feature"] for one in summary["loadings"][0][:2]} == {"km", "mm"}
    found = predict(frame)
    assert list(found) == ["pc1", "pc2"]
    assert_allclose(found.abs(), np.abs(left * values)[:, :2], atol=1e-5)
    one = reduce(frame, "--variance", "0.5")
    assert one["components"] == 1 and one["columns_kept"][0]["column"] == "weight"


def test_the_colour_is_drawn_but_not_learnt_from():
    summary = reduce(PENGUINS, "--components", "2", "--colour", "species")
    assert [column["name"] for column in summary["columns"] if not column["used"]] == ["species"]
    page = Path("m.html").read_text(encoding="utf-8")
    assert "Gentoo" in page and "pc1, pc2 and pc3" in page and "<script" not in page and len(page) < 1e6
    assert list(predict(pd.read_csv(PENGUINS).drop(columns="species"))) == ["pc1", "pc2"]


def test_the_first_component_of_documents_tells_their_topics_apart():
    rng, topics = (
        np.random.default_rng(0),
        [[f"{topic}{a}{b}" for a in "abcdefghij" for b in "klmnopqrst"] for topic in ("goal", "bank")],
    )
    frame = pd.DataFrame({"text": [" ".join(rng.choice(topics[row % 2], 25)) for row in range(300)]})
    summary = reduce(frame)
    assert summary["components"] == 100 and "first 100" in findings(summary, "components")[0]["message"]
    assert abs(np.corrcoef(predict(frame).pc1, frame.index % 2)[0, 1]) > 0.99


def test_reduce_points_to_a_row_that_is_a_component_of_its_own():
    frame = measurements()
    frame.loc[40, "weight"] = 1000
    assert findings(reduce(frame), "components")[0]["lines"] == [42]


@pytest.mark.parametrize(
    "frame, options, status, cause",
    [
        (pd.DataFrame({"a": [1.5] * 9, "b": ["x"] * 9}), [], 1, "constant"),
        (measurements(), ["--components", "4"], 1, "at most 3"),
        (measurements(), ["--variance", "99"], 2, "at most 1"),
        (measurements(), ["--variance", "0.9", "--components", "2"], 2, "cannot be used with"),
        (measurements(), ["--colour", "wieght"], 1, '"weight"'),
    ],
)
def test_reduce_names_what_is_wrong(frame, options, status, cause):
    assert cause in run("reduce", saved(frame), *options, status=status).stderr
    assert not Path("data.schuss").exists()


RATE, LENGTH = 8000, 8001
TIME = np.arange(LENGTH) / RATE
SOURCES = np.c_[np.random.default_rng(0).laplace(size=LENGTH), np.sin(900 * TIME), (37 * TIME) % 1 - 0.5]
MIXES = SOURCES @ [[0.06, 0.03, 0.02], [0.1, 0.2, 0.1], [0.2, -0.1, 0.4]]


def write(name, samples, kind="i2", rate=RATE, extensible=False):
    """A WAV file of whole numbers or floats of so many bytes, with a chunk of odd length before its samples."""
    samples, size, coding = (
        np.ascontiguousarray(samples.reshape(len(samples), -1)),
        int(kind[1]),
        {"i": 1, "f": 3}[kind[0]],
    )
    whole = np.nan_to_num(samples * 2 ** (8 * size - 1) + 128 * (size == 1)).round().astype("<i8")
    data = (whole.view("u1").reshape(-1, 8)[:, :size] if coding == 1 else samples.astype(f"<{kind}")).tobytes()
    frame = samples.shape[1] * size
    header = struct.pack(
        "<HHIIHH", 0xFFFE if extensible else coding, samples.shape[1], rate, rate * frame, frame, 8 * size
    )
    if extensible:
        header += struct.pack("<HHIH", 22, 8 * size, 0, coding) + bytes.fromhex("000000001000800000aa00389b71")
    chunks = [(b"fmt ", header), (b"note", b"odd"), (b"data", data)]
    body = b"WAVE" + b"".join(tag + struct.pack("<I", len(part)) + part + bytes(len(part) % 2) for tag, part in chunks)
    Path(name).write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    return name


def separate(*arguments):
    return json.loads(run("separate", *arguments, "--out", "new/voices", "--json").stdout)


def assert_recovered(sources):
    files = [wavfile.read(path) for path in sorted(Path("new/voices").glob("*.wav"))]
    assert [(rate, samples.shape) for rate, samples in files] == [(RATE, (LENGTH,))] * sources.shape[1]
    found = np.array([x / (np.iinfo(x.dtype).max if x.dtype.kind == "i" else 1) for _, x in files])
    assert_allclose(np.abs(found).max(axis=1), 0.9, atol=1e-3)
    assert np.abs(np.corrcoef(sources.T, found)[: len(found), len(found) :]).max(axis=1).min() > 0.995


@pytest.mark.parametrize("extensible", [False, True])
@pytest.mark.parametrize("kind", ["i1", "i2", "i3", "i4", "f4", "f8"])
def test_separate_reads_each_sample_format(kind, extensible):
    assert separate(write("mix.wav", MIXES, kind, extensible=extensible))["findings"] == []
    assert_recovered(SOURCES)


def test_separate_takes_several_files_and_its_model_serves_again():
    names = [write("a.wav", MIXES[:, 0]), write("b.wav", MIXES[:, 1:])]
    summary = separate(*names)
    assert_recovered(SOURCES)
    found = np.array([wavfile.read(f"new/voices/{source['file']}")[1] for source in summary["sources"]]).T / 32768
    assert_allclose(found @ [source["mixing"] for source in summary["sources"]], MIXES - MIXES.mean(axis=0), atol=1e-4)
    assert Path("new/voices/unmixing.html").read_text(encoding="utf-8").count("<svg") == 6
    with wave.open("new/voices/source_1.wav") as file:
        assert file.getsampwidth() == 2
    run("separate", *names, "--model", "new/voices/unmixing.schuss", "--out", "again")
    assert Path("again/source_2.wav").read_bytes() == Path("new/voices/source_2.wav").read_bytes()
    refused = run("separate", "again/source_1.wav", "again/source_2.wav", "--out", "again", status=1)
    assert "is an input" in refused.stderr


@pytest.mark.parametrize("third, cause", [(0.0, "is silent"), (0.3, "copies of each other")])
def test_a_channel_that_adds_nothing_gets_a_note(third, cause):
    mixes = SOURCES[:, :2] @ [[0.06, 0.03], [0.1, 0.3]]
    [note] = separate(write("a.wav", mixes), write("b.wav", third * mixes[:, 0]))["findings"]
    assert note["severity"] == "note" and cause in note["message"] and "b.wav" in note["message"]
    assert_recovered(SOURCES[:, :2])


def test_separate_says_when_it_cannot_tell_sources_apart():
    noise = np.random.default_rng(1).normal(size=(LENGTH, 2))
    mixing = [[0.05, 0.03, 0.01], [0.02, 0.06, 0.03], [0.1, 0.05, 0.3]]
    summary = separate(write("noise.wav", np.c_[noise, SOURCES[:, 1]] @ mixing))
    assert findings(summary, "gaussian_sources") and sum(source["gaussian"] for source in summary["sources"]) == 2
    assert separate(write("one.wav", np.c_[noise[:, 0], SOURCES[:, :2]] @ mixing))["findings"] == []
    loud = separate(write("loud.wav", np.clip(6 * MIXES, -1, 1), "f4"))
    assert "clipped" in findings(loud, "unseparated")[-1]["message"]
    first, second = np.random.default_rng(2).laplace(size=(2, LENGTH))
    delayed = np.c_[first + 0.8 * np.roll(second, 16), second + 0.8 * np.roll(first, 16)]
    assert "2.0 ms" in findings(separate(write("room.wav", delayed / 20)), "unseparated")[0]["message"]


@pytest.mark.parametrize(
    "files, cause",
    [
        (lambda: [write("a.wav", MIXES[:, 0]), write("b.wav", MIXES[:, 1], rate=16000)], "different sample rates"),
        (lambda: [write("a.wav", MIXES[:, 0]), write("b.wav", MIXES[1:, 1])], "different lengths"),
        (lambda: [write("a.wav", MIXES[:, 0])], "only one channel"),
        (lambda: [write("a.wav", 0 * MIXES)], "are silent"),
        (lambda: [write("a.wav", MIXES[:, 0]), write("b.wav", -0.7 * MIXES[:, 0], "f4")], "copies of each other"),
        (lambda: [write("a.wav", MIXES[:5])], "too short"),
        (lambda: [write("a.wav", np.where(MIXES > 0.4, np.nan, MIXES), "f4")], "NaN"),
        (lambda: [write("a.wav", MIXES), "--sources", "4"], "there are 3 channels"),
        (lambda: [PENGUINS], "not an ordinary WAV"),
    ],
)
def test_separate_names_what_is_wrong(files, cause):
    assert cause in run("separate", *files(), "--out", "voices", status=1).stderr
    assert not Path("voices").exists()
