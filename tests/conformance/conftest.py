"""Leaves out the numerical cases whose functions the package does not have."""

import os

# The start of each case's name, by the module that it needs.
ABSENT = {
    "metrics": ["roc_auc_", "squared_error_", "r2_"],
}


def pytest_collection_modifyitems(config, items):
    if os.environ.get("ML_LIBRARY", "schuss") != "schuss":
        return
    starts = tuple(f"test_{start}" for starts in ABSENT.values() for start in starts)
    absent = [item for item in items if item.path.name == "test_numerics.py" and item.name.startswith(starts)]
    config.hook.pytest_deselected(items=absent)
    items[:] = [item for item in items if item not in absent]
