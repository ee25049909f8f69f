"""`schuss update`: online learning from files and streams."""

import io
import json
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import SCHUSS, amounts, answers, fit, predict, run, saved

import schuss

KINDS = [("sgd", amounts), ("sgd", answers), ("network", amounts), ("network", answers), ("bayes", answers)]


def update(table, *options, model="m.schuss"):
    return json.loads(run("update", model, saved(table, "more.csv"), "--json", *options).stdout)


def start(kind, table, *options):
    if kind == "cluster":
        run("cluster", saved(table.drop(columns="y")), "--clusters", 3, "--out", "m.schuss")
    else:
        fit(table, "--model", kind, "--effort", "quick", *options)


def with_newcomers(table):
    """Two new categories, which first come at rows 100 and 333."""
    table = table.copy()
    table.loc[100::7, "kind"], table.loc[333::11, "kind"] = "r", "s"
    return table


@pytest.mark.parametrize(("kind", "make"), [*KINDS, ("cluster", amounts)])
def test_two_runs_give_the_same_file_as_one(kind, make):
    start(kind, make(300))
    new, first = with_newcomers(make(700, seed=1)), Path("m.schuss").read_bytes()
    update(new, "--out", "one.schuss")
    assert Path("m.schuss").read_bytes() == first != Path("one.schuss").read_bytes()
    for cuts in ([1], [128], [101, 102, 340, 699]):
        shutil.copy("m.schuss", "parts.schuss")
        for begin, end in zip([0, *cuts], [*cuts, None], strict=True):
            update(new[begin:end], "--threads", 1 + begin % 2, model="parts.schuss")
        assert Path("parts.schuss").read_bytes() == Path("one.schuss").read_bytes(), cuts


def test_texts_and_polynomial_terms_are_updated_alike_in_two_runs():
    rng = np.random.default_rng(0)
    words = np.array([f"w{chr(97 + at % 26)}{chr(97 + at // 26)}x" for at in range(400)])
    texts = pd.DataFrame({"y": rng.choice(["no", "yes"], 500)})
    texts["note"] = [" ".join(rng.choice(words[150 * (y == "yes") :][:250], 12)) for y in texts.y]
    for kind, table, options in (
        ("bayes", texts, ()),
        ("sgd", texts, ()),
        ("cluster", texts, ()),
        ("sgd", amounts(500), ("--set", "degree=2")),
    ):
        start(kind, table[:300], *options)
        update(table[300:], "--out", "one.schuss")
        update(table[300:371])
        update(table[371:])
        assert Path("m.schuss").read_bytes() == Path("one.schuss").read_bytes(), kind


def test_rows_are_scored_before_they_are_learnt():
    start("sgd", amounts())
    new = amounts(64, seed=1).assign(y=lambda table: table.y + 10)
    errors = (predict(new).prediction - new.y) ** 2
    summary = update(new, "--window", 16)
    assert summary["loss"] == pytest.approx(errors.mean() ** 0.5)
    assert [own["rows"] for own in summary["history"]] == [16, 32, 64]
    assert summary["history"][1]["loss"] == pytest.approx(errors[16:32].mean() ** 0.5)
    assert summary["window_loss"] == pytest.approx(errors[48:].mean() ** 0.5)
    assert ((predict(new).prediction - new.y) ** 2).mean() < errors.mean() / 2


@pytest.mark.parametrize(("kind", "make"), KINDS)
def test_a_model_is_no_worse_for_one_row_or_for_many_like_its_own(kind, make):
    def loss():
        scores = json.loads(run("evaluate", "m.schuss", saved(make(3000, seed=2), "test.csv"), "--json").stdout)["test"]
        return scores.get("rmse") or scores["log_loss"]

    start(kind, make())
    before = loss()
    for rows in (1, 5000):
        update(make(rows, seed=rows + 2))
        assert loss() < (1.01 if rows == 1 else 1.1) * before


@pytest.mark.parametrize("kind", ["sgd", "network"])
def test_a_new_category_is_learnt_and_exported(kind):
    import onnxruntime

    start(kind, amounts())
    new = amounts(20_000, seed=1)
    new.loc[::3, "kind"], new.loc[::3, "y"] = "r", (2 * new.a - new.b - 5)[::3]
    summary = update(new)
    assert summary["new_categories"] == {"kind": ["r"]} and summary["window_loss"] < 1 < summary["history"][0]["loss"]
    done = run("predict", "m.schuss", saved(new[:300], "new.csv"), "--explain")
    found = pd.read_csv(io.StringIO(done.stdout))
    assert not done.stderr and (found.prediction - new.y[:300])[::3].abs().mean() < 0.4
    assert found.effect_kind[::3].mean() < -1
    run("export", "m.schuss", "--out", "m.onnx")
    session = onnxruntime.InferenceSession("m.onnx")
    given = {own.name: new[own.name][:300].to_numpy().reshape(-1, *own.shape[1:]) for own in session.get_inputs()}
    np.testing.assert_allclose(session.run(None, given)[0].ravel(), found.prediction, atol=1e-4)


def test_endless_new_categories_are_counted_as_typical_after_the_first():
    start("sgd", amounts())
    done = run("update", "m.schuss", saved(amounts(200).assign(kind=[f"k{at}" for at in range(200)])), "--json")
    assert json.loads(done.stdout)["new_categories"]["kind"] == [f"k{at}" for at in range(64)]
    assert '136 rows have a category in "kind" that training did not, such as "k64" on line 66' in done.stderr


