"""Work that was late, cut short or put in another call's trace never passes a check, and correct servers do not pay."""

import pytest

from tests.cases import Cases, call
from tests.harness.drivers.every_protocol import fronts
from tests.project import case, scripted

INSERT = {"name": "INSERT", "attributes": {"db.operation.name": "INSERT"}}
NEVER, ONE = ({word: {"db.operation.name": "INSERT"}} for word in ("never", "one"))
PUBLISH = {"name": "send jobs", "kind": "producer"}
UNFINISHED = {"name": "job", "kind": "internal", "attributes": {"span_harness.unfinished": True}}

CASES = Cases()
test_verdict = CASES.as_test()


def add(name, *steps, **settings):
    CASES.add(name, *steps, private=True, **settings)


def sending(*spans, action="write", release=(), checks=()):
    return call(action, args={"spans": list(spans), "release": list(release)}, spans=list(checks))


add("a span that was still open", sending(UNFINISHED, checks=[NEVER]), fails="'job' was still open")
add("one that is meant to last", sending(UNFINISHED | {"name": "heartbeat"}, checks=[NEVER]))
add(
    "a write with no context, after the test and within settle",
    sending(INSERT | {"context": "lost", "delay": 0.2}, checks=[NEVER | {"within": "2s"}]),
    fails="no call's context",
)
add(
    "a write with no context, and a check on ancestors",
    sending(INSERT | {"context": "lost"}, checks=[{"sql": "FROM span_ancestors WHERE name = 'INSERT'"}]),
    fails="no call's context",
)
WATCHED = {"span_harness.watched": "db http message file process rpc connect"}
PROGRAM = {"name": "touch", "attributes": {"process.executable.name": "touch"}, "context": "lost"}
SOCKET = {"name": "connect", "attributes": {"server.address": "db.internal"}, "context": "lost"}
for what, lost, condition, fails in [
    ("program", PROGRAM, "writes", "no call's context"),
    ("program", PROGRAM, "effect = 'file.write'", "no call's context"),
    ("socket", SOCKET, "effect = 'db.write'", "no call's context"),
    ("socket", SOCKET, "effect = 'file.write'", ()),
    ("background program", PROGRAM | {"name": "heartbeat"}, "writes", ()),
]:
    step = call("write", args={"attributes": WATCHED, "spans": [lost]}, spans=[{"never": condition}])
    add(f"a {what} with no context, and {condition}", step, fails=fails)
OLDER = {"name": "SELECT", "attributes": {"db.statement": "SELECT 1"}}
NEWER = {"name": "INSERT", "attributes": {"db.query.text": "INSERT INTO teas VALUES (1)"}}
for older_key, condition in {"statement": "LIKE 'INSERT%'", "operation": "= 'INSERT'"}.items():
    add(
        f"a write that has only the newer name of db.{older_key}",
        sending(OLDER, NEWER, checks=[{"never": f'"db.{older_key}" {condition}'}]),
        fails=f"the newer name of db.{older_key}",
    )
add("an older key that misses nothing", sending(OLDER, NEWER, checks=[{"never": "\"db.statement\" LIKE 'DROP%'"}]))
add("a job that never ran", sending(PUBLISH, checks=[NEVER]), fails="the job of 'send jobs' ever ran")
add("one of two jobs", sending(PUBLISH, PUBLISH, {"kind": "consumer"}, checks=[NEVER]), fails="ever ran")
add("a job that ran", sending(PUBLISH, {"kind": "consumer", "context": "linked"}, checks=[NEVER]))
add("a message for somebody else", sending(PUBLISH | {"name": "send mail"}, checks=[NEVER]))
add("a mail, which is no job", sending(PUBLISH | {"attributes": {"messaging.system": "smtp"}}, checks=[NEVER]))
add("a count of messages", sending(PUBLISH, checks=[{"one": {"kind": "producer"}}]))
SAME_ID = {"otlp": {"spanId": "ab" * 8}}
add(
    "a write under a read's id",
    sending({"name": "SELECT"} | SAME_ID, INSERT | SAME_ID, checks=[NEVER]),
    fails="found 1",
)
add("two reads with one id", sending({"name": "a"} | SAME_ID, {"name": "b"} | SAME_ID, checks=[NEVER]), fails="one id")
add(
    "a worker that kept the first call's context",
    sending(INSERT, INSERT | {"upon": "stale"}),
    sending(release=["stale"], checks=[NEVER]),
    fails="came again in an earlier call's trace",
)
add(
    "the same, for another action",
    sending(INSERT, INSERT | {"upon": "other"}),
    sending(action="read", release=["other"], checks=[NEVER]),
    fails="came again in an earlier call's trace",
)
add(
    "a second write of a server that does carry the context",
    sending(INSERT, INSERT | {"upon": "twice"}),
    sending(INSERT),
    sending(release=["twice"], checks=[NEVER]),
)
add(
    "a background write that lands during the next call",
    sending(INSERT | {"upon": "behind"}),
    sending(release=["behind"], checks=[NEVER]),
)
add(
    "a long background job",
    sending(INSERT, INSERT | {"upon": "long"}, INSERT | {"delay": 0.3}),
    sending(action="read", release=["long"], checks=[NEVER | {"within": "1s"}]),
)


@pytest.fixture(scope="module", params=[[], ["--concurrency", "4"]], ids=["serial", "concurrent, from the journal"])
def ran(new_project, request):
    project = new_project()
    server = scripted(background="name IN ('heartbeat', 'send mail')")
    project.write("harness.yaml", {"servers": {"app": server}})
    project.write("cases.yaml", CASES.file("app"))
    if request.param:
        project.leave_no_room_for_spans()
    project.run("harness", "run", *request.param, status=1)
    project.final = project.verdicts()
    return project


def test_calls_for_one_route_are_for_one_action_whatever_their_replies(project):
    """The second call shows that the server does carry the context, so the late write is the first call's own."""
    http = fronts.FRONTS["http"]
    steps = [
        fronts.call(spans=[INSERT, INSERT | {"upon": "late"}], reply={"call": 1}),
        fronts.call(spans=[INSERT], reply={"call": 2}),
        fronts.call(NEVER, release=["late"], reply={"call": 3}),
    ]
    project.write("harness.yaml", {"servers": {"app": http.server()}})
    project.write("cases.yaml", {"cases": [http.spelt(case("three calls", *steps))]})
    project.run("harness", "run", status=0)
