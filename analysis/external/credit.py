"""Gives an outside suite's run the records that a harness run has, so that the same views judge both.

Each outermost dispatch stands for a call, whose scope is the spans beneath it. It belongs to the nearest span above it
that names a test: by parentage, never by time.
"""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from itertools import pairwise
from pathlib import Path

from msgspec import structs

from analysis.external.catalog import Names
from analysis.external.junit import Case
from analysis.external.spans import Exchange, JudgedTrace, judged_traces
from analysis.external.tests import Attempt, Tests
from analysis.judging import redirects
from analysis.judging.dispatch import Outcome, Rule, read_call
from analysis.judging.evidence import Scope, Source, Trace
from analysis.merging.rewrite import rewriting
from analysis.records.plan import ActionRecord, ConfigurationRecord, PlanRecord
from analysis.records.testing import AdoptionRecord, CallRecord, SessionRecord
from analysis.run_file import RunFile
from analysis.schema import Record, scripts
from analysis.text.waterfall import tree
from collector.errors import UsageError
from collector.rows import Span
from collector.store import Store

PROTOCOL = "external"
_KIND = "action"
_SESSION = "external"


@dataclass(frozen=True)
class Subject:
    """The server whose coverage is wanted."""

    name: str
    service: str | None
    """Whose spans may name a dispatch. With none, anybody's."""
    catalog: list[str]
    rule: Rule


def began_ns(run: RunFile, run_id: str) -> int:
    """When the suite began, at the latest. The spans of an imported run are older than the run itself."""
    starts = "SELECT run_id, start_ns FROM stored.runs UNION ALL SELECT run_id, start_ns FROM stored.spans"
    return int(run.query(f"SELECT min(start_ns) FROM ({starts}) WHERE run_id = ?", run_id).column()[0])


def exited_with_0(run: RunFile, run_id: str) -> bool:
    """False for an imported run too, whose command is not known."""
    return bool(run.query("FROM stored.runs WHERE run_id = ? AND exit_status = 0", run_id).rows)


def records_of(run: RunFile, run_id: str, subject: Subject, cases: Sequence[Case]) -> list[Record]:
    if run.query("FROM configurations WHERE run_id = ? AND protocol <> ?", run_id, PROTOCOL).rows:
        raise UsageError(f"the harness made the run {run_id}, so it has its credit; see `analysis coverage`")
    tests, names = Tests(cases), Names(subject.catalog)
    records: list[Record] = []
    calls: list[tuple[CallRecord, Attempt | None]] = []
    for trace in judged_traces(run, run_id, subject.rule):
        dispatches = _dispatches(trace, tests, subject.service)
        exchanges = [trace.marks[spans[0].span_id].exchange for _, spans in dispatches]
        for (attempt, spans), (exchange, following) in zip(dispatches, pairwise([*exchanges, Exchange()]), strict=True):
            top = spans[0]
            replied, role = _by_redirect(exchange, following)
            call_id = blake2b(f"{top.trace_id}{top.span_id}".encode(), digest_size=16).hexdigest()
            identify = partial(names.identify, exchange)
            action = identify(trace.marks[top.span_id].rule[0])
            if action is None:
                continue
            source = Source(top.origin.sender, top.origin.service)
            context = Trace(top.trace_id, top.parent_span_id or "", source, by_process=top.parent_span_id is None)
            reading = read_call(trace, subject.rule, context, Scope(spans), action, replied, identify, meant=[action])
            call = CallRecord(
                trace_id=call_id,
                span_id=call_id[:16],
                session_id=_SESSION,
                role=role,
                name=action,
                start_ns=top.start_ns,
                end_ns=top.end_ns,
                test_id=attempt.test.test_id if attempt else None,
                kind=_KIND,
                action=action,
                awaited=True,
                observed=True,
                outcome=reading.outcome,
            )
            calls.append((call, attempt))
            records += [one.record(call_id) for one in reading.dispatches]
            records += [AdoptionRecord(call_id=call_id, trace_id=top.trace_id, span_id=span.span_id) for span in spans]
    if not calls:
        whose = f" of the service {subject.service}" if subject.service else ""
        raise UsageError(f"no span{whose} names an action by this rule, so coverage cannot be measured")
    # Only now is each verdict final, since a test may have spans in several traces.
    for call, attempt in calls:
        records.append(call if attempt and attempt.is_judged else structs.replace(call, role="unjudged"))
    return [*records, *tests.records(), *_setting(subject, [call for call, _ in calls])]


