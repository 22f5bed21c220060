"""A SQLite database in memory that one call opens and closes again. Like a temporary file, it is no effect.

The spans of its statements are held back until it is closed, or until the call ends and shows that it lasts.
"""

from __future__ import annotations

from time import time_ns

from .. import effects, work
from ..effects import Call, Effect
from ..spans import Span

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

_MOST_HELD = 10_000
_held: dict[Any, list[tuple[Span, int]]] = {}  # By connection, each statement's span and when it ended.


def opened(connection: Any, database: object) -> None:
    its_work = effects.Place().work if database == ":memory:" and work.has_begun else None
    if its_work is not None:
        _held[connection] = []
        its_work.pending[connection] = lambda: _release(connection, is_gone=False)


def watch(module: ModuleType) -> None:
    effects.notices(module.Connection, "close", "db", lambda connection: _release(connection, is_gone=True))


def running(owner: Any, text: str) -> None:
    """With ATTACH or VACUUM INTO, a database in memory can write to a file."""
    if _held and ("attach" in text.lower() or "vacuum" in text.lower()):
        _release(_connection_of(owner), is_gone=False)


def finish(call: Call, effect: Effect, result: object) -> None:
    connection = _connection_of(call.args[0]) if _held else None
    held = _held.get(connection)
    if held is None or effect.span is None:
        effect.end()
        return
    held.append((effect.span, time_ns()))
    if len(held) >= _MOST_HELD:
        _release(connection, is_gone=False)


def _connection_of(owner: Any) -> Any:
    return getattr(owner, "connection", owner)


def _release(connection: Any, is_gone: bool) -> None:
    for span, end_time in _held.pop(connection, ()):
        if is_gone:
            span.set_attribute("span_harness.temporary", True)
        span.end(end_time)
