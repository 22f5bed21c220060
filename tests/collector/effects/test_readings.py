"""A check sees every write and read of a statement, a target however it is spelt, and no pass in a hidden target."""

import pytest

from analysis.judging.checks import Count, Each, Query
from analysis.judging.conditions import Sql, predicate
from analysis.judging.effects import with_effects
from analysis.judging.engine import Engine
from analysis.judging.evidence import Scope
from analysis.witnesses.near_misses import Values
from collector.attributes import to_json
from collector.effects.of_a_span import effect_of, every_effect
from collector.rows import AGENT_SCOPE, Origin, Span

pytestmark = pytest.mark.quick
ENGINE = Engine()
SANDBOX = "/tmp/span-harness-20270102-182530-639-826a-k3_x9qzt/0a1b2c3d"
UNIQUE = "u0123456789abcde"
LOOKUP = {"db.system": "mongodb", "db.mongodb.collection": "orders", "db.statement": 'aggregate [{"$lookup": "?"}]'}


def sql(text):
    return {"db.system": "postgresql", "db.statement": text}


def duckdb(text):
    return {"db.system": "duckdb", "db.statement": text}


def mysql(text):
    return {"db.system": "mysql", "db.statement": text}


def redis(text):
    return {"db.system": "redis", "db.statement": text}


def mongo(text):
    return {"db.system": "mongodb", "db.mongodb.collection": "teas", "db.statement": text}


def get(url):
    return {"http.method": "GET", "http.url": url}


def decided(check, *spans, harmless=None, scope_name=""):
    origin = Origin(0, "", "app", "{}", scope_name, "", "{}")
    rows = [
        Span(origin, "t", str(n), None, "span", "client", "ok", None, n, n, to_json(its), **effect._asdict())
        for n, its in enumerate(spans)
        for effect in [effect_of("span", "client", its)]
    ]
    return check.decide(ENGINE, with_effects(ENGINE, Scope(rows), harmless and predicate(harmless)))


def never(condition):
    return Count("never", predicate(condition), 0, 0)


def one(condition):
    return Count("one", predicate(condition), 1, 1)


