"""The agent's span for a request or a job, which gives way if the program makes a span of its own for the same."""

from __future__ import annotations

from collections.abc import Mapping
from contextvars import ContextVar
from time import time_ns

from . import current, effects, otlp, spans, work
from .spans import Parent, Span

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .agent import Agent

_SCOPE = otlp.scope(__package__)
_entry: ContextVar[Entry | None] = ContextVar("span_harness_entry", default=None)


class Entry(Span):
    """A `with` block makes it current, and notes an exception that leaves the block. It does not end the span."""

    def __init__(self, agent: Agent, name: str, kind: int, traceparent: object, attributes: Mapping[str, Any]) -> None:
        parent = spans.parse_traceparent(traceparent) or agent.root
        super().__init__(agent.exporter, _SCOPE, name, kind, parent, attributes)
        self.events: list[tuple[str, Any, int]] = []
        self.successor: Any = None  # The program's own span, once that has taken this one's place.
        self._blocks: list[tuple[Any, ...]] = []

    def __enter__(self) -> Entry:
        using = current.Using(self)
        using.__enter__()
        self._blocks.append((using, _entry.get(), effects.inside.get()))
        _entry.set(self)
        effects.inside.set(None)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        using, entry, inside = self._blocks.pop()
        using.__exit__()
        _entry.set(entry)
        effects.inside.set(inside)
        if isinstance(error, Exception):
            self.raised(error)

    def raised(self, error: BaseException) -> None:
        if self.is_recording():
            self.record_exception(error)
            self.set_attribute("error.type", type(error).__qualname__)
            self.fail(spans.describe(error))

    def add_event(
        self, name: str, attributes: Mapping[str, object] | None = None, timestamp: int | None = None
    ) -> None:
        self.events.append((name, attributes, timestamp or time_ns()))
        super().add_event(name, attributes, timestamp)

    def give_way_to(self, successor: Any) -> None:
        self.successor = successor
        self.discard()

    def send_elsewhere(self) -> bool:
        """Send the span through the program's own provider, if it has one. `sdk` replaces this."""
        return False

    def end(self, end_time: int | None = None) -> None:
        if self.is_recording() and self.send_elsewhere():
            self.discard()
        super().end(end_time)


def innermost() -> Entry | None:
    return _entry.get()


def replaced_by(kind: int, parent: Parent | None) -> Entry | None:
    """The entry for whose request or job the program is starting a span.

    That span takes the entry's ids and parent, so whatever is beneath the entry, or will be, is beneath it.
    """
    if kind not in spans.ENTRY_KINDS:
        return None
    candidates: list[object] = [_entry.get()]
    if parent is not None and parent.trace_id in work.under_way:  # An MCP server answers in a task of its own.
        candidates += list(work.under_way.get(parent.trace_id, work.Work(0)).entries.values())
    for entry in candidates:
        if isinstance(entry, Entry) and entry.is_recording() and entry.kind == kind:
            above = (entry.parent and entry.parent.span_id, entry.span_id)
            if (parent and parent.span_id) in above:
                return entry
    return None
