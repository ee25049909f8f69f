"""The command `cluster`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import findings, predict, run, saved
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score


def cluster(table, *options):
    return json.loads(run("cluster", saved(table), "--out", "m.schuss", "--json", *options).stdout)


def customers(rows=360):
    """Students, families and pensioners in the shares 3 : 2 : 1, and each row's segment."""
    rng, segment = np.random.default_rng(0), np.resize([0, 0, 0, 1, 1, 2], rows)
    frame = pd.DataFrame(
        {
            "customer": [f"C{number:05}" for number in range(rows)],
            "age": (np.array([22, 42, 70])[segment] + 2.5 * rng.normal(size=rows)).round(),
            "income": (np.array([12_000, 80_000, 35_000])[segment] + 4000 * rng.normal(size=rows)).round(),
            "plan": np.array(["prepaid", "family", "landline"])[segment],
            "town": rng.choice(["Graz", "Linz"], rows),
        }
    )
    frame.loc[::97, "income"] = np.nan
    return frame, segment


def articles(rows=240):
    rng, topic = np.random.default_rng(0), np.arange(rows) % 3
    own = [[f"{stem}{a}{b}" for a in "bcdfg" for b in "aeiou"] for stem in ("goal", "bank", "film")]
    common = [f"word{a}{b}" for a in "bcdfghjklm" for b in "aeiou"]
    texts = [" ".join(rng.permutation([*rng.choice(own[one], 8), *rng.choice(common, 16)])) for one in topic]
    return pd.DataFrame({"text": texts}), topic


def test_segments_are_counted_found_and_described():
    frame, segment = customers()
    summary = cluster(frame)
    assert summary["choice"]["suggested"] == 3 and summary["choice"]["verdict"] in ("clear", "likely")
    traits = [{found["label"] for found in one["traits"]} for one in summary["clusters"]]
    assert (
        traits[0] == {"low age", "low income", "plan: prepaid"}
        and "high income" in traits[1]
        and "high age" in traits[2]
    )
    assert findings(summary, "id")[0]["columns"] == ["customer"]

    found = predict(frame.drop(columns="customer"))
    assert list(found) == ["prediction", "distance"]
    assert [one["rows"] for one in summary["clusters"]] == np.bincount(found.prediction).tolist()
    # A gap counts as a typical income, which may draw its row to another segment.
    assert_array_equal(found.prediction[frame.income.notna()], segment[frame.income.notna()])
    assert summary["clusters"][0]["typical"][0]["line"] == found.distance[segment == 0].idxmin() + 2


def test_units_shifts_and_threads_change_nothing():
    frame, _ = customers()
    first, expected = cluster(frame, "--threads", "1"), predict(frame)
    assert cluster(frame, "--threads", "3") == first
    moved = frame.assign(age=frame.age + 1.7e9 + 0.5, income=frame.income / 1024)
    cluster(moved)
    assert_allclose(predict(moved), expected, atol=1e-5)


@pytest.mark.parametrize("shape", [lambda x: x, np.exp, np.round], ids=["normal", "skewed", "on a grid"])
def test_one_cloud_is_said_to_have_no_groups(shape):
    cloud = np.random.default_rng(1).normal(size=(500, 3)) @ [[1, 0.6, 0], [0, 0.8, 0.3], [0, 0, 1]]
    summary = cluster(pd.DataFrame(shape(cloud), columns=list("abc")), "--clusters", "4")
    assert summary["choice"]["verdict"] == "no_groups" and len(summary["clusters"]) == 4
    assert findings(summary, "no_groups")[0]["severity"] == "problem"


def test_topics_get_their_terms_and_typical_articles():
    frame, topic = articles()
    frame.loc[5, "text"] = "unheard of"
    summary = cluster(frame)
    assert summary["documents"] and summary["choice"]["verdict"] != "no_groups"
    assert sorted({term[:4] for term in one["terms"]}.pop() for one in summary["clusters"]) == ["bank", "film", "goal"]
    for one in summary["clusters"]:
        assert one["terms"][0][:4] in frame.text[one["typical"][0]["line"] - 2]
    found = predict(frame)
    assert adjusted_rand_score(np.delete(topic, 5), found.prediction.drop(5)) == 1
    assert found.distance.idxmax() == 5 and findings(summary, "inconclusive")[0]["lines"] == [7]


def test_news_falls_into_its_five_topics(data):
    news = pd.read_csv(data / "text" / "bbc_news.csv.gz")
    cluster(news[["text"]], "--clusters", "5")
    assert normalized_mutual_info_score(news.topic, predict(news).prediction) > 0.88


def test_the_page_and_the_terminal_keep_users_text_as_text():
    frame, _ = customers()
    frame = frame.rename(columns={"age": "<b>age</b>"}).replace({"family": "<script>\x1b[2J"})
    shown = run("cluster", saved(frame), "--out", "m.schuss").stdout
    assert "low <b>age</b>" in shown and "\x1b" not in shown
    page = Path("m.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;age" in page and "<b>age" not in page and "<script" not in page and page.count("<svg") == 3


@pytest.mark.parametrize(
    ("text", "options", "status", "cause"),
    [
        ("a,b\n" + "1,x\n" * 30, [], 1, "every column is constant"),
        ("a,b\n" + "1,x\n2,y\n" * 15, ["--clusters", "3"], 1, "only 2 distinct rows"),
        ("a,b\n1,x\n", [], 1, "at least two"),
        ("a,b\n" + "1,x\n2,y\n" * 15, ["--by", "text"], 1, "no text column"),
        ("a,b\n" + "1,x\n2,y\n" * 15, ["--clusters", "0"], 2, "--clusters"),
    ],
)
def test_what_cannot_be_clustered_is_refused_with_its_cause(text, options, status, cause):
    Path("data.csv").write_text(text)
    assert cause in run("cluster", "data.csv", *options, status=status).stderr
    assert not Path("data.schuss").exists()


@pytest.mark.parametrize(("rows", "options"), [(2, []), (7, []), (7, ["--clusters", "1"]), (7, ["--clusters", "7"])])
def test_a_few_rows_are_clustered_without_a_verdict(rows, options):
    frame = pd.DataFrame({"a": np.sqrt(np.arange(rows)) + 0.5})
    summary = cluster(frame, *options)
    assert summary["choice"]["verdict"] == "unknown"
    assert predict(frame).prediction.nunique() == len(summary["clusters"])
