"""What one row cannot say of a span: its other effects, its target before folding, and what it leaves unknown."""

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import Any

from msgspec.structs import replace

from analysis.judging.conditions import Sql
from analysis.judging.engine import Engine
from analysis.judging.evidence import Scope, identity
from analysis.judging.query_shape import Shape
from collector.attributes import to_json
from collector.effects.databases import runs_code
from collector.effects.of_a_span import Attributes, Effect, can_do, every_effect, has_a_server, has_tables
from collector.effects.redis_commands import KEYED_READS, WITH_SOURCES
from collector.effects.spellings import Target
from collector.rows import Span

_FIELDS = {"effect_target": "effect_target", "db.collection.name": "db_collection", "db.operation.name": "db_operation"}
"""The columns in which the writes and reads of one span differ, each with its field of `Span`."""
_TABLE, _ADDRESS, _PORT = "db.collection.name", "server.address", "server.port"
_FILLED = _FIELDS | {_ADDRESS: "server_address"}
"""With the port, which is in the attributes alone, the columns that a span may leave unknown."""
_ANY_OTHER = "\N{REPLACEMENT CHARACTER}"
"""A value that no check names."""
_Spellings = tuple[Sequence[str], Sequence[str]]
"""The texts and the LIKE patterns that a query holds a column to."""


def readings(shape: Shape, values: Sequence[Any], scope: Scope, *, as_sent: bool = False) -> Scope:
    """The scope with a row for each write of a span, and each target as the query spells it.

    A query that names the target also gets a row for each read. To one that does not, a join is one SELECT. Unless
    `as_sent`, a span gets one more for the unknown write and read of code that it runs in the database, or for the link
    by which the query names its file.
    """
    named = shape.names.keys() & _FIELDS.keys()
    if not named:
        return scope
    with_reads = named != {"db.operation.name"}
    texts, patterns = shape.texts_for("effect_target", values), shape.patterns_for("effect_target", values)
    tables = shape.texts_for(_TABLE, values), shape.patterns_for(_TABLE, values)
    rows: list[Span] = []
    for span in scope.spans:
        rows += _rows(span, (texts, patterns), tables, with_reads)
        if as_sent:
            continue
        if _runs_code(span) and identity(span) not in scope.vouched_for:
            unknown = replace(span, effect_target=None, db_operation=None, db_collection=None)
            rows += [unknown, replace(unknown, effect="db.read", writes=False)] if with_reads else [unknown]
        if linked := _as_linked(span, texts, patterns):
            rows.append(replace(span, effect_target=linked))
    return replace(scope, spans=rows)


def _rows(span: Span, targets: _Spellings, tables: _Spellings, with_reads: bool) -> Iterator[Span]:
    if not span.effect:
        yield span
        return
    attributes, effects = _read(span.name, span.kind, span.attributes)
    for position, (effect, sent) in enumerate(effects):
        is_further_read = position > 0 and effect.effect == "db.read"
        if is_further_read and not with_reads:
            return
        row = replace(span, effect="db.read", writes=False) if is_further_read else span
        target, table = effect.effect_target, effect.db_collection
        if target and sent:
            target = Target(span.effect, target, sent, attributes).as_spelt(*targets)
        if table:
            table = Target(span.effect, table, table, attributes).as_spelt(*tables)
        yield replace(row, effect_target=target, db_operation=effect.db_operation, db_collection=table)


def _as_linked(span: Span, texts: Sequence[str], patterns: Sequence[str]) -> str | None:
    if span.effect != "file.write":
        return None
    attributes, [(effect, sent), *_] = _read(span.name, span.kind, span.attributes)
    return Target(span.effect, effect.effect_target or "", sent or "", attributes).as_linked(texts, patterns)


def _runs_code(span: Span) -> bool:
    """Not if the span is harmless."""
    if span.effect != "db.write" or not span.writes:
        return False
    _, effects = _read(span.name, span.kind, span.attributes)
    return any(effect.writes and runs_code(effect.db_operation, sent) for effect, sent in effects)


@lru_cache(maxsize=256)
def _read(name: str, kind: str, text: str) -> tuple[Attributes, list[tuple[Effect, str | None]]]:
    attributes = json.loads(text)
    return attributes, every_effect(name, kind, attributes)


