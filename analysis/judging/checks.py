"""The six checks, and how each is decided on a scope."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from analysis.judging.conditions import Sql, is_true
from analysis.judging.engine import Engine, Premature
from analysis.judging.evidence import Scope, identity
from analysis.judging.older_keys import with_older_keys
from analysis.judging.query_shape import QueryError, Shape
from analysis.judging.readings import Unknowns, readings
from analysis.judging.transactions import TRANSACTION, uncommitted
from analysis.judging.unrecorded import unrecorded
from collector.errors import UsageError, nearest
from collector.rows import Span

_WHAT_WAS_DONE = {"effect", "effect_target", "writes", "db.operation.name", "db.collection.name"}
_HOW_IT_ENDED = re.compile(
    r"status|status_message|error\.type|process\.exit\.code|.+\.status_code|span_harness\.transaction"
)


class Decision(Struct, frozen=True):
    holds: bool
    found: str = ""
    """The end of the sentence "expected …, "."""
    hopeless: bool = False
    """Whether it fails whatever else may come."""
    marked: Sequence[Span] = ()
    """The spans to point at in a failure."""
    answered: bool = True
    """Whether its query could be run. If not, it says nothing of the server."""


class Check(Struct, frozen=True):
    """A statement about a call's spans. `str` gives it as the object of "expected"."""

    @property
    def kind(self) -> str:
        raise NotImplementedError

    @property
    def overturnable(self) -> bool:
        """Whether one more span could make it fail."""
        return True

    @property
    def is_absence(self) -> bool:
        """Whether it only says what must not come, and so holds before anything has."""
        return False

    @property
    def query(self) -> Sql:
        """A query that shows what it judges, on the spans of its call."""
        raise NotImplementedError

    def needs_witness(self, engine: Engine) -> bool:
        """Whether it would hold for a program that sent nothing."""
        return self.is_absence

    def decide(self, engine: Engine, scope: Scope) -> Decision:
        try:
            return self._decide_on_readings(engine, scope)
        except QueryError as error:
            return Decision(False, f"but {error}", hopeless=not isinstance(error, Premature), answered=False)

    def _decide_on_readings(self, engine: Engine, scope: Scope) -> Decision:
        """It is decided on every write and read of a span, and must hold whatever a span leaves unsaid."""
        query = self.query
        shape = engine.shape(query.text)
        shape.refuse_impossible(query.values)
        read = readings(shape, query.values, scope)
        decision = self._decide(engine, read)
        if decision.holds and self.overturnable:
            unknowns = Unknowns(shape, query.values, read)
            if unknowns.spans and self._depends_on(engine, unknowns):
                decision = Decision(False, f"but {unknowns}", hopeless=True, marked=unknowns.spans, answered=False)
            elif left_out := unrecorded(shape, query.values, scope.spans):
                found = f"but an agent does not record {left_out[0]}\nAsk the server that got it, or a stand-in."
                decision = Decision(False, found, hopeless=True, marked=left_out[1], answered=False)
            else:
                decision = self._missed_by_an_old_key(engine, shape, read) or decision
        if read is scope:
            return decision
        marked = set(map(identity, decision.marked))
        return replace(decision, marked=[span for span in scope.spans if identity(span) in marked])

    def _missed_by_an_old_key(self, engine: Engine, shape: Shape, scope: Scope) -> Decision | None:
        for rename, filled in with_older_keys(shape, scope):
            decision = self._decide(engine, filled)
            if not decision.holds:
                found = (
                    f"but it would fail on a span that has {rename.new}, the newer name of {rename.old}\n"
                    f"Write {rename.new}, which sees the spans that have either."
                )
                return replace(decision, found=found, answered=False)
        return None

    def _depends_on(self, engine: Engine, unknowns: Unknowns) -> bool:
        return any(not self._decide(engine, guess).holds for guess in unknowns.guesses())

    def _decide(self, engine: Engine, scope: Scope) -> Decision:
        raise NotImplementedError


