"""How each SQL library tells the state of a connection's transaction."""

from __future__ import annotations

from .boundaries import BEGIN, COMMIT, OTHER, ROLLBACK, steps_of
from .transactions import ABORTED, IDLE, OPEN, QUEUED, UNKNOWN, Driver

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Sqlite(Driver):
    def state(self, connection: Any) -> str:
        try:
            return OPEN if connection.in_transaction else IDLE
        except Exception:  # It is closed.
            return IDLE


class Libpq(Driver):
    """For a `PGconn` of psycopg 3."""

    _STATES = (IDLE, UNKNOWN, OPEN, ABORTED, IDLE)  # By libpq's number. The second is busy, and the last is broken.
    _CONNECTED = 0

    def status(self, connection: Any) -> str:
        """What libpq says, which in a pipeline is as of the last sync."""
        return self._STATES[connection.transaction_status]

    def state(self, connection: Any) -> str:
        status = self.status(connection)
        if status != ABORTED and connection.status == self._CONNECTED and connection.pipeline_status:
            return QUEUED
        return status


class LibpqBeforeSending(Libpq):
    """For a statement whose span ends before it is sent."""

    def __init__(self, begins_a_transaction: bool) -> None:
        self._begins_a_transaction = begins_a_transaction

    def state_after(self, connection: Any, text: str, error: BaseException | None) -> str:
        if self._begins_a_transaction and error is None:
            return OPEN
        return UNKNOWN


class Psycopg2(Libpq):
    def status(self, connection: Any) -> str:
        return IDLE if connection.closed else self._STATES[connection.get_transaction_status()]

    def state(self, connection: Any) -> str:
        return self.status(connection)


class Asyncpg(Driver):
    def state(self, connection: Any) -> str:
        return OPEN if not connection.is_closed() and connection.is_in_transaction() else IDLE

    def steps(self, text: str, result: object) -> list[str]:
        """Only the answer to its COMMIT shows that a transaction was aborted."""
        steps = steps_of(text)
        if steps in ([COMMIT], [COMMIT, BEGIN]) and result == "ROLLBACK":
            return [ROLLBACK, *steps[1:]]
        return steps


class PyMysql(Driver):
    _IN_TRANSACTION, _AUTOCOMMIT = 1, 2
    _DEADLOCK = 1213

    def state(self, connection: Any) -> str:
        if connection is None or not connection.open:
            return IDLE
        result = connection._result
        if result is not None and result.has_next:
            return UNKNOWN
        if connection.server_status & self._IN_TRANSACTION:
            return OPEN
        # PyMySQL takes no status from an error or from rows, such as those of INSERT ... RETURNING.
        is_stale = result is None or result.server_status is None
        return OPEN if is_stale and not connection.server_status & self._AUTOCOMMIT else IDLE

    def state_after(self, connection: Any, text: str, error: BaseException | None) -> str:
        if error is not None and error.args[:1] == (self._DEADLOCK,):
            return IDLE
        state = self.state(connection)
        # Of several statements in one text, only the first has been answered. `next_result` gets the others' answers.
        return QUEUED if state == UNKNOWN and len(steps_of(text)) > 1 else state

    def steps(self, text: str, result: object) -> list[str]:
        """BEGIN commits what is open, and a server may be set to begin anew after each COMMIT or ROLLBACK."""
        steps = steps_of(text)
        if steps[:1] == [BEGIN]:
            return [COMMIT, *steps]
        if steps in ([COMMIT], [ROLLBACK]):
            return [*steps, BEGIN]
        return steps


class Duckdb(Driver):
    """DuckDB does not tell its state, so that is worked out from the statements."""

    def __init__(self, version: str) -> None:
        from weakref import WeakKeyDictionary

        self._aborting = ["Constraint", "Conversion", "OutOfRange", "Transaction", "InvalidInput", "IO"]
        if not version.startswith(("0.", "1.")):
            self._aborting += ["Catalog", "Parser", "Binder"]
        self._states: WeakKeyDictionary[Any, str] = WeakKeyDictionary()

    def state(self, connection: Any) -> str:
        return self._states.get(connection, IDLE)

    def state_after(self, connection: Any, text: str, error: BaseException | None) -> str:
        state, steps = self.state(connection), steps_of(text)
        boundaries = [step for step in steps if step != OTHER]
        if error is None:
            if boundaries:
                state = OPEN if boundaries[-1] == BEGIN else IDLE
            elif state == ABORTED:  # It cannot be, or the statement would have been refused.
                state = OPEN
        elif steps == [COMMIT]:
            state = IDLE
        elif state == OPEN and type(error).__name__.removesuffix("Exception") in self._aborting:
            state = ABORTED
        self._states[connection] = state
        return state
