from contextlib import ExitStack

import pytest

from tests.service.api import Api


@pytest.fixture(scope="session")
def api(server):
    with Api(server.url) as client:
        yield client


@pytest.fixture
def connect():
    """Opens clients to servers of the test's own."""
    with ExitStack() as clients:
        yield lambda server: clients.enter_context(Api(server.url))