class Count(Check, frozen=True):
    """`some`, `one`, `never` and `count`: bounds on how many spans meet a condition."""

    name: str
    where: Sql
    at_least: int = 0
    at_most: int | None = None

    def __post_init__(self) -> None:
        if any(type(bound) is not int or bound < 0 for bound in (self.at_least, self.at_most) if bound is not None):
            raise UsageError("the bounds of a count are whole numbers from 0 up")
        if self.at_most is None and self.at_least == 0:
            raise UsageError("a count needs `equals`, `at_most` or an `at_least` above 0, or it could not fail")
        if self.at_most is not None and self.at_least > self.at_most:
            raise UsageError(f"no count is at least {self.at_least} and at most {self.at_most}")

    @property
    def kind(self) -> str:
        return self.name

    @property
    def overturnable(self) -> bool:
        return self.at_most is not None or self.where.looks_around

    @property
    def is_absence(self) -> bool:
        return self.at_least == 0

    @property
    def query(self) -> Sql:
        return Sql(f"FROM spans WHERE {self.where.text}", self.where.values)

    def __str__(self) -> str:
        low, high = self.at_least, self.at_most
        if low == high:
            amount = {0: "no", 1: "one"}.get(low, str(low))
        else:
            amount = f"at least {low}" if high is None else f"{low} to {high}" if low else f"at most {high}"
        if high == 0 and str(self.where) == "writes":
            return "no write"
        return f"{amount} span{'s' if (high or low) > 1 else ''} with {self.where}"

    def _decide(self, engine: Engine, scope: Scope) -> Decision:
        met = list({identity(span): span for span in matching(engine, self.where, scope)}.values())
        too_many = self.at_most is not None and len(met) > self.at_most
        hopeless = too_many and not self.where.looks_around
        holds = self.at_least <= len(met) and not too_many
        if holds and self.at_least and (undone := not_done(engine, self.query, met, scope, self.at_least)):
            return undone
        return Decision(holds, f"found {len(met)}", hopeless, met)

    def _depends_on(self, engine: Engine, unknowns: Unknowns) -> bool:
        is_open = self.at_most is not None and unknowns.leave_open(engine, self.where)
        return is_open or super()._depends_on(engine, unknowns)


class Each(Check, frozen=True):
    where: Sql
    holds: Sql

    @property
    def kind(self) -> str:
        return "each"

    @property
    def query(self) -> Sql:
        text = f"FROM spans WHERE ({self.where.text}\n) AND NOT {is_true(self.holds).text}"
        return Sql(text, self.where.values + self.holds.values)

    def __str__(self) -> str:
        return f"{self.holds} for each span with {self.where}"

    def _decide(self, engine: Engine, scope: Scope) -> Decision:
        rows = engine.per_span([is_true(self.where), is_true(self.holds)], scope)
        chosen = [(span, holds) for span, (is_chosen, holds) in zip(scope.spans, rows, strict=True) if is_chosen]
        if not chosen:
            asked = "".join(map(str, self.where.values)) or "".join(self.where.text.split("'")[1::2])
            return Decision(False, f"found no such span{nearest(asked, (span.name for span in scope.spans))}")
        broken = [span for span, holds in chosen if not holds]
        if not broken and (undone := not_done(engine, self.query, [span for span, _ in chosen], scope)):
            return undone
        hopeless = bool(broken) and not (self.where.looks_around or self.holds.looks_around)
        return Decision(not broken, f"but it is false or NULL for {len(broken)} of {len(chosen)}", hopeless, broken)

    def _depends_on(self, engine: Engine, unknowns: Unknowns) -> bool:
        return unknowns.leave_open(engine, self.where) or super()._depends_on(engine, unknowns)


