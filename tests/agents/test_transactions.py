"""The agents say which transaction a statement is in, and whether that was committed."""

import sqlite3
import subprocess
import sys
import tempfile
from urllib.parse import quote

import pytest

from harness.processes.ports import free_port
from tests import databases
from tests.agents.rig import attributes, installed
from tests.agents.roads import ALL_FAMILIES, taking_roads
from tests.agents.test_node_effects import STOCK, serving
from tests.databases import mariadb, postgres  # noqa: F401

pytestmark = pytest.mark.slow

TRANSACTION, COMMITTED = "span_harness.transaction", "span_harness.committed"

# Each way has the fate of its writes to `cups`: `auto` is in no transaction, and `lost` in one with no commit.
OF_ANY_DRIVER = {
    "commit": "kept kept",
    "forget": "lost",
    "roll_back_then_commit": "lost kept",
    "commit_by_statement": "kept",
    "roll_back_by_statement": "lost",
}
OF_SQLITE = OF_ANY_DRIVER | {
    "commit_after_an_error": "kept",
    "commit_after_a_savepoint": "kept kept",
    "blocks": "lost kept",
    "trigger": "lost",
}
OF_POSTGRES = OF_ANY_DRIVER | {
    "commit_after_an_error": "lost",
    "commit_after_a_savepoint": "kept kept",
    "two_at_once": "lost kept",
    "chain": "kept lost kept",
    "block": "kept",
    "autocommit": "auto",
    "failed_commit": "lost",
    "two_phases": "auto lost",
}
STANDARD = {
    "sqlite": OF_SQLITE | {"failed_commit": "lost", "no_isolation": "kept auto kept", "scripts": "kept kept lost"}
}
if hasattr(sqlite3.Connection, "autocommit"):
    STANDARD["sqlite_strict"] = OF_SQLITE | {"autocommit_midway": "kept auto", "commit_that_does_nothing": "lost"}
LIBRARIES = {
    "psycopg": OF_POSTGRES
    | {"transaction_blocks": "lost kept", "copy": "lost kept", "pipeline": "kept kept", "by_libpq": "kept"}
    | {
        "pipeline_forgotten": "lost",
        "pipeline_endings": "lost kept lost kept",
        "pipeline_under_autocommit": "kept kept lost lost kept kept",
        "pipeline_that_fails": "lost lost",
    },
    "psycopg2": OF_POSTGRES | {"blocks": "lost kept", "commit_that_does_nothing": "lost"},
    "pymysql": OF_ANY_DRIVER
    | {
        "commit_after_an_error": "kept",
        "commit_after_a_savepoint": "kept kept",
        "two_at_once": "lost kept",
        "chain": "kept lost kept",
        "implicit_commits": "kept kept kept kept auto",
        "returning": "lost kept",
        "scripts_in_mysql": "lost lost kept kept",
    },
    "duckdb": OF_ANY_DRIVER
    | {"commit_after_an_error": "lost", "commit_after_a_typo": "lost", "two_at_once": "lost kept"},
    "sqlite": {},
}
ON_TOP = {
    "default_duckdb": "auto kept lost",
    "by_asyncpg": "auto kept lost lost kept",
    "by_psycopg_async": "kept lost lost kept",
    "by_aiosqlite": "kept lost",
    "by_sqlalchemy": "lost kept lost kept",
    "by_django": "auto kept lost auto kept lost",
    "by_pymongo": "auto kept lost",
}

# In these, `+` is a write, and `!` a write that fails.
STATEMENTS = {"+": "INSERT INTO cups VALUES (NULL)", "!": "INSERT INTO cups VALUES (1), (1)"}
CREATE = "CREATE TABLE IF NOT EXISTS cups (size INTEGER UNIQUE)"
IN_ANY_STORE = {"+, BEGIN, +, +, COMMIT, +": "auto kept kept auto", "BEGIN, +, ROLLBACK, BEGIN, +": "lost lost"}
IN_SQL = IN_ANY_STORE | {
    "BEGIN, +, /* COMMIT; */ rollback;, BEGIN, +, commit;": "lost kept",
    "BEGIN, +, SAVEPOINT a, !, ROLLBACK TO SAVEPOINT a, +, COMMIT": "kept kept",
}
ON_A_SERVER = IN_SQL | {
    "BEGIN, +, other:BEGIN, other:+, other:COMMIT": "lost kept",
    "BEGIN, +, COMMIT AND CHAIN, +, ROLLBACK AND CHAIN, +, COMMIT": "kept lost kept",
}
IN_PG = ON_A_SERVER | {"BEGIN, +, !, COMMIT, BEGIN, +, END": "lost kept", "BEGIN, +, COMMIT; BEGIN, +": "kept lost"}
IN_MYSQL = ON_A_SERVER | {
    "BEGIN, +, !, COMMIT": "kept",
    "BEGIN, +, BEGIN, +, CREATE OR REPLACE TABLE pots (a INT), +": "kept kept auto",
    "SET autocommit = 0, +, SELECT 1, SET autocommit = 1, +": "kept auto",
}
NODE = {
    **dict.fromkeys(["pg", "pgPipelined"], IN_PG),
    **dict.fromkeys(["mysql", "mysqlByEvents", "mysqlPrepared"], IN_MYSQL),
    "sqlite": IN_SQL | {"SAVEPOINT a, +, RELEASE a": "kept", "BEGIN, +, COMMIT; nonsense": "kept"},
    "sqliteInAFunction": {"+, +;!": "kept lost"},
    "mongodb": IN_ANY_STORE,
}
WITH_STOCK = ["pg", "mysql", "mysqlPrepared", "mongodb"]


