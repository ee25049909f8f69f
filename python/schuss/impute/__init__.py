"""Filling gaps, and flagging them."""

from ._gaps import MissingIndicator
from ._neighbors import KNNImputer
from ._simple import SimpleImputer

__all__ = ["KNNImputer", "MissingIndicator", "SimpleImputer"]

# Pickles name a class by its module, and should outlive a private one.
for _name in __all__:
    globals()[_name].__module__ = __name__
