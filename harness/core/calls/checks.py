"""The checks on one call, from their first verdict to their record."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import msgspec

from analysis.judging.checks import Check, Decision, Query
from analysis.judging.effects import with_effects
from analysis.judging.evidence import Scope, Source, identity
from analysis.judging.query_shape import Shape
from analysis.judging.watchers import Watched, less_what_is_hidden, may_hide, watched_in
from analysis.records.testing import CheckRecord
from collector.conventions import conventions
from collector.errors import UsageError
from collector.rows import Span
from harness.base.caller import caller
from harness.core.calls.missing_spans import why_missing
from harness.failures import Failure, FailureClass

if TYPE_CHECKING:
    from harness.core.calls.engine import CallEngine

_OF_EFFECTS = ("writes", "effect", "file.", "process.", "network.peer.")


@dataclass
class Verdict:
    """A check as it was made, and how it stands."""

    check: Check
    position: int
    """Its place among the checks of its call."""
    location: str
    scope_changes: int
    """The `changes` of the scope that it was decided on. If there are more by the drain, it is decided again."""
    unproven: str | None
    """The reason for which the test accepts it with no witness."""
    settled_ns: int = 0
    """Until when its session had to stay up."""
    state: Literal["passed", "failed", "inconclusive"] = "passed"
    failure: Failure | None = None


class Checks:
    def __init__(self, call: CallEngine) -> None:
        self._call = call
        self._run = call.session.run
        self.verdicts: list[Verdict] = []
        """Those that the test made."""
        self.is_watching = False
        """Whether a later span could overturn one of those, or a rule."""

    def make(self, check: Check, within: float | None = None, unproven: str | None = None) -> None:
        """Decide a check as spans arrive, until it holds, or cannot, or `within` seconds are up. Raise if it fails."""
        call = self._call
        if not call.traced:
            configuration, shape = call.session.configuration, self._run.engine.shape(check.query.text)
            refuse_untraced(f"this call to {configuration} is untraced", configuration.settings.syscalls, shape)
        if unproven is not None:
            refuse_idle_acceptance(check, unproven)
        decision, scope = self._await_decision(check, call.check_timeout() if within is None else within)
        # Only now, since a check that was interrupted has no verdict.
        verdict = Verdict(check, len(self.verdicts), call.test.at or caller(), scope.changes(), unproven)
        self.verdicts.append(verdict)
        if not call.is_checkable:
            message = f"expected {check}, but the call's own span never came\n{call.why_unobserved()}"
            raise self._end(verdict, "failed", call.failure(message, "evidence", location=verdict.location))
        if not decision.holds:
            raise self.fail(verdict, decision, scope, "" if decision.hopeless else why_missing(call, scope))
        if check.overturnable:
            verdict.settled_ns = self.watch(within if within and check.is_absence else 0)

    def watch(self, seconds: float) -> int:
        """Keep the session up for late spans, and say until when."""
        until_ns = self._call.session.keep_up(seconds)
        self.is_watching = bool(until_ns)
        return until_ns

    def decide(self, check: Check, scope: Scope) -> Decision:
        return check.decide(self._run.engine, self.with_effects(scope))

    def with_effects(self, scope: Scope) -> Scope:
        """The scope as a check sees it: each effect counts once, and a harmless one is no write."""
        return with_effects(self._run.engine, scope, self._call.session.rules.harmless)

    def fail(self, verdict: Verdict, decision: Decision, scope: Scope, note: str) -> Failure:
        """Record that a check does not hold, and give the failure for its test."""
        message = f"expected {verdict.check}, {decision.found}{note}"
        kind: FailureClass = "product" if decision.answered else "evidence"
        failure = self._call.failure(message, kind, marked=decision.marked, scope=scope, location=verdict.location)
        return self._end(verdict, "failed", failure)

    def doubt(self, verdict: Verdict, reason: str, marked: Sequence[Span] = ()) -> Failure:
        """Record that a check is inconclusive, and give the failure for its test."""
        message = f"inconclusive: expected {verdict.check}, but {reason}"
        return self._end(verdict, "inconclusive", self.failure(message, "evidence", marked, verdict.location))

    def failure(self, message: str, kind: FailureClass, marked: Sequence[Span], location: str) -> Failure:
        """A failure that shows the call's spans, and the `marked` ones even where they are outside its scope."""
        shown = {identity(span): span for span in (*self._call.scope().spans, *marked)}
        return self._call.failure(message, kind, marked=marked, scope=Scope(list(shown.values())), location=location)

    def record(self, verdict: Verdict) -> None:
        self.record_of(verdict).save(self._run.recording)

    def record_of(self, verdict: Verdict) -> CheckRecord:
        check, query = verdict.check, verdict.check.query
        has_passed = verdict.state == "passed"
        needs_witness = has_passed and check.needs_witness(self._run.engine)
        # Rule 8 does not judge a check such as `each`, so `analysis check` warns if one of its keys never came.
        keys = self._spellings_of_keys(query.text) if has_passed and check.overturnable and not needs_witness else []
        watched = self._vouched_for() if needs_witness else None
        return CheckRecord(
            call_id=self._call.trace.trace_id,
            position=verdict.position,
            location=verdict.location,
            kind=check.kind,
            expected=str(check),
            sql=query.text,
            parameters=msgspec.json.encode(query.values, enc_hook=str).decode(),
            keys=msgspec.json.encode(keys).decode(),
            overturnable=check.overturnable,
            verdict=verdict.state,
            message=str(verdict.failure) if verdict.failure else None,
            absence=needs_witness,
            unproven=verdict.unproven,
            watched=" ".join(sorted(watched.families)) if watched else None,
            unwatched=watched.gaps if watched else None,
            hidden=" ".join(sorted(watched.hidden)) if watched else None,
        )

    @property
    def straced(self) -> Source | None:
        """The source of the called process, if that runs under strace."""
        return self._call.trace.source if self._call.session.configuration.settings.syscalls else None

    def watched(self) -> Watched:
        return watched_in(self._call.scope().spans, self.straced)

    def _vouched_for(self) -> Watched:
        """What was watched, less what the call may have done through a program, a socket, a statement or a file."""
        scope = self._call.scope()
        if not any(map(may_hide, scope.spans)):
            return self.watched()
        return less_what_is_hidden(self.watched(), self.with_effects(scope).spans, self.straced)

    def _await_decision(self, check: Check, seconds: float) -> tuple[Decision, Scope]:
        call = self._call
        decision, scope = Decision(False), Scope()
        for scope in self._run.evidence.watch(call.trace, seconds):
            if not call.reading.observed:
                call.read(scope)
            if call.is_checkable:
                decision = self.decide(check, scope)
                if decision.holds or decision.hopeless:
                    break
        return decision, scope

    def _end(self, verdict: Verdict, state: Literal["failed", "inconclusive"], failure: Failure) -> Failure:
        verdict.state, verdict.failure = state, failure
        self.record(verdict)
        return failure

    def _spellings_of_keys(self, query: str) -> list[list[str]]:
        """Each known key of a query, with its older names."""
        engine = self._run.engine
        keys = [key.lower().removeprefix("attr:") for key in engine.keys_of(query) if engine.knows(key)]
        return [[key, *conventions().predecessors.get(key, ())] for key in keys]


def refuse_untraced(why: str, has_syscalls: bool, query: Shape) -> None:
    """strace gives spans for effects alone, so a check on anything else, such as a status, could not fail."""
    if not has_syscalls:
        raise UsageError(f"{why}, so it has no spans to check")
    if "logs" in query.tables or not any(name.startswith(_OF_EFFECTS) for name in query.names):
        raise UsageError(f"{why}, so only its effects can be checked; name `writes`, `effect` or `effect_target`")


def refuse_idle_acceptance(check: Check, unproven: object) -> None:
    if not isinstance(unproven, str) or not unproven.strip():
        raise UsageError("`unproven` takes the reason for which the check may pass with no witness")
    if not check.is_absence and not isinstance(check, Query):
        raise UsageError("`unproven` goes only with a check that says what must not come")
