"""Sees the statements of sqlite3, PyMySQL and DuckDB. A text is taken before any value is bound into it."""

from __future__ import annotations

from collections.abc import Callable

from .. import effects
from ..effects import Effect
from ..hooks import assign, hide_frame, wraps
from . import batches, changes, drivers, journals, scratch, transactions
from .attempts import reports_failure, to_reach

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

    from ..agent import Agent


def statement(system: str, text: Any, layer: object = None, peer: dict[str, Any] | None = None) -> Effect:
    """By default, a call inside this one is part of it only if it has the same text."""
    if isinstance(text, (bytes, bytearray)):
        text = text.decode(errors="replace")
    text = str(text)
    if not text or text.isspace():  # It would be taken for a text that is hidden, and so for a write.
        text = ";"
    first = text[:64].split(None, 1)
    name = first[0].rstrip(";").upper() if first and first[0].rstrip(";").isalpha() else system
    return Effect("db", name, {"db.system.name": system, "db.query.text": text, **(peer or {})}, layer or text)


def operation(system: str, name: str, table: object = None) -> Effect:
    """Something that is done with no statement."""
    attributes = {"db.system.name": system, "db.operation.name": name}
    if table:
        attributes["db.collection.name"] = str(table)
    return Effect("db", name, attributes, name)


def sqlite(agent: Agent, module: ModuleType) -> None:
    notice_journal_mode = journals.watcher(module)
    driver = drivers.Sqlite()

    def sent_by(owner: Any, sql: Any, is_a_script: bool) -> Effect:
        connection, text = getattr(owner, "connection", owner), str(sql)
        scratch.running(owner, text)
        notice_journal_mode(connection, text)
        if is_a_script and _autocommit_of(connection) is None:
            text = f"COMMIT; {text}"
        return driver.follow(statement("sqlite", sql), connection, text)

    def of_a_statement(owner: Any, sql: Any, *args: Any, **kwargs: Any) -> Effect:
        return sent_by(owner, sql, is_a_script=False)

    def of_a_script(owner: Any, sql: Any) -> Effect:
        return sent_by(owner, sql, is_a_script=True)

    def of_a_blob(connection: Any, table: str, *args: Any, readonly: bool = False, **kwargs: Any) -> Effect:
        return driver.follow(operation("sqlite", "SELECT" if readonly else "UPDATE", table), connection)

    for owner in (module.Connection, module.Cursor):
        effects.reports(owner, "execute", "db", of_a_statement, finish=scratch.finish)
        batches.reports(owner, "executemany", of_a_statement, "parameters", finish=scratch.finish)
        effects.reports(owner, "executescript", "db", of_a_script, finish=scratch.finish)
    _watch_sqlites_endings(module, driver)
    wraps(module, "connect")(_connect_to_sqlite)
    scratch.watch(module)
    effects.reports(module.Connection, "backup", "db", lambda *_, **__: operation("sqlite", "BACKUP"))
    if hasattr(module, "Blob"):
        effects.reports(module.Connection, "blobopen", "db", of_a_blob)
        effects.reports(module.Blob, "write", "db", lambda *_: operation("sqlite", "UPDATE"))


def _autocommit_of(connection: Any) -> bool | None:
    """None unless the program has set the `autocommit` that Python 3.12 added."""
    try:
        setting = connection.autocommit
    except Exception:  # It is closed, or of an older Python.
        return None
    return setting if isinstance(setting, bool) else None


def _watch_sqlites_endings(module: ModuleType, driver: transactions.Driver) -> None:
    def ending(connection: Any, text: str) -> Effect:
        return driver.method(connection, f"{text}; BEGIN" if _autocommit_of(connection) is False else text)

    def of_leaving(connection: Any, raised: object, *details: object) -> Effect:
        return ending(connection, "COMMIT" if raised is None else "ROLLBACK")

    effects.reports(module.Connection, "commit", "db", lambda self: ending(self, "COMMIT"))
    effects.reports(module.Connection, "rollback", "db", lambda self: ending(self, "ROLLBACK"))
    effects.reports(module.Connection, "__exit__", "db", of_leaving)
    driver.watch(module.Connection, "close", "ROLLBACK")
    _watch_setting(module.Connection, "isolation_level", driver)
    if hasattr(module.Connection, "autocommit"):
        _watch_setting(module.Connection, "autocommit", driver)


