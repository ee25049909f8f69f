import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn import linear_model, model_selection, pipeline, preprocessing, svm
from sklearn import tree as their_tree

import schuss
from schuss import plot

SVG = "{http://www.w3.org/2000/svg}"
X = np.array([[-3.0, -2], [-1, 0], [-4, 2], [1, 0], [4, -2], [3, 2]])
Y = np.array(["<left>"] * 3 + ["R&D"] * 3)


def elements(drawing, tag, colour=None):
    found = ElementTree.fromstring(drawing._repr_svg_()).iter(SVG + tag)
    return [element for element in found if colour in (None, element.get("class"))]


def texts(drawing):
    return [element.text for element in elements(drawing, "text")]


def corners(path):
    return np.array(re.findall(r"[-\d.]+", path.get("d")), float).reshape(-1, 2)


def bowl(theta):
    return 1 + theta @ theta / 2, theta


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "estimator",
    [
        schuss.svm.SVC(kernel="linear", C=100),
        svm.SVC(kernel="linear", C=100),
        pipeline.make_pipeline(preprocessing.StandardScaler(), svm.SVC(kernel="linear", C=100)),
    ],
)
def test_margins_of_any_estimator_pass_through_its_support_vectors(estimator, frame):
    data = frame({"width": X[:, 0], "height": X[:, 1]})
    drawing = plot.margins(estimator.fit(data, Y), data, Y)
    assert {"<left>", "R&D", "width", "height"} <= set(texts(drawing))
    left, right = sorted(float(ring.get("cx")) for ring in elements(drawing, "g", "black")[0])
    boundary, margins = (corners(path)[:, 0] for path in elements(drawing, "path", "black")[:2])
    assert np.abs(boundary - (left + right) / 2).max() < 0.6
    assert np.minimum(np.abs(margins - left), np.abs(margins - right)).max() < 0.6


def test_a_boundary_needs_only_predict():
    class Rule:
        def predict(self, points):
            return ["R&D" if x > 0 else "<left>" for x, _ in points]

    drawing = plot.boundary(Rule(), X.tolist(), list(Y))
    (zero, *_) = (
        label for label in elements(drawing, "text") if label.text == "0" and label.get("text-anchor") == "middle"
    )
    assert np.abs(corners(elements(drawing, "path", "black")[0])[:, 0] - float(zero.get("x"))).max() < 0.3


def test_fits_take_their_names_from_the_data():
    data = pd.DataFrame({"area": [1.0, 2, 3, 4], "price": [1.0, 4, 9, 16]})
    x, y = data[["area"]], data["price"]
    fits = {"ours": schuss.linear_model.Ridge().fit(x, y), "theirs": linear_model.Ridge().fit(x, y)}
    drawing = plot.fit(fits, x, y)
    assert {"area", "price", "ours", "theirs"} <= set(texts(drawing))
    assert np.allclose(*(corners(elements(drawing, "path", colour)[0]) for colour in ("orange", "green")), atol=0.11)
    assert "probability" in texts(plot.fit(linear_model.LogisticRegression().fit(X[:, :1], Y), X[:, :1], Y))


def test_residuals_give_the_estimator_the_callers_own_data():
    class Doubler:
        def predict(self, given):
            assert given is data
            return 2 * X[:, 0]

    data = scipy.sparse.csr_array(X)
    drawing = plot.residuals(Doubler(), data, 2 * X[:, 0] + [0, 0, 0, 0, 0, 1])
    level = corners(elements(drawing, "path", "grey")[0])[0, 1]
    assert [float(dot.get("cy")) < level for dot in elements(drawing, "circle")] == [False] * 5 + [True]


def test_costs_may_come_with_their_gradient():
    path = [[2, 1], [1, 0.5], [0, 0]]
    for draw in (plot.contours, plot.surface):
        alone = draw(lambda theta: bowl(theta)[0], (-3, 3), (-2, 2), path=np.array(path), names=("a", "b"))
        assert draw(bowl, (-3, 3), (-2, 2), path=path, names=("a", "b")).to_svg() == alone.to_svg()
    assert "lowest, at w = 2.00" in texts(plot.cost_curve(lambda w: (w - 2) ** 2, (0, 4), name="w"))
    by_hand = plot.costs({"\N{GREEK SMALL LETTER ALPHA} = 0.5": [1 + (4 * 0.5**k) ** 2 / 2 for k in range(21)]})
    assert plot.learning_rates(bowl, [4], [0.5], steps=20).to_svg() == by_hand.to_svg()
    assert {"mean of 5", "mean of 50"} <= set(texts(plot.averaged_costs(np.arange(100.0), 5, 50)))


def test_curves_take_what_scikit_learn_returns():
    rng = np.random.default_rng(0)
    x, alphas = rng.normal(size=(40, 25)), [0.001, 10, 100_000]
    y = x.sum(axis=1) + 4 * rng.normal(size=40)
    scores = model_selection.validation_curve(linear_model.Ridge(), x, y, param_name="alpha", param_range=alphas)
    assert "best, at 10" in texts(plot.validation_curve(alphas, *scores, parameter="alpha"))
    losses = [-each for each in scores]
    assert "best, at 10" in texts(plot.validation_curve(alphas, *losses, parameter="alpha", lower_is_better=True))
    assert "R²" in texts(plot.learning_curve(*model_selection.learning_curve(linear_model.Ridge(), x, y), score="R²"))


def test_a_tree_shows_its_questions_and_answers():
    drawing = plot.tree(schuss.tree.DecisionTreeClassifier().fit(X, Y), feature_names=["width", "height"])
    assert texts(drawing) == ["≤ 0", "<left> (100%)", "3 rows", "> 0", "R&D (100%)", "3 rows", "width", "6 rows"]
    with pytest.raises(TypeError, match=r"from schuss\.tree"):
        plot.tree(their_tree.DecisionTreeClassifier().fit(X, Y))


def test_files_are_what_their_names_say(tmp_path):
    parts = [plot.sigmoid(), plot.log_loss(), plot.margin_losses(), plot.regression_losses()]
    figure = plot.grid([*parts, plot.images(np.eye(4), (2, 2), captions=range(4))], columns=2).titled("All")
    assert {"All", "score z", "predicted probability h", "hinge", "absolute"} <= set(texts(figure))
    figure.save(tmp_path / "all.svg")
    figure.save(str(tmp_path / "all.PNG"))
    root, png = ElementTree.parse(tmp_path / "all.svg").getroot(), (tmp_path / "all.PNG").read_bytes()
    assert png == figure.to_png() and int.from_bytes(png[16:20], "big") == 2 * float(root.get("width"))
    with pytest.raises(FileNotFoundError):
        figure.save(tmp_path / "absent" / "all.svg")


def test_mistakes_are_named_and_a_callers_exception_passes_through():
    with pytest.raises(ZeroDivisionError):
        plot.contours(lambda theta: 1 / 0, (0, 1), (0, 1))
    with pytest.raises(AttributeError, match="decision_function"):
        plot.margins(their_tree.DecisionTreeClassifier().fit(X, Y), X, Y)
    with pytest.raises(ValueError, match="two features, but the rows have 1"):
        plot.boundary(svm.SVC().fit(X[:, :1], Y), X[:, :1], Y)
    with pytest.raises(ValueError, match="2 numbers for 1 parameters"):
        plot.learning_rates(lambda theta: (1, [1, 2]), [0], [0.1])
    with pytest.raises(ValueError, match="there are 2 points"):
        plot.learning_curve([1, 2], [1], [1, 2])
