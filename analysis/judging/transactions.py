"""The writes that came to nothing, since their transaction was not committed, or went back to a savepoint."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from analysis.judging.evidence import identity
from collector.effects.of_a_span import every_effect, sql_of
from collector.effects.spellings import bare_name
from collector.effects.sql_transactions import taken_back
from collector.rows import Span

TRANSACTION, _COMMITTED = "span_harness.transaction", "span_harness.committed"
_ROLLS_BACK = re.compile("ROLLBACK|ABORT", re.IGNORECASE)

_Write = tuple[Span, str | None, str | None]
"""A span, with the operation and the table of one of its writes."""


def uncommitted(met: Sequence[Span], scope: Sequence[Span]) -> list[Span]:
    """Those of `met` whose write was not kept. Only an agent may tell, and another layer may report the same write."""
    lost = defaultdict(list)
    for span, operation, table in _lost_writes(scope):
        lost[span.origin.service, operation, bare_name(table or "")].append(span)
    identities = {key: set(map(identity, spans)) for key, spans in lost.items()}

    def is_lost(span: Span) -> bool:
        key = (span.origin.service, span.db_operation, bare_name(span.db_collection or ""))
        if identity(span) in identities.get(key, ()):
            return True
        if f'"{TRANSACTION}"' in span.attributes:
            return False
        return any(span.origin.scope_name != it.origin.scope_name and _overlap(span, it) for it in lost.get(key, ()))

    return list(filter(is_lost, met)) if lost else []


def _overlap(one: Span, other: Span) -> bool:
    return one.start_ns <= other.end_ns and other.start_ns <= one.end_ns


def _lost_writes(scope: Sequence[Span]) -> Iterator[_Write]:
    transactions = defaultdict(list)
    committed = set()
    for span in {identity(span): span for span in scope}.values():
        if f'"{_COMMITTED}"' in span.attributes:
            committed.add(json.loads(span.attributes).get(_COMMITTED))
        if f'"{TRANSACTION}"' in span.attributes:
            transactions[json.loads(span.attributes).get(TRANSACTION)].append(span)
        elif span.db_operation:
            yield from _taken_back([span], in_a_transaction=False)
    for transaction, spans in transactions.items():
        yield from _taken_back(spans, in_a_transaction=True) if transaction in committed else _writes_of(spans)


def _writes_of(spans: Sequence[Span]) -> Iterator[_Write]:
    for span in spans:
        for effect, _ in every_effect(span.name, span.kind, json.loads(span.attributes)):
            if effect.writes:
                yield span, effect.db_operation, effect.db_collection


def _taken_back(spans: Sequence[Span], *, in_a_transaction: bool) -> Iterator[_Write]:
    if any(_ROLLS_BACK.search(span.attributes) for span in spans):
        texts, systems = zip(*(sql_of(json.loads(span.attributes)) for span in spans), strict=True)
        for number, operation, table in taken_back(texts, systems[0], in_a_transaction=in_a_transaction):
            yield spans[number], operation, table
