"""What of DBOS's log reaches the operator."""

import logging
from threading import Event
from types import SimpleNamespace

from dbos._error import DBOSAwaitedWorkflowCancelledError
from dbos._scheduler import dynamic_scheduler_loop

from service.telemetry.logs import is_not_about_schedules, is_not_withdrawal


def record_of(error):
    return logging.makeLogRecord({"exc_info": error and (type(error), error, None)})


def test_only_a_withdrawn_lease_is_left_out():
    assert not is_not_withdrawal(record_of(DBOSAwaitedWorkflowCancelledError("a")))
    assert is_not_withdrawal(record_of(OSError()))
    assert is_not_withdrawal(record_of(None))


def test_a_failed_look_for_schedules_is_left_out(monkeypatch):
    stop, messages = Event(), []

    def list_schedules(**_):
        stop.set()
        raise OSError

    monkeypatch.setattr(logging.getLogger("dbos"), "warning", messages.append)
    database = SimpleNamespace(app_name="svmd", list_schedules=list_schedules)
    dynamic_scheduler_loop(stop, database, 30, lambda: False)
    [message] = messages
    assert not is_not_about_schedules(logging.makeLogRecord({"msg": message}))
    assert is_not_about_schedules(logging.makeLogRecord({"msg": "Exception polling queue jobs"}))
