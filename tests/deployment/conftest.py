from contextlib import ExitStack

import pytest

from tests.deployment.processes import Process


@pytest.fixture
def start_process(tmp_path_factory):
    """Starts commands, each in a folder of its own, and stops them after the test."""
    with ExitStack() as running:

        def start(command, environment):
            process = Process(command, environment, tmp_path_factory.mktemp("container"))
            running.callback(process.stop)
            return process

        yield start