def _connect_to_sqlite(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    try:
        connection = original(*args, **kwargs)
    except BaseException as error:
        hide_frame(error)
        raise
    # It may begin in a transaction, and have the `id` of one that was dropped in another.
    transactions.forget(connection)
    scratch.opened(connection, effects.Call(args, kwargs).argument(0, "database"))
    return connection


def _watch_setting(owner: type, name: str, driver: transactions.Driver) -> None:
    """Hook an attribute that may commit when it is set."""
    original = vars(owner)[name]

    class Setting:
        change = original.__set__

    driver.watch(Setting, "change", "")
    assign(owner, name, property(original.__get__, vars(Setting)["change"], original.__delete__))


def pymysql(agent: Agent, module: ModuleType) -> None:
    driver = drivers.PyMysql()

    def sent_on(connection: Any, text: Any) -> Effect:
        peer = connection and effects.peer(connection.host, connection.port)
        return driver.follow(statement("mysql", text, "pymysql", peer), connection)

    def of_a_cursor(cursor: Any, query: Any, args: Any = None) -> Effect:
        return sent_on(cursor.connection, query)

    def of_a_procedure(cursor: Any, procname: str, args: Any = ()) -> Effect:
        return sent_on(cursor.connection, f"CALL {procname}()")

    reports_failure(module.connections.Connection, "connect", "db", lambda it, *_, **__: to_reach(it.host, it.port))
    cursor = module.cursors.Cursor
    effects.reports(cursor, "execute", "db", of_a_cursor)
    batches.reports(cursor, "executemany", of_a_cursor, "args")
    effects.reports(cursor, "callproc", "db", of_a_procedure)
    effects.reports(module.connections.Connection, "query", "db", lambda self, sql, *_, **__: sent_on(self, sql))
    for name, text in _PYMYSQL_ENDINGS.items():
        driver.watch(module.connections.Connection, name, text)


# The methods that may end a transaction, with the statement that each amounts to.
_PYMYSQL_ENDINGS = {"begin": "BEGIN", "commit": "COMMIT", "rollback": "ROLLBACK", "close": "ROLLBACK"}
_PYMYSQL_ENDINGS.update(autocommit="", next_result="")


# The methods that reach a table with no statement: the operation, and the name of the argument that is the table.
_DUCKDB_CONNECTION = {
    "append": ("INSERT", "table_name"),
    "table": ("SELECT", "table_name"),
    "view": ("SELECT", "view_name"),
}
_DUCKDB_RELATION = {
    "insert_into": ("INSERT", "table_name"),
    "insert": ("INSERT", None),
    "update": ("UPDATE", None),
    **dict.fromkeys(["create", "to_table"], ("CREATE", "table_name")),
    **dict.fromkeys(["create_view", "to_view"], ("CREATE", "view_name")),
    **dict.fromkeys(["to_csv", "write_csv", "to_parquet", "write_parquet"], ("EXPORT", None)),
}


def duckdb(agent: Agent, module: ModuleType) -> None:
    """The module has the methods of a connection as functions, for its default one."""
    driver = drivers.Duckdb(module.__version__)
    default = None  # Kept, since DuckDB makes a new object for its default connection once the last is dropped.

    def connection_of(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        nonlocal default
        given = args[0] if args else None
        if isinstance(given, module.DuckDBPyConnection):
            return given
        if kwargs.get("connection") is not None:
            return kwargs["connection"]
        default = module.default_connection() if callable(module.default_connection) else module.default_connection
        return default

    def followed(describe: Callable[..., Effect]) -> Callable[..., Effect]:
        return lambda *args, **kwargs: driver.follow(describe(*args, **kwargs), connection_of(args, kwargs))

    def of_a_method(text: str) -> Callable[..., Effect]:
        return lambda *args, **kwargs: driver.method(connection_of(args, kwargs), text)

    def of_text(index: int, key: str = "query") -> Callable[..., Effect]:
        def describe(*args: Any, **kwargs: Any) -> Effect:
            query = effects.Call(args, kwargs).argument(index, key)
            return statement("duckdb", getattr(query, "query", query))

        return describe

    def of_operation(index: int, name: str, key: str | None) -> Callable[..., Effect]:
        return lambda *args, **kwargs: operation(
            "duckdb", name, key and effects.Call(args, kwargs).argument(index, key)
        )

    for owner, first in [(module.DuckDBPyConnection, 1), (module, 0)]:
        for name in ("execute", "executemany", "sql", "query", "from_query"):
            effects.reports(owner, name, "db", followed(of_text(first)))
        for name, (verb, key) in _DUCKDB_CONNECTION.items():
            effects.reports(owner, name, "db", followed(of_operation(first, verb, key)))
        for name in ("begin", "commit", "rollback"):
            effects.reports(owner, name, "db", of_a_method(name))
    for name, (verb, table) in _DUCKDB_RELATION.items():
        if hasattr(module.DuckDBPyRelation, name):
            effects.reports(module.DuckDBPyRelation, name, "db", of_operation(1, verb, table))
    effects.reports(module.DuckDBPyRelation, "query", "db", of_text(2, "sql_query"))
    effects.reports(module, "write_csv", "db", of_operation(0, "EXPORT", None))
    effects.notices(module, "connect", "file", lambda database=None, *_, **__: changes.creating_database(database))
