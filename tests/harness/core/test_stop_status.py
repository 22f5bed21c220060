"""The status with which a server ends its polite stop."""

import signal
import sys

import pytest

from tests.cases import Cases, call
from tests.harness.drivers.every_protocol.fronts import FRONTS
from tests.project import SCRIPTED, scripted

ON_TERM = """
import http.server, os, signal, sys
signal.signal(signal.SIGTERM, lambda *_: os._exit(int(sys.argv[2])))
http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), http.server.SimpleHTTPRequestHandler).serve_forever()
"""


def ending(script, command=SCRIPTED):
    return ["sh", "-c", f'"$@"; {script}', "sh", *command]


def on_term(status):
    return {"protocol": "http", "command": [sys.executable, "-S", "-c", ON_TERM, "${port}", status], "traced": False}


def behind_a_shell(server):
    return server | {"command": ending("exit", server["command"])}


RACY = scripted(command=ending("echo DATA RACE >&2; exit 66"))
LSP = FRONTS["lsp"].server()
LSP_GIVING_1 = LSP | {"command": ending("exit 1", LSP["command"])}
READ, GET = call("read"), call("GET /")
# For each server: its settings, the steps of its case, its status, and whether that fails the run.
SERVERS = {
    "clean": (scripted(), [READ], 0, False),
    "racy": (RACY, [READ], 66, True),
    "declared": (RACY | {"stop_exits": [66]}, [READ], 66, False),
    "declared-otherwise": (RACY | {"stop_exits": [1]}, [READ], 66, True),
    "aborting": (scripted(command=ending("kill -ABRT $$")), [READ], 134, True),
    "terminated-by-another": (scripted(command=ending("kill -TERM $$")), [READ], 143, True),
    "stubborn": (scripted(env={"STUBBORN": "1"}), [READ], 128 + signal.SIGVTALRM, False),
    "as-a-shell-says-it": (on_term(143), [GET], 143, False),
    "failing-on-term": (on_term(2), [GET], 2, True),
    "told-by-a-fault": (on_term(2), [GET, {"signal": "told-by-a-fault", "send": "TERM"}], 2, False),
    "hung-up": (on_term(0), [GET, {"signal": "hung-up", "send": "HUP"}], 129, False),
    "restarted": (RACY, [READ, {"restart": "restarted"}], 66, True),
    "sound-behind-a-shell": (behind_a_shell(on_term(0)), [GET], 0, False),
    "racy-behind-a-shell": (behind_a_shell(on_term(66)), [GET], 66, True),
    "told-to-exit": (LSP_GIVING_1, [call("exit", expect={"exit": 1})], 1, False),
    "failing-after-shutdown": (LSP_GIVING_1, [call("textDocument/hover", args={"reply": {}})], 1, True),
}


@pytest.fixture(scope="module")
def ran(new_project):
    project, cases = new_project(), Cases()
    for name, (_, steps, _, _) in SERVERS.items():
        cases.add(name, *steps, server=name)
    servers = {name: row[0] for name, row in SERVERS.items()}
    project.write("harness.yaml", {"servers": servers, "timeouts": {"stop": "2s"}})
    project.write("cases.yaml", cases.file("clean"))
    project.said = project.run("harness", "run", status=1).output
    return project


@pytest.mark.parametrize("name", SERVERS)
def test_the_status_is_kept_and_judged(ran, name):
    _, _, status, fails = SERVERS[name]
    if name.endswith("behind-a-shell") and sys.platform != "linux":
        pytest.skip("only Linux shows the status of another's child")
    assert ran.verdicts()[name] == ("passed", None)
    assert ran.sql("SELECT DISTINCT exit_status, died FROM sessions WHERE server = ?", name) == [(status, False)]
    assert bool(ran.sql("FROM run_failures WHERE starts_with(message, ?)", f"{name} failed")) == fails


def test_the_failure_has_the_status_and_the_end_of_stderr(ran):
    for part in ("racy failed as it was stopped", "status 66", "DATA RACE", "stop_exits: [66]"):
        assert part in ran.said