class Query(Check, frozen=True):
    """`sql`: a query and the rows that it must give, in order only if it has an ORDER BY."""

    sql: Sql
    rows: Sequence[Sequence[Any]] = ()

    @property
    def kind(self) -> str:
        return "sql"

    @property
    def is_absence(self) -> bool:
        return [list(row) for row in self.rows] in ([], [[0]])

    @property
    def query(self) -> Sql:
        return self.sql

    def needs_witness(self, engine: Engine) -> bool:
        return self.is_absence or self.decide(engine, Scope()).holds

    def __str__(self) -> str:
        return f"{_show(self.rows)} from {self.sql}"

    def _decide(self, engine: Engine, scope: Scope) -> Decision:
        found = engine.rows(self.sql, scope)
        arrange = list if engine.shape(self.sql.text).ordered else Counter
        holds = arrange(map(_comparable, found)) == arrange(map(_comparable, self.rows))
        return Decision(holds, f"found {_show(found)}")


def count_check(where: Sql, equals: int | None, at_least: int | None, at_most: int | None) -> Count:
    if equals is None:
        return Count("count", where, at_least or 0, at_most)
    if (at_least, at_most) != (None, None):
        raise UsageError("a count takes `equals`, or else `at_least` and `at_most`")
    return Count("count", where, equals, equals)


def query_check(query: Sql, equals: Any, rows: Sequence[Any] | None) -> Query:
    if equals is msgspec.UNSET:
        return Query(query, [row if isinstance(row, list | tuple) else [row] for row in rows or ()])
    if rows is not None:
        raise UsageError("a sql check takes `equals` or `rows`, not both")
    return Query(query, [[equals]])


def matching(engine: Engine, condition: Sql, scope: Scope) -> list[Span]:
    rows = engine.per_span([is_true(condition)], scope)
    return [span for span, (met,) in zip(scope.spans, rows, strict=True) if met]


def not_done(engine: Engine, query: Sql, met: Sequence[Span], scope: Scope, needed: int = 1) -> Decision | None:
    """The failure of a check that expects something done and says nothing of how it ended, if it was only attempted."""
    columns = engine.shape(query.text).names
    if _WHAT_WAS_DONE.isdisjoint(columns) or any(map(_HOW_IT_ENDED.fullmatch, columns)):
        return None
    if all(map(_has_failed, met)):
        found = (
            f"but {'it' if len(met) == 1 else 'each of them'} failed\n"
            "To expect an attempt that fails, add `status: error` or its `process.exit.code` to the condition."
        )
        return Decision(False, found, marked=met)
    lost = uncommitted(met, scope.spans)
    if len(met) - len(lost) < needed:
        found = (
            f"but {'it was' if len(met) == 1 else f'{len(lost)} of {len(met)} were'} not committed in this call\n"
            f'To expect a write that is rolled back, or committed later, add `"{TRANSACTION}" IS NOT NULL`.'
        )
        return Decision(False, found, marked=lost)
    return None


def _has_failed(span: Span) -> bool:
    is_a_program = span.effect == "process"
    return span.status == "error" or (is_a_program and bool(json.loads(span.attributes).get("process.exit.code")))


def _comparable(value: Any) -> Any:
    """Equal for what SQL gives and what a person writes for it, such as a DECIMAL and a float, or a date and text."""
    if isinstance(value, list | tuple):
        return tuple(map(_comparable, value))
    if isinstance(value, dict):
        return frozenset((key, _comparable(item)) for key, item in value.items())
    if isinstance(value, bool):
        return (bool, value)
    if value is None or isinstance(value, int | float | str):
        return value
    return float(value) if hasattr(value, "as_integer_ratio") else str(value)


def _show(rows: Sequence[Sequence[Any]]) -> str:
    if not rows:
        return "no row"
    shown = rows[0][0] if len(rows) == len(rows[0]) == 1 else rows[:10]
    return msgspec.json.encode(shown, enc_hook=str).decode()[:1000] + (f" of {len(rows)} rows" if rows[10:] else "")
