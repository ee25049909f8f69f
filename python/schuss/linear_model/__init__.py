"""Linear models."""

from ._cross_validated import ElasticNetCV, LassoCV, RidgeCV
from ._lasso import ElasticNet, Lasso, enet_path, lasso_path
from ._least_squares import LinearRegression, Ridge
from ._logistic import LogisticRegression
from ._logistic_cv import LogisticRegressionCV
from ._ridge_classifier import RidgeClassifier, RidgeClassifierCV
from ._sgd import Perceptron, SGDClassifier, SGDRegressor

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Perceptron",
    "Ridge",
    "RidgeCV",
    "RidgeClassifier",
    "RidgeClassifierCV",
    "SGDClassifier",
    "SGDRegressor",
    "enet_path",
    "lasso_path",
]

# Pickles name a class by its module, and should outlive a private one.
for _name in __all__:
    globals()[_name].__module__ = __name__
