"""The effect that one span reports."""

import pytest

from collector.effects.of_a_span import KNOWN_OPERATIONS, effect_of

pytestmark = pytest.mark.quick

READ, WRITE = "db.read", "db.write"
SANDBOX = "/tmp/span-harness-20270102-182530-639-826a-k3_x9qzt"


def database(system, text="", name="span", **more):
    attributes = {"db.system": system, "db.statement": text} | {f"db.{k}.name": v for k, v in more.items()}
    found = effect_of(name, "client", attributes)
    assert found.writes == (found.effect == WRITE)
    return found.effect, found.db_operation, found.effect_target


SQL = [
    ("select * from Public.Teas t join tags on 1", READ, "SELECT", "teas"),
    ('(SELECT 1 FROM "Teas") UNION (SELECT 2)', READ, "SELECT", "Teas"),
    ("SELECT extract(year FROM born), (SELECT 1 FROM tags) FROM teas", READ, "SELECT", "teas"),
    ("WITH a AS (SELECT 1 FROM teas), b AS (SELECT 2) SELECT * FROM b", READ, "SELECT", "teas"),
    ("SELECT 'x; DELETE FROM teas', $a$; DROP TABLE t$a$ FROM teas -- ; DROP TABLE t", READ, "SELECT", "teas"),
    (
        'SELECT t.update, "delete", replace(a, 1, 2) AS insert FROM teas t FOR NO KEY UPDATE OF t',
        READ,
        "SELECT",
        "teas",
    ),
    ("SELECT * FROM teas FOR UPDATE SKIP LOCKED", READ, "SELECT", "teas"),
    ("SELECT a #> '{b}' FROM teas WHERE c = %(c)s::text", READ, "SELECT", "teas"),
    ("SELECT * FROM unnest($1)", READ, "SELECT", "unnest"),
    ("SELECT a INTO @a FROM teas", READ, "SELECT", "teas"),
    ("EXPLAIN DELETE FROM teas", READ, "EXPLAIN", None),
    ("EXPLAIN ANALYZE SELECT * FROM teas", READ, "EXPLAIN", "teas"),
    ("SHOW CREATE TABLE teas", READ, "SHOW", None),
    ("COPY teas TO STDOUT", READ, "COPY", "teas"),
    ("BEGIN; SELECT * FROM teas; COMMIT", READ, "SELECT", "teas"),
    ("PRAGMA main.table_info('teas')", READ, "PRAGMA", None),
    ("PRAGMA user_version", READ, "PRAGMA", None),
    ("-- why\n/* how */ insert or replace into main.teas values (1)", WRITE, "INSERT", "teas"),
    ("SELECT 1; INSERT INTO teas VALUES (1)", WRITE, "INSERT", "teas"),
    ("SELECT 'a\\'; DELETE FROM teas; --'", WRITE, "DELETE", "teas"),
    ("SELECT 1 DELETE FROM [dbo].[teas]", WRITE, "DELETE", "teas"),
    ("/* a /* b */ SELECT */ DELETE FROM teas", WRITE, "DELETE", "teas"),
    ("CREATE TEMP TABLE a (b); UPDATE ONLY teas SET a = 1", WRITE, "UPDATE", "teas"),
    ("WITH x AS (INSERT INTO teas VALUES (1) RETURNING *) SELECT * FROM x", WRITE, "INSERT", "teas"),
    ("WITH x AS (SELECT 1 FROM tags) DELETE FROM teas", WRITE, "DELETE", "teas"),
    ("WITH x AS (SELECT 1) REPLACE INTO teas SELECT * FROM x", WRITE, "REPLACE", "teas"),
    ("DELETE t FROM teas t JOIN tags", WRITE, "DELETE", "teas"),
    ("CALL brew(1)", WRITE, "CALL", "brew"),
    ("{call brew(?)}", WRITE, "CALL", "brew"),
    ("CREATE UNIQUE INDEX IF NOT EXISTS i ON teas (a)", WRITE, "CREATE", "teas"),
    ("DROP TABLE IF EXISTS teas_u0123456789abcde", WRITE, "DROP", "teas_${unique}"),
    ("TRUNCATE logs_2", WRITE, "TRUNCATE", "logs_2"),
    ("SELECT * INTO TEMP copy FROM teas", WRITE, "SELECT", "copy"),
    ("SELECT nextval('ids') FROM teas", WRITE, "SELECT", "nextval"),
    ("SELECT archive_tea(1)", WRITE, "SELECT", "archive_tea"),
    ("SELECT * FROM shop.archive_tea(1)", WRITE, "SELECT", "archive_tea"),
    ("SELECT archive_tea((SELECT max(id) FROM teas))", WRITE, "SELECT", "archive_tea"),
    ("SELECT EXISTS (SELECT 1 FROM teas WHERE unaccent(a) = 'b')", READ, "SELECT", "teas"),
    ("WITH 1 AS a MATCH (n) SET n.a = a", WRITE, "WITH", None),
    ("EXPLAIN (ANALYZE, BUFFERS) UPDATE teas SET a = 1", WRITE, "UPDATE", "teas"),
    ("COPY teas FROM STDIN", WRITE, "COPY", "teas"),
    ("COPY (DELETE FROM teas RETURNING *) TO STDOUT", WRITE, "DELETE", "teas"),
    ("PRAGMA user_version = 2", WRITE, "PRAGMA", None),
    ("PRAGMA optimize", WRITE, "PRAGMA", None),
    ("BEGIN brew(); END;", WRITE, "BEGIN", None),
    ("SET GLOBAL read_only = 1", WRITE, "SET", None),
    ("FROBNICATE teas", WRITE, "FROBNICATE", None),
    ("SELECT * FROM teas WHERE a = 'cut sh", WRITE, "SELECT", None),
    ("?", WRITE, None, None),
    ("PRAGMA page_size = 4096", None, "PRAGMA", None),
    ("BEGIN IMMEDIATE", None, "BEGIN", None),
    ("START TRANSACTION READ ONLY", None, "START", None),
    ('RELEASE SAVEPOINT "s1"', None, "RELEASE", None),
    ("SET search_path = shop", None, "SET", None),
    ("PRAGMA foreign_keys = ON", None, "PRAGMA", None),
    ("/* ping */", None, None, None),
]
MYSQL = [
    ("SELECT 'a\\'; DELETE FROM tags' FROM `teas` # ; DROP TABLE t", READ, "SELECT", "teas"),
    ("# it's\nDELETE FROM teas", WRITE, "DELETE", "teas"),
    ("/*!50000 DELETE FROM teas */", WRITE, "DELETE", "teas"),
    ("SELECT 1--1; DELETE FROM teas", WRITE, "DELETE", "teas"),
]
REDIS = [
    ("hgetall user:17", READ, "HGETALL", "user:{id}"),
    ("CONFIG GET ?", READ, "CONFIG", None),
    ("CONFIG SET ? ?", WRITE, "CONFIG", None),
    ("GETDEL a", WRITE, "GETDEL", "a"),
    ("GET a\nDEL b", WRITE, "DEL", "b"),
    ("GET a;DEL b", WRITE, "DEL", "b"),
    ("EVALSHA 0a1b 1 a", WRITE, "EVALSHA", None),
    ("SELECT 1", None, "SELECT", None),
]


