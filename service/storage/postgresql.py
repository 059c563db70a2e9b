"""PostgreSQL's engine. It keeps no state in a session, so it works through a connection pooler."""

from typing import Any

import sqlalchemy as sa
from psycopg.pq import Format

from service.storage.watchdog import Watchdog

# Without these, libpq waits for many minutes on a host that has vanished.
_LIBPQ_TIMEOUTS = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
}


def create_engine(
    url: sa.URL, idle_seconds: int, statement_seconds: float, **options: Any
) -> sa.Engine:
    timeouts = {name: value for name, value in _LIBPQ_TIMEOUTS.items() if name not in url.query}
    engine = sa.create_engine(
        url,
        pool_size=4,
        max_overflow=6,
        pool_pre_ping=True,
        # A pooler may send the next transaction to a session that never saw the statement prepared.
        connect_args=timeouts | {"prepare_threshold": None},
        **options,
    )
    watchdog = Watchdog(statement_seconds)

    @sa.event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, _args: object, params: dict[str, Any]) -> Any:
        return watchdog.connect(params)

    @sa.event.listens_for(engine, "begin")
    def limit_idling(connection: sa.Connection) -> None:
        if not connection.connection.autocommit:
            limit = f"SET LOCAL idle_in_transaction_session_timeout = '{idle_seconds}s'"
            connection.exec_driver_sql(limit)

    @sa.event.listens_for(engine, "do_execute")
    def choose_format(cursor: Any, _statement: object, _parameters: object, context: Any) -> None:
        """As text, bytes come in hexadecimal, which both ends spend long on."""
        if context is not None and context.execution_options.get("binary_results"):
            cursor.format = Format.BINARY

    sa.event.listen(engine, "engine_disposed", lambda _engine: watchdog.stop())
    return engine
