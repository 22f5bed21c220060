"""Each road from an unchanged Node program to an effect gives a span, in the trace of the request that took it."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from harness.processes.ports import free_port
from tests.agents.node_calls import FAMILIES, call
from tests.agents.rig import attributes, eventually, listening
from tests.agents.roads import without_a_server
from tests.databases import mariadb, mongodb, postgres, redis  # noqa: F401

pytestmark = pytest.mark.slow


STOCK = {
    "OTEL_NODE_RESOURCE_DETECTORS": "env",
    "OTEL_METRICS_EXPORTER": "none",
    "OTEL_LOGS_EXPORTER": "none",
    "OTEL_LOG_LEVEL": "none",
}
FILES = {
    "reads": [],
    "temporary": [],
    "sync": ["sync"],
    "readsThatWrite": ["made-by-a-read", "replaced"],
    "callback": ["kept"],
    "promise": ["promise"],
    "graceful": ["graceful"],
    "stream": ["stream"],
    "earlier": ["early.db", "early.log", "early.stream"],
    "atomic": ["replaced"],
    "folders": ["copy", "doomed", "kept", "made", "made/inner", "made/moved", "moved"],
    "passingLink": ["kept"],
    "descriptorsPath": ["kept"],
    "failures": ["half", "overwritten"],
    "passingName": ["kept", "kept.tmp"],
    "upload": ["upload"],
}
REQUESTS = {
    "http": ["http.read 127.0.0.1/teas/{id}"],
    "post": ["http.write 127.0.0.1/teas"],
    "https": ["http.read 127.0.0.1/teas"],
    "fetch": ["http.write 127.0.0.1/teas"],
    "http2": ["http.write 127.0.0.1/teas"],
    "grpc": ["rpc shop.Teas/Add"],
}
OTHERS = {
    "forgotten": ["http.read 127.0.0.1/never"],
    "socket": ["connect 127.0.0.1"],
    "earlySocket": ["connect 127.0.0.1"],
    "tls": ["connect 127.0.0.1"],
    "datagram": ["connect 127.0.0.1"],
    "earlyChild": ["connect cat"],
    "exec": ["process echo hello"],
    "redirected": ["file.write early.log", "process echo"],
    "redirectedLater": ["file.write early.stream", "process echo"],
    "git": ["process git version"],
    "shell": ["process sh"],
    "child": ["file.write at-exit", "file.write by-child", "process node"],
}
DATABASES = {
    "pg": ["db.read teas", "db.write teas", "db.write teas"],
    "pgFailure": ["db.write absent"],
    "mysqlNamesAndCode": ["db.read teas", "db.write nextval"],
    "mysql": ["db.read teas", "db.write teas", "db.write teas"],
    "ioredis": ["db.read tea:{id}", "db.write old", "db.write tea:{id}"],
    "redis": ["db.read tea:{id}", "db.write old", "db.write pot:{id}"],
    "mongodb": ["db.read teas", "db.write teas"],
    "aggregate": ["db.read teas", "db.write copies"],
    "sqliteToWal": ["file.write shop.db"],
    "sqliteInWal": [],
    "sqlite": ["db.read teas", "db.write teas", "db.write teas", "file.write new.db"],
}
WRITES = {road: [f"file.write {name}" for name in names] for road, names in FILES.items()}


@pytest.fixture
def project(rig):
    return rig.node_project()


@pytest.fixture
def peers(rig, project):
    certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem"
    certify += " -out certificate.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(certify.split(), cwd=rig.cwd, check=True, capture_output=True)
    with rig.start("node", project / "peers.cjs", OTEL_SDK_DISABLED="true") as child:
        yield json.loads(child.stdout.readline())


@pytest.fixture
def databases(postgres, mariadb, redis, mongodb):  # noqa: F811
    return {"postgres": postgres, "mariadb": mariadb, "redis": redis, "mongodb": mongodb}


@contextmanager
def serving(rig, ports, *arguments, **env):
    """Gives a function that takes a road."""
    port = free_port()
    with rig.start("node", *arguments, str(port), PEERS=json.dumps(ports), **env) as child:
        eventually(lambda: listening(port) or child.poll() is not None)
        yield lambda road: call(rig, port, road)


def take_all(take, expected):
    calls = {road: take(road) for road in expected}
    results = {road: each.result for road, each in calls.items()}
    assert {road: each.effects for road, each in calls.items()} == expected
    assert {road: each.watched for road, each in calls.items()} == dict.fromkeys(expected, FAMILIES)
    return calls, results


def assert_passed_on(calls, results):
    for road in REQUESTS:
        (sent,) = [span for span in calls[road].spans if span.effect and span.effect != "connect"]
        assert results[road] == f"00-{sent.trace_id}-{sent.span_id}-01", road


def together(take, road):
    """Take a road six times at once, each under a mark of its own."""
    marks = [f"{road.lower()}_{letter}" for letter in "abcdef"]
    with ThreadPoolExecutor(len(marks)) as pool:
        return dict(zip(marks, pool.map(take, [f"{road}?mark={mark}" for mark in marks]), strict=True))


def strays(rig, since):
    return [span for span in rig.spans if span.effect and not span.parent_span_id and span.start_ns > since.start_ns]


def test_built_in_modules(rig, project, peers):
    with serving(rig, peers, project / "roads.cjs") as take:
        calls, results = take_all(take, WRITES | REQUESTS | OTHERS)
        assert_passed_on(calls, results)
        assert take("earlySocket").effects == OTHERS["earlySocket"]
        assert take("earlier").effects == WRITES["earlier"]
        assert take("dumps").effects == ["file.write heap", "file.write report"]
        (proxied,) = [attributes(span) for span in take("proxied").spans if span.effect]
        assert (proxied["url.full"], proxied["server.address"]) == ("http://shop.test/teas", "127.0.0.1")
        (renamed,) = [attributes(span) for span in take("virtualHost").spans if span.effect]
        assert (renamed["server.address"], renamed["server.port"]) == ("127.0.0.1", proxied["server.port"])
        late = take("late")
        eventually(lambda: "file.write last" in late.effects)
        assert late.effects == ["file.write last", "file.write late-callback", "file.write late-promise"]
        for mark, each in together(take, "undici").items():
            assert each.effects == [f"http.read 127.0.0.1/{mark}"]
        assert take("bare").result["stdout"] == "ONLY=this\n"
        (behind_a_shell,) = [span for span in take("script").spans if span.kind == "internal"]
        assert attributes(behind_a_shell)["span_harness.watched"] == ""
        assert strays(rig, since=calls["reads"].entry) == []

        threaded = take("thread")
        assert threaded.watched == ""
        assert "file: node:worker_threads" in attributes(threaded.entry)["span_harness.unwatched"]
        assert take("reads").watched == FAMILIES
        assert [take(road).watched for road in ("threadWithoutAgent", "reads")] == ["", ""]

    assert results["exec"] == {"stdout": "hello --token=secret\n", "stderr": ""}
    assert not [span for span in rig.spans if "secret" in span.attributes + span.name]

    (write,) = [attributes(span) for span in calls["sync"].spans if span.effect]
    source = (project / "builtin_roads.mjs").read_text().splitlines()
    assert (write["code.file.path"], write["code.function.name"]) == (str(project / "builtin_roads.mjs"), "sync")
    assert 'writeFileSync("sync"' in source[write["code.line.number"] - 1]

    started, life = sorted((span for span in calls["child"].spans if span.name == "node"), key=lambda span: span.kind)
    assert (started.kind, life.kind, life.parent_span_id) == ("client", "internal", started.span_id)
    assert attributes(life).items() >= {"span_harness.watched": FAMILIES, "process.exit.code": 3}.items()
    assert {span.parent_span_id for span in calls["child"].spans if span.effect == "file.write"} == {life.span_id}


def test_databases_and_their_pools(rig, project, peers, databases):
    with serving(rig, peers | databases, project / "roads.cjs") as take:
        calls, results = take_all(take, DATABASES)
        assert without_a_server(rig.spans) == []
        sent = {attributes(span)["db.query.text"] for span in calls["ioredis"].spans if span.writes}
        assert sent == {"SET tea:1 ?", "DEL old older"}
        for road in ("sharedPg", "sharedMysql", "sharedIoredis", "sharedRedis", "sharedMongodb"):
            for mark, each in together(take, road).items():
                assert each.result is None
                effects = [span for span in each.spans if span.effect]
                assert sorted(span.effect.partition(".")[0] for span in effects) == ["db", "file"], road
                assert all(mark in span.attributes for span in effects), road
                assert each.watched == FAMILIES

    assert strays(rig, since=calls["pg"].entry) == []
    assert not [span for span in rig.spans if "secret" in span.attributes + span.name]
    (failed,) = [span for span in calls["pgFailure"].spans if span.effect]
    assert (failed.status, attributes(failed)["error.type"]) == ("error", results["pgFailure"])
    for road in ("pg", "ioredis", "sqlite"):
        places = {attributes(span).get("code.file.path") for span in calls[road].spans if span.effect}
        assert places == {str(project / "database_roads.cjs")}, road


def test_beside_the_stock_instrumentation_each_effect_counts_once(rig, project, peers, databases):
    register = project / "node_modules/@opentelemetry/auto-instrumentations-node/build/src/register.js"
    expected = WRITES | REQUESTS | DATABASES
    del expected["aggregate"]  # The stock span names no collection.
    hidden_by_stock = expected.pop("mysqlNamesAndCode")
    with serving(rig, peers | databases, "--require", register, project / "roads.cjs", **STOCK) as take:
        calls, results = take_all(take, expected)
        assert set(take("mysqlNamesAndCode").effects) >= set(hidden_by_stock)

    assert_passed_on(calls, results)
    for road, each in calls.items():
        servers = [span.origin.scope_name for span in each.spans if span.kind == "server"]
        after_the_entry = each.spans[each.spans.index(each.entry) :]
        assert not [span for span in after_the_entry if span.origin.scope_name.startswith("span_harness")], road
        assert servers == ["@opentelemetry/instrumentation-http"], road
    of_the_agent = {
        road: [span.db_operation for span in calls[road].spans if span.origin.scope_name.startswith("span_harness")]
        for road in ("pg", "mysql", "ioredis", "mongodb", "fetch", "http")
    }
    assert of_the_agent == {road: [] for road in of_the_agent} | {"pg": ["DELETE"]}  # Its stock span never ends.


def test_the_drivers_in_a_bundle_show_as_sockets(rig, project, peers, databases):
    bundle = [project / "node_modules/.bin/esbuild", "roads.cjs", "--bundle", "--platform=node", "--outfile=bundle.cjs"]
    subprocess.run([*bundle, "--external:./builtin_roads.mjs"], cwd=project, check=True, capture_output=True)
    addon = str(project / "node_modules/better-sqlite3/build/Release/better_sqlite3.node")
    expected = {road: ["connect 127.0.0.1"] for road in ("pg", "mysql", "ioredis", "redis", "mongodb")}

    with serving(rig, peers | databases, project / "bundle.cjs", SQLITE_ADDON=addon) as take:
        for _ in range(2):
            assert {road: sorted(set(take(road).effects)) for road in expected} == expected
        assert take("sqlite").effects == DATABASES["sqlite"]
        for road in ("sharedPg", "sharedRedis"):
            for each in together(take, road).values():
                assert "connect 127.0.0.1" in each.effects or "db" not in each.watched.split()
