"""A check that expects a write is not met by one that its transaction did not keep."""

import pytest
from msgspec.structs import replace

from analysis.judging.checks import Count, Each
from analysis.judging.conditions import Sql, predicate
from analysis.judging.effects import with_effects
from analysis.judging.engine import Engine
from analysis.judging.trace_checks import Through
from collector.effects.of_a_span import effect_of
from tests.analysis.judging.made_spans import scope_of, span

pytestmark = pytest.mark.quick
ENGINE = Engine()
INSERT = "INSERT INTO notes SELECT * FROM drafts"
WRITE = predicate({"effect": "db.write", "effect_target": "notes"})
ONE = Count("one", WRITE, 1, 1)


def statement(text, transaction="a", **fields):
    attributes = {"db.system.name": "postgresql", "db.query.text": text}
    attributes |= {"span_harness.transaction": transaction} if transaction else {}
    return span(text, "own", attributes, kind="client", **effect_of(text, "client", attributes)._asdict() | fields)


def commit(transaction="a"):
    return span("commit", "own", {"span_harness.committed": transaction})


def decided(check, *spans):
    one_by_one = [replace(its, span_id=str(n), start_ns=10 * n, end_ns=10 * n + 5) for n, its in enumerate(spans)]
    return check.decide(ENGINE, with_effects(ENGINE, scope_of(span("own", kind="server"), *one_by_one), None))


SAVE, BACK = statement('SAVEPOINT "s1"'), statement("rollback to savepoint s1")


@pytest.mark.parametrize(
    ("spans", "holds"),
    [
        pytest.param([statement(INSERT, None)], True, id="autocommit"),
        pytest.param([statement(INSERT), commit()], True, id="committed"),
        pytest.param([statement(INSERT)], False, id="left open"),
        pytest.param([statement(INSERT), commit("b")], False, id="another was committed"),
        pytest.param([SAVE, statement(INSERT), BACK, commit()], False, id="back to a savepoint before it"),
        pytest.param([statement(INSERT), SAVE, BACK, commit()], True, id="back to a savepoint after it"),
        pytest.param([SAVE, BACK, statement(INSERT), commit()], True, id="made after going back"),
        pytest.param([SAVE, statement(INSERT), statement("RELEASE s1"), commit()], True, id="released"),
        pytest.param([statement(f"BEGIN; {INSERT}; ROLLBACK", None)], False, id="rolled back within one text"),
        pytest.param([statement(f"BEGIN; {INSERT}; COMMIT; ROLLBACK", None)], True, id="committed within one text"),
        pytest.param([statement(f"{INSERT}; ROLLBACK", None)], False, id="one text is one transaction"),
        pytest.param([statement(INSERT, None), statement("ROLLBACK", None)], True, id="a rollback of no transaction"),
        pytest.param(
            [SAVE, statement(INSERT), SAVE, statement("RELEASE s1"), BACK, commit()], False, id="a name twice"
        ),
        pytest.param([SAVE, statement(INSERT), SAVE, BACK, commit()], True, id="back to the later of one name"),
        pytest.param(
            [statement(f"BEGIN; SAVEPOINT a; {INSERT}; ROLLBACK TO a; COMMIT", None)], False, id="a savepoint within it"
        ),
    ],
)
@pytest.mark.parametrize(
    "check", [ONE, Each(Sql("writes"), WRITE), Through([predicate({"kind": "server"}), WRITE])], ids=lambda it: it.kind
)
def test_a_write_counts_once_it_is_committed(check, spans, holds):
    decision = decided(check, *spans)
    assert (decision.holds, decision.hopeless) == (holds, False)
    assert ("not committed" in decision.found) != holds


@pytest.mark.parametrize(
    ("check", "holds"),
    [
        (Count("some", WRITE, 1), True),
        (Count("count", WRITE, 2, 2), False),
        (Count("count", WRITE, 0, 1), False),
        (Count("count", Sql("""writes AND "span_harness.transaction" IS NOT NULL"""), 2, 2), True),
        (Count("count", predicate({"effect": "db.read", "effect_target": "drafts"}), 2, 2), True),
    ],
    ids=str,
)
def test_a_lost_write_counts_against_an_upper_bound_and_not_for_a_lower_one(check, holds):
    assert decided(check, statement(INSERT), statement(INSERT, "b"), commit("b")).holds == holds


def test_another_layers_report_of_a_lost_write_is_lost_too():
    of_the_agent = statement(INSERT)
    of_the_orm = statement(INSERT, None, start=1)
    of_the_orm = replace(of_the_orm, span_id="orm", origin=replace(of_the_orm.origin, origin_id=2, scope_name="orm"))
    for spans, holds in [([], False), ([commit()], True)]:
        scope = with_effects(ENGINE, scope_of(of_the_agent, of_the_orm, *spans), None)
        assert ONE.decide(ENGINE, scope).holds == holds


@pytest.mark.parametrize(
    "check", [Each(Sql("writes"), WRITE), Through([predicate({"kind": "server"}), WRITE])], ids=str
)
def test_a_failed_write_meets_no_check_that_expects_one(check):
    assert "it failed" in decided(check, statement(INSERT, None, status="error")).found
