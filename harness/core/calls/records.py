"""Writes a call to the run's file. The view `credits` works out coverage from these rows."""

from __future__ import annotations

from typing import TYPE_CHECKING

from analysis.judging.evidence import Scope
from analysis.records.testing import AdoptionRecord, CallRecord
from harness.base.comparing import brief

if TYPE_CHECKING:
    from harness.core.calls.engine import CallEngine

_STORED_CHARACTERS = 2000


def record_call(call: CallEngine) -> None:
    """The row replaces any earlier one of this call."""
    CallRecord(
        trace_id=call.trace.trace_id,
        span_id=call.trace.span_id,
        session_id=call.session.id,
        role=call.role.value,
        name=call.name,
        start_ns=call.start_ns,
        end_ns=call.end_ns,
        test_id=call.test.id,
        location=call.location,
        kind=call.target.kind,
        action=call.target.action,
        args=None if call.args is None else brief(call.args, _STORED_CHARACTERS),
        reply=call.reply.text[:_STORED_CHARACTERS],
        sent=call.sent,
        awaited=call.sent and call.traced and call.reply.reached,
        observed=call.reading.observed,
        outcome=call.outcome,
    ).save(call.session.run.recording)


def record_final_scope(call: CallEngine, scope: Scope) -> None:
    """A row can be replaced but not taken back, so dispatches and adopted spans are written only after the drain."""
    call_id, recording = call.trace.trace_id, call.session.run.recording
    for it in call.reading.dispatches:
        it.record(call_id).save(recording)
    for span in scope.spans:
        if span.trace_id != call_id:
            AdoptionRecord(call_id=call_id, trace_id=span.trace_id, span_id=span.span_id).save(recording)
