"""The writes that came to nothing, since their transaction was not committed, or went back to a savepoint."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

from analysis.judging.evidence import identity
from collector.effects.of_a_span import effect_of, savepoints_of
from collector.rows import Span

TRANSACTION, _COMMITTED = "span_harness.transaction", "span_harness.committed"


def uncommitted(met: Sequence[Span], scope: Sequence[Span]) -> list[Span]:
    """Those of `met` whose write was not kept. Only an agent tells, but another layer may report the same write."""
    lost = list(_lost_writes(scope))
    if not lost:
        return []
    identities = set(map(identity, lost))
    by_statement = defaultdict(list)
    for write in lost:
        by_statement[write.origin.service, write.db_operation, write.db_collection].append(write)
    as_sent = {identity(span): span for span in reversed(scope)}

    def is_lost(span: Span) -> bool:
        if f'"{TRANSACTION}"' in span.attributes:
            return identity(span) in identities
        alike = by_statement.get((span.origin.service, span.db_operation, span.db_collection), ())
        return any(span.origin.scope_name != it.origin.scope_name and _overlap(span, it) for it in alike)

    return [span for span in met if span.effect != "db.read" and is_lost(as_sent[identity(span)])]


def _overlap(one: Span, other: Span) -> bool:
    return one.start_ns <= other.end_ns and other.start_ns <= one.end_ns


def _lost_writes(scope: Sequence[Span]) -> Iterator[Span]:
    statements: dict[str, dict[str, Span]] = defaultdict(dict)
    committed = set()
    for span in scope:
        if f'"{TRANSACTION}"' in span.attributes or f'"{_COMMITTED}"' in span.attributes:
            attributes = json.loads(span.attributes)
            committed.add(attributes.get(_COMMITTED))
            if TRANSACTION in attributes:
                statements[attributes[TRANSACTION]].setdefault(identity(span), span)
    for transaction, its in statements.items():
        spans = list(its.values())
        lost = _before_rollbacks(spans) if transaction in committed else spans
        yield from (span for span in lost if _is_a_write(span))


def _is_a_write(span: Span) -> bool:
    """Also where its effect has gone to another layer's span."""
    return effect_of(span.name, span.kind, json.loads(span.attributes)).effect == "db.write"


def _before_rollbacks(statements: Sequence[Span]) -> Iterator[Span]:
    """Those between a savepoint and a rollback to it."""
    set_at: dict[str, int] = {}
    for position, span in enumerate(statements):
        for verb, name in savepoints_of(json.loads(span.attributes)):
            if verb == "SAVEPOINT":
                set_at[name] = position
            elif name in set_at:
                yield from statements[set_at[name] + 1 : position]
                set_at[name] = position