def test_centres_are_the_means_of_all_their_rows():
    rng = np.random.default_rng(0)
    near = pd.DataFrame({"a": rng.normal(np.tile([0, 10], 200), 0.1), "b": rng.normal(np.tile([0, 10], 200), 0.1)})
    run("cluster", saved(near), "--clusters", 2, "--out", "m.schuss")
    before = predict(near).prediction
    assert update(near + 1)["metric"] == "distance"
    distances = predict(pd.DataFrame({"a": [0, 0.5, 1], "b": [0, 0.5, 1]})).distance
    assert distances[1] < distances[0] / 10 and distances[0] == pytest.approx(distances[2], rel=0.1)
    assert predict(near).prediction.equals(before)


def test_rows_without_a_known_answer_are_left_out_and_named():
    start("bayes", answers())
    new = answers(10, seed=1)
    new.loc[:6, "y"], new.loc[7, "y"] = "maybe", None
    done = run("update", "m.schuss", saved(new), "--json")
    assert (json.loads(done.stdout)["rows"], json.loads(done.stdout)["skipped"]) == (2, 8)
    assert (
        '7 rows were left out for having a label in "y" that the model lacks, such as "maybe" on line 2' in done.stderr
    )
    assert '1 row was left out for having no value for "y", as on line 9' in done.stderr


def test_a_failed_update_leaves_the_model_alone():
    start("sgd", amounts())
    before = Path("m.schuss").read_bytes()
    Path("ragged.csv").write_text(amounts(50).to_csv(index=False) + "1,2\n")
    for table, options, status, message in (
        ("ragged.csv", (), 1, "line 52 has 2 cells"),
        (amounts(5).drop(columns="y"), (), 1, 'no column "y"'),
        (amounts(5).assign(y=None), (), 1, "no row to learn from"),
        (amounts(0), (), 1, "no row"),
        (amounts(5), ("--set", "shuffle=true"), 2, "it can set rate,"),
        (amounts(5), ("--set", "rate=-1"), 2, "rate must be"),
    ):
        assert message in run("update", "m.schuss", saved(table, "more.csv"), *options, status=status).stderr
        assert Path("m.schuss").read_bytes() == before


def test_a_setting_lasts():
    start("sgd", amounts())
    before, far = predict(amounts(5)).prediction, amounts(100, seed=1).assign(y=100.0)
    update(far, "--set", "rate=1e-12")
    update(far)
    np.testing.assert_allclose(predict(amounts(5)).prediction, before, atol=1e-6)


@pytest.mark.parametrize("kind", ["linear", "boosting"])
def test_a_model_that_cannot_be_updated_says_which_can(kind):
    start(kind, amounts(200))
    said = run("update", "m.schuss", "data.csv", status=1).stderr
    assert f'{kind}", which cannot be updated' in said and "--model sgd, --model network or --model bayes" in said


def test_python_keeps_the_state_of_an_update():
    start("network", answers(300))
    new = answers(200, seed=1)
    update(new, "--out", "one.schuss")
    update(new[:90])
    schuss.load("m.schuss").save("m.schuss")
    update(new[90:])
    assert Path("m.schuss").read_bytes() == Path("one.schuss").read_bytes()


def test_a_stream_that_is_killed_leaves_a_checkpoint_to_go_on_from():
    start("sgd", amounts())
    new, first = amounts(500_000, seed=1), Path("m.schuss").read_bytes()
    update(new, "--out", "one.schuss")
    with subprocess.Popen(
        [SCHUSS, "update", "m.schuss", "-"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    ) as stream:
        stream.stdin.write(Path("more.csv").read_bytes()[:-100])
        stream.stdin.flush()
        for _ in range(600):
            if Path("m.schuss").read_bytes() != first:
                break
            time.sleep(0.1)
        stream.kill()
    learnt = json.loads(run("inspect", "m.schuss", "--json").stdout)["updated_rows"]
    assert 0 < learnt < len(new)
    run("update", "m.schuss", "-", input=new[learnt:].to_csv(index=False))
    assert Path("m.schuss").read_bytes() == Path("one.schuss").read_bytes()


def test_a_slow_stream_is_learnt_as_it_comes():
    def wait_for(rows):
        for _ in range(600):
            if json.loads(run("inspect", "m.schuss", "--json").stdout)["updated_rows"] == rows:
                return
            time.sleep(0.05)
        raise AssertionError(f"no checkpoint has {rows} rows")

    start("sgd", amounts())
    new = amounts(70, seed=1)
    new.loc[3, "kind"] = "two\nlines"
    update(new, "--out", "one.schuss")
    text = Path("more.csv").read_bytes()
    cut, command = text.index(b"lines"), [SCHUSS, "update", "m.schuss", "-", "--checkpoint", "0", "--quiet"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as stream:
        for piece, rows in ((text[:cut], 3), (text[cut:-3], 69), (text[-3:], 70)):
            stream.stdin.write(piece)
            wait_for(rows)
        said = stream.communicate(b"1,2\n")[1].decode()
    assert stream.returncode == 1 and "line 73 has 2 cells" in said and "up to line 72" in said
    assert Path("m.schuss").read_bytes() == Path("one.schuss").read_bytes()
