"""The Python agent sees each road to an effect, once, in the call that took it."""

import sys
from pathlib import Path

import pytest

from tests.agents.rig import attributes, eventually, installed
from tests.agents.roads import ALL_FAMILIES, ROADS, effects, peers, serving, strays, taking_roads, without_a_server
from tests.databases import mariadb, mongodb, postgres, redis  # noqa: F401

pytestmark = pytest.mark.slow


READ, WRITE = "db.read teas", "db.write teas"
SOCKET = "connect 127.0.0.1"
REQUESTS = ["http.read 127.0.0.1/teas", "http.write 127.0.0.1/teas"]


def files(names):
    return [f"file.write {name}" for name in names.split()]


STANDARD = [
    ("sqlite_reads", [READ, READ]),
    ("sqlite_writes", [WRITE] * 3),
    ("sqlite_factories", [WRITE]),
    ("sqlite_statement_in_a_statement", [WRITE] * 2),
    ("sqlite_backup", [*files("copy.db"), "db.write"]),
    ("sqlite_blob", [WRITE, "db.write"]),
    ("sqlite_journal_mode", files("teas.db")),
    ("sqlite_journal_mode", []),
    ("files_unchanged", []),
    ("files_changed", files("new mode doomed moved arrived folder link emptied mapped")),
    ("files_by_a_method_taken_earlier", files("early.txt")),
    ("files_replaced_whole", files("kept")),
    (
        "file_beside_byte_code",
        files("__pycache__/state.json __pycache__/state.pyc __pycache__/state.cpython-311.pyc.json"),
    ),
    ("files_by_a_passing_name", files("kept")),
    ("files_lent_to_native_code", files("early.txt")),
    ("files_by_descriptor", files("folder/inner early.txt copied")),
    *[("files_opened_earlier", files("early.log early.txt"))] * 2,
    ("thread", files("by-thread")),
    *[("thread_pool_and_queue", files("by-pool by-worker"))] * 2,
    ("programs", [f"process {name}" for name in ("git version", "sh", "printenv", "false", "true", "env")]),
    ("program_with_a_file_for_output", [*files("early.txt"), "process true"]),
    ("spawn_with_files_for_output", [*files("early.txt output"), "process true"]),
    ("program_by_asyncio", ["process true"]),
    *[("program_started_earlier", ["process cat"])] * 2,
    ("requests", ["http.read 127.0.0.1/teas/{id}", REQUESTS[1]]),
    ("mail", ["message mail"]),
    ("sockets", [SOCKET] * 2),
    *[("socket_connected_earlier", [SOCKET])] * 2,
    ("socket_by_asyncio", [SOCKET]),
    ("behaves_as_untraced", ["db.read absent"]),
]
CHILDREN = ["python_child", "fork", "process_forked", "process_spawned", "process_pool", *["process_executor"] * 2]
LIBRARIES = [
    ("by_psycopg", [WRITE, WRITE, WRITE, READ, READ]),
    ("by_psycopgs_libpq", [WRITE, READ]),
    ("by_psycopg_async", [WRITE, READ]),
    ("by_psycopg2", [WRITE, WRITE, WRITE, READ]),
    ("by_asyncpg", [WRITE, READ, WRITE, WRITE, READ]),
    ("by_pymysql", [WRITE, WRITE, READ]),
    ("by_sqlalchemy", [WRITE]),
    ("by_aiosqlite", [WRITE, READ]),
    ("by_duckdb", [WRITE, READ, WRITE, WRITE]),
    *[("by_redis", [WRITE, READ, WRITE])] * 2,
    ("by_redis_async", [READ, WRITE]),
    ("by_pymongo", [WRITE, READ, READ, WRITE, WRITE]),
    ("by_pymongo_async", [WRITE]),
    *[("by_requests", REQUESTS)] * 2,
    ("by_httpx", REQUESTS),
    ("by_aiohttp", REQUESTS),
    ("by_grpc", ["rpc shop.Teas/Brew"] * 2),
    ("saved_in_native_code", files("tree.xml history")),
    ("by_uvloop", [SOCKET, "process true", *REQUESTS]),
]


def assert_roads(rig, take, roads):
    traces = [take(road) for road, _ in roads]

    assert [(road, effects(rig, trace)) for (road, _), trace in zip(roads, traces, strict=True)] == roads
    for trace in traces:
        said = attributes(rig.own_span(trace))
        assert (said["span_harness.watched"], said.get("span_harness.unwatched")) == (ALL_FAMILIES, None)
    assert (strays(rig), without_a_server(rig.spans)) == ([], [])
    assert not [span for span in rig.spans if "Hunter2" in repr(span)]


@pytest.mark.parametrize("has_api", [False, True])
def test_each_road_of_the_standard_library_is_seen(rig, api_folder, has_api):
    env = {}
    if has_api:
        Path(api_folder, "sitecustomize.py").write_text("import opentelemetry.trace")
        env["PYTHONPATH"] = api_folder
    with peers() as ports, taking_roads(rig, [sys.executable], "standard", **ports, **env) as take:
        assert_roads(rig, take, STANDARD)

    insert = attributes(rig.named("INSERT")[0])
    assert insert["code.function.name"] == "standard.sqlite_writes"
    assert "INSERT" in Path(insert["code.file.path"]).read_text().splitlines()[insert["code.line.number"] - 1]