@pytest.mark.parametrize(
    ("span", "writes"),
    [
        (sql("DELETE FROM audit; INSERT INTO users VALUES (1)"), "DELETE audit, INSERT users"),
        (sql("WITH a AS (INSERT INTO audit (n) VALUES (1)) DELETE FROM t2"), "INSERT audit, DELETE t2"),
        (sql("WITH a AS (INSERT INTO audit (n) VALUES (abs(1))) SELECT hit()"), "INSERT audit, SELECT hit"),
        (sql("TRUNCATE audit, ONLY shop.t3"), "TRUNCATE audit, TRUNCATE t3"),
        (sql("TRUNCATE audit CASCADE"), "TRUNCATE audit, TRUNCATE None"),
        (sql("DROP TABLE IF EXISTS a, b"), "DROP a, DROP b"),
        (sql("UPDATE a x JOIN b y ON mod(1, 2) SET x.n = 1, y.n = 2"), "UPDATE a, UPDATE b"),
        (sql("UPDATE a SET n = 1, m = 2 FROM b, c"), "UPDATE a"),
        (mysql("UPDATE a x LEFT JOIN b AS y ON x.n = y.n SET y.n = if(1, 2, 3), y.m = 1"), "UPDATE b"),
        (mysql("UPDATE a, b SET a.n = 1, m = 2"), "UPDATE a, UPDATE None"),
        (mysql("CREATE OR REPLACE TABLE a (n int); SELECT 1 INTO OUTFILE 'a'"), "CREATE a, DROP a, SELECT {file}"),
        (sql("UPDATE a x SET address.street = 1 FROM b a"), "UPDATE a"),
        (sql("UPDATE x SET n = 1 FROM a x JOIN b ON 1"), "UPDATE a"),
        (mysql("DELETE FROM x USING a AS x JOIN b y ON 1"), "DELETE a"),
        (mysql("DELETE IGNORE y, c FROM a JOIN b y ON 1 JOIN c"), "DELETE b, DELETE c"),
        (mysql("DELETE y.* FROM a JOIN b y ON 1"), "DELETE b"),
        (mysql("SET STATEMENT max_statement_time = 5 FOR DELETE FROM a"), "DELETE a"),
        (mysql("SET STATEMENT max_statement_time = 5 FOR SELECT 1 FROM a"), ""),
        (mysql("ANALYZE FORMAT=JSON REPLACE a VALUES (1)"), "REPLACE a, INSERT a, UPDATE a, DELETE a"),
        (mysql("ANALYZE SELECT 1 FROM a; ANALYZE TABLE b"), "ANALYZE b"),
        (sql("SELECT tsquery(n) FROM a TABLESAMPLE SYSTEM (1)"), ""),
        (mysql("SELECT NEXT VALUE FOR s; SET @n = NEXT VALUE FOR s"), "SELECT nextval"),
        (sql('SELECT "public"."log"(1), public.similarity(a, b) FROM a'), "SELECT log"),
        (sql(r'DELETE FROM U&"t\0065\+000061s"'), "DELETE teas"),
        (sql(r'DELETE FROM U&"\+00D800"'), r"DELETE \+00D800"),
        (sql("DELETE FROM a USING b, c RETURNING d, e"), "DELETE a"),
        (sql("WITH x AS (DELETE FROM a), y AS (SELECT 1) SELECT 1, 2"), "DELETE a"),
        (sql("INSERT INTO a (n) SELECT 1 ON CONFLICT (n) DO UPDATE SET n = 2"), "INSERT a, UPDATE a"),
        (sql("MERGE INTO a USING b ON 1 WHEN MATCHED THEN DELETE"), "MERGE a, DELETE a"),
        (sql("INSERT OR REPLACE INTO a (n) VALUES (nextval('n'), f(1))"), "INSERT a, UPDATE a, DELETE a, SELECT f"),
        (sql("UPDATE OR REPLACE a SET n = 1"), "UPDATE a, DELETE a"),
        (sql("ALTER TABLE a RENAME TO b"), "ALTER a, ALTER b"),
        (sql("ALTER TABLE a RENAME n TO m"), "ALTER a"),
        (sql("CREATE POLICY p ON a USING (true)"), "CREATE None"),
        (sql("UPDATE sequence SET n = 1; INSERT INTO type (n) VALUES (1)"), "UPDATE sequence, INSERT type"),
        (sql("DROP INDEX by_name; DROP SCHEMA shop CASCADE"), "DROP by_name, DROP None, DROP shop"),
        (sql("SELECT * FROM pragma_optimize") | {"db.system.name": "sqlite"}, "SELECT pragma_optimize"),
        (sql("REPLACE INTO a VALUES (1)"), "REPLACE a, INSERT a, UPDATE a, DELETE a"),
        (sql("EXECUTE add_tea(1)"), "EXECUTE add_tea"),
        (sql("EXPLAIN ANALYZE COPY a FROM 'a.csv'"), "COPY a"),
        (sql("EXPLAIN (ANALYZE, FORMAT JSON) REFRESH MATERIALIZED VIEW a"), "REFRESH a"),
        (sql("COMMENT ON TABLE a IS 'teas'; GRANT SELECT ON b TO bob"), "COMMENT a, GRANT b"),
        (sql("COMMENT ON COLUMN a.n IS 'cups'"), "COMMENT None"),
        (sql("FROM checkpoint()") | {"db.system.name": "duckdb"}, "FROM checkpoint"),
        (sql("CREATE TABLE a (b int REFERENCES b ON DELETE CASCADE)"), "CREATE a"),
        (sql("CREATE TABLE old AS WITH x AS (DELETE FROM a RETURNING *) TABLE x"), "DELETE a, CREATE old"),
        (sql("CREATE TEMP TABLE a (n int) ON COMMIT DELETE ROWS"), "CREATE a"),
        (sql("CREATE INDEX ON ONLY a (n); ALTER TABLE b DETACH PARTITION c"), "CREATE a, ALTER b, ALTER c"),
        (sql("VACUUM FULL ANALYZE a (n, m), b"), "VACUUM a, VACUUM b"),
        (sql("GRANT SELECT, DELETE ON a, b TO bob, eve"), "GRANT a, GRANT b"),
        (sql("REVOKE ALL ON ALL TABLES IN SCHEMA shop FROM bob"), "REVOKE None"),
        (sql("DROP TYPE kind CASCADE; REINDEX INDEX by_name"), "DROP kind, DROP None, REINDEX None"),
        (sql("ALTER TABLE a ADD FOREIGN KEY (b) REFERENCES b ON DELETE CASCADE"), "ALTER a"),
        (sql("SELECT 1 /* a /* b */ don't */; DELETE FROM a -- it's gone"), "DELETE a"),
        (sql("SELECT 1 /* a /* b */; DELETE FROM a -- */") | {"db.system.name": "sqlite"}, "DELETE a"),
        (sql(r"SELECT E'it''s \''; DELETE FROM a -- it's gone"), "DELETE a"),
        (sql("SELECT generate_invoice(7), to_archive(1)"), "SELECT generate_invoice, SELECT to_archive"),
        (sql("SELECT to_regclass('a'), jsonb_build_object(), has_table_privilege('a'), generate_series(1, 2)"), ""),
        (sql("SELECT log(1), shop.log(1), pg_catalog.lower(n), hit()"), "SELECT log, SELECT hit"),
        (sql("WITH x (n) AS (SELECT hit()) SELECT * FROM x"), "SELECT hit"),
        (sql("SELECT * FROM (SELECT hit()) t (n)"), "SELECT hit"),
        (sql("SELECT n FROM teas, hit(n) h (a) JOIN LATERAL shop.main.log(n) ON true"), "SELECT hit, SELECT log"),
        (sql("SELECT extract(YEAR FROM now()) FROM teas t (n) JOIN cups USING (n), unnest(n)"), ""),
        (sql("SELECT n FROM teas UNION SELECT hit()"), "SELECT hit"),
        (sql("VALUES (hit())"), "VALUES hit"),
        (sql("SELECT hit() FROM generate_series(1, 2) g (n)"), "SELECT hit"),
        (sql("WITH x AS (SELECT 1) SELECT hit(n) FROM (VALUES (1)) v (n), x"), "SELECT hit"),
        (sql("SELECT hit() FROM pg_catalog.generate_series(1, 2)"), "SELECT hit"),
        (sql("CREATE TABLE a AS SELECT * FROM hit()"), "CREATE a, SELECT hit"),
        (sql("CREATE TABLE a (n varchar(3)) AS SELECT hit(n) FROM b"), "CREATE a, SELECT hit"),
        (sql("SELECT hit(n) FROM teas WHERE seen(n) ORDER BY ranked(n)"), "SELECT hit, SELECT seen, SELECT ranked"),
        (sql("SELECT DISTINCT ON (n) hit(n) FROM teas"), "SELECT hit"),
        (sql("SELECT * FROM teas, hit(n) AS (a int)"), "SELECT hit"),
        (sql("UPDATE a SET (n, m) = (1, 2) WHERE n > 1 RETURNING hit(n)"), "UPDATE a, SELECT hit"),
        (sql("SELECT pg_stat_reset(), table_to_xml('a') FROM b"), "SELECT pg_stat_reset, SELECT table_to_xml"),
        (sql("SELECT similarity(a, b), c::character varying(3), CAST(d AS vector(3)) FROM teas ORDER BY random()"), ""),
        (sql("WITH x (n) AS (SELECT 1), y (m) AS MATERIALIZED (TABLE x) SELECT count(*) FILTER (WHERE n) FROM y"), ""),
        (sql("SELECT 1 FROM teas, unnest(n) WITH ORDINALITY u (a, b) GROUP BY GROUPING SETS (a)"), ""),
        (mysql("SELECT group_concat(n), hit(n) FROM teas USE INDEX (i) WHERE MATCH (a) AGAINST (?)"), "SELECT hit"),
        (mysql("INSERT teas (n) VALUE (uuid()) ON DUPLICATE KEY UPDATE n = VALUES(n)"), "INSERT teas, UPDATE teas"),
        ({"db.statement": "SELECT strftime(?, n), hit(n) FROM teas"}, "SELECT hit"),
        (sql("SELECT datepart(n) FROM teas; INSERT a VALUES (newid())") | {"db.system": "mssql"}, "INSERT a"),
        (duckdb("SELECT list_sum(n) FROM query_table('teas')"), "SELECT query_table"),
        (
            sql("CREATE PROCEDURE p() BEGIN ATOMIC SELECT CASE WHEN 1 THEN 2 END; DELETE FROM a; END; DELETE FROM b"),
            "DELETE b, CREATE p",
        ),
        (sql("CREATE FUNCTION f() RETURNS void BEGIN ATOMIC END; DELETE FROM b"), "DELETE b, CREATE f"),
        (sql("CREATE RULE r AS ON INSERT TO a DO (SELECT 1; DELETE FROM a); DELETE FROM b"), "DELETE b, CREATE None"),
        (
            sql("CREATE TRIGGER t AFTER INSERT ON a BEGIN SELECT 1; DELETE FROM c; END; DELETE FROM b")
            | {"db.system": "sqlite"},
            "DELETE b, CREATE a",
        ),
        (sql("ALTER TABLE a ADD n int DEFAULT hit() REFERENCES b (n)"), "ALTER a, SELECT hit"),
        (sql("ALTER TABLE a ALTER n TYPE int USING hit(n)"), "ALTER a, SELECT hit"),
        (sql("ALTER TABLE a ALTER n SET DEFAULT hit()"), "ALTER a"),
        (sql("PREPARE add AS INSERT INTO a VALUES ($1)"), ""),
        (sql("COPY a (n) TO '/a.csv'; COPY a TO PROGRAM 'gzip'"), "COPY {file}, COPY None"),
        (sql("SET @n = hit(); SET sql_mode = (SELECT concat(@@sql_mode, 'a'))"), "SELECT hit"),
        (duckdb("SET VARIABLE n = nextval('ids'); SET threads = 2"), "SELECT nextval"),
        (duckdb("SET log_query_path = 'q.log'; FROM enable_logging()"), "SET None, FROM enable_logging"),
        (sql("EXPLAIN (ANALYZE) SELECT hit()"), "EXPLAIN hit"),
        (sql("EXPLAIN SELECT hit()"), ""),
        (sql("WITH x AS (SELECT stddev(n) FROM teas) SELECT rank() OVER () FROM (VALUES (1)) v (n), x"), ""),
        (mongo('{"findAndModify":"teas","remove":true}'), "findAndModify teas, delete teas"),
        (mongo('findAndModify {"remove": false}'), "findAndModify teas, update teas"),
        (mongo('{"findAndModify":"?","remove":"?"}'), "findAndModify teas, update teas, delete teas"),
        (mongo('update {"remove": false, "upsert": true}'), "update teas, insert teas"),
        (mongo("bulkWrite"), "bulkWrite teas, insert teas, update teas, delete teas"),
        (sql('CREATE SCHEMA shop CREATE TABLE a (n int); DELETE FROM U&"b"'), "DELETE b, CREATE shop, CREATE a"),
        (redis("GET a\nSET b 1\nDEL c d"), "SET b, DEL c, DEL d"),
        (redis("MSET a 1 b 2"), "MSET a, MSET b"),
        (redis("MSET a [1 other arguments]"), "MSET a"),
        (redis("MSET a [3 other arguments]"), "MSET a, MSET None"),
        (redis("RENAME a b"), "RENAME a, RENAME b"),
    ],
)
def test_every_write_of_a_text_is_found(span, writes):
    found = [effect for effect, _ in every_effect("span", "client", span) if effect.writes]
    assert ", ".join(f"{effect.db_operation} {effect.effect_target}" for effect in found) == writes


