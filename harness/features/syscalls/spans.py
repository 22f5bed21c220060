"""The spans for the effects that strace saw, under the semantic conventions."""

import os
from collections.abc import Iterable, Mapping

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, ArrayValue, InstrumentationScope, KeyValue
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans, ScopeSpans, Span, TracesData

from analysis.judging.evidence import Trace
from collector.effects.layers import USED_BY
from collector.effects.targets import folded_path
from collector.rows import SYSCALLS_SCOPE
from harness.features.syscalls.reader import Seen

Value = str | int | list[str]


def export_of(effects: Iterable[Seen], trace: Trace, service: str) -> bytes:
    """An OTLP request, with a span beneath the call for each effect."""
    spans = ScopeSpans(scope=InstrumentationScope(name=SYSCALLS_SCOPE), spans=[_span(it, trace) for it in effects])
    resource = Resource(attributes=_pairs({"service.name": service}))
    return TracesData(resource_spans=[ResourceSpans(resource=resource, scope_spans=[spans])]).SerializeToString()


def _span(seen: Seen, trace: Trace) -> Span:
    return Span(
        trace_id=bytes.fromhex(trace.trace_id),
        span_id=os.urandom(8),
        parent_span_id=bytes.fromhex(trace.span_id),
        name=_name(seen),
        kind=Span.SPAN_KIND_INTERNAL if seen.effect == "file.write" else Span.SPAN_KIND_CLIENT,
        start_time_unix_nano=seen.time_ns,
        end_time_unix_nano=seen.time_ns,
        attributes=_pairs(_attributes(seen)),
    )


def _name(seen: Seen) -> str:
    """As in `write ledger.txt`, `start git status` and `connect 127.0.0.1`."""
    last = _text(seen.target).rpartition("/")[2]
    if seen.effect == "connect":
        return f"connect {last}"
    if seen.effect == "process":
        return f"start {folded_path(last)} {seen.subcommand or ''}".rstrip()
    return f"write {folded_path(last)}"


def _text(name: str) -> str:
    """A file's name need not be UTF-8, but a span's text must."""
    return os.fsencode(name).decode(errors="replace")


def _attributes(seen: Seen) -> dict[str, Value]:
    target = _text(seen.target)
    if seen.effect == "file.write":
        return {"file.path": target, **({"span_harness.file.named": _text(seen.named)} if seen.named else {})}
    if seen.effect == "process":
        name = target.rpartition("/")[2]
        arguments = [name, seen.subcommand] if seen.subcommand else [name]
        return {"process.executable.name": name, "process.executable.path": target, "process.command_args": arguments}
    socket: dict[str, Value] = {"network.peer.address": target}
    if seen.by:
        socket[USED_BY] = list(map(_text, seen.by))
    return socket | ({"network.transport": "unix"} if seen.port is None else {"network.peer.port": seen.port})


def _pairs(attributes: Mapping[str, Value]) -> list[KeyValue]:
    return [KeyValue(key=key, value=_any_value(value)) for key, value in attributes.items()]


def _any_value(value: Value) -> AnyValue:
    if isinstance(value, list):
        return AnyValue(array_value=ArrayValue(values=map(_any_value, value)))
    return AnyValue(int_value=value) if isinstance(value, int) else AnyValue(string_value=value)
