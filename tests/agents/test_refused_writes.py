"""A write that MongoDB or Redis did not make is not taken as made, though its client raised nothing at that point."""

import pytest

from analysis.judging.transactions import uncommitted
from tests.agents.rig import installed
from tests.agents.roads import taking_roads
from tests.agents.test_node_effects import STOCK, serving
from tests.agents.test_transactions import replica_set  # noqa: F401
from tests.databases import redis  # noqa: F401

pytestmark = pytest.mark.slow

# The target of each write, with `!` if it failed or `?` if it was not committed.
MONGODB = {"duplicate": "cups cups!", "update": "cups cups!", "partly": "cups cups"}
MULTI = {
    "partly": "word word! tea pot",
    "watched": "word word word! tea! pot",
    "discarded": "word tea! pot",
    "forgotten": "word tea?",
}
PIPELINES = {"all_of_a_pipeline": "word word!", "part_of_a_pipeline": "word tea word!"}


def writes(spans):
    found = sorted((span for span in spans if span.effect == "db.write"), key=lambda span: span.start_ns)
    marks = {span.span_id: "?" for span in uncommitted(found, spans)}
    marks |= {span.span_id: "!" for span in found if span.status == "error"}
    return " ".join(span.effect_target + marks.get(span.span_id, "") for span in found)


@pytest.mark.parametrize("is_instrumented", [False, True])
def test_node(rig, replica_set, redis, is_instrumented):  # noqa: F811
    project = rig.node_project()
    arguments, env = [project / "refusals.cjs"], {}
    expected = {f"mongodb/{way}": fate for way, fate in MONGODB.items()}
    if is_instrumented:
        register = project / "node_modules/@opentelemetry/auto-instrumentations-node/build/src/register.js"
        arguments, env = ["--require", register, *arguments], STOCK
    else:
        expected |= {f"{client}/{way}": fate for client in ("ioredis", "redis") for way, fate in MULTI.items()}
    with serving(rig, {"mongodb": replica_set, "redis": redis}, *arguments, **env) as take:
        assert {road: writes(take(road).spans) for road in expected} == expected


@pytest.mark.parametrize("is_instrumented", [False, True])
def test_python(rig, replica_set, redis, api_folder, is_instrumented):  # noqa: F811
    expected = MONGODB | PIPELINES | {"aborted": "cups cups? cups"}
    env = {"MONGODB": str(replica_set), "REDIS": str(redis)}
    if is_instrumented:
        env |= {"PYTHONPATH": api_folder, "INSTRUMENTED": "1"}
    with taking_roads(rig, [installed("effects")], "refusals", **env) as take:
        assert {road: writes(rig.trace(take(road))) for road in expected} == expected
    assert any(span.origin.scope_name == "stock" for span in rig.spans) == is_instrumented