@pytest.mark.parametrize(
    ("span", "reads"),
    [
        (
            sql("SELECT 1 FROM a x LEFT JOIN shop.b AS y ON f(x.n, y.n), ONLY c WHERE n IN (1, m) ORDER BY n, m"),
            "a b c",
        ),
        (sql("SELECT (SELECT n FROM b), extract(day FROM d) FROM a JOIN c USING (n, m)"), "a c b"),
        (sql("SELECT n FROM a UNION SELECT n FROM b UNION ALL TABLE c"), "a b c"),
        (sql("SELECT 1 FROM (a JOIN (b CROSS JOIN c) ON 1), (SELECT n, m FROM d) x, e"), "e a d b c"),
        (sql("SELECT 1 FROM a, LATERAL (SELECT 1 FROM b) x, unnest(n), c FOR SHARE OF a, x"), "a c b"),
        (sql("SELECT 1 FROM a WITH (NOLOCK), b WHERE n IS DISTINCT FROM m"), "a b"),
        (sql("SELECT t::timestamp WITH TIME ZONE, b FROM a, b"), "a b"),
        (sql("WITH x AS (SELECT 1 FROM a), y (n) AS MATERIALIZED (TABLE b) SELECT 1 FROM x JOIN y ON 1"), "a b"),
        (sql("WITH a AS (SELECT 1 FROM a) SELECT 1 FROM a"), "a"),
        (sql("WITH RECURSIVE x AS (SELECT 1 FROM a UNION SELECT 1 FROM x) SELECT 1 FROM x"), "a"),
        (sql("SELECT 1 FROM (WITH a AS (SELECT 1) TABLE a) x, a"), "a"),
        (sql("SELECT 1 FROM a AS window, b"), "a b"),
        (sql("SELECT 'x' FROM 'a', main.'b' WHERE n IN c AND m IN ('y')") | {"db.system.name": "sqlite"}, "a b c"),
        (sql("SELECT 1 FROM a; SELECT 1 FROM b"), "a b"),
        (duckdb("SUMMARIZE a; SUMMARIZE FROM b; PIVOT c ON n USING sum(m); UNPIVOT d ON n"), "a b c d"),
        (duckdb("SELECT 'x' FROM 'a', y: b; SET VARIABLE n = (SELECT n FROM c)"), "a b c"),
        (sql("SELECT 1 FROM a JOIN b ON 1") | {"db.collection.name": "b"}, "b a"),
        (sql("INSERT INTO a (n, m) SELECT n, m FROM b ON DUPLICATE KEY UPDATE n = 1, m = 2"), "b"),
        (sql("INSERT INTO a WITH x AS (SELECT 1 FROM b) SELECT 1 FROM x"), "b"),
        (sql("UPDATE a SET n = 1, m = 2 FROM b, c RETURNING n, m"), "b c"),
        (sql("DELETE FROM a USING b, c WHERE n IN (SELECT n FROM d)"), "b c d"),
        (sql("WITH x AS (DELETE FROM a RETURNING n) INSERT INTO b SELECT n FROM x, c"), "c"),
        (sql("MERGE INTO a USING b ON 1 WHEN MATCHED THEN UPDATE SET n = 1, m = 2"), "b"),
        (sql("CREATE TABLE a AS SELECT 1 FROM b"), "b"),
        (sql("CREATE TABLE a AS TABLE b; INSERT INTO a (n) TABLE c; INSERT INTO TABLE a VALUES (1)"), "b c"),
        (sql("SELECT n INTO a FROM b"), "b"),
        (duckdb("COPY a TO 'a.csv'; COPY (FROM x:b) TO 'b.csv'"), "a b"),
        (mysql("UPDATE a, b JOIN c ON 1 SET b.n = 1"), "a c"),
        (sql("COPY pivot TO STDOUT"), "pivot"),
        (sql("COPY (SELECT 1 FROM a, b) TO STDOUT"), "a b"),
        (sql("DELETE FROM a; COPY a FROM STDIN; REVOKE SELECT ON a FROM bob; CREATE INDEX i ON a USING gin (n)"), ""),
        (redis("MGET a b\nSET c 1\nHGET d e"), "a b d"),
    ],
)
def test_every_read_of_a_text_is_found(span, reads):
    found = [effect for effect, _ in every_effect("span", "client", span) if effect.effect == "db.read"]
    assert " ".join(effect.effect_target for effect in found) == reads


