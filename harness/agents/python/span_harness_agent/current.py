"""The current span, which is shared with opentelemetry-api from the moment that the program imports it."""

from __future__ import annotations

from contextvars import ContextVar

from .spans import Parent, Span

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

api: Any = None  # The module `provider`, once there is an API.
root: Parent | None = None  # The parent of spans that have no other.
# The program's last `client` or `producer` span. Some instrumentation does not make its spans current.
latest_client: ContextVar[Any] = ContextVar("span_harness_latest_client", default=None)
_span: ContextVar[Any] = ContextVar("span_harness_span", default=None)


class Adopted:
    """Stands for a call's span in a worker, which can start spans under it, but cannot change or end it."""

    def __init__(self, source: Any, handover: object, replaced: Any, has_one_job: bool = False) -> None:
        self.source = source
        self.handover = handover  # The queue's, or None in a thread that the call started.
        self.replaced = replaced  # What the worker had before its first item.
        self.has_one_job = has_one_job  # As a timer has, which therefore never works for a later call.

    def as_parent(self) -> Parent | None:
        return ids_of(self.source)

    def is_recording(self) -> bool:
        return False


def get() -> Any:
    """A span of the agent's or of the program's, an `Adopted`, or None.

    The span of a tracer that does nothing hides none of the agent's. It has either no ids, or those of its parent.
    """
    own = _span.get()
    shared = None if api is None else api.current_span()
    if shared is None or shared is own:
        return own
    if own is not None and not shared.is_recording() and _span_id(shared) == _span_id(own):
        return own
    return shared


def _span_id(span: Any) -> int | None:
    ids = ids_of(span)
    return None if ids is None else ids.span_id


def ids_of(span: Any) -> Parent | None:
    if span is None:
        return None
    if isinstance(span, (Span, Adopted)):
        return span.as_parent()
    ids: Parent | None = api.as_parent(span.get_span_context())
    return ids


def put(span: Any) -> tuple[Any, Any]:
    """Make a span current, and return the tokens that undo it."""
    return _span.set(span), api and api.attach(span)


class Using:
    """Makes a span current for a block."""

    def __init__(self, span: Any) -> None:
        self._span = span

    def __enter__(self) -> None:
        self._tokens = put(self._span)

    def __exit__(self, *raised: object) -> None:
        own, shared = self._tokens
        try:
            _span.reset(own)
        except ValueError:  # The garbage collector is closing a coroutine, in some other context.
            return
        if shared is not None:
            api.detach(shared)
