"""An effect that strace and the program both report counts once."""

import duckdb

from collector.effects.layers import USED_BY
from collector.recording import Recording
from collector.rows import SYSCALLS_SCOPE
from tests.collector.effects.spans import effects, judged, made, request

INSERT = {"db.system": "sqlite", "db.statement": "INSERT INTO teas VALUES (1)"}
SELECT = {"db.system": "sqlite", "db.statement": "SELECT * FROM teas"}
GET = {"http.method": "GET", "http.url": "http://shop.test/"}
GIT = {"process.executable.name": "git", "process.command_args": ["git", "gc"]}
WRITE, READ, GOT = "db.write teas", "db.read teas", "http.read shop.test/"


def own(attributes, kind="client"):
    return made(2, 1, attributes, kind=kind)


def seen(attributes, number=3, kind="client"):
    return made(number, 1, attributes, SYSCALLS_SCOPE, kind, start=50 + number, end=50 + number)


def file(path):
    return seen({"file.path": path}, kind="internal")


def socket(port, by=()):
    return seen({"network.peer.address": "10.0.0.1", "network.peer.port": port, **({USED_BY: by} if by else {})})


SCENARIOS = {
    "a file": ([own({"file.path": "/a"}, "internal"), file("/a")], ["file.write /a"]),
    "another file": ([own({"file.path": "/a"}, "internal"), file("/b")], ["file.write /a", "file.write /b"]),
    "each start of a program": ([own(GIT), seen(GIT), seen(GIT, 4)], ["process git gc"] * 2),
    "a database's file": ([own(INSERT | {"db.namespace": "shop"}), file("/shop.db")], [WRITE]),
    "that of one with no name": ([own(INSERT), file("/shop.db")], [WRITE]),
    "another database's": ([own(INSERT | {"db.namespace": "shop"}), file("/b.db")], [WRITE, "file.write /b.db"]),
    "a file beside a statement": ([own(INSERT), file("/a.log")], [WRITE, "file.write /a.log"]),
    "a database's file under a read": ([own(SELECT), file("/shop.db")], [READ, "file.write /shop.db"]),
    "a host by its name": ([own(GET), socket(80)], [GOT]),
    "looking that name up": ([own(GET), socket(53)], [GOT]),
    "another port": ([own(GET), socket(25)], ["connect 10.0.0.1", GOT]),
    "another address": (
        [own(SELECT | {"server.address": "10.0.0.2", "server.port": 80}), socket(80)],
        ["connect 10.0.0.1", READ],
    ),
    "a socket of a started program with no spans": (
        [own(GET), made(4, 1, GIT), socket(80, by=["git", "curl"])],
        ["connect 10.0.0.1", GOT, "process git gc"],
    ),
    "that of one with spans": ([made(2, 4, GET), made(4, 1, GIT), socket(80, by=["git"])], [GOT, "process git gc"]),
    "that of a launched command": ([own(GET), made(4, 1, GIT), socket(80, by=["python"])], [GOT, "process git gc"]),
    "PostgreSQL's socket": (
        [
            own(SELECT | {"server.address": "/run/pg", "server.port": 5432}),
            seen({"network.peer.address": "/run/pg/.s.PGSQL.5432", "network.transport": "unix"}),
        ],
        [READ],
    ),
}


def test_the_programs_own_span_keeps_the_effect(tmp_path):
    found = judged(tmp_path / "run.duckdb", {name: spans for name, (spans, _) in SCENARIOS.items()})
    assert {name: effects(rows) for name, rows in found.items()} == {name: e for name, (_, e) in SCENARIOS.items()}


def test_work_in_an_earlier_trace_explains_only_what_strace_saw_after_it_began(tmp_path):
    def write(number, path, time, layer=SYSCALLS_SCOPE):
        return made(number, 1, {"file.path": path}, layer, "internal", start=time, end=time)

    earlier = [made(1, 0, {}, kind="server", start=1), write(2, "/timer", 40, "agent")]
    call = [made(1, 0, {}, kind="server", start=20, end=90), write(2, "/timer", 30), write(3, "/timer", 50)]
    recording = Recording(tmp_path / "run.duckdb")
    recording.export("traces", "", request({"earlier": earlier, "call": [*call, write(4, "/own", 60)]}))
    with duckdb.connect(recording.seal(), read_only=True) as stored:
        writes = stored.execute("SELECT start_ns, effect_target FROM spans WHERE writes ORDER BY start_ns").fetchall()
    assert writes == [(30, "/timer"), (40, "/timer"), (60, "/own")]
