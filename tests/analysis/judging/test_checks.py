"""How each check is decided on a scope, and which jobs of a scope have not run."""

import pytest

from analysis.judging.checks import Count, Each, Query, count_check
from analysis.judging.conditions import Sql, predicate
from analysis.judging.engine import Engine
from analysis.judging.evidence import Scope
from analysis.judging.jobs import jobs_not_run
from collector.errors import UsageError
from tests.analysis.judging.made_spans import scope_of, span

pytestmark = pytest.mark.quick

SCOPE = scope_of(
    span("request", kind="server"),
    span("read", "request", {"rows": 2}, kind="client", start=1),
    span("write", "request", kind="client", start=2),
)
CLIENT, CONSUMER = predicate({"kind": "client"}), predicate({"kind": "consumer"})
NAMES = "SELECT name FROM spans WHERE kind = 'client'"


@pytest.fixture(scope="module")
def engine():
    return Engine()


@pytest.mark.parametrize(
    ("check", "verdict", "marked"),
    [
        (Count("some", CLIENT, 1), "holds", ["read", "write"]),
        (Count("some", CONSUMER, 1), "not yet", []),
        (Count("one", CLIENT, 1, 1), "hopeless", ["read", "write"]),
        (Count("never", CONSUMER, 0, 0), "holds", []),
        (Count("never", Sql('"rows" > 1'), 0, 0), "hopeless", ["read"]),
        (Count("count", CLIENT, 3, 4), "not yet", ["read", "write"]),
        (Each(CLIENT, Sql("status <> 'error'")), "holds", []),
        (Each(CLIENT, Sql('"rows" > 1')), "hopeless", ["write"]),
        (Each(CONSUMER, Sql("status <> 'error'")), "not yet", []),
        (Query(Sql(NAMES), [["write"], ["read"]]), "holds", []),
        (Query(Sql(NAMES + " ORDER BY name"), [["write"], ["read"]]), "not yet", []),
        (Query(Sql("SELECT count(*) > 0 FROM spans"), [[1]]), "not yet", []),
    ],
    ids=str,
)
def test_a_check_holds_or_may_yet_or_never_can(engine, check, verdict, marked):
    decision = check.decide(engine, SCOPE)
    assert decision.answered
    assert (decision.holds, decision.hopeless) == (verdict == "holds", verdict == "hopeless")
    assert [each.name for each in decision.marked] == marked


@pytest.mark.parametrize(
    ("condition", "found", "hopeless"),
    [('"rosw" > 1', 'unknown key "rosw"', False), ("kind = 'clinet'", "kind is never", True)],
)
def test_a_slip_never_lets_an_absence_hold(engine, condition, found, hopeless):
    decision = Count("never", Sql(condition), 0, 0).decide(engine, SCOPE)
    assert (decision.holds, decision.answered, decision.hopeless) == (False, False, hopeless)
    assert found in decision.found


@pytest.mark.parametrize(
    ("check", "overturnable", "needs_witness"),
    [
        (Count("some", CLIENT, 1), False, False),
        (Count("one", CLIENT, 1, 1), True, False),
        (Count("never", CLIENT, 0, 0), True, True),
        (Count("count", CLIENT, 0, 3), True, True),
        (Each(CLIENT, CLIENT), True, False),
        (Query(Sql(NAMES), [["read"]]), True, False),
        (Query(Sql("SELECT count(*) < 3 FROM spans"), [[True]]), True, True),
    ],
    ids=str,
)
def test_a_check_needs_a_witness_if_it_holds_on_no_spans(engine, check, overturnable, needs_witness):
    assert (check.overturnable, check.needs_witness(engine)) == (overturnable, needs_witness)
    assert check.decide(engine, Scope()).holds is needs_witness


@pytest.mark.parametrize("bounds", [(None, None, None), (None, 0, None), (None, 3, 2), (-1, None, None), (1, 1, None)])
def test_a_count_that_could_not_fail_or_hold_is_refused(bounds):
    with pytest.raises(UsageError):
        count_check(CLIENT, *bounds)


def statement(name, status):
    attributes = {"db.system.name": "sqlite", "db.query.text": "INSERT INTO notes VALUES (1)", "error.type": "Locked"}
    fields = {"effect": "db.write", "effect_target": "notes", "writes": True, "db_operation": "INSERT"}
    return span(name, "request", attributes, kind="client", status=status, **fields)


@pytest.mark.parametrize(
    ("condition", "bounds", "statuses", "holds"),
    [
        ({"effect": "db.write", "effect_target": "notes"}, (1, 1), ["error"], False),
        ({"db.operation.name": "INSERT"}, (1, None), ["error", "error"], False),
        ("writes", (1, None), ["error"], False),
        ({"effect": "db.write"}, (1, 1), ["unset"], True),
        ({"effect": "db.write"}, (3, 3), ["error", "error", "unset"], True),
        ({"effect": "db.write"}, (1, 1), ["error", "unset"], False),
        ({"effect": "db.write", "status": "error"}, (1, 1), ["error"], True),
        ({"effect": "db.write", "error.type": "Locked"}, (1, 1), ["error"], True),
        ({"kind": "client"}, (1, 1), ["error"], True),
        ({"effect": "db.write"}, (0, 1), ["error"], True),
        ({"effect": "db.write"}, (0, 0), ["error"], False),
    ],
    ids=str,
)
def test_attempts_that_all_failed_are_not_the_effect_that_was_expected(condition, bounds, statuses, holds):
    scope = scope_of(*(statement(f"try {number}", status) for number, status in enumerate(statuses)))
    decision = Count("count", predicate(condition), *bounds).decide(Engine(), scope)
    assert (decision.holds, decision.answered) == (holds, True)
    assert len(decision.marked) == len(statuses)


@pytest.mark.parametrize(
    ("code", "said", "holds"), [(0, {}, True), (1, {}, False), (1, {"process.exit.code": 1}, True)]
)
def test_a_program_that_ends_with_a_failing_status_has_failed(code, said, holds):
    git = span("git", attributes={"process.exit.code": code}, kind="client", effect="process", effect_target="git")
    assert Count("one", predicate({"effect": "process"} | said), 1, 1).decide(Engine(), scope_of(git)).holds == holds


SEND = span("send", "own", kind="producer")


@pytest.mark.parametrize(
    ("spans", "waiting"),
    [
        pytest.param([], [], id="no message"),
        pytest.param([SEND], ["send"], id="nothing took it"),
        pytest.param([SEND, span("job", "send", kind="consumer")], [], id="a consumer beneath"),
        pytest.param([SEND, span("job", "own", kind="consumer")], [], id="a consumer beside"),
        pytest.param([SEND, span("job", "send", sender="worker")], [], id="another service"),
        pytest.param([SEND, span("job", "send", start=100, end=200)], [], id="work after it was sent"),
        pytest.param([SEND, span("push", "send", kind="client")], ["send"], id="only the client that sends it"),
        pytest.param([SEND, span("inner", "send", kind="producer")], ["send"], id="one message reported twice"),
        pytest.param(
            [SEND, span("other", "own", kind="producer"), span("job", "send", kind="consumer")],
            ["other"],
            id="one of two",
        ),
    ],
)
def test_a_job_has_run_only_if_a_span_shows_that_it_was_taken(spans, waiting):
    assert [each.name for each in jobs_not_run([span("own"), *spans])] == waiting
