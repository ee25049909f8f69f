"""Scaling, bending, multiplying and encoding columns."""

from ._encoders import OneHotEncoder, TargetEncoder
from ._function import FunctionTransformer
from ._polynomial import PolynomialFeatures
from ._scalers import MaxAbsScaler, MinMaxScaler, PowerTransformer, RobustScaler, StandardScaler

__all__ = [
    "FunctionTransformer",
    "MaxAbsScaler",
    "MinMaxScaler",
    "OneHotEncoder",
    "PolynomialFeatures",
    "PowerTransformer",
    "RobustScaler",
    "StandardScaler",
    "TargetEncoder",
]

# Pickles name a class by its module, and should outlive a private one.
for _name in __all__:
    globals()[_name].__module__ = __name__