class Unknowns:
    """The spans that do not say the target, operation or server that a query tests. `str` explains that to a user.

    A query that asks whether a column is NULL has said what it makes of such a span.
    """

    def __init__(self, shape: Shape, values: Sequence[Any], scope: Scope) -> None:
        self._shape, self._scope = shape, scope
        self._guesses: dict[str, set[Any]] = {}
        self.spans: list[Span] = []
        for column in sorted(_FILLED.keys() & shape.names.keys() - shape.null_tested):
            # A pattern matches itself.
            named = {*shape.texts_for(column, values), *shape.patterns_for(column, values)}
            if named or column in shape.computed:
                self._guesses[column] = named | {_ANY_OTHER}
        if _PORT in shape.names.keys() - shape.null_tested:
            self._guesses[_PORT] = {_any_other(_PORT), *filter(_is_a_number, shape.compared_to(_PORT, values))}
        if self._guesses:
            self.spans = [span for span in scope.spans if self._lacking(span)]

    def __str__(self) -> str:
        span = self.spans[0]
        column = self._lacking(span)[0]
        return (
            f"the span {span.name!r} is a {span.effect} whose {column} is not known, and it may be one that counts\n"
            "Have the instrumentation send it, or leave such spans out of the condition, as by their `effect` or"
            " `db.system.name`."
        )

    def guesses(self) -> Iterator[Scope]:
        """The scope as it would be with each value that the query names, and with any other."""
        for values in product(*self._guesses.values()):
            yield self._with(dict(zip(self._guesses, values, strict=True)))

    def leave_open(self, engine: Engine, condition: Sql) -> bool:
        """Whether a condition that no guess can be made for, such as a regex, is NULL only for lack of a value."""
        if self._shape.computed.isdisjoint(self._guesses) and _PORT not in self._guesses:
            return False
        is_null = [Sql(f"({condition.text}\n) IS NULL", condition.values)]
        known = self._with({column: _any_other(column) for column in self._guesses})
        return engine.per_span(is_null, self._scope) != engine.per_span(is_null, known)

    def _with(self, guess: dict[str, Any]) -> Scope:
        spans = []
        for span in self._scope.spans:
            for column in self._lacking(span):
                span = _given(span, column, guess[column])
            spans.append(span)
        return replace(self._scope, spans=spans)

    def _lacking(self, span: Span) -> list[str]:
        return [column for column in self._guesses if span.effect and _lacks(span, column)]


def _any_other(column: str) -> str | int:
    return 0 if column == _PORT else _ANY_OTHER


def _is_a_number(value: Any) -> bool:
    return str(value).isdigit()


def _given(span: Span, column: str, value: Any) -> Span:
    if column == _PORT:
        return replace(span, attributes=to_json(json.loads(span.attributes) | {_PORT: int(value)}))
    if column == "db.operation.name" and not can_do(value, json.loads(span.attributes)):
        value = _ANY_OTHER
    return replace(span, **{_FILLED[column]: value})


def _lacks(span: Span, column: str) -> bool:
    if column in _FIELDS:
        return getattr(span, _FIELDS[column]) is None and _is_due(span, column)
    attributes = json.loads(span.attributes)
    if not has_a_server(span.effect, attributes):
        return False
    if column == _ADDRESS:
        return span.server_address is None
    is_a_path = "/" in (span.server_address or "") or attributes.get("network.transport") in ("unix", "pipe")
    return not is_a_path and attributes.keys().isdisjoint((_PORT, "net.peer.port"))


def _is_due(span: Span, column: str) -> bool:
    """Whether what the span did has such a value. A read of SQL, such as `SELECT 1`, may have no target."""
    if span.effect == "db.read" and span.db_operation in ("aggregate", None):
        return True
    if column == "effect_target":
        return span.effect is not None and (span.effect != "db.read" or span.db_operation in KEYED_READS | WITH_SOURCES)
    if span.effect != "db.write":
        return False
    return column == "db.operation.name" or has_tables(_read(span.name, span.kind, span.attributes)[0])
