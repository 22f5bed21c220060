"""The spans of a run, trace by trace, with a dispatch rule applied to all of them in one query."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from typing import Any

import click
import duckdb
from msgspec import Struct

from analysis.judging.conditions import Sql
from analysis.judging.dispatch import Rule
from analysis.judging.engine import Engine
from analysis.judging.evidence import Scope
from analysis.run_file import RunFile
from collector.conventions import conventions
from collector.errors import UsageError, nearest
from collector.rows import Origin, Span
from collector.sql import identifier, literal, read_sql
from collector.store import first_line


class Exchange(Struct, frozen=True, gc=False):
    """An HTTP request and its answer, as a server span has them. What it lacks is empty."""

    method: str = ""
    url: str = ""
    status: str = ""
    location: str = ""


class Marks(Struct, frozen=True, gc=False):
    """What a span's attributes say."""

    test: str | None
    suite: str | None
    result: str | None
    rule: tuple[Any, ...]
    """The values of `Rule.expressions`, of which the first is the action."""
    exchange: Exchange


class JudgedTrace(Struct, frozen=True):
    """It answers `read_call` from the values that it holds, so that the harness's own rule decides each outcome."""

    spans: Sequence[Span]
    marks: dict[str, Marks]

    def per_span(self, expressions: Sequence[Sql], scope: Scope) -> list[tuple[Any, ...]]:
        return [self.marks[span.span_id].rule for span in scope.spans]


def judged_traces(run: RunFile, run_id: str, rule: Rule) -> Iterator[JudgedTrace]:
    absent = "".join(f", NULL AS {identifier(key)}" for key in _absent_keys(run, rule))
    texts = [expression.text for expression in rule.expressions()]
    try:
        result = run.connection.execute(
            read_sql("analysis.external", "spans").format(*texts, absent=absent, run=literal(run_id))
        )
        rows = chain.from_iterable(iter(lambda: result.fetchmany(10_000), []))
        for _, of_trace in groupby(rows, key=lambda row: row[0]):
            spans, marks = [], {}
            for row in of_trace:
                origin = Origin(0, row[9], row[10], "", "", "", "")
                spans.append(Span(origin, *row[:9], "{}"))  # type: ignore[call-arg]
                marks[row[1]] = Marks(row[11], row[12], row[13], row[14:19], Exchange(*row[19] or ()))
            yield JudgedTrace(spans, marks)
    except duckdb.Error as error:
        raise UsageError(f"the dispatch rule cannot be applied: {first_line(error)}") from None


def _absent_keys(run: RunFile, rule: Rule) -> list[str]:
    """The keys of the rule that no span has. As in a suite, naming one declares it, except for the action's."""
    engine, columns = Engine(), run.query("FROM spans LIMIT 0").columns
    present = {name.lower() for name in columns}
    for key in engine.keys_in(rule.action):
        if key.lower() not in present and not conventions().define(key.lower()):
            raise UsageError(f"no span has the key {key}{nearest(key, columns)}")
    keys = {key.lower() for expression in rule.expressions() for key in engine.keys_in(expression)}
    for key in (absent := sorted(keys - present)):
        if not conventions().define(key):
            click.echo(f"no span has the key {key}, so it is NULL{nearest(key, columns)}", err=True)
    return absent
