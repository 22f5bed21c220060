"""Sees the statements of psycopg 2 and 3 and of asyncpg."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable

from .. import effects, work
from ..effects import Effect
from . import batches, drivers, pipelines, transactions
from .attempts import reports_failure, to_reach
from .sql import operation, statement

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

    from ..agent import Agent


_SYSTEM = "postgresql"
_LIBPQ, _PSYCOPG2, _ASYNCPG = drivers.Libpq(), drivers.Psycopg2(), drivers.Asyncpg()


def _sent_by(cursor: Any, query: Any, layer: object = None) -> Effect:
    connection = cursor.connection
    if connection.closed:
        return statement(_SYSTEM, query if isinstance(query, (str, bytes)) else "", layer)
    if hasattr(query, "as_string"):
        query = query.as_string(cursor)
    elif hasattr(query, "interpolations"):  # A template string, which holds its values.
        query = "%s".join(query.strings)
    return statement(_SYSTEM, query, layer, effects.peer(connection.info.host, connection.info.port))


def _of_a_query(cursor: Any, query: Any = "", *args: Any, **kwargs: Any) -> Effect:
    return _sent_by(cursor, query or kwargs.get("statement") or kwargs.get("sql") or "")


def _watch_connecting(module: ModuleType, read_dsn: Callable[[str], dict[str, Any]]) -> None:
    def describe(*args: Any, **kwargs: Any) -> Effect | None:
        try:
            settings = {**read_dsn((args[0] if args else kwargs.get("conninfo") or kwargs.get("dsn")) or ""), **kwargs}
        except module.Error:  # It was refused for the same reason, before anything was tried.
            return None
        return to_reach(*(settings.get(key) or os.environ.get(f"PG{key.upper()}") for key in ("host", "port")))

    reports_failure(module, "connect", "db", describe)


def psycopg(agent: Agent, module: ModuleType) -> None:
    def of_a_query(cursor: Any, *args: Any, **kwargs: Any) -> Effect:
        return _LIBPQ.follow(_of_a_query(cursor, *args, **kwargs), cursor.connection.pgconn)

    def of_a_lazy_query(cursor: Any, *args: Any, **kwargs: Any) -> Effect:
        connection = cursor.connection
        driver = drivers.LibpqBeforeSending(begins_a_transaction=not connection.autocommit or _is_in_one(connection))
        return driver.follow(_of_a_query(cursor, *args, **kwargs), connection.pgconn)

    for cursor in (module.Cursor, module.AsyncCursor):
        effects.reports(cursor, "execute", "db", of_a_query)
        batches.reports(cursor, "executemany", of_a_query, "params_seq")
        for name in ("stream", "copy"):
            effects.reports(cursor, name, "db", of_a_lazy_query)
    for cursor in (module.ServerCursor, module.AsyncServerCursor):
        effects.reports(cursor, "execute", "db", of_a_query)
    for connection in (module.Connection, module.AsyncConnection):
        for name in ("commit", "rollback"):
            _LIBPQ.watch(connection, name, name, lambda self: self.pgconn)
        effects.notices(
            connection, "tpc_begin", "db", lambda self, *_, **__: _beginning_two_phases(_LIBPQ, self.pgconn)
        )
    pipelines.watch(module)
    _watch_connecting(module, module.conninfo.conninfo_to_dict)
    effects.reports(module.Transaction, "__enter__", "db", _of_entering_a_block)
    effects.reports(module.Transaction, "__exit__", "db", _of_leaving_a_block)
    effects.reports(module.AsyncTransaction, "__aenter__", "db", _of_entering_a_block)
    effects.reports(module.AsyncTransaction, "__aexit__", "db", _of_leaving_a_block)
    for name in ("exec_", "exec_params", "send_query", "send_query_params"):
        effects.notices(module.pq.PGconn, name, "db", _sending_by_libpq)
    for name in ("exec_prepared", "send_query_prepared"):
        effects.notices(module.pq.PGconn, name, "db", _sending_by_libpq_as_prepared)


def _is_in_one(connection: Any) -> bool:
    return _LIBPQ.state(connection.pgconn) == transactions.OPEN


def _beginning_two_phases(driver: drivers.Libpq, connection: Any) -> None:
    if driver.status(connection) == transactions.IDLE:  # Otherwise the driver refuses.
        transactions.leave_unfollowed(connection)


def _of_entering_a_block(block: Any) -> Effect:
    if _LIBPQ.status(block.pgconn) == transactions.IDLE:
        return _LIBPQ.method(block.pgconn, "BEGIN")
    name = block.savepoint_name or f"_pg3_{block.connection._num_transactions + 1}"
    return _of_a_savepoint(block, "SAVEPOINT", name)


def _of_leaving_a_block(block: Any, exc_type: object, exc_val: object, exc_tb: object) -> Effect:
    is_undone = bool(exc_val) or block.force_rollback
    if block._outer_transaction:
        return _LIBPQ.method(block.pgconn, "ROLLBACK" if is_undone else "COMMIT")
    return _of_a_savepoint(block, "ROLLBACK TO" if is_undone else "RELEASE", block.savepoint_name)


def _of_a_savepoint(block: Any, verb: str, name: str) -> Effect:
    """An inner block's statements go through no cursor. Without them, a write that it undoes would seem to last."""
    quoted = name.replace('"', '""')
    return _LIBPQ.follow(_sent_by(block, f'{verb} "{quoted}"'), block.pgconn)


