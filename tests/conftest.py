import gc

import pytest

from tests.support.deployment import Deployment
from tests.support.review import Office, a_morning

# As the command does. By default the collector keeps going over every test and library.
gc.set_threshold(100_000)


@pytest.fixture
def school(tmp_path):
    return Deployment(tmp_path)


@pytest.fixture
def office(tmp_path):
    """A site with three proposals to review."""
    office = Office(tmp_path)
    office.replay(a_morning())
    return office
