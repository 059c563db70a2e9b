"""What of DBOS's log reaches the operator."""

import logging

from dbos._error import DBOSAwaitedWorkflowCancelledError

from service.telemetry.logs import is_not_withdrawal


def record_of(error):
    return logging.makeLogRecord({"exc_info": error and (type(error), error, None)})


def test_only_a_withdrawn_lease_is_left_out():
    assert not is_not_withdrawal(record_of(DBOSAwaitedWorkflowCancelledError("a")))
    assert is_not_withdrawal(record_of(OSError()))
    assert is_not_withdrawal(record_of(None))
