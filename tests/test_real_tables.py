"""The main job on real files as they are, with no option but the target."""

import pytest
from command import findings, fit, predict

# File, target, rows, id columns, and a score that any good model reaches.
TABLES = [
    ("titanic.csv", "Survived", 891, ["PassengerId"], "accuracy", 0.75),
    ("AmesHousing.tsv", "SalePrice", 2930, ["Order", "PID"], "r2", 0.85),
    ("california_housing.csv", "median_house_value", 20640, [], "r2", 0.8),
    ("Telco-Customer-Churn.csv", "Churn", 7043, ["customerID"], "roc_auc", 0.8),
    ("bank.csv", "y", 4521, [], "roc_auc", 0.85),
    ("winequality-white.csv", "quality", 4898, [], "r2", 0.3),
]


@pytest.mark.parametrize("name, target, rows, ids, metric, least", TABLES, ids=[table[0] for table in TABLES])
def test_fit_then_predict(data, name, target, rows, ids, metric, least):
    summary = fit(data / "tables" / name, target=target)
    assert summary["rows"] == rows == len(predict(data / "tables" / name))
    assert [column["name"] for column in summary["columns"] if column["kind"] == "id"] == ids
    assert summary["test"][metric] > least
    assert [finding for finding in summary["findings"] if finding["severity"] == "problem"] == []


def test_the_bike_counts_are_given_away_and_drift(data):
    summary = fit(data / "tables" / "bike_hour.csv", target="cnt")
    first = summary["findings"][0]
    assert (first["kind"], first["columns"]) == ("leak", ["casual", "registered"])
    assert summary["split"]["kind"] == "time" and first["test_without"]["rmse"] > 50
    assert len(predict(data / "tables" / "bike_hour.csv")) == 17379


def test_the_length_of_a_call_dominates_the_bank_table(data):
    summary = fit(data / "tables" / "bank-additional-full.csv")
    assert findings(summary, "dominant_column")[0]["columns"] == ["duration"]


@pytest.mark.parametrize(
    "name, target, metric, least",
    [("SMSSpamCollection.tsv", "column_1", "f1", 0.93), ("bbc_news.csv.gz", "topic", "accuracy", 0.95)],
)
def test_text(data, name, target, metric, least):
    assert fit(data / "text" / name, target=target)["test"][metric] > least
