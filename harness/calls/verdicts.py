"""The second verdict: once every session has drained, each test that passed is judged on all that came."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from analysis.judging.checks import matching
from analysis.judging.evidence import Scope, began_within, in_order
from analysis.text.waterfall import tree
from collector.rows import Span
from harness.calls.call import Call
from harness.calls.span_checks import Verdict
from harness.failures import Failure
from harness.servers.session import Session

if TYPE_CHECKING:
    from harness.run import Run

_LATE = "\nIt held when the test ended. A span came later."
_CAUGHT = "\nThe test went on, but a check cannot be caught. State its opposite, or mark the test a known_issue."


def judge_again(run: Run) -> None:
    tests = [*run.tests, run.shared_fixtures]
    scopes = {call: call.scope() for test in tests for call in test.calls}
    adopted = {key for call, scope in scopes.items() for key in call.adopted(scope)}
    lost = {}
    for session in run.sessions.all:
        strays = run.evidence.strays(session.source, session.ready_ns, adopted) if session.ready_ns else []
        session.record(len(strays)).save(run.recording)
        if run.runtime_source and session.ready_ns:
            strays += run.evidence.strays(run.runtime_source, session.ready_ns, adopted)
        lost[session] = _without_background(session, strays)
    # The context can be lost on the way to any service of the runtime, or any server that the called one relies on.
    suspects = {
        s: in_order({id(span): span for it in {s, *s.peers.used()} for span in lost[it]}.values())
        for s in run.sessions.all
    }
    for call, scope in scopes.items():
        failures = list(_failures(call, scope, suspects[call.session]))
        if call.has_raised and call.role == "test" and call.test.outcome == "passed" and not failures:
            call.role = "fixture"
        call.save(scope)
        if failures and call.test is run.shared_fixtures:
            run.fail(Failure(f"{failures[0].location}: {failures[0]}", "fixture"))
        elif failures and call.test.outcome == "passed":
            call.test.fail(failures[0])


def _failures(call: Call, scope: Scope, lost: Sequence[Span]) -> Iterator[Failure]:
    if call.read(scope) and not call.has_raised and (failure := call.wrong_ending()):
        yield failure
    for verdict in call.spans.verdicts:
        if verdict.failure:
            if call.test.outcome == "passed":
                failure = verdict.failure
                yield call.failure(f"{failure}{_CAUGHT}", failure.failure_class, location=verdict.location)
            continue
        check = verdict.check
        if scope.size() != verdict.scope_size and not (decision := check.decide(call.session.run.engine, scope)).holds:
            yield call.spans.fail(verdict, call.spans.explain(verdict, decision, scope, _LATE))
        elif check.overturnable and (doubt := _doubt(call, verdict, scope, lost)):
            reason, marked = doubt
            message = f"inconclusive: expected {check}, but {reason}"
            shown = Scope([*scope.spans, *marked])
            failure = call.failure(message, "evidence", marked=marked, scope=shown, location=verdict.location)
            yield call.spans.fail(verdict, failure, "inconclusive")
        else:
            call.spans.save(verdict)


def _doubt(call: Call, verdict: Verdict, scope: Scope, lost: Sequence[Span]) -> tuple[str, Sequence[Span]] | None:
    """Why a check that holds on the spans that came may not hold on those that were made."""
    session, run = call.session, call.session.run
    if session.died_ns is not None and session.died_ns < verdict.settled_ns:
        return "the server ended before its spans had settled", ()
    for peer in session.peers.used():
        if peer.died_ns is not None and call.start_ns <= peer.died_ns < verdict.settled_ns:
            return f"{peer.configuration} ended before its spans had settled", ()
    if loss := run.evidence.loss(call.trace, scope) or run.log_senders.doubt(call, verdict.check, scope):
        return loss, ()
    end_ns = call.test.end_ns or verdict.settled_ns
    first, last = (bisect_left(lost, ns, key=lambda span: span.start_ns) for ns in (call.start_ns - 10**6, end_ns + 1))
    if suspects := [span for span in lost[first:last] if began_within(span, call.start_ns, end_ns)]:
        logs = [*scope.logs, *run.evidence.logs_of(suspects)]
        decision = verdict.check.decide(run.engine, Scope(in_order([*scope.spans, *suspects]), logs))
        if not decision.holds:
            marked = [span for span in suspects if span in decision.marked] or suspects
            return (
                f"the span {marked[0].name!r} began during the test with no call's context, and would overturn it\n"
                "Carry the trace context to where it is made or, if it is background work, name it in `background`."
            ), marked
    return None


def _without_background(session: Session, strays: list[Span]) -> list[Span]:
    """What `background` matches is left out, with everything beneath it."""
    if not session.rules.background or not strays:
        return strays
    left_out = {span.span_id for span in matching(session.run.engine, session.rules.background, Scope(strays))}
    for _, span in tree(strays):
        if span.parent_span_id in left_out:
            left_out.add(span.span_id)
    return [span for span in strays if span.span_id not in left_out]
