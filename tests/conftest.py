import matplotlib
import pytest
from hypothesis import settings
from matplotlib import pyplot

from kdecore import _native

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(params=_native.supported_builds())
def build(request):
    """Run a test on each build of the loops that this processor has."""
    before = _native.active
    _native.use(request.param)
    yield request.param
    _native.use(before)


@pytest.fixture
def ax():
    figure, axes = pyplot.subplots()
    yield axes
    pyplot.close(figure)