def _sending_by_libpq(pgconn: Any, command: bytes, *args: Any, **kwargs: Any) -> None:
    _report_unless_psycopgs(pgconn, command)


def _sending_by_libpq_as_prepared(pgconn: Any, *args: Any, **kwargs: Any) -> None:
    _report_unless_psycopgs(pgconn, b"EXECUTE")


def _report_unless_psycopgs(pgconn: Any, command: bytes) -> None:
    """A program may use a connection's `pgconn` itself. What psycopg sends by it has a cursor's span."""
    caller = sys._getframe(3).f_globals.get("__name__", "")
    if work.has_begun and not caller.startswith("psycopg"):
        peer = effects.peer(os.fsdecode(pgconn.host), os.fsdecode(pgconn.port))
        driver = drivers.LibpqBeforeSending(begins_a_transaction=False)
        effect = driver.follow(statement(_SYSTEM, command, peer=peer), pgconn)
        effect.begin()
        effect.tell_outcome(None, None)
        effect.end()


def _followed_in_psycopg2(describe: Callable[..., Effect]) -> Callable[..., Effect]:
    return lambda cur, *args, **kwargs: _PSYCOPG2.follow(describe(cur, *args, **kwargs), cur.connection)


def psycopg2(agent: Agent, module: ModuleType) -> None:
    def inner(describe: Callable[..., Effect]) -> Callable[..., Effect | None]:
        """`execute_values` and `execute_batch` call these with the values bound in."""

        def unless_in_a_batch(*args: Any, **kwargs: Any) -> Effect | None:
            outer = effects.inside.get()
            return None if outer and outer.is_running and outer.layer == "batch" else describe(*args, **kwargs)

        return unless_in_a_batch

    def of_a_copy(direction: str) -> Callable[..., Effect]:
        return _followed_in_psycopg2(
            lambda cursor, file, table, *_, **__: _sent_by(cursor, f"COPY {table} {direction}")
        )

    def of_a_procedure(cursor: Any, procname: str, *args: Any) -> Effect:
        return _sent_by(cursor, f"CALL {procname}()")

    def of_a_large_object(connection: Any, oid: int = 0, mode: str = "r", *args: Any, **kwargs: Any) -> Effect:
        return operation(_SYSTEM, "UPDATE" if not oid or "w" in (mode or "") else "SELECT", "pg_largeobject")

    cursor, of_a_query = module.extensions.cursor, inner(_followed_in_psycopg2(_of_a_query))
    for name in ("execute", "copy_expert"):
        effects.reports(cursor, name, "db", of_a_query)
    batches.reports(cursor, "executemany", of_a_query, "vars_list")
    effects.reports(cursor, "callproc", "db", _followed_in_psycopg2(of_a_procedure))
    effects.reports(cursor, "copy_from", "db", of_a_copy("FROM STDIN"))
    effects.reports(cursor, "copy_to", "db", of_a_copy("TO STDOUT"))
    effects.reports(module.extensions.connection, "lobject", "db", of_a_large_object)
    for name in ("write", "truncate", "unlink"):
        effects.reports(module.extensions.lobject, name, "db", lambda *_: of_a_large_object(None))
    _watch_connecting(module, module.extensions.parse_dsn)
    connection = module.extensions.connection
    for name in ("commit", "rollback"):  # Leaving `with connection:` calls one of these.
        _PSYCOPG2.watch(connection, name, name)
    effects.notices(connection, "tpc_begin", "db", lambda self, *_: _beginning_two_phases(_PSYCOPG2, self))


def psycopg2_extras(agent: Agent, module: ModuleType) -> None:
    of_a_batch = _followed_in_psycopg2(lambda cur, sql, *_, **__: _sent_by(cur, sql, "batch"))
    for name in ("execute_values", "execute_batch"):
        batches.reports(module, name, of_a_batch, "argslist")


def asyncpg(agent: Agent, module: ModuleType) -> None:
    """All share one layer, since asyncpg looks types up with queries of its own."""

    def sent_on(connection: Any, query: str, *args: Any, **kwargs: Any) -> Effect:
        address = connection._addr
        peer = effects.peer(*address[:2]) if isinstance(address, tuple) else effects.peer(address, None)
        return _ASYNCPG.follow(statement(_SYSTEM, query, "asyncpg", peer), connection)

    def of_a_prepared(prepared: Any, *args: Any, **kwargs: Any) -> Effect:
        return sent_on(prepared._connection, prepared._query)

    def of_records(connection: Any, table_name: str, **kwargs: Any) -> Effect:
        return sent_on(connection, f"COPY {table_name} FROM STDIN")

    def of_connecting(*, addr: Any, **kwargs: Any) -> Effect | None:
        return to_reach(*addr[:2]) if isinstance(addr, tuple) else to_reach(addr, None)

    reports_failure(module.connect_utils, "_connect_addr", "db", of_connecting)
    connection = module.connection.Connection
    for name in ("execute", "_do_execute", "_copy_in", "_copy_out"):
        effects.reports(connection, name, "db", sent_on)
    batches.reports(connection, "_executemany", sent_on, "args")
    effects.reports(connection, "copy_records_to_table", "db", of_records)
    effects.reports(module.prepared_stmt.PreparedStatement, "_PreparedStatement__do_execute", "db", of_a_prepared)
    for name in ("_bind", "_bind_exec"):
        effects.reports(module.cursor.BaseCursor, name, "db", of_a_prepared)
    effects.unreported(connection, "reset", "db", "asyncpg")  # A pool clears each connection that comes back.
