"""Linear models."""

from ._cross_validated import ElasticNetCV, LassoCV, RidgeCV
from ._lasso import ElasticNet, Lasso
from ._least_squares import LinearRegression, Ridge
from ._logistic import LogisticRegression
from ._logistic_cv import LogisticRegressionCV
from ._sgd import SGDClassifier, SGDRegressor

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Ridge",
    "RidgeCV",
    "SGDClassifier",
    "SGDRegressor",
]

# Pickles name a class by its module, and should outlive a private one.
for _name in __all__:
    globals()[_name].__module__ = __name__
