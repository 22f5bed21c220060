"""Follows the spans of opentelemetry-sdk, and sends those that the SDK never will.

Those are the spans that are open when the process ends, and those that end after their provider has shut down. The
agent sends a copy of each, so the program's own processors see no more than they would without it.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import Any

from opentelemetry import context as contexts
from opentelemetry import trace

from . import current, entries, otlp, work
from .agent import Agent
from .exporter import Exporter
from .hooks import warn, wraps
from .provider import RecordedSpan, as_parent, span_context
from .spans import CLIENT, ENTRY_KINDS, ERROR, PRODUCER, UNFINISHED, Parent, note_call


def adapt(agent: Agent, module: ModuleType) -> None:
    _fall_back_on_grpc()
    exporter = agent.exporter
    stopped: dict[int, object] = {}  # The processors that have shut down, by id.
    given_up: set[int] = set()  # The ids of the spans that were sent unfinished.
    works: dict[int, work.Work] = {}  # By the id of an entry span that is open.

    @wraps(module.Span, "start")
    def start(original: Callable[..., None], span: Any, *args: Any, **kwargs: Any) -> None:
        def give_up() -> None:
            given_up.add(span.context.span_id)
            _send_copy(exporter, span, {UNFINISHED: True})

        kind = span.kind.value + 1
        replaced = entries.replaced_by(kind, as_parent(span.parent))
        if replaced is not None:
            _take_ids(span, replaced)
        original(span, *args, **kwargs)
        if span.end_time is None and span.context.trace_flags.sampled:
            exporter.opened(span, give_up)
            if kind in ENTRY_KINDS:
                works[id(span)] = work.enter(span.context.trace_id, span)
            elif kind in (CLIENT, PRODUCER):
                current.latest_client.set(span)
        if replaced is not None:
            replaced.give_way_to(span)
        if span.parent is not None and span.parent.is_remote:
            note_call(span.context.trace_id)

    @wraps(module.Span, "end")
    def end(original: Callable[..., None], span: Any, *args: Any, **kwargs: Any) -> None:
        was_open = exporter.ended(span)
        if given_up and span.context.span_id in given_up:
            return  # The process is ending, and the receiver must not get two different spans with this id.
        if id(span) in works:
            span.set_attributes(works.pop(id(span)).leave(span))
            exporter.catch_up()  # The span vouches for its effects, so they must arrive first.
        is_stranded = was_open and id(getattr(span, "_span_processor", None)) in stopped
        original(span, *args, **kwargs)
        if is_stranded:
            _send_copy(exporter, span, {})

    @wraps(module.TracerProvider, "shutdown")
    def shutdown(original: Callable[..., Any], provider: Any, *args: Any, **kwargs: Any) -> Any:
        with suppress(AttributeError):
            stopped[id(provider._active_span_processor)] = provider._active_span_processor
        return original(provider, *args, **kwargs)

    def send_by_own_provider(entry: entries.Entry) -> bool:
        """So a provider that exports elsewhere leaves a call unobserved, and not as one with few spans."""
        provider = trace._TRACER_PROVIDER
        if not isinstance(provider, module.TracerProvider) or id(provider._active_span_processor) in stopped:
            return False
        _replay(provider.get_tracer(__package__), entry)
        return True

    entries.Entry.send_elsewhere = send_by_own_provider  # type: ignore[method-assign,assignment]


def _take_ids(span: Any, entry: entries.Entry) -> None:
    span._context = span_context(entry.as_parent())
    span._parent = entry.parent and span_context(entry.parent)


def _replay(tracer: Any, entry: entries.Entry) -> None:
    """Start a span of the SDK's, which takes the entry's place, and end it."""
    context = contexts.Context()
    if entry.parent is not None:
        context = trace.set_span_in_context(trace.NonRecordingSpan(span_context(entry.parent)), context)
    with entry:
        kind = trace.SpanKind(entry.kind - 1)
        span = tracer.start_span(entry.name, context, kind, entry.attributes, start_time=entry._start_time)
    for name, attributes, timestamp in entry.events:
        span.add_event(name, attributes, timestamp)
    if entry._status == ERROR:
        span.set_status(trace.Status(trace.StatusCode.ERROR, entry._message))
    span.end()


def _send_copy(exporter: Exporter, span: Any, attributes: dict[str, object]) -> None:
    try:
        _copy(exporter, span, attributes).end(span.end_time)
    except Exception as error:
        warn(f"cannot send the span {span.name}: {error!r}")


def _copy(exporter: Exporter, span: Any, attributes: dict[str, object]) -> RecordedSpan:
    ids, above, scope = span.context, span.parent, span.instrumentation_scope
    parent = None
    if above is not None and above.is_valid:
        parent = Parent(ids.trace_id, above.span_id, int(ids.trace_flags), above.is_remote, ids.trace_state.to_header())
    encoded_scope = otlp.scope(scope.name, scope.version, scope.schema_url) if scope else otlp.scope("")
    attributes = {**span.attributes, **attributes}
    kind, own_ids = span.kind.value + 1, Parent(ids.trace_id, ids.span_id)
    copy = RecordedSpan(exporter, encoded_scope, span.name, kind, parent, attributes, span.start_time, own_ids)
    copy.resource = otlp.Attributes(span.resource.attributes).members()
    copy.set_status(span.status)
    for event in span.events:
        copy.add_event(event.name, event.attributes, event.timestamp)
    for link in span.links:
        copy.add_link(link.context, link.attributes)
    return copy


def _fall_back_on_grpc() -> None:
    """The SDK would fail to start if told to export over HTTP with only the gRPC exporter. One port takes both."""

    def is_installed(protocol: str) -> bool:
        package = ("opentelemetry", "exporter", "otlp", "proto", protocol, "__init__.py")
        return any(os.path.isfile(os.path.join(folder, *package)) for folder in sys.path)

    variable = "OTEL_EXPORTER_OTLP_PROTOCOL"
    if os.environ.get(variable) == "http/protobuf" and not is_installed("http") and is_installed("grpc"):
        os.environ[variable] = "grpc"
