"""A watcher is a witness for the kinds of effect that it watches, in the processes that it watches."""

import pytest

from tests.cases import Cases, assert_verdict, call
from tests.project import case, scripted

EVERY = "db http message file process rpc connect"
WATCHED = {"span_harness.watched": EVERY}
NO_KAFKA = {"span_harness.watched": EVERY.replace("message", ""), "span_harness.unwatched": "message: kafka (native)"}
WRITES = {"never": "writes"}
LOG = {"name": "write", "kind": "internal", "attributes": {"file.path": "/srv/app.log"}}
GIT = {"name": "git", "attributes": {"process.executable.name": "git"}, "otlp": {"spanId": "ab" * 8}}

CASES = Cases()
test_verdict = CASES.as_test()


def add(name, check, *spans, own=WATCHED, fails=()):
    CASES.add(name, call("read", args={"attributes": own, "spans": list(spans)}, spans=[check]), fails=fails)


def child(attributes):
    return {"kind": "internal", "attributes": attributes, "otlp": {"parentSpanId": "ab" * 8}}


add("writes", WRITES)
add("an effect", {"never": {"effect": "db.write", "effect_target": "notes"}})
add("a key that the agents send", {"never": {"db.operation.name": "DELETE"}})
add("a host", {"never": {"server.address": "billing.internal"}})
add("a kind", {"never": {"kind": "producer"}})
add("a write", WRITES, LOG | {"attributes": {"file.path": "/srv/notes.txt"}}, fails="found 1")
add("a harmless write", WRITES, LOG)
add("a name", {"never": {"name": "save"}}, fails="no span with name = 'save'")
add("a key of the program's own", {"never": 'writes AND "user.id" = 1'}, fails="no span with user.id")
add("a call that no agent watched", WRITES, own={}, fails="no agent watches app")
add("a library that was not hooked", WRITES, own=NO_KAFKA, fails="does not see message: kafka (native)")
add("the same, for its own kind", {"never": {"effect": "message"}}, own=NO_KAFKA, fails="kafka")
add("the same, for another kind", {"never": {"effect": "http.write"}}, own=NO_KAFKA)
add(
    "a service beneath it that has no agent",
    WRITES,
    {"name": "GET", "otlp": {"spanId": "cd" * 8}},
    {"kind": "server", "otlp": {"parentSpanId": "cd" * 8}},
    fails="nothing watches app",
)
add("a program that it starts", WRITES, GIT, fails="not known whether 'git' wrote")
NO_POST = {"never": {"effect": "http.write"}}
SOCKET = {"name": "connect", "attributes": {"server.address": "db.internal"}}
add("a request that such a program may make", NO_POST, GIT, fails="no watcher sees into the program 'git'")
add("a request that a watched program did not make", NO_POST, GIT, child(WATCHED))
add("a request by an unknown client", NO_POST, SOCKET, fails="no watcher sees into the socket to 'db.internal'")
add("a harmless socket", NO_POST, SOCKET | {"attributes": {"server.address": "stats.log"}})
add("a socket starts no program", {"never": {"effect": "process", "effect_target": "rm"}}, SOCKET)
NO_INSERT = {"never": {"db.operation.name": "INSERT"}}  # The server sends one as it starts.
DATABASE = {"name": "write", "attributes": {"file.path": "/srv/teas.db"}}
MADE = {"file.path": "/srv/teas.db", "span_harness.file.operation": "create"}
add("a span is a witness where nothing is hidden", NO_INSERT, own={})
add("but not for a started program", NO_INSERT, GIT, own={}, fails="no watcher sees into the program 'git'")
add("nor for an unknown client", NO_INSERT, SOCKET, own={}, fails="no watcher sees into the socket")
add("a database's file is replaced", NO_INSERT, DATABASE, fails="any table may have changed")
add("a database's file is made", NO_INSERT, DATABASE | {"attributes": MADE})
add("a program that is watched too", WRITES, GIT, child(WATCHED))
add("a program that is watched in part", WRITES, GIT, child(NO_KAFKA), fails="not known whether")


@pytest.fixture(scope="module")
def ran(new_project):
    project = new_project()
    project.write("harness.yaml", {"servers": {"app": scripted(harmless="effect_target LIKE '%.log'")}})
    project.write("cases.yaml", CASES.file("app"))
    project.run("harness", "run", status=1)
    project.final = project.verdicts()
    return project


def test_the_file_agrees_on_what_is_harmless(ran):
    written = ran.sql("SELECT effect_target, writes FROM spans WHERE effect = 'file.write' ORDER BY 1 LIMIT 2")
    assert written == [("/srv/app.log", False), ("/srv/notes.txt", True)]


def test_a_command_with_no_known_parser_is_said_not_to_be_vouched_for(project):
    project.write("tool.py", "import sqlite3\nsqlite3.connect(':memory:').execute('SELECT 1')")
    tool = {"protocol": "cli", "command": ["python", "${suite}/tool.py"], "catalog": ["list"]}
    project.write("harness.yaml", {"servers": {"tool": tool}})
    project.write("cases.yaml", {"cases": [case("lists", call("list", spans=[WRITES]))]})
    assert "knows neither the program's framework nor its parser" in project.run("harness", "run", status=1).stdout


def statement(system, text):
    return {"db.system.name": system, "db.query.text": text}


def test_files_are_not_vouched_for_past_a_statement_or_a_pipe_that_can_write_one(new_project):
    """It has a run of its own, since any span of a file would be a witness."""
    cases = Cases()
    for attributes, fails in [
        (statement("duckdb", "COPY teas TO 'teas.csv'"), "only `syscalls` sees the files"),
        (statement("sqlite", "DELETE FROM teas; VACUUM INTO ?"), "only `syscalls` sees the files"),
        (statement("duckdb", "CREATE PERSISTENT SECRET s (TYPE http)"), "only `syscalls` sees the files"),
        (statement("duckdb", "SELECT 1 AS n FROM teas; DROP SECRET s"), "only `syscalls` sees the files"),
        (statement("duckdb", "SET log_query_path = ?"), "only `syscalls` sees the files"),
        (statement("duckdb", "FROM enable_logging()"), "only `syscalls` sees the files"),
        (statement("sqlite", "DELETE FROM teas"), ()),
        (statement("duckdb", "CREATE TABLE users (secret TEXT)"), ()),
        (statement("mysql", "SELECT 1 INTO OUTFILE 'teas.csv'"), "the database writes a file"),
        (statement("postgresql", "VACUUM teas"), ()),
        ({"server.address": "tee", "network.transport": "pipe"}, "no watcher sees into the program 'tee'"),
        ({"server.address": "db.internal", "network.transport": "tcp"}, ()),
    ]:
        span = {"name": "send", "attributes": attributes}
        step = call("read", args={"attributes": WATCHED, "spans": [span]}, spans=[{"never": {"effect": "file.write"}}])
        cases.add(" ".join(attributes.values()), step, fails=fails)
    project = new_project()
    project.write("harness.yaml", {"servers": {"app": scripted()}})
    project.write("cases.yaml", cases.file("app"))
    project.run("harness", "run", status=1)
    for name, (_, fails) in cases.items():
        assert_verdict(project.verdicts()[name], fails)
