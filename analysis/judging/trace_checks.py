"""The checks that follow one trace across services: its path, and its logs."""

import re
from collections.abc import Sequence

from analysis.judging.checks import Check, Count, Decision, Each, matching, not_done
from analysis.judging.conditions import Condition, Sql, is_true, predicate
from analysis.judging.engine import Engine
from analysis.judging.evidence import Lineage, Scope
from collector.errors import UsageError
from collector.rows import Span

_SERVICE = re.compile(r"[\w./:-]+")
_LOGS_SHOWN = 10


def is_service(text: object) -> bool:
    """Whether a stop of a path is a bare word, which names a service."""
    return isinstance(text, str) and bool(_SERVICE.fullmatch(text))


def stop(condition: Condition) -> Sql:
    return predicate({"service": condition} if is_service(condition) else condition)


class Through(Check, frozen=True):
    """A span for each stop, each beneath the one before, by parents or by links. Clocks play no part."""

    stops: Sequence[Sql]

    def __post_init__(self) -> None:
        if len(self.stops) < 2:
            raise UsageError("`through` needs at least two stops; for one, use `some`")

    @property
    def kind(self) -> str:
        return "through"

    @property
    def overturnable(self) -> bool:
        return False

    @property
    def query(self) -> Sql:
        text = " OR ".join(is_true(condition).text for condition in self.stops)
        return Sql(f"FROM spans WHERE {text}", tuple(value for condition in self.stops for value in condition.values))

    def __str__(self) -> str:
        return f"a path through {', then '.join(map(str, self.stops))}"

    def _decide(self, engine: Engine, scope: Scope) -> Decision:
        reached: list[Span] = []
        for number, condition in enumerate(self.stops):
            if not (met := matching(engine, condition, scope)):
                services = ", ".join(sorted({str(span.origin.service) for span in scope.spans}))
                return Decision(False, f"found no span with {condition}; spans came from {services}", marked=reached)
            if number:
                below = set(map(id, Lineage(scope.spans).beneath(reached)))
                if not (met := [span for span in met if id(span) in below]):
                    found = f"but no span with {condition} is beneath one with {self.stops[number - 1]} on that path"
                    return Decision(False, found, marked=reached)
            reached = met
        last = self.stops[-1]
        return not_done(engine, Sql(f"FROM spans WHERE {last.text}", last.values), reached, scope) or Decision(True)


class OnLogs(Check, frozen=True):
    """A `Count` or an `Each`, of the call's logs in place of its spans."""

    check: Count | Each

    @property
    def kind(self) -> str:
        return f"logs {self.check.kind}"

    @property
    def overturnable(self) -> bool:
        return self.check.overturnable

    @property
    def is_absence(self) -> bool:
        return self.check.is_absence

    @property
    def query(self) -> Sql:
        query = self.check.query
        return Sql(query.text.replace("FROM spans", "FROM logs", 1), query.values)

    def __str__(self) -> str:
        if isinstance(self.check, Each):
            return f"{self.check.holds} for each log with {self.check.where}"
        return str(self.check).replace("span", "log", 1)

    def _decide(self, engine: Engine, scope: Scope) -> Decision:
        check = self.check
        holds = is_true(check.holds if isinstance(check, Each) else None)
        text = f"SELECT span_id, severity, body, {holds.text} FROM logs WHERE {check.where.text}\nORDER BY time_ns"
        met = engine.rows(Sql(text, holds.values + check.where.values), scope)
        at_fault = [row for row in met if not row[3]]
        if isinstance(check, Each):
            too_many, too_few = bool(at_fault), not met
            found = f"but it is false or NULL for {len(at_fault)} of {len(met)}" if met else "found no such log"
        else:
            too_many, too_few = check.at_most is not None and len(met) > check.at_most, len(met) < check.at_least
            found = f"found {len(met)}"
        if too_few:
            others = [(log.severity_text, log.body) for log in scope.logs]
            listing = f"; the call's logs are:{_lines(others)}" if others else "; no log came with the call's trace id"
            return Decision(False, found + listing)
        writers = {row[0] for row in at_fault}
        marked = [span for span in scope.spans if span.span_id in writers]
        hopeless = too_many and not (check.where.looks_around or holds.looks_around)
        return Decision(not too_many, found + _lines([row[1:3] for row in at_fault]), hopeless, marked)


def _lines(logs: Sequence[tuple[str | None, ...]]) -> str:
    return "".join(
        f"\n  {(level or '').lower():<5} {' '.join(str(body).split())[:200]}" for level, body in logs[:_LOGS_SHOWN]
    )