@pytest.mark.parametrize(("system", "table"), [("postgresql", SQL), ("mysql", MYSQL), ("redis", REDIS)])
def test_a_statement_is_a_write_unless_it_is_known_not_to_be(system, table):
    assert [(text, *database(system, text)) for text, *_ in table] == table


@pytest.mark.parametrize(
    ("system", "text", "said", "expected"),
    [
        ("sqlite", "INSERT INTO teas VALUES (1)", {"operation": "INSERT shop.db"}, (WRITE, "INSERT", "teas")),
        ("sqlite", "SELECT * FROM a; DROP TABLE b", {"operation": "SELECT", "collection": "a"}, (WRITE, "DROP", "b")),
        ("sqlite", "INSERT INTO teas VALUES (1)", {"operation": "add", "collection": "Tea"}, (WRITE, "add", "Tea")),
        ("sqlite", "", {"operation": "save"}, (WRITE, "SAVE", None)),
        ("etcd", "", {"operation": "set"}, (WRITE, "SET", None)),
        ("dragonfly", "SET a b", {}, (WRITE, "SET", None)),
        ("sqlite", "", {"operation": "select", "collection": "teas"}, (READ, "SELECT", "teas")),
        ("sqlite", "", {"operation": "BATCH INSERT"}, (WRITE, "INSERT", None)),
        ("sqlite", "", {"operation": "WITH"}, (WRITE, "WITH", None)),
        ("sqlite", "", {"operation": "WITH shop.db"}, (WRITE, "WITH shop.db", None)),
        ("sqlite", "", {"operation": "query"}, (WRITE, "query", None)),
        ("sqlite", "", {"operation": "COMMIT"}, (None, "COMMIT", None)),
        ("sqlite", "", {"name": "SELECT teas"}, (WRITE, None, None)),
        ("sqlite", "", {"name": "pg-pool.connect"}, (None, None, None)),
        ("redis", "", {"operation": "MULTI incr"}, (WRITE, "INCR", None)),
        ("redis", "", {"operation": "MULTI"}, (WRITE, "MULTI", None)),
        ("redis", "", {"operation": "PIPELINE"}, (WRITE, "PIPELINE", None)),
        ("mongodb", '{"aggregate": "?", "pipeline": [{"$merge": "?"}]}', {}, (WRITE, "aggregate", None)),
        ("mongodb", '{"aggregate": "?", "pipeline": [{"$match": {}}, {"$o', {}, (WRITE, "aggregate", None)),
        ("mongodb", "", {"operation": "commitTransaction"}, (None, "commitTransaction", None)),
    ],
)
def test_what_the_instrumentation_says_is_weighed_with_the_statement(system, text, said, expected):
    assert database(system, text, **said) == expected


