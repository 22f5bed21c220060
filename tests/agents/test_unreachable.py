"""A client that fails to connect has tried all the same, so a check that forbids its server does not pass offline."""

from harness.processes.ports import free_port
from tests.agents.rig import attributes, installed
from tests.agents.roads import ALL_FAMILIES, effects, peers, taking_roads
from tests.agents.test_node_effects import serving

CONNECT, POST = ["connect 127.0.0.1"], ["http.write 127.0.0.1/teas"]
ROADS = {
    "refused": POST,
    "plain": POST,
    "handshake": ["http.read 127.0.0.1/teas"],
    "proxy": ["http.write 127.0.0.2/teas"],
    "by_aiohttp": POST,
    **dict.fromkeys(["by_http_client", "mail", "mail_with_tls"], CONNECT),
    **dict.fromkeys(["by_psycopg", "by_psycopg2", "by_asyncpg", "by_pymysql"], CONNECT),
    "no_such_name": ["connect teas.invalid"],
    "only_a_lookup": [],
    "bad_dsn": [],
}


def test_each_python_client_has_one_failed_span(rig):
    python = [installed("effects")]
    with peers() as ports, taking_roads(rig, python, "unreachable", SHUT=str(free_port()), **ports) as take:
        traces = {road: take(road) for road in ROADS}
    assert {road: effects(rig, trace) for road, trace in traces.items()} == ROADS
    assert {span.status for trace in traces.values() for span in rig.trace(trace) if span.effect} == {"error"}
    assert {attributes(rig.own_span(trace))["span_harness.watched"] for trace in traces.values()} == {ALL_FAMILIES}


def test_a_node_driver_has_one_too(rig):
    project = rig.node_project()
    with serving(rig, dict.fromkeys(["postgres", "mariadb"], free_port()), project / "unreachable.cjs") as take:
        for driver in ("pg", "mysql"):
            tried = [(span.effect, span.status) for span in take(driver).spans if span.effect]
            assert tried == [("connect", "error")], driver