def _by_redirect(exchange: Exchange, following: Exchange) -> tuple[Outcome, str]:
    """The outcome and the role that a call's answer gives it. Few spans say where a redirect led."""
    if not exchange.status.isdecimal() or int(exchange.status) not in redirects.STATUSES:
        return "ok", "test"
    location = exchange.location
    if not location and following.method == "GET":
        location = following.url  # as it is for a client that follows redirects
    redirect = redirects.redirect_of(exchange.method, exchange.url, int(exchange.status), location)
    if redirect == "sign-in":
        return "refused", "test"
    if redirect == "other" and not exchange.location:
        return "ok", "sweep"  # it may have led to a sign-in, so it asserts nothing
    return "ok", "test"


def _dispatches(trace: JudgedTrace, tests: Tests, service: str | None) -> list[tuple[Attempt | None, list[Span]]]:
    """Each outermost dispatch with its test's attempt, and its spans, itself first."""
    found: list[tuple[Attempt | None, list[Span]]] = []
    above: list[tuple[Attempt | None, list[Span] | None]] = [(None, None)]
    for depth, span in tree(trace.spans):
        (attempt, beneath), marks = above[depth], trace.marks[span.span_id]
        is_outside = beneath is None and not marks.rule[0] and span.kind != "client"
        if marks.test is not None or (is_outside and tests.has_case(span.name)):
            attempt = tests.of_span(span, marks)
        if beneath is None and marks.rule[0] and service in (None, span.origin.service):
            found.append((attempt, beneath := []))
        if beneath is not None:
            beneath.append(span)
        above[depth + 1 :] = [(attempt, beneath)]
    return found


def _setting(subject: Subject, calls: Sequence[CallRecord]) -> Iterator[Record]:
    yield PlanRecord(suite=subject.name, runtime="local", filtered=False, selection="")
    yield ConfigurationRecord(
        configuration=subject.name,
        server=subject.name,
        runtime="local",
        surface="default",
        mode="default",
        identity="default",
        protocol=PROTOCOL,
        traced=True,
        default_surface=True,
        catalog_read=True,
    )
    for action in subject.catalog:
        yield ActionRecord(configuration=subject.name, kind=_KIND, action=action, read_only=None, alias_of=None)
    start_ns = min(call.start_ns for call in calls)
    yield SessionRecord(
        session_id=_SESSION,
        configuration=subject.name,
        sender="",
        private=False,
        start_ns=start_ns,
        ready_ns=start_ns,
        end_ns=max(call.end_ns or 0 for call in calls),
        died=False,
        stray_spans=None,
        silence=None,
    )


def save(target: Path, run_id: str, records: Iterable[Record]) -> None:
    """Put the records in the file, in place of any that the run had."""
    by_table = defaultdict(list)
    for record in records:
        by_table[record.table].append(record)
    with rewriting(target) as draft:
        shutil.copyfile(target, draft)
        store = Store(draft, scripts())
        for kind in Record.__subclasses__():
            store.connection.execute(f"DELETE FROM stored.{kind.table} WHERE run_id = ?", [run_id])
        for table, rows in by_table.items():
            store.insert(
                table, run_id, {name: [getattr(row, name) for row in rows] for name in rows[0].__struct_fields__}
            )
        store.finish()
