"""Models made of many trees."""

from ._boosting import HistGradientBoostingClassifier, HistGradientBoostingRegressor

__all__ = ["HistGradientBoostingClassifier", "HistGradientBoostingRegressor"]

# Pickles name a class by its module, and should outlive a private one.
for _name in __all__:
    globals()[_name].__module__ = __name__
