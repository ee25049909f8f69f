"""Principal components, the truncated singular value decomposition, and independent components."""

from ._independent import FastICA
from ._principal import PCA, TruncatedSVD

__all__ = ["PCA", "FastICA", "TruncatedSVD"]

# Pickles name a class by its module, and should outlive a private one.
for _name in __all__:
    globals()[_name].__module__ = __name__