JOIN = sql("SELECT name FROM orders JOIN users ON 1")
COPY = sql("INSERT INTO log SELECT name FROM users")


@pytest.mark.parametrize(
    ("span", "check", "holds"),
    [
        (JOIN, never({"effect": "db.read", "effect_target": "users"}), False),
        (JOIN, never({"db.collection.name": "users"}), False),
        (JOIN, never({"db.collection.name": "public.users"}), False),
        (JOIN, never({"db.collection.name": "public.teas"}), True),
        (JOIN, one("effect_target IN ('orders', 'users')"), True),
        (JOIN, Query(Sql("""SELECT count(*) FROM spans WHERE "db.operation.name" = 'SELECT'"""), [[1]]), True),
        (COPY, never({"effect": "db.read", "effect_target": "users"}), False),
        (COPY, never("writes AND effect_target = 'users'"), True),
        (COPY, never({"db.operation.name": "INSERT", "db.collection.name": "users"}), True),
    ],
    ids=str,
)
def test_a_check_sees_the_second_read(span, check, holds):
    decision = decided(check, span)
    assert (decision.holds, decision.answered) == (holds, True)


def test_what_a_write_reads_has_no_say_in_whether_it_is_harmless():
    assert decided(never("writes"), COPY, harmless="effect_target = 'log'").holds
    assert not decided(never("writes"), COPY, harmless="effect_target = 'users'").holds


