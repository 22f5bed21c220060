"""Serial, concurrent, on workers or in shards: the verdicts and the coverage are the same."""

import json
import os
import signal
import subprocess
import sys

import pytest

from harness.pytest_plugin.parts.shards import split
from tests.project import case, need, scripted
from tests.watching import wait_until

pytestmark = pytest.mark.slow


INSERT = {"db.operation.name": "INSERT"}
COVERAGE = "SELECT server, surface, action, state FROM coverage ORDER BY ALL"
TESTS = "SELECT test_id, name, outcome FROM tests ORDER BY ALL"
COMPLETE = "SELECT complete FROM runs"


def call(tool, *checks, **args):
    return {"call": tool, "args": args, "spans": list(checks)}


def write_suite(project):
    servers = {"main": scripted(surfaces={"one": {}, "two": {}}), "uncalled": scripted()}
    project.write("harness.yaml", {"servers": servers, "timeouts": {"settle": "1s"}})
    cases = [
        case("late", call("write", {"never": INSERT}, spans=[{"attributes": INSERT, "delay": 0.3}])),
        case("wrong", call("write", error=True)),
        case("skipped", call("other"), skip="not yet"),
        case("private", call("read", {"never": INSERT}), private=True),
        *(
            case(
                f"counts {n}",
                call("read", {"count": INSERT, "equals": n}, sleep=0.05, spans=[{"attributes": INSERT}] * n),
            )
            for n in range(4)
        ),
    ]
    project.write("cases.yaml", {"server": "main", "cases": cases})
    project.write("test_python.py", "def test_read(harness):\n    harness.server('main').call('read')\n")


def reported(ran):
    """The tests in order, without their first verdicts: on a busy machine the late span is in time for that."""
    return [line.split(maxsplit=1)[1] for line in ran.stdout.splitlines()[:17]]


@pytest.fixture(scope="module")
def serial(new_project):
    project = new_project()
    write_suite(project)
    project.lines = reported(project.run("harness", "run", status=1))
    assert [outcome for *_, outcome in project.sql(TESTS)] == ["failed"] * 4 + ["skipped"] * 2 + ["passed"] * 11
    return project


def assert_same(project, serial):
    assert project.sql(TESTS) == serial.sql(TESTS)
    assert project.sql(COVERAGE) == serial.sql(COVERAGE)
    assert project.sql(COMPLETE) == [(True,)]


def test_concurrent_cases_overlap_and_are_reported_in_order(project, serial):
    write_suite(project)
    assert reported(project.run("harness", "run", "--concurrency", "4", status=1)) == serial.lines
    assert_same(project, serial)
    overlaps = """
        FROM stored.calls a JOIN stored.calls b USING (session_id)
        WHERE a.start_ns < b.start_ns AND b.start_ns < a.end_ns
    """
    assert project.sql(overlaps)
    assert not serial.sql(overlaps)


def test_concurrent_cases_keep_to_their_locks(project):
    project.write("harness.yaml", {"servers": {"main": scripted()}})
    slow = call("read", sleep=0.1)
    cases = [case(f"locked {n}", slow, locks=["db"]) for n in range(3)]
    project.write("cases.yaml", {"cases": [*cases, case("alone", slow, alone=True), case("free", slow)]})
    project.run("harness", "run", "--concurrency=5", status=0)
    overlapping = project.sql("""
        SELECT a.name, b.name FROM stored.tests a, stored.tests b
        WHERE a.test_id < b.test_id AND a.start_ns < b.end_ns AND b.start_ns < a.end_ns
    """)
    assert all(first.startswith("locked") and second == "free" for first, second in overlapping)


def test_a_time_out_fails_no_case_beside_it(project):
    """The last case gets a new session, and lets the second go on, which still has the old one."""
    project.write("harness.yaml", {"servers": {"main": scripted(workspace="work")}})
    project.write("work/empty", "")

    def until(name):
        return {"eventually": {"probe": ["test", "-e", name]}, "within": "60s"}

    def began(name, **args):
        return call("read", began=str(project.folder / name), **args)

    cases = [
        case("hangs", until("held"), call("read", sleep=600) | {"timeout": "200ms"}),
        case("beside", began("held"), until("replaced"), call("read", sleep=0.3), call("write")),
        case("next", began("replaced")),
    ]
    project.write("cases.yaml", {"cases": cases})
    project.run("harness", "run", "--concurrency=2", status=1)
    assert project.sql(TESTS) == [(1, "hangs", "failed"), (2, "beside", "passed"), (3, "next", "passed")]
    assert project.sql("SELECT count(*) FROM sessions") == [(2,)]


def test_a_case_that_its_set_up_skips_is_not_run_ahead(project):
    suite = {"servers": {"main": scripted()}, "runtimes": {"old": {"version": "1.0"}}}
    project.write("harness.yaml", suite)
    first = case("first", call("read", sleep=0.2))
    project.write("cases.yaml", {"cases": [first, case("newer", call("write"), needs={"version": "2.0"})]})
    project.write("hooked/cases.yaml", {"cases": [case("hooked", call("other"))]})
    project.write("hooked/conftest.py", "import pytest\ndef pytest_runtest_setup(): pytest.skip('not here')")
    assert "1 passed, 2 skipped" in project.run("harness", "run", "--concurrency=3", status=0).stdout
    assert project.sql("SELECT name FROM calls WHERE role = 'test'") == [("read",)]


