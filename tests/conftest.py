import pytest

from tests.support.review import Office, a_morning
from tests.support.site import Site


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture
def office(tmp_path):
    """A site with three proposals to review."""
    office = Office(tmp_path)
    office.replay(a_morning())
    return office
