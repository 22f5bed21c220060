"""Why a check that holds on the spans that came may not hold on those that were made. Such a check is inconclusive."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from analysis.judging.checks import matching
from analysis.judging.evidence import ROUNDING_NS, Lineage, Scope, began_within, identity, in_order, is_unfinished
from analysis.judging.jobs import jobs_not_run
from analysis.judging.watchers import hiding, may_hide, unknown_effects
from analysis.witnesses.needs import families_forbidden
from collector.rows import Span
from harness.core.calls.checks import Verdict
from harness.core.calls.engine import CallEngine
from harness.core.sessions.session import Session
from harness.core.verdicts.stale_context import StaleContext
from harness.core.verdicts.strays import Strays

if TYPE_CHECKING:
    from harness.core.run import Run


class Doubt(NamedTuple):
    reason: str
    """The end of the sentence "expected …, but "."""
    marked: Sequence[Span] = ()


class Doubts:
    """Made once every session has drained."""

    def __init__(self, run: Run, strays: Strays, stale: StaleContext) -> None:
        self._run, self._strays, self._stale = run, strays, stale
        self._lost_in = cache(self._find_lost_in)
        self._lost = cache(self._find_lost)

    def about(self, call: CallEngine, verdict: Verdict, scope: Scope) -> Doubt | None:
        return next(self._each(call, verdict, scope), None)

    def has_repeats(self, call: CallEngine) -> bool:
        return self._stale.has_repeats(call)

    def _each(self, call: CallEngine, verdict: Verdict, scope: Scope) -> Iterator[Doubt]:
        yield from self._deaths(call, verdict)
        loss = self._run.evidence.loss(call.trace, scope) or self._run.log_senders.doubt(call, verdict.check, scope)
        if loss:
            yield Doubt(loss)
        until_ns = max(call.test.end_ns or 0, verdict.settled_ns)
        if marked := self._overturning(call, verdict, scope, self._without_context(call, until_ns)):
            yield Doubt(
                f"the span {marked[0].name!r} began {_when(marked[0], call)} with no call's context,"
                " and would overturn it\n"
                "Carry the trace context to where it is made or, if it is background work, name it in `background`.",
                marked,
            )
        stale = self._stale.suspects(call, until_ns)
        if marked := self._overturning(call, verdict, scope, self._without_background(call.session, stale, stale)):
            yield Doubt(
                f"the span {marked[0].name!r} came again in an earlier call's trace, and would overturn it\n"
                "A worker seems to have kept that call's context. Hand it the context with each job or, if this is"
                " background work, name it in `background`.",
                marked,
            )
        yield from self._work_not_done(call, verdict, scope)
        yield from self._unknown_writes(call, verdict, scope)

    def _deaths(self, call: CallEngine, verdict: Verdict) -> Iterator[Doubt]:
        if call.session.died_ns is not None and call.session.died_ns < verdict.settled_ns:
            yield Doubt("the server ended before its spans had settled")
        for peer in call.session.peers.used():
            if peer.died_ns is not None and call.start_ns <= peer.died_ns < verdict.settled_ns:
                yield Doubt(f"{peer.configuration} ended before its spans had settled")
        for name, ended_ns in self._run.dead_units.items():
            if ended_ns < max(verdict.settled_ns, call.end_ns):
                yield Doubt(f"{name} ended before its spans had settled")

    def _work_not_done(self, call: CallEngine, verdict: Verdict, scope: Scope) -> Iterator[Doubt]:
        unfinished = list(filter(is_unfinished, scope.spans))
        if marked := self._without_background(call.session, unfinished, scope.spans):
            yield Doubt(
                f"the span {marked[0].name!r} was still open when its process ended, so its work was cut short\n"
                "Wait for it with `some` or `within` or, if it is meant to last, name it in `background`.",
                marked,
            )
        waiting = self._without_background(call.session, jobs_not_run(scope.spans), scope.spans)
        if waiting and not self._counts_messages(call, verdict, scope):
            yield Doubt(
                f"no span shows that the job of {waiting[0].name!r} ever ran\n"
                "Wait for it with `some: {kind: consumer}` or, if nothing here takes it, name it in `background`.",
                waiting,
            )

    def _counts_messages(self, call: CallEngine, verdict: Verdict, scope: Scope) -> bool:
        """Whether the check is about what was produced, and not about what came of it."""
        counted = call.checks.decide(verdict.check, scope).marked
        return bool(counted) and all(span.kind == "producer" for span in counted)

    def _unknown_writes(self, call: CallEngine, verdict: Verdict, scope: Scope) -> Iterator[Doubt]:
        if unknown := self._overturning_if_they_wrote(call, verdict, scope):
            yield Doubt(
                f"it is not known whether {unknown[0].effect_target or unknown[0].name!r} wrote\n"
                "If it changes nothing that matters, name it in `harmless`.",
                unknown,
            )

    def _overturning_if_they_wrote(self, call: CallEngine, verdict: Verdict, scope: Scope) -> list[Span]:
        if all(span.writes is not None for span in scope.spans):
            return []
        scope = call.checks.with_effects(scope)
        unknown = unknown_effects(scope.spans, call.checks.straced)
        in_doubt = set(map(id, unknown))
        at_worst = [replace(span, writes=True) if id(span) in in_doubt else span for span in scope.spans]
        return [] if verdict.check.decide(self._run.engine, replace(scope, spans=at_worst)).holds else unknown

    def _hiding_what_is_forbidden(self, call: CallEngine, verdict: Verdict, scope: Scope) -> list[Span]:
        if verdict.unproven or not verdict.check.is_absence or not any(map(may_hide, scope.spans)):
            return []
        found = list(hiding(call.checks.with_effects(scope).spans, call.checks.straced))
        if not found:
            return []
        query = verdict.check.query
        forbidden = families_forbidden(query.text, query.values)
        return [each.span for each in found if each.families & forbidden]

    def _find_lost_in(self, session: Session) -> list[Span]:
        spans = self._strays.around(session)
        return self._without_background(session, spans, spans)

    def _find_lost(self, session: Session) -> list[Span]:
        """The context can be lost on the way to any server that the called one relies on."""
        sessions = {session, *session.peers.used()}
        return in_order({id(span): span for it in sessions for span in self._lost_in(it)}.values())

    def _without_context(self, call: CallEngine, until_ns: int) -> list[Span]:
        lost = self._lost(call.session)
        first = bisect_left(lost, call.start_ns - ROUNDING_NS, key=lambda span: span.start_ns)
        last = bisect_right(lost, until_ns, key=lambda span: span.start_ns)
        spans = [span for span in lost[first:last] if began_within(span, call.start_ns, until_ns)]
        # A request that reaches the server after the test has ended, such as a later test's probe, is not its work.
        later_requests = {
            span.trace_id
            for span in spans
            if span.kind == "server"
            and span.parent_span_id is None
            and span.start_ns > (call.test.end_ns or until_ns)
            and call.trace.source.sent(span)
        }
        return [span for span in spans if span.trace_id not in later_requests]

    def _overturning(
        self, call: CallEngine, verdict: Verdict, scope: Scope, suspects: Sequence[Span]
    ) -> Sequence[Span]:
        """The suspects that would fail the check if they were the call's, or leave it in doubt."""
        if not suspects:
            return ()
        logs = [
            *scope.logs,
            *(replace(log, trace_id=call.trace.trace_id) for log in self._run.evidence.logs_of(suspects)),
        ]
        adopted = _as_the_calls_own(call, scope, suspects)
        together = Scope(in_order([*scope.spans, *adopted]), logs)

        def among(marked: Sequence[Span]) -> list[Span]:
            at_fault = set(map(identity, marked))
            return [span for span, copy in zip(suspects, adopted, strict=True) if identity(copy) in at_fault]

        decision = call.checks.decide(verdict.check, together)
        if not decision.holds:
            return among(decision.marked) or suspects
        unknown = self._overturning_if_they_wrote(call, verdict, together)
        return among(unknown) or among(self._hiding_what_is_forbidden(call, verdict, together))

    def _without_background(self, session: Session, spans: list[Span], among: Sequence[Span]) -> list[Span]:
        """Leaves out those that `background` matches, or that are beneath one of `among` that it matches."""
        if not session.rules.background or not spans:
            return spans
        matched = matching(self._run.engine, session.rules.background, Scope(among))
        left_out = set(map(id, [*matched, *Lineage(among).beneath(matched)]))
        return [span for span in spans if id(span) not in left_out]


def _when(span: Span, call: CallEngine) -> str:
    stopping_ns = call.session.process.stopping_ns
    if stopping_ns and span.start_ns >= stopping_ns:
        return "as the server stopped,"
    return "just after the test" if call.test.end_ns and span.start_ns > call.test.end_ns else "during the test"


def _as_the_calls_own(call: CallEngine, scope: Scope, suspects: Sequence[Span]) -> list[Span]:
    """The suspects where they would be if they had the call's context, for a check that asks of their ancestors."""
    own = next((span.span_id for span in call.trace.own_among(scope.spans)), None)
    ids = {span.span_id for span in suspects}
    return [
        replace(
            span,
            trace_id=call.trace.trace_id,
            parent_span_id=span.parent_span_id if span.parent_span_id in ids else own,
        )
        for span in suspects
    ]