def test_a_python_child_is_watched_beneath_the_span_that_started_it(rig):
    def chain(trace):
        """The spans above the child's write."""
        (span,) = eventually(lambda: [span for span in rig.trace(trace) if span.effect == "file.write"])
        while span.kind != "server":
            (span,) = eventually(lambda: [s for s in rig.spans if s.span_id == span.parent_span_id])  # noqa: B023
            yield span.kind, attributes(span).get("span_harness.watched")

    with peers() as ports, taking_roads(rig, [sys.executable], "standard", **ports) as take:
        for road in CHILDREN:
            trace = take(road)
            assert list(chain(trace)) == [("internal", ALL_FAMILIES), ("client", None), ("server", ALL_FAMILIES)], road
            assert len(rig.trace(trace)) == 4, road
        for road in ("python_behind_a_script", "python_that_a_launcher_becomes"):
            assert next(chain(take(road))) == ("internal", ""), road

    assert strays(rig) == []


def test_a_native_library_and_a_failed_hook_withdraw_their_family(rig):
    with peers() as ports, taking_roads(rig, [sys.executable], "standard", **ports) as take:
        said = attributes(rig.own_span(take("native_library")))

    assert said["span_harness.watched"] == "http message process rpc connect"
    assert said["span_harness.unwatched"].split("; ") == [
        "db: lmdb (native code)",
        "file: lmdb (native code)",
        "db: pymysql (its hook raised AttributeError)",
    ]


def test_a_file_that_stays_mapped_withdraws_its_family(rig):
    with peers() as ports, taking_roads(rig, [sys.executable], "standard", **ports) as take:
        said = attributes(rig.own_span(take("file_that_stays_mapped")))

    assert said["span_harness.unwatched"] == "file: mmap (mapped is mapped into memory for writing)"


def test_each_road_of_a_library_is_seen(rig, postgres, mariadb, redis, mongodb):  # noqa: F811
    env = {"POSTGRES": str(postgres), "MARIADB": str(mariadb), "REDIS": str(redis), "MONGODB": str(mongodb)}
    with peers() as ports, taking_roads(rig, [installed("effects")], "libraries", **ports, **env) as take:
        assert_roads(rig, take, LIBRARIES)

    assert attributes(rig.named("PIPELINE")[-1])["db.query.text"] == "DEL teas cups\nMSET a ? ?"
    assert attributes(rig.named("update")[0])["db.query.text"] == 'update {"remove": false, "upsert": true}'
    assert attributes(rig.named("aggregate")[-1])["db.namespace"] == "attic"
    assert attributes(rig.named("SUBSCRIBE")[0])["server.port"] == redis


@pytest.mark.parametrize("is_instrumented", [False, True])
def test_what_a_program_reports_itself_is_not_doubled(rig, is_instrumented):
    launcher = [installed("web", "bin/opentelemetry-instrument")] * is_instrumented
    roads = [("reported", [WRITE]), ("misreported", [READ, WRITE]), ("by_cursor_and_connection", [WRITE] * 2)]
    with taking_roads(rig, [*launcher, installed("web")], "reporting") as take:
        assert_roads(rig, take, roads)
        trace = take("shared")

    spans = {span.name: span for span in rig.trace(trace)}
    assert spans["INSERT"].parent_span_id == spans["step"].span_id
    assert spans["step"].parent_span_id == spans["GET"].span_id
    assert attributes(spans["GET"])["tea"] == "green"
    assert len({span.origin.resource for span in spans.values()}) == 1


@pytest.mark.parametrize(
    ("system", "queue", "arguments"),
    [
        ("celery", "celery", "--app jobs worker --concurrency 1 --without-mingle"),
        ("celery", "celery", "--app jobs worker --pool solo --without-mingle"),
        ("rq", "teas", "worker teas --url URL"),
    ],
)
def test_a_job_is_in_the_trace_that_enqueued_it(rig, redis, system, queue, arguments):  # noqa: F811
    def jobs(trace):
        return [span for span in rig.trace(trace) if span.kind == "consumer"]

    env = {"REDIS": str(redis), "PYTHONPATH": str(ROADS)}
    worker = [installed("effects", f"bin/{system}"), *arguments.replace("URL", f"redis://127.0.0.1:{redis}/3").split()]
    with serving(rig, *worker, port=redis, **env), taking_roads(rig, [installed("effects")], "jobs", **env) as take:
        for _ in range(2):
            trace = take(f"by_{system}")
            (job,) = eventually(lambda: jobs(trace))  # noqa: B023
            assert effects(rig, trace) == [f"message {queue}", "db.write brewed", "file.write brewed"]
            assert [span.kind for span in rig.spans if span.span_id == job.parent_span_id] == ["producer"]
            assert attributes(job)["span_harness.watched"] == ALL_FAMILIES

    assert (strays(rig), without_a_server(rig.spans)) == ([], [])