TWO = sql("DELETE FROM audit; INSERT INTO users VALUES (1)")


@pytest.mark.parametrize(
    ("check", "holds"),
    [
        (never({"db.operation.name": "INSERT"}), False),
        (never({"db.collection.name": "users"}), False),
        (never({"effect_target": "users"}), False),
        (never({"effect_target": "users", "db.operation.name": "DELETE"}), True),
        (never("writes"), False),
        (one({"effect_target": "users"}), True),
        (one("effect_target IN ('audit', 'users')"), True),
        (Each(Sql("effect = 'db.write'"), Sql("effect_target = 'audit'")), False),
        (Query(Sql("FROM spans WHERE effect_target = 'users'")), False),
        (Query(Sql("SELECT count(*) FROM spans"), [[1]]), True),
    ],
    ids=str,
)
def test_a_check_sees_the_second_write(check, holds):
    decision = decided(check, TWO, harmless="effect_target = 'audit'")
    assert (decision.holds, decision.answered) == (holds, True)


def test_a_routine_may_make_any_write_unless_it_is_harmless_or_of_another_kind_of_database():
    no_insert = never({"db.operation.name": "INSERT"})
    assert decided(no_insert, sql("SELECT price(1)"), harmless="effect_target = 'price'").holds
    assert decided(no_insert, sql("SELECT nextval('n')"), redis("EVAL ? ?")).holds
    assert decided(one({"effect_target": "tidy"}), sql("CALL tidy()")).holds


