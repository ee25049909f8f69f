import pytest
from support import PATHS


@pytest.fixture(params=PATHS)
def path(request):
    """Each estimator in turn."""
    return request.param
