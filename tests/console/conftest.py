import pytest

from tests.service.api import Api


@pytest.fixture(scope="session")
def api(server):
    with Api(server.url) as client:
        yield client