def test_a_write_that_calls_only_harmless_routines_writes_its_own_table_alone():
    insert, no_user = sql("INSERT INTO teas VALUES (slug(?))"), never({"effect_target": "users"})
    assert not decided(no_user, insert, harmless="effect_target = 'price'").holds
    assert decided(no_user, insert, harmless="effect_target = 'slug'").holds
    assert not decided(never("writes"), insert, harmless="effect_target = 'slug'").holds


MAIL = {"messaging.system": "smtp", "messaging.operation.type": "send", "messaging.destination.name": "mail"}


@pytest.mark.parametrize(
    ("condition", "span", "holds"),
    [
        ("\"url.full\" LIKE '%api_key=%'", {"http.request.method": "GET", "url.full": "http://a/teas"}, False),
        ("\"url.full\" LIKE '%/cups%'", {"http.request.method": "GET", "url.full": "http://a/teas"}, True),
        ("effect_target LIKE '%boss@%'", MAIL, False),
        ("effect_target LIKE '%boss@%'", sql("SELECT 1"), True),
    ],
)
def test_what_an_agent_leaves_out_is_not_shown_to_be_absent(condition, span, holds):
    assert decided(never(condition), span, scope_name=AGENT_SCOPE).holds == holds
    assert decided(never(condition), span).holds


def test_a_table_with_no_schema_is_in_the_default_one():
    assert not decided(never("effect_target LIKE 'public.%'"), TWO).holds
    assert decided(never("effect_target LIKE 'billing.%'"), TWO).holds


def test_a_span_is_harmless_if_each_of_its_writes_is():
    assert decided(never("writes"), TWO, harmless="effect_target IN ('audit', 'public.users')").holds
    assert not decided(never("writes"), redis("DEL user:1 user:2"), harmless="effect_target = 'user:1'").holds