@pytest.mark.parametrize("way", ["--concurrency=2", "-n1"])
def test_ctrl_c_ends_a_case_and_keeps_what_was_found(project, way):
    project.write("harness.yaml", {"servers": {"main": scripted()}})
    steps = [{"undo": call("other")}, call("read", began="began"), *[call("read", sleep=0.1)] * 300, call("write")]
    project.write("cases.yaml", {"cases": [case("passes", call("read")), case("long", *steps)]})
    with project.start("harness", "run", way, start_new_session=True) as run:
        assert run.stdout.readline().startswith("passed")
        wait_until((project.folder / "began").exists)
        os.killpg(run.pid, signal.SIGINT)
        output = "".join(run.communicate(timeout=120))
    assert (run.returncode, "Traceback" in output) == (1, False), output
    assert project.sql(TESTS) == [(1, "passes", "passed"), (2, "long", "interrupted")]
    assert project.sql("SELECT state FROM undos") == [("done",)]
    assert not project.sql("FROM calls WHERE name = 'write'")


def test_workers(project, serial):
    write_suite(project)
    output = project.run("harness", "run", "-n", "2", "--junit", "junit.xml", status=1).stdout
    assert "4 failed, 11 passed, 2 skipped" in output
    assert 'failures="4"' in (project.folder / "junit.xml").read_text()
    assert_same(project, serial)
    assert len(list((project.folder / ".harness/runs").iterdir())) == 1


def test_a_lost_worker_makes_the_run_incomplete(project):
    project.write("harness.yaml", {"servers": {"main": scripted()}})
    project.write(
        "test_lost.py",
        """
        import os

        def test_first(harness):
            harness.server().call("read")

        def test_lost(harness):
            harness.server().session.stop()
            os.kill(os.getpid(), 9)
        """,
    )
    assert "the worker gw0 was lost" in project.run("harness", "run", "-n", "1", status=3).stdout
    assert project.sql(COMPLETE) == [(False,)]
    assert project.sql("SELECT DISTINCT outcome FROM tests") == [("failed",)]
    assert project.sql("SELECT count(*) FROM spans WHERE kind = 'server'") == [(1,)]
    project.run("harness", "clean", status=0)


REMOTE_HOST = """
    ip link set lo up
    echo ready && read go
    ip address add 10.213.0.2/30 dev far && ip link set far up
    mount -t tmpfs none .harness
    exec "$0" -u -m execnet.script.socketserver 10.213.0.2:8888
"""
LOCAL_HOST = """
    ip link set lo up
    mkdir .harness && mkfifo go said
    unshare --net --mount sh -ec "$1" "$0" <go >said 2>&1 &
    trap "kill $!" EXIT
    exec 3>go 4<said
    read ready <&4
    ip link add near type veth peer name far netns $!
    ip address add 10.213.0.1/30 dev near && ip link set near up
    echo >&3
    read listening <&4
    cat <&4 >/dev/null 2>&1 &
    "$(dirname "$0")/harness" run --dist load --tx "socket=10.213.0.2:8888//chdir=$PWD" --tx popen
"""


def test_a_remote_worker_needs_no_shared_disk(project, serial):
    """Two network namespaces, made here. The far one has a `.harness` of its own, which the controller cannot see."""
    need("ip")
    if os.geteuid():
        pytest.skip("making network namespaces needs root")
    write_suite(project)
    command = ["unshare", "--net", "sh", "-ec", LOCAL_HOST, sys.executable, REMOTE_HOST]
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    ran = subprocess.run(command, cwd=project.folder, env=env, capture_output=True, text=True, timeout=200)
    assert "4 failed, 11 passed, 2 skipped" in ran.stdout, ran.stdout + ran.stderr
    assert_same(project, serial)
    assert project.sql("SELECT count(*) FROM sessions WHERE server = 'main' AND NOT private AND calls > 0")[0][0] > 2


def test_shards_are_complete_only_together(project, serial):
    write_suite(project)
    durations = serial.folder / ".harness/latest.duckdb"
    for shard in (1, 2):
        project.run("harness", "run", f"--shard={shard}/2", "--durations-from", durations)
        assert project.sql(COMPLETE) == [(False,)]
    first, second = sorted((project.folder / ".harness/runs").iterdir())
    assert "lacks the shards 2/2" in project.run("analysis", "check", "--db", first, status=1).output.lower()
    project.run("analysis", "merge", first, second, status=0)
    assert_same(project, serial)


def test_shards_are_balanced_by_duration():
    parts = split(list("abcdez"), {"a": 10, "b": 4, "c": 3, "d": 2, "e": 1}, 2)
    assert parts == {"a": 1, "b": 2, "c": 2, "z": 2, "d": 1, "e": 2}


def test_changed_picks_by_rules_and_says_why(project):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=project.folder, check=True, capture_output=True)

    def picked():
        listed = project.run("harness", "list", "--changed", "HEAD", "--format=json", status=0)
        return {row["name"]: row["note"] for row in json.loads(listed.stdout)}

    rules = {"smoke": ["smoke"], "rules": {"src/orders/*": ["orders"], "*.md": []}}
    project.write("harness.yaml", {"servers": {"main": scripted()}, "changed": rules})
    project.write(
        "cases.yaml", {"cases": [case(tag, call("read"), tags=[tag]) for tag in ("smoke", "orders", "users")]}
    )
    git("init")
    git("add", ".")
    git("commit", "-m", "start")
    project.write("README.md", "text")
    project.write("src/orders/new.py", "")
    assert picked() == {"smoke": "smoke is a smoke tag", "orders": "src/orders/new.py changed, which calls for orders"}
    project.write("src/other.py", "")
    assert picked()["users"] == "src/other.py changed, and no rule says what depends on it"
    assert "nonesuch" in project.run("harness", "run", "--changed", "nonesuch", status=2).stderr
    project.write("harness.yaml", {"servers": {"main": scripted()}, "changed": {"smoke": ["smok"]}})
    assert "the tag smok, which no test has" in project.run("harness", "validate", status=2).stderr
    project.run("harness", "validate", "cases.yaml", status=0)