@pytest.fixture(scope="module")
def replica_set():
    """MongoDB has transactions only in a replica set."""
    port = free_port()
    initiate = f"""import pymongo
client = pymongo.MongoClient("127.0.0.1", {port}, directConnection=True)
client.admin.command("replSetInitiate", {{"_id": "one", "members": [{{"_id": 0, "host": "127.0.0.1:{port}"}}]}})
pymongo.MongoClient("127.0.0.1", {port}, replicaSet="one").shop.cups.insert_one({{}})"""
    with tempfile.TemporaryDirectory() as folder:
        command = [databases.program("mongod"), "--dbpath", folder, "--bind_ip", "127.0.0.1", "--port", str(port)]
        with databases.serving([*command, "--nounixsocket", "--replSet", "one"], folder, "Waiting for connections"):
            subprocess.run([installed("effects"), "-c", initiate], check=True)
            yield port


def fates(spans):
    committed = [attributes(span)[COMMITTED] for span in spans if COMMITTED in attributes(span)]
    assert len(committed) == len(set(committed))
    found = []
    for span in sorted(spans, key=lambda span: span.start_ns):
        is_an_insert = span.name.upper().startswith(("INSERT", "COPY")) or span.db_operation == "INSERT"
        if is_an_insert and span.effect_target == "cups" and span.status != "error":
            transaction = attributes(span).get(TRANSACTION)
            found.append("auto" if transaction is None else "kept" if transaction in committed else "lost")
    return " ".join(found)


def roads_of(drivers):
    roads = {}
    for driver, ways in drivers.items():
        roads[f"{driver}.create"] = ""
        roads |= {f"{driver}.{way}": fate for way, fate in ways.items()}
    return roads


def take_all(rig, python, roads, **env):
    with taking_roads(rig, python, "transactions", **env) as take:
        traces = {road: take(road) for road in roads}
    assert {road: fates(rig.trace(trace)) for road, trace in traces.items()} == roads
    assert {attributes(rig.own_span(trace))["span_harness.watched"] for trace in traces.values()} == {ALL_FAMILIES}
    assert_each_transaction_is_in_one_trace(rig)
    return {road: sorted(rig.trace(trace), key=lambda span: span.start_ns) for road, trace in traces.items()}


def assert_each_transaction_is_in_one_trace(rig):
    pairs = {(attributes(span)[TRANSACTION], span.trace_id) for span in rig.spans if TRANSACTION in attributes(span)}
    assert len(pairs) == len(dict(pairs))


def test_sqlite(rig):
    spans = take_all(rig, [sys.executable], roads_of(STANDARD))

    entry, first, second, commit = spans["sqlite.commit"]
    assert (commit.name, commit.kind, commit.parent_span_id) == ("commit", "internal", entry.span_id)
    assert attributes(first)[TRANSACTION] == attributes(second)[TRANSACTION] == attributes(commit)[COMMITTED]
    assert not [key for key in attributes(commit) if key.startswith("db.")]
    _, _, statement = spans["sqlite.commit_by_statement"]
    assert (statement.kind, attributes(statement).keys() & {TRANSACTION, COMMITTED}) == ("client", {COMMITTED})
    assert not [span for span in spans["sqlite.create"] if span.name == "commit"]


def test_the_spans_of_stock_instrumentation_are_marked(rig):
    python = [installed("web", "bin/opentelemetry-instrument"), installed("web")]
    take_all(rig, python, roads_of({"sqlite": OF_ANY_DRIVER}))


def test_python_libraries(rig, postgres, mariadb, replica_set):  # noqa: F811
    env = {"POSTGRES": str(postgres), "MARIADB": str(mariadb), "MONGODB": str(replica_set)}
    spans = take_all(rig, [installed("effects")], roads_of(LIBRARIES) | ON_TOP, **env)

    *_, insert, savepoint, undo, _ = map(attributes, spans["psycopg.transaction_blocks"])
    assert [savepoint["db.query.text"], undo["db.query.text"]] == ['SAVEPOINT "_pg3_2"', 'ROLLBACK TO "_pg3_2"']
    assert insert[TRANSACTION] == savepoint[TRANSACTION] == undo[TRANSACTION]


def test_an_older_duckdb(rig):
    roads = roads_of({"duckdb": LIBRARIES["duckdb"]}) | {"default_duckdb": ON_TOP["default_duckdb"]}
    roads["duckdb.commit_after_a_typo"] = "kept"  # Only since version 2 does that abort a transaction.
    take_all(rig, [installed("duckdb14")], roads)


def path_of(driver, script):
    for sign, statement in STATEMENTS.items():
        script = script.replace(sign, statement.replace(", ", ","))
    return f"{driver}?{'&'.join(quote(statement) for statement in script.split(', '))}"


@pytest.mark.parametrize("is_instrumented", [False, True])
def test_node_libraries(rig, postgres, mariadb, replica_set, is_instrumented):  # noqa: F811
    project = rig.node_project()
    ports = {"postgres": postgres, "mariadb": mariadb, "mongodb": replica_set}
    arguments, env, drivers = [project / "transactions.cjs"], {}, list(NODE)
    if is_instrumented:
        register = project / "node_modules/@opentelemetry/auto-instrumentations-node/build/src/register.js"
        arguments, env, drivers = ["--require", register, *arguments], STOCK, WITH_STOCK
    expected = {(driver, script): fate for driver in drivers for script, fate in NODE[driver].items()}

    with serving(rig, ports, *arguments, **env) as take:
        for driver in ("pg", "mysql", "sqlite"):
            take(path_of(driver, CREATE))
        calls = {key: take(path_of(*key)) for key in expected}
        assert {key: fates(each.spans) for key, each in calls.items()} == expected

    assert {each.watched for each in calls.values()} == {ALL_FAMILIES}
    assert_each_transaction_is_in_one_trace(rig)