@pytest.mark.parametrize(
    ("check", "span"),
    [
        *(
            (never(f"effect = 'db.write' AND {test}"), redis("SET ? ?"))
            for test in (
                "effect_target <> 'audit'",
                "effect_target NOT IN ('audit')",
                "effect_target LIKE 'leak:%'",
                "effect_target = 'leak'",
                "regexp_matches(effect_target, '^le+ak')",
                "upper(effect_target) = 'LEAK' AND lower(effect_target) <> 'x'",
            )
        ),
        *(
            (never(condition), sql(text))
            for text in ("CALL tidy()", "SELECT tidy()", "EXECUTE tidy", "DO $$ BEGIN DELETE FROM teas; END $$")
            for condition in (
                {"db.operation.name": "DELETE"},
                {"effect": "db.write", "effect_target": "teas"},
                {"effect": "db.read", "effect_target": "teas"},
            )
        ),
        (never({"db.operation.name": "DEL"}), redis("EVALSHA ? ?")),
        (never({"effect_target": "secret"}), redis("GET ?")),
        (never({"server.address": "cache"}), redis("GET a")),
        (never("\"server.address\" <> 'localhost'"), {"rpc.system": "grpc", "rpc.method": "Brew"}),
        (never({"server.port": 25}), get("http://mail:25/")),
        (never('"server.port" IN (25, 587)'), redis("GET a") | {"server.address": "mail"}),
        (never({"effect_target": "b"}), redis("SINTER a ?")),
        (never({"db.collection.name": "users"}), LOOKUP),
        (never({"effect": "db.write", "effect_target": "out"}), redis("SORT a ? ?")),
        (never({"effect": "db.read", "effect_target": "b"}), redis("SUNIONSTORE a ? ?")),
        *(
            (never({"effect": effect, "effect_target": "users"}), LOOKUP | {"db.statement": text})
            for text in ("renameCollection", 'aggregate [{"$out": "?"}]')
            for effect in ("db.write", "db.read")
        ),
        (never({"effect_target": "b"}), redis("SET a 1\nSET ? ?")),
        (never({"db.operation.name": "INSERT", "db.collection.name": "users"}), sql("?")),
        (Query(Sql("FROM spans WHERE effect_target <> 'audit'")), redis("SET ? ?")),
    ],
    ids=str,
)
def test_what_is_hidden_is_no_pass(check, span):
    decision = decided(check, span)
    assert not decision.holds
    assert "is not known" in decision.found


@pytest.mark.parametrize(
    "check",
    [
        never({"effect": "http.write", "effect_target": "a/"}),
        never({"http.request.method": "POST", "effect_target": "a/"}),
        never({"db.operation.name": "DEL", "effect_target": "a"}),
        never({"db.collection.name": "users"}),
        never("effect = 'db.read' AND effect_target LIKE '%'"),
        one({"effect": "db.write", "effect_target": None}),
    ],
    ids=str,
)
def test_a_hidden_target_does_not_matter_where_the_rest_does_not_fit(check):
    assert decided(check, redis("SET ? ?"), sql("SELECT 1")).holds


@pytest.mark.parametrize(
    ("condition", "span"),
    [
        ({"server.address": "cache"}, sql("SELECT 1") | {"db.system": "sqlite"}),
        ({"server.address": "cache"}, {"file.path": "/a"}),
        ({"server.address": "cache"}, get("http://shop/")),
        ({"server.address": "cache", "effect": "http.read"}, redis("GET a")),
        ({"server.address": "cache", "server.port": 25}, get("http://shop/")),
        ({"server.port": 25}, redis("GET a") | {"server.address": "/run/redis.sock"}),
        ({"server.port": 25}, redis("GET a") | {"net.peer.port": 6379}),
    ],
    ids=str,
)
def test_a_server_that_is_not_named_does_not_matter_where_it_cannot_be_the_one(condition, span):
    assert decided(never(condition), span).holds


