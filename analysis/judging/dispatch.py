"""Reads from a call's spans which actions the server dispatched, and how the call ended."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, Literal, Protocol, get_args

from msgspec import Struct
from msgspec.structs import replace

from analysis.judging.conditions import Sql, is_true
from analysis.judging.evidence import Scope, Trace, children_by_parent
from analysis.records.testing import DispatchRecord
from collector.rows import SYSCALLS_SCOPE, Span
from collector.sql import identifier

Outcome = Literal["previewed", "refused", "error", "ok"]
"""A call's outcome is the first of these that its reply and spans match."""

_PRECEDENCE = get_args(Outcome).index
_IS_BYPASSED = Sql("""contains(attributes, '"span_harness.bypassed":true')""")
"""An agent says so where middleware answered, and the handler of the route never ran."""


class Rule(Struct, frozen=True):
    """How one server's spans speak of one kind of action."""

    action: Sql
    previewed: Sql | None = None
    refused: Sql | None = None
    error: Sql | None = None
    """What is an error beside a span's status."""

    def expressions(self) -> list[Sql]:
        action = Sql(f"CASE WHEN kind <> 'client' THEN ({self.action.text}\n)::VARCHAR END", self.action.values)
        return [action, is_true(self.previewed), is_true(self.refused), is_true(self.error), _IS_BYPASSED]


class Evaluator(Protocol):
    """The engine, or whatever already has the values of a rule's expressions."""

    def per_span(self, expressions: Sequence[Sql], scope: Scope) -> list[tuple[Any, ...]]: ...


class Dispatch(Struct, frozen=True):
    """A span that shows the server running an action, and how that ended."""

    span_id: str
    action: str
    outcome: Outcome
    is_bypassed: bool = False
    """Whether middleware answered, so that a success shows nothing of the action."""

    def record(self, call_id: str) -> DispatchRecord:
        outcome = "bypassed" if self.is_bypassed and self.outcome == "ok" else self.outcome
        return DispatchRecord(call_id=call_id, span_id=self.span_id, action=self.action, outcome=outcome)


class Reading(Struct, frozen=True):
    """What a call's spans say of it, as far as they have come."""

    observed: bool
    """Whether the call's own span is in."""
    outcome: Outcome
    dispatches: Sequence[Dispatch] = ()


def attributes_joined(keys: Iterable[str]) -> Sql:
    """The values that a span has for these keys, with a space between them."""
    return Sql(f"nullif(concat_ws(' ', {', '.join(map(identifier, keys))}), '')")


def any_present(keys: Iterable[str]) -> Sql | None:
    tests = " OR ".join(f"{identifier(key)} IS NOT NULL" for key in keys)
    return Sql(tests) if tests else None


def read_call(
    evaluator: Evaluator,
    rule: Rule,
    trace: Trace,
    scope: Scope,
    asked: str,
    replied: Outcome,
    identify: Callable[[str], str | None],
    rounds: int = 1,
    meant: Collection[str] = (),
) -> Reading:
    """Read the spans of a call that `asked` for an action, and whose reply had the outcome `replied`.

    `identify` turns what a span says into the name of an action, or None if it names none.

    Each of the call's `rounds` was a request, which has a span of its own. A dispatch is the outermost span that
    names an action. A span beneath it is the action's own doing, and is a dispatch only if it names one of the actions
    that the call was `meant` to run, as under a tool that routes to the others.
    """
    spans = [span for span in scope.spans if trace.source.sent(span) and span.origin.scope_name != SYSCALLS_SCOPE]
    if not spans:
        return Reading(False, replied)
    outcomes = [replied]
    named: list[Dispatch] = []
    own_spans = 0
    relayed = trace.relayed(scope.spans)
    for span, row in zip(spans, evaluator.per_span(rule.expressions(), Scope(spans)), strict=True):
        said, previewed, refused, error, is_bypassed = row
        action = identify(said) if said else None
        outcome = _outcome_of(span, previewed, refused, error)
        is_own = trace.is_own(span) or span.span_id in relayed
        own_spans += is_own
        is_the_servers = span.kind != "client"
        is_first = span.parent_span_id in (None, trace.span_id) or span.span_id in relayed
        is_outermost = is_own and is_the_servers and is_first
        # An inner span's error is the call's only if it is the action asked for: a handled failure is no failure.
        if is_outermost or action == asked or (is_the_servers and outcome != "error"):
            outcomes.append(outcome)
        if action:
            named.append(Dispatch(span.span_id, action, outcome, is_bypassed))
    if any(each.action not in meant for each in named):
        outermost = _outermost(trace, scope, {each.span_id for each in named})
        named = [each for each in named if each.span_id in outermost or each.action in meant]
    if named and all(each.action != asked for each in named):
        outcomes.append(named[0].outcome)  # the server ran another action in place of the one asked for
    overall = min(outcomes, key=_PRECEDENCE)
    dispatches = [replace(each, outcome=min(overall, each.outcome, key=_PRECEDENCE)) for each in named]
    return Reading(own_spans >= rounds, overall, dispatches)


def _outcome_of(span: Span, previewed: bool, refused: bool, error: bool) -> Outcome:
    """How one span ended, given which of the rule's conditions it meets."""
    if previewed:
        return "previewed"
    if refused:
        return "refused"
    if error or span.status == "error":
        return "error"
    return "ok"


def _outermost(trace: Trace, scope: Scope, naming: Collection[str]) -> set[str]:
    """The ids of the `naming` spans that are known to have no other above them."""
    children = children_by_parent(scope.spans)
    pending, found, seen = _entrances(trace, scope, naming), set(), set()
    while pending:
        span = pending.pop()
        if span.span_id in naming:
            found.add(span.span_id)
        elif span.span_id not in seen:
            seen.add(span.span_id)
            pending += children[span.span_id]
    return found


def _entrances(trace: Trace, scope: Scope, naming: Collection[str]) -> list[Span]:
    """The spans at which the call entered the server."""
    ids, relayed = {span.span_id for span in scope.spans}, trace.relayed(scope.spans)
    entrances, busy_until_ns = [], 0
    for span in scope.spans:
        if span.span_id not in relayed and (span.parent_span_id in ids or not trace.is_own(span)):
            continue
        if trace.by_process and span.parent_span_id not in (None, trace.span_id):
            continue  # its parent never came, and may have named an action
        # An action that calls its own server, and passes on the context as it came, gives a sibling and not a child.
        if span.start_ns >= busy_until_ns:
            entrances.append(span)
            if span.span_id in naming:
                busy_until_ns = span.end_ns
    return entrances
