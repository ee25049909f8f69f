"""`schuss recommend` and `schuss suggest`, on logs whose tastes are known."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import findings, predict, run, saved

IDS = ("--user", "user", "--item", "item")
RATED = (*IDS, "--rating", "rating")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ratings(users=150, items=80):
    """Users and items of the same parity suit each other: such pairs are commoner, and get 4 and not 2, ± 0.5."""
    rng = np.random.default_rng(0)
    user, item = np.indices((users, items)).reshape(2, -1)
    suits = user % 2 == item % 2
    frame = pd.DataFrame(
        {"user": user, "item": item, "rating": (2 + 2 * suits + rng.normal(0, 0.5, len(user))).round(2)}
    )
    return frame[rng.random(len(frame)) < np.where(suits, 0.4, 0.15)].sample(frac=1, random_state=0)


def learn(table, *options):
    return json.loads(run("recommend", saved(table), *options, "--out", "m.schuss", "--json").stdout)


def suggest(*options, **reading):
    return pd.read_csv(io.StringIO(run("suggest", "m.schuss", *options).stdout), **reading)


def suited(top):
    return (top.user % 2 == top.item % 2).mean()


def test_ratings_are_predicted_down_to_their_noise_and_the_test_says_so():
    log = ratings()
    summary = learn(log[500:], *RATED)
    error = np.sqrt(np.mean((predict(log[:500]).prediction - log.rating[:500].to_numpy()) ** 2))
    low, high = summary["test_interval"]["rmse"]
    assert error < 0.57 and low - 0.04 < error < high + 0.04 and summary["bias_baseline"]["rmse"] > 0.95
    assert summary["test"].keys() == {"rmse", "mae", "precision", "recall", "ndcg", "coverage"}
    assert summary["test"]["ndcg"] > summary["popularity_baseline"]["ndcg"]
    assert summary["learning_curve"][0]["validation_loss"] > summary["learning_curve"][-1]["validation_loss"]
    assert json.loads(run("inspect", "m.schuss", "--json").stdout)["rows"] == len(log) - 500
    assert "recommender" in run("export", "m.schuss", status=1).stderr
    assert json.loads(run("evaluate", "m.schuss", saved(log[:500]), "--json").stdout)["test"]["rmse"] == pytest.approx(
        error
    )


@pytest.mark.parametrize("model", ["factors", "towers"])
@pytest.mark.parametrize("feedback", ["ratings", "likes", "implicit"])
def test_lists_are_full_suit_their_users_and_hold_nothing_that_they_have(feedback, model):
    log = ratings()
    log = log.assign(rating=1 * (log.rating > 3)) if feedback == "likes" else log
    assert learn(log, *(IDS if feedback == "implicit" else RATED), "--model", model)["feedback"] == feedback
    top = suggest("--all-users")
    assert list(top) == ["user", "rank", "item", "score"] and list(top["rank"]) == list(range(1, 11)) * 150
    assert top.merge(log).empty and suited(top) > 0.75 and (top.groupby("user").score.diff().dropna() <= 0).all()
    assert list(predict(top).prediction) == list(top.score)
    assert feedback != "likes" or top.score.between(0.5, 1).mean() > 0.95
    assert sorted(suggest("--user", 3, "-n", 1000).item) == sorted(set(range(80)) - set(log.item[log.user == 3]))
    similar = suggest("--like", 5, "-n", 5)
    assert (similar.item % 2 == 1).all() and list(similar.like) == [5] * 5 and 5 not in set(similar.item)

    own = pd.DataFrame({"item": [1, 3, 5, 7, 9, 11, 13, 999], "rating": 1 if feedback == "likes" else 4})
    done = run("suggest", "m.schuss", "--ratings", saved(own, "own.csv"))
    top = pd.read_csv(io.StringIO(done.stdout))
    assert len(top) == 10 and (top.item % 2).mean() >= 0.8 and top.merge(own).empty and '"999"' in done.stderr
    top = suggest("--ratings", saved(own.assign(user=3), "own.csv"), "-n", 1000)
    assert set(top.item) == set(range(80)) - set(own.item) - set(log.item[log.user == 3])


@pytest.mark.parametrize("model", ["factors", "towers"])
def test_newcomers_are_judged_by_their_features_and_said_to_be_unknown(model):
    log = ratings()
    users = saved(pd.DataFrame({"id": range(150), "camp": ["even", "odd"] * 75}), "users.csv")
    items = pd.DataFrame({"id": range(80), "title": [f"<b>Film {i}" for i in range(80)], "odd": [0, 1] * 40})
    cold = (log.user < 10) | (log.item < 10)
    summary = learn(log[~cold], *RATED, "--users", users, "--items", saved(items, "items.csv"), "--model", model)
    assert np.sqrt(np.mean((predict(log[cold]).prediction - log.rating[cold].to_numpy()) ** 2)) < 0.7
    assert summary["new_items"]["loss"] < 0.7 * summary["new_items"]["baseline"]
    assert all(f"an unknown {noun}" in run("predict", "m.schuss", "new.csv").stderr for noun in ("user", "item"))
    top = suggest("--all-users")
    assert top.user.nunique() == 150 and suited(top[top.user < 10]) > 0.95 and top.title.str.startswith("<b>").all()
    assert (suggest("--like", "<b>Film 3").item % 2 == 1).all()
    page = Path("m.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;Film" in page and "<b>" not in page and "Learning curve" in page


def test_strangers_get_means_or_popular_items():
    log = ratings()
    learn(log, *RATED)
    guesses = predict(pd.DataFrame({"user": ["who", "who", "1"], "item": ["what", "1", "what"]})).prediction
    assert np.abs(guesses - log.rating.mean()).max() < 0.6
    learn(log, *IDS)
    assert list(log.item.value_counts()[suggest("--user", "who").item]) == list(log.item.value_counts()[:10])
    assert '"who" is unknown' in run("suggest", "m.schuss", "--user", "who").stderr
    assert '"what" is unknown' in run("suggest", "m.schuss", "--like", "what", status=1).stderr


def test_ids_come_back_as_written():
    ids = ["007", "7", "7.0", "NA", "a", "A", "x,y", 'q"', "日本", "12345678901234567890123", "1e3", "null"]
    log = pd.DataFrame({"user": ids, "item": ids})
    learn(log, *IDS, "--items", saved(pd.DataFrame({"id": ids, "size": range(12)}), "items.csv"))
    top = suggest("--all-users", "-n", 99, dtype=str, keep_default_na=False)
    assert list(top.user.unique()) == ids and set(top.item) == set(ids) and len(top) == 12 * 11
    assert list(suggest("--ratings", "data.csv", "-n", 1, dtype=str, keep_default_na=False).user) == ids
    assert json.loads(run("suggest", "m.schuss", "--user", "007", "-n", 1, "--json").stdout)["rows"][0][:2] == [
        "007",
        1,
    ]
    assert run("predict", "m.schuss", "data.csv", "--keep", "user").stdout.startswith("user,prediction\n007,")


def test_the_latest_of_repeated_ratings_counts_and_clicks_add_up():
    log = pd.DataFrame({"user": "u", "item": ["a", "a", "a", "b"], "rating": [1, 5, 2, 0.5], "day": [1, 9, 3, 4]})
    for options, counted in [(RATED, 2), ((*RATED, "--time", "day"), 5), (IDS, 3), ((*IDS, "--count", "rating"), 8)]:
        summary = learn(log, *options)
        assert summary["examples"][0]["favourites"][0] == {"item": "a", "title": None, "score": counted}
        assert findings(summary, "duplicates") and findings(summary, "inconclusive") and "test" not in summary


@pytest.mark.parametrize("as_dates", [False, True])
def test_with_times_the_latest_pairs_are_the_test(as_dates):
    log = ratings().assign(when=lambda log: range(len(log)))
    log.loc[log.when >= len(log) - len(log) // 10, "rating"] += 10
    log = log.assign(when=pd.to_datetime(log.when, unit="h").dt.strftime("%d/%m/%Y %H:%M")) if as_dates else log
    summary = learn(log.sample(frac=1, random_state=1), *RATED, "--time", "when")
    assert summary["split"]["kind"] == "time" and 9.8 < summary["test"]["mae"] < 10.2


def test_noise_is_called_noise():
    log = ratings()
    assert findings(learn(log.assign(rating=np.random.default_rng(1).normal(size=len(log))), *RATED), "no_signal")


def test_faults_are_located_and_leave_no_model():
    Path("items.csv").write_text("id,size\n1,5\n2,6\n1,7\n")
    Path("others.csv").write_text("id,size\nx,5\ny,6\n")
    for last, options, words in [
        ("b,2,good,3", RATED, '"good" on line 4'),
        ("b,2,1e30,3", RATED, "line 4"),
        ("b,2,-1,3", (*IDS, "--count", "rating"), "line 4"),
        ("b,2,1,soon", (*RATED, "--time", "day"), '"soon" on line 4'),
        ("b,2,1,3", (*IDS, "--rating", "ratng"), 'did you mean "rating"'),
        ("b,2,4,3", RATED, "leave out --rating"),
        ("b,2,1,3", (*RATED, "--items", "items.csv"), "on line 2 and again on line 4"),
        ("b,2,1,3", (*RATED, "--items", "others.csv"), "none of the log's ids"),
    ]:
        Path("log.csv").write_text(f"user,item,rating,day\na,1,4,1\na,2,4,2\n{last}\n")
        assert words in run("recommend", "log.csv", *options, status=1).stderr
    assert not Path("log.schuss").exists()
    Path("log.csv").write_text("user,item,rating\na,1,4\na,2,\n,2,3\nb,1,2\n")
    assert findings(learn("log.csv", *RATED), "bad_cells")[0]["lines"] == [3, 4]
    run("suggest", "m.schuss", status=2)


def test_threads_change_nothing():
    files = []
    for threads in (1, 3):
        learn(ratings(400, 40), *RATED, "--threads", threads)
        files.append(Path("m.schuss").read_bytes())
    assert files[0] == files[1]


def test_on_movielens_star_wars_is_like_its_sequel(data):
    ids, titles = ("--user", "user", "--item", "movie"), data / "course" / "ex8_movie_titles.csv"
    summary = learn(data / "course" / "ex8_ratings.csv.gz", *ids, "--items", titles)
    assert summary["test"]["ndcg"] > 1.7 * summary["popularity_baseline"]["ndcg"]
    assert list(suggest("--like", "Star Wars (1977)", "-n", 1).title) == ["Return of the Jedi (1983)"]