def get(url):
    return {"http.method": "GET", "http.url": url}


@pytest.mark.parametrize(
    ("kind", "attributes", "expected"),
    [
        ("client", get("https://u:p@API.test:8443/v2/teas/17?k=1"), ("http.read", "api.test/v2/teas/{id}", False)),
        ("client", get("http://[::1]:80/0b0e7c1e-52f6-4d0c-9d55-0f3c1b2a4e6f"), ("http.read", "::1/{id}", False)),
        ("client", get("http://a/n-u0123456789abcde/9fceb02d0a"), ("http.read", "a/n-${unique}/{id}", False)),
        ("client", {"http.method": "PUT", "http.host": "a:1", "http.target": "/b?c"}, ("http.write", "a/b", True)),
        ("client", {"http.request.method": "_OTHER", "server.address": "a"}, ("http.write", "a", True)),
        ("client", {"http.method": "POST", "http.url": "http://a/graphql"}, ("http.write", "a/graphql", None)),
        ("client", {"http.method": "PUT", "http.url": "http://a/graphql"}, ("http.write", "a/graphql", True)),
        ("client", {"url.full": "http://a"}, ("http.write", "a/", True)),
        ("server", {"http.method": "POST", "http.url": "http://a/"}, (None, None, False)),
        ("internal", {"http.method": "POST", "http.url": "http://a/", "net.peer.ip": "b"}, (None, None, False)),
        ("producer", {"messaging.destination.name": "jobs-17"}, ("message", "jobs-{id}", True)),
        ("client", {"messaging.operation.type": "send", "messaging.destination": "a"}, ("message", "a", True)),
        ("client", {"messaging.system": "kafka", "server.address": "a"}, (None, None, False)),
        ("client", {"rpc.system": "grpc", "rpc.service": "Shop", "rpc.method": "Buy"}, ("rpc", "Shop/Buy", None)),
        ("client", {"mcp.method.name": "tools/call", "gen_ai.tool.name": "buy"}, ("rpc", "tools/call buy", None)),
        ("internal", {"file.path": f"{SANDBOX}/0a1b2c3d/out/a.txt"}, ("file.write", "${sandbox}/out/a.txt", True)),
        ("internal", {"file.path": "/var/tmp/tmpk3_x9qzt/17.json"}, ("file.write", "${tmp}/{tmp}/{id}.json", True)),
        ("internal", {"file.path": "/srv/user_getData.json"}, ("file.write", "/srv/user_getData.json", True)),
        ("internal", {"file.path": "/01-04T20_09_457Z.7z"}, ("file.write", "/{id}-{id}_{id}_{id}.7z", True)),
        ("internal", {"file.path": "/srv/cafebead/acceded"}, ("file.write", "/srv/{id}/acceded", True)),
        ("client", {"process.command_args": ["/usr/bin/git", "status", "-s"]}, ("process", "git status", None)),
        ("client", {"process.command_args": ["git", "-C", "log", "--no-pager", "gc"]}, ("process", "git gc", None)),
        ("client", {"process.command_args": ["git", "-c"]}, ("process", "git", None)),
        ("client", {"process.command_args": ["mysql", "-p", "secret"]}, ("process", "mysql", None)),
        ("internal", {"file.path": "/a/.git/objects/ab"}, ("file.write", "/a/.git/objects/{id}", True)),
        ("internal", {"file.path": f"/db/b8/{'0f' * 19}"}, ("file.write", "/db/{id}/{id}", True)),
        ("client", {"process.command_line": "cat /etc/hosts"}, ("process", "cat", None)),
        ("internal", {"network.peer.address": "10.0.0.1", "network.peer.port": 25}, ("connect", "10.0.0.1", None)),
        ("client", {"server.address": "Mail.test"}, ("connect", "mail.test", None)),
        ("client", {"app.step": "one"}, (None, None, False)),
    ],
)
def test_other_effects_and_their_folded_targets(kind, attributes, expected):
    assert effect_of("span", kind, attributes)[:3] == expected


@pytest.mark.parametrize(
    "piece", ["(", "/*", "'", "$a", "a.", "[a", "FROM ", "E'\\", ";", "f(", "WITH ", "/", "1", "@"]
)
def test_a_long_text_of_any_shape_is_read_to_its_end(piece):
    """Work that grew with the square of the length would not end."""
    text = piece * 100_000
    assert database("postgresql", f"DELETE FROM teas; SELECT {text}")[0] == WRITE
    assert effect_of("span", "client", get(f"http://a/{text}")).effect == "http.read"
    assert effect_of("span", "client", {"file.path": text}).effect == "file.write"


def test_operations_that_differ_by_a_letter_are_both_known():
    assert {"GET", "PUT", "HGET", "HSET", "INSERT", "UPSERT", "findAndModify"} <= KNOWN_OPERATIONS