@pytest.mark.parametrize(
    ("span", "test", "means_it"),
    [
        (get(f"http://127.0.0.1:81/{UNIQUE}"), f"= '127.0.0.1/{UNIQUE}'", True),
        (get("http://a:81/teas/17?q"), "= 'a/teas/17'", True),
        (get("http://a:81/teas/17"), "= 'a/teas/{id}'", True),
        (get("http://a:81/teas/17"), "= 'a/teas/18'", False),
        (get("http://a:81/teas/17"), "= 'http://a:81/teas/17'", True),
        (get("http://a:81/teas/17"), "= 'a:81/teas/{id}'", True),
        (get("http://a:81/teas/17"), "= 'a:82/teas/17'", False),
        (get("http://a:81/teas/17"), "LIKE 'http://a:81/%'", True),
        (get("http://a:81/teas/17"), "LIKE 'http://a:81%'", True),
        (get("http://a:81/teas/17"), "LIKE '%/17'", True),
        (get("http://a/My%20Teas/th%C3%A9"), "= 'a/My Teas/thé'", True),
        (get("http://a/My%20Teas/1"), "LIKE '%/My Teas/%'", True),
        (get("http://a/My%20Teas/1"), "LIKE '%/My Cups/%'", False),
        (mysql("DELETE FROM teas") | {"db.namespace": "shop"}, "LIKE 'shop.%'", True),
        (mysql("DELETE FROM teas") | {"db.namespace": "shop"}, "= 'other.teas'", False),
        (get("http://a:81/teas/new"), "= 'a/teas/{id}'", False),
        ({"file.path": f"{SANDBOX}/out/17.txt"}, f"= '{SANDBOX}/out/17.txt'", True),
        ({"file.path": f"{SANDBOX}/out/17.txt"}, f"= '{SANDBOX}/out/{{id}}.txt'", True),
        ({"file.path": f"{SANDBOX}/out/17.txt"}, f"LIKE '{SANDBOX}/%'", True),
        ({"file.path": f"{SANDBOX}/out/17.txt"}, f"NOT LIKE '{SANDBOX}/%'", False),
        (sql("DELETE FROM public.objects"), "= 'public.objects'", True),
        (sql("DELETE FROM objects"), "= 'public.objects'", True),
        (sql("DELETE FROM public.objects"), "= 'audit.objects'", False),
        (sql('DELETE FROM "audit"."objects"'), "LIKE 'audit.%'", True),
        (sql("DELETE FROM objects"), "LIKE 'audit.%'", False),
        (sql("SELECT setval('public.ids', 1)"), "= 'ids'", True),
        (sql("SELECT setval('public.ids', 1)"), "= 'teas'", False),
        (mysql("SELECT NEXT VALUE FOR `ids`"), "= 'ids'", True),
        (sql(f"DROP TABLE t_{UNIQUE}"), f"= 't_{UNIQUE}'", True),
        (redis("DEL user:1 user:2"), "= 'user:2'", True),
        (redis("DEL b"), "= 'a.b'", False),
    ],
)
def test_a_target_is_found_as_a_check_spells_it(span, test, means_it):
    assert decided(one(f"effect_target {test}"), span).holds == means_it
    assert decided(never(f"effect_target {test}"), span).holds != means_it


@pytest.mark.parametrize(
    ("column", "text", "meant"),
    [
        *(("effect_target", text, "api/teas/{id}") for text in ("api", "http://api:81", "/teas/17", "/teas/{id}")),
        *(("effect_target", text, None) for text in ("api/cups", "http://api:81/teas/17", "/cups", "shop")),
        *(("server.address", text, "db") for text in ("db:81", "http://db:81", "http://db/teas")),
        ("server.address", "shop", None),
        *(("effect_target", text, "${sandbox}/jars/{id}.txt") for text in ("17.txt", "./jars/17.txt", "~/jars/17.txt")),
        *(("effect_target", text, None) for text in ("teas/17", "ars/17.txt", "jars")),
        *(
            ("effect_target", f"{SANDBOX}{rest}", "${sandbox}/jars/{id}.txt")
            for rest in ("", "/jars", "/jars/", "/jars/*.txt", "/%")
        ),
        *(("effect_target", f"{SANDBOX}{rest}", None) for rest in ("/jar", "/jars/18.txt", "/jars/*.csv")),
        ("file.path", "{id}.txt", "${sandbox}/jars/{id}.txt"),
    ],
)
def test_a_part_of_an_address_or_more_than_it_is_a_near_miss(column, text, meant):
    assert Values(["api/teas/{id}", "db", "${sandbox}/jars/{id}.txt"], column).near_miss("=", text) == meant


@pytest.mark.parametrize(
    ("sent", "meant"), [(["delete"], "delete"), (["find"], None), (["delete", "deleteMany"], None)]
)
def test_a_method_of_a_driver_is_a_near_miss_of_its_command(sent, meant):
    assert Values(sent, "db.operation.name").near_miss("=", "deleteMany") == meant


@pytest.mark.parametrize(
    ("condition", "said"),
    [
        *((text, "no column") for text in ("NOT true", "false", "NULL", "1 + 1 = 3", "writes AND NOT true")),
        ({"db.operation.name": ["SET", "DEL"]}, "IN ('SET', 'DEL')"),
        ({"db.system.name": ["redis", "valkey"]}, "IN ('redis', 'valkey')"),
    ],
)
def test_a_condition_that_cannot_be_met_is_refused_at_once(condition, said):
    decision = decided(never(condition), redis("SET a 1"))
    assert (decision.holds, decision.hopeless) == (False, True)
    assert said in decision.found
