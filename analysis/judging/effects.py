"""The effects of a scope as a check sees them: each counts once, and one that is harmless is no write."""

from collections.abc import Sequence

from msgspec.structs import replace

from analysis.judging.conditions import Sql, is_true
from analysis.judging.engine import Engine
from analysis.judging.evidence import Scope, identity
from analysis.judging.readings import readings
from analysis.judging.reports import report_of
from collector.effects.databases import runs_code
from collector.effects.layers import repeats
from collector.rows import Span


def with_effects(engine: Engine, scope: Scope, harmless: Sql | None) -> Scope:
    """The same spans in the same order. One whose effect changes is a copy."""
    if not any(span.effect for span in scope.spans):
        return scope
    scope = replace(scope, spans=_counted_once(scope.spans))
    if harmless is None:
        return scope
    unexcused = _unexcused(engine, scope, harmless)
    writing = set(map(identity, unexcused))
    spans = [
        span if span.writes is False or identity(span) in writing else replace(span, writes=False)
        for span in scope.spans
    ]
    with_code = {identity(row) for row in unexcused if runs_code(row.db_operation, row.effect_target)}
    return replace(scope, spans=spans, vouched_for=frozenset(writing - with_code))


def harmless_spans(engine: Engine, scope: Scope, harmless: Sql | None) -> list[Span]:
    """The spans that write, or may, and whose every write the condition excuses, for `Recording.mark_harmless`."""
    if harmless is None:
        return []
    writing = set(map(identity, _unexcused(engine, scope, harmless)))
    return [span for span in scope.spans if span.writes is not False and identity(span) not in writing]


def _unexcused(engine: Engine, scope: Scope, harmless: Sql) -> list[Span]:
    """A row for each write that the condition does not excuse."""
    if all(span.writes is False for span in scope.spans):
        return []
    shape = engine.shape(f"FROM spans WHERE {harmless.text}")
    read = readings(shape, harmless.values, scope, as_sent=True)
    rows = zip(read.spans, engine.per_span([is_true(harmless)], read), strict=True)
    return [row for row, (holds,) in rows if row.writes is not False and not holds]


def _counted_once(spans: Sequence[Span]) -> list[Span]:
    repeated = repeats([report_of(number, span) for number, span in enumerate(spans)])
    return [
        replace(span, effect=None, effect_target=None, writes=False) if number in repeated else span
        for number, span in enumerate(spans)
    ]
