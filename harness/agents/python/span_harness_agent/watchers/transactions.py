"""Marks each statement with its transaction, and says when that transaction has been committed.

The driver's own state, before and after a call, says whether a transaction is open. The text says how one ended, and
shows where one ended and the next began within a single call.
"""

from __future__ import annotations

import os
from _weakref import ref
from collections.abc import Callable
from contextlib import suppress

from .. import effects, spans
from ..effects import Effect
from .boundaries import BEGIN, COMMIT, OTHER, from_the_first_ending, steps_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TRANSACTION, COMMITTED = "span_harness.transaction", "span_harness.committed"
# The states of a connection. While it is UNKNOWN, a transaction that has a name goes on, and no other gets one.
IDLE, OPEN, ABORTED, UNKNOWN = "idle", "open", "aborted", "unknown"
QUEUED = "queued"  # In a pipeline, each statement is in a transaction, and its answer comes later.

# By the `id` of a connection, as one of sqlite3 allows no weak reference: the name of its open transaction, from that
# transaction's first span on, and any reference whose callback removes the entry. An empty name is never sent.
_open: dict[int, tuple[str, object]] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_open.clear)


class Driver:
    """What a database's library says about the transaction of a connection."""

    def state(self, connection: Any) -> str:
        raise NotImplementedError

    def state_after(self, connection: Any, text: str, error: BaseException | None) -> str:
        return self.state(connection)

    def steps(self, text: str, result: object) -> list[str]:
        """What a text did, given the result of running it."""
        return steps_of(text)

    def follow(self, effect: Effect, connection: Any, text: str | None = None) -> Effect:
        """Follow an effect that is about to run on a connection. `text` is what it does, if not its statement."""
        sql = effect.attributes.get("db.query.text", "") if text is None else text
        before = self.state(connection)
        if before == IDLE:
            forget(connection)

        def ran(result: object, error: BaseException | None) -> None:
            span = effect.span or effect.reporter
            after = self.state_after(connection, sql, error)
            if id(connection) in _open:
                _end_if_over(connection, span, self.steps(sql, result), before, after, error is not None)
            if span is not None:
                _mark(connection, span, after)

        effect.on_outcome = ran
        return effect

    def method(self, connection: Any, text: str) -> Effect:
        """Follow a method that has no span, and does what `text` would. With no text, the state alone decides."""
        return self.follow(effects.Housekeeping(None), connection, text)

    def watch(self, owner: Any, name: str, text: str, connection_of: Callable[[Any], Any] = lambda self: self) -> None:
        """Hook a method that always does what `text` would."""
        effects.reports(owner, name, "db", lambda this, *_, **__: self.method(connection_of(this), text))


def forget(connection: Any) -> None:
    _open.pop(id(connection), None)


def name_of(connection: Any) -> str:
    """The name of a connection's open transaction, or an empty one."""
    return _open.get(id(connection), ("", None))[0]


def report_commit(name: str) -> None:
    """Report a commit that no statement made."""
    effects.Place().start("commit", spans.INTERNAL, {COMMITTED: name}).end()


def leave_unfollowed(connection: Any) -> None:
    """Mark no statement of the transaction that is about to begin, since its commit would not be seen."""
    _name(connection, "")


def _name(connection: Any, name: str) -> None:
    key, reference = id(connection), None
    remove = _open.pop  # The callback may run after the module has been emptied.
    with suppress(TypeError):
        reference = ref(connection, lambda _: remove(key, None))
    _open[key] = (name, reference)


def _mark(connection: Any, span: Any, state: str) -> None:
    if state in (OPEN, ABORTED, QUEUED) and id(connection) not in _open:
        _name(connection, os.urandom(16).hex())
    name = name_of(connection)
    if name:
        span.set_attribute(TRANSACTION, name)


def _end_if_over(connection: Any, span: Any, steps: list[str], before: str, after: str, has_failed: bool) -> None:
    rest = from_the_first_ending(steps)
    if has_failed:
        # A script may fail after its COMMIT.
        began_another = after == OPEN and rest == steps and BEGIN in rest
        is_committed = rest[:1] == [COMMIT] and OTHER in rest and (after == IDLE or began_another)
        is_over = after == IDLE or is_committed
    else:
        is_over = after == IDLE or BEGIN in rest or (after in (UNKNOWN, QUEUED) and bool(rest))
        is_committed = not rest or rest[0] == COMMIT
    if not is_over:
        return
    name, _ = _open.pop(id(connection), ("", None))
    stayed_aborted = before == ABORTED and steps[:1] != [OTHER]  # Only ROLLBACK TO can save such a transaction.
    if not name or not is_committed or stayed_aborted:
        return
    if span is None:
        report_commit(name)
    else:
        span.set_attribute(COMMITTED, name)
