"""The tracer provider that opentelemetry-api uses for as long as the program has set none of its own."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from types import ModuleType
from typing import Any

from opentelemetry import context as contexts
from opentelemetry import trace

from . import current, entries, otlp, spans
from .agent import Agent
from .hooks import wraps as wraps_in_place
from .spans import Parent


def adapt(agent: Agent, module: ModuleType) -> None:
    # Taking the place of the API's placeholder leaves `set_tracer_provider`, which works once, to the program.
    vars(module)["_PROXY_TRACER_PROVIDER"] = ProxyTracerProvider(agent)
    current.api = sys.modules[__name__]
    if agent.root:
        contexts.attach(_context_under(agent.root))  # For a provider of the program's own, which ignores TRACEPARENT.


def replace_root(old: Parent | None, new: Parent) -> None:
    """Make `new` the current span, unless the program is inside a span of its own."""
    if trace.get_current_span().get_span_context().span_id in (0, old and old.span_id):
        contexts.attach(_context_under(new))


def server_span(tracer: trace.Tracer, name: str, parent: Parent | None, attributes: Mapping[str, Any]) -> trace.Span:
    return tracer.start_span(name, _context_under(parent) if parent else None, trace.SpanKind.SERVER, attributes)


def adapt_instrumentation(agent: Agent, module: ModuleType) -> None:
    """Stock instrumentation makes a request's `server` span only where it finds no current span."""

    @wraps_in_place(module, "_start_internal_or_server_span")
    def start(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        span = current_span()
        if isinstance(span, entries.Entry) and span.is_recording():
            attach(None)  # The entry restores the context when it ends.
        return original(*args, **kwargs)


def current_span() -> Any:
    span = trace.get_current_span()
    if type(span) is _Shown:
        return span.span
    return span if span is not trace.INVALID_SPAN and span.get_span_context().is_valid else None


def attach(span: Any) -> Any:
    """Only the span changes, so the program's baggage and other values stay as they would be."""
    if span is None:
        span = trace.INVALID_SPAN
    elif not isinstance(span, trace.Span):
        span = _Shown(span)
    return contexts.attach(trace.set_span_in_context(span))


def detach(token: Any) -> None:
    contexts.detach(token)


def as_parent(ids: trace.SpanContext | None) -> Parent | None:
    if ids is None or not ids.is_valid:
        return None
    state = ids.trace_state.to_header() if ids.trace_state else ""
    return Parent(ids.trace_id, ids.span_id, int(ids.trace_flags), ids.is_remote, state)


def span_context(ids: Parent) -> trace.SpanContext:
    state = trace.TraceState.from_header([ids.state]) if ids.state else None
    return trace.SpanContext(ids.trace_id, ids.span_id, ids.remote, trace.TraceFlags(ids.flags), state)


def error_status(message: str) -> trace.Status:
    return trace.Status(trace.StatusCode.ERROR, message)


def _context_under(parent: Parent) -> contexts.Context:
    return trace.set_span_in_context(trace.NonRecordingSpan(span_context(parent)))


class ProxyTracerProvider(trace.ProxyTracerProvider):
    """Programs look for the placeholder by its type or its name before they set a provider, so this has both."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent

    def force_flush(self, timeout_millis: int = 30000) -> bool:
        self.agent.exporter.flush()
        return True

    def shutdown(self) -> None:
        self.force_flush()

    def get_tracer(
        self,
        instrumenting_module_name: str,
        instrumenting_library_version: str | None = None,
        schema_url: str | None = None,
        attributes: Any = None,
        **_options: Any,
    ) -> trace.Tracer:
        scope = (instrumenting_module_name, instrumenting_library_version, schema_url)
        return _Tracer(self, (*scope, attributes) if attributes else scope)


class _Tracer(trace.Tracer):
    def __init__(self, provider: ProxyTracerProvider, scope: tuple[Any, ...]) -> None:
        self._provider = provider
        self._scope = scope
        self._encoded_scope = otlp.scope(*scope)
        self._successor: trace.Tracer | None = None

    def _own_tracer(self) -> trace.Tracer | None:
        """This tracer's counterpart in the program's own provider, from the moment that there is one."""
        own = trace._TRACER_PROVIDER
        if self._successor is None and own is not None and own is not self._provider:
            self._successor = own.get_tracer(*self._scope)
        return self._successor

    def start_span(self, *args: Any, **kwargs: Any) -> trace.Span:
        own = self._own_tracer()
        return own.start_span(*args, **kwargs) if own else self.begin(*args, **kwargs)

    def start_as_current_span(self, *args: Any, **kwargs: Any) -> Any:
        return _CurrentSpan(self, args, kwargs)

    def begin(
        self,
        name: str,
        context: contexts.Context | None = None,
        kind: trace.SpanKind = trace.SpanKind.INTERNAL,
        attributes: Mapping[str, object] | None = None,
        links: Sequence[trace.Link] | None = None,
        start_time: int | None = None,
        record_exception: bool = True,
        set_status_on_exception: bool = True,
        end_on_exit: bool = True,
        **_options: Any,
    ) -> trace.Span:
        agent = self._provider.agent
        above = trace.get_current_span(context)
        ids = above.get_span_context()
        parent = as_parent(ids)
        if parent is None and context is None:
            parent = current.ids_of(current.get())  # The API may have been imported in the middle of a request.
        parent = parent or agent.root
        number = kind.value + 1 if isinstance(kind, trace.SpanKind) else spans.INTERNAL
        replaced = entries.replaced_by(number, parent)
        own_ids = None
        if replaced is not None:
            parent, own_ids = replaced.parent, replaced.as_parent()
        span = RecordedSpan(agent.exporter, self._encoded_scope, name, number, parent, attributes, start_time, own_ids)
        if replaced is not None:
            replaced.give_way_to(span)
        elif number in (spans.CLIENT, spans.PRODUCER):
            current.latest_client.set(span)
        span.ids = trace.SpanContext(span.trace_id, span.span_id, False, trace.TraceFlags(span.flags), ids.trace_state)
        span.on_exception = (record_exception, set_status_on_exception)
        span.end_on_exit = end_on_exit
        if type(above) is _Shown:
            above = above.span
        if isinstance(above, spans.Span) and replaced is None:
            span.local_parent = above
        for link in links or ():
            span.add_link(link.context, link.attributes)
        return span


class RecordedSpan(spans.Span, trace.Span):
    ids: trace.SpanContext
    on_exception: tuple[bool, bool]
    end_on_exit: bool

    def get_span_context(self) -> trace.SpanContext:
        return self.ids

    def add_link(self, context: trace.SpanContext, attributes: Mapping[str, object] | None = None) -> None:
        if context is not None and context.is_valid:
            state = otlp.text(context.trace_state.to_header())
            self._links.append(
                f'{{"traceId":"{context.trace_id:032x}","spanId":"{context.span_id:016x}","traceState":{state},'
                f"{otlp.Attributes(attributes).members()}}}"
            )

    def set_status(self, status: trace.Status | trace.StatusCode, description: str | None = None) -> None:
        if isinstance(status, trace.Status):
            description = status.description
            status = status.status_code
        if status is trace.StatusCode.ERROR:
            self.fail(str(description or ""))
        elif status is trace.StatusCode.OK:
            self._status, self._message = spans.OK, ""

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception):  # GeneratorExit and a cancellation are no failures.
            record, set_status = self.on_exception
            if record:
                self.record_exception(error)
            if set_status:
                self.fail(f"{type(error).__name__}: {spans.describe(error)}")
        if self.end_on_exit:
            self.end()


def _forwarded(name: str) -> Callable[..., None]:
    def method(shown: _Shown, /, *args: Any, **kwargs: Any) -> None:
        if shown.is_recording():
            getattr(RecordedSpan, name)(shown.span, *args, **kwargs)

    return method


class _Shown(trace.Span):
    """Shows the program a span that was made without the API. The program may add to it, and cannot end it.

    If it were a `NonRecordingSpan`, a tracer that does nothing would hand it out as each new span of its own.
    """

    def __init__(self, span: Any) -> None:
        self.span = span

    def __repr__(self) -> str:
        return f"Span({self.get_span_context()!r})"

    def get_span_context(self) -> trace.SpanContext:
        return span_context(self.span.as_parent())

    def is_recording(self) -> bool:
        return bool(self.span.is_recording())

    def end(self, end_time: int | None = None) -> None:
        pass

    @property
    def attributes(self) -> Mapping[str, object]:
        """Libraries take a span that is recording for the SDK's, which has these."""
        return dict(getattr(self.span, "attributes", {}))

    set_attribute = _forwarded("set_attribute")
    set_attributes = _forwarded("set_attributes")
    add_event = _forwarded("add_event")
    add_link = _forwarded("add_link")
    set_status = _forwarded("set_status")
    record_exception = _forwarded("record_exception")
    update_name = _forwarded("update_name")


class _CurrentSpan:
    """What `start_as_current_span` returns: a context manager that also decorates functions and coroutines."""

    def __init__(self, tracer: _Tracer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._call = (tracer, args, kwargs)

    def __enter__(self) -> trace.Span:
        tracer, args, kwargs = self._call
        own = tracer._own_tracer()
        self._using: current.Using | None = None
        if own:
            self._inner: Any = own.start_as_current_span(*args, **kwargs)
            span: trace.Span = self._inner.__enter__()
        else:
            span = self._inner = tracer.begin(*args, **kwargs)
            self._using = current.Using(span)
            self._using.__enter__()
        return span

    def __exit__(self, *raised: Any) -> Any:
        if self._using is not None:
            self._using.__exit__()
        return self._inner.__exit__(*raised)

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        from inspect import iscoroutinefunction

        def call(*args: Any, **kwargs: Any) -> Any:
            with _CurrentSpan(*self._call):
                return function(*args, **kwargs)

        async def call_async(*args: Any, **kwargs: Any) -> Any:
            with _CurrentSpan(*self._call):
                return await function(*args, **kwargs)

        return wraps(function)(call_async if iscoroutinefunction(function) else call)
