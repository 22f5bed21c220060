"""What earns no `asserted`, and what is refused as a slip, in one run."""

import sys
from pathlib import Path

import pytest

from tests.cases import Cases, call
from tests.project import Project, need, scripted

CASES = Cases()
add = CASES.add
ERROR = {"outcome": "error"}
UNLISTED = ["is in no catalog", "unlisted: true"]


def naming(*tools, key="gen_ai.tool.name", **more):
    return {"spans": [{"name": "execute_tool", "kind": "internal", "attributes": {key: t}, **more} for t in tools]}


add("an agent runs its own tools", call("agent", args=naming("inner")))
add("a linked span names a tool", call("agent", args=naming("inner", context="linked")))
add("a span whose parent never came", call("agent", args=naming("inner", context="orphan")))
add("two nested spans name one tool", call("twice", args=naming("twice")))
add("an alias runs its target beneath it", call("alias", args=naming("target")))
add("a router runs what was asked for", call("routed", args={"dispatch": "router", **naming("routed")}))
add("only inner spans name actions", call("read", args=naming("read", "write", key="app.action")), server="keyed")
add("a mounted server", call("wiki_search"), server="mounted")
add("a route calls another", call("GET /outer"), server="web")

add("sent to sign in", call("POST /private"), server="web", fails=["ended refused", "to /login to sign in"])
add("sent to sign in, as expected", call("GET /private", expect={"status": 302}), server="web")
add("a redirect after a form", call("POST /form"), server="web")
add("a redirect nobody expected", call("GET /short"), server="web", fails="expect {status: 303}")
add("a redirect that is expected", call("GET /short", expect={"status": 303}), server="web")
add("its work is to send to sign in", call("POST /leave", expect={"outcome": "ok", "status": 303}), server="web")

FAILED = {"reply": {"error": "no such tea"}}
add("an error in a success", call("worded", args=FAILED), fails=["ended error", "dispatch.error_text"])
add("an error in a success, as expected", call("worded", args=FAILED, expect=ERROR))
add("an error text that is the answer", call("log", args=FAILED, expect={"outcome": "ok", "contains": '{"error"'}))
add("outcome alone does not vouch", call("worded", args=FAILED, expect={"outcome": "ok"}), fails="ended error")
add("error texts are turned off", call("read", args=naming("read", key="app.action") | FAILED), server="keyed")
add("the suite's own text", call("read", args={"reply": {"a": "Fehler"}}), server="modal", fails="text matches")
add("GraphQL errors in a 200", call("POST /graphql", expect={"status": 200}), server="web", fails="GraphQL `errors`")
BATCH = [{"data": {"tea": 1}}, {"errors": [{"message": "no"}]}]
add("GraphQL errors in a batch", call("worded", args={"reply": {"result": BATCH}}), fails="GraphQL `errors`")

add("a misspelt tool", call("agnet", expect=ERROR), fails=[*UNLISTED, "did you mean agent"])
add("an unknown tool that is meant", call("agnet", expect={"unlisted": True}))
add(
    "a tool that is listed after all", call("worded", args=FAILED, expect={"unlisted": True}), fails="is in the catalog"
)
add("a tool that a mode withholds", call("write", expect=ERROR), server="modal")
add("a tool that no mode has", call("wirte", expect=ERROR), server="modal", fails=UNLISTED)
add("a misspelt method", call("pnig", kind="method", expect=ERROR), fails=UNLISTED)
add("an unknown method, by its code", call("pnig", kind="method", expect={"status": -32601}))
add("a 404 for no route", call("GET /no/such/page", expect={"status": 404}), server="web")
add("a 405", call("PUT /orders/7", expect={"status": 405}), server="web")
add("a 404 for a misspelt route", call("GET /ordrs/7", expect={"status": 404}), server="web", fails=UNLISTED)
add("any error for no route", call("GET /no/such/page", expect=ERROR), server="web", fails=UNLISTED)
add("a route that the catalog leaves out", call("GET /hidden", expect=ERROR), server="web")
add("a server with no catalog", call("GET /ordrs/7", expect=ERROR), server="uncatalogued")
add("a usage error for no subcommand", call("frobnicate", expect={"exit": 2}), server="cli")
add("an unknown option", call("--frobnicate", expect=ERROR), server="cli")
add("a subcommand that the catalog leaves out", call("hidden", expect=ERROR), server="cli")
add("a misspelt subcommand", call("lsit", expect={"exit": 2}), server="cli", fails=UNLISTED)
add("any error for no subcommand", call("frobnicate", expect=ERROR), server="cli", fails=UNLISTED)

MOUNTED = """
from fastmcp import FastMCP

wiki, main = FastMCP("wiki"), FastMCP("main")
for server in (wiki, main):
    server.tool(lambda: "a page", name="search")
main.mount(wiki, namespace="wiki")
main.run(show_banner=False)
"""
COMMAND = """
import argparse

parser = argparse.ArgumentParser()
subcommands = parser.add_subparsers(required=True)
for name in ("list", "hidden"):
    subcommands.add_parser(name)
parser.parse_args()
raise SystemExit(1)
"""
PYTHON_TESTS = """
import pytest

@pytest.mark.server("app")
def test_any_outcome(harness):
    app = harness.server()
    app.call("unjudged", expect="any")
    app.call("checked", expect="any").spans.one({"kind": "server"})
    app.call("pictured", expect="any").snapshot("reply")
"""


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("unearned"))
    tools = "agent,inner,twice,alias,target,router,routed,worded,log,unjudged,checked,pictured"
    uvicorn = [
        str(need("web/bin/python")),
        "-m",
        "uvicorn",
        "web:app",
        "--app-dir",
        str(Path(__file__).parent),
        "--port",
        "${port}",
    ]
    servers = {
        "app": scripted(env={"TOOLS": tools}, dispatch={"aliases": {"alias": "target"}}),
        "keyed": scripted(dispatch={"action": "app.action", "error_text": False}),
        "modal": scripted(
            modes={"read-only": {"env": {"TOOLS": "read"}}, "full": {}}, dispatch={"error_text": "Fehler"}
        ),
        "web": {"protocol": "http", "command": uvicorn, "catalog": {"openapi": "/openapi.json"}},
        "uncatalogued": {"protocol": "http", "command": uvicorn},
        "cli": {"protocol": "cli", "command": [sys.executable, "command.py"], "catalog": ["list"]},
        "mounted": {
            "protocol": "mcp",
            "command": [str(need("fastmcp/bin/python")), "mounted.py"],
            "env": {"FASTMCP_CHECK_FOR_UPDATES": "off"},
        },
    }
    project.write("harness.yaml", {"servers": servers})
    project.write("cases.yaml", CASES.file("app"))
    project.write("mounted.py", MOUNTED)
    project.write("command.py", COMMAND)
    project.write("test_any.py", PYTHON_TESTS)
    project.write("snapshots/reply.reply.txt", "outcome: ok\n\n{}\n")
    project.run("harness", "run", status=1)
    project.final = project.verdicts()
    return project


test_verdict = CASES.as_test()


@pytest.mark.parametrize(
    ("server", "states"),
    [
        ("app", {"agent": "asserted", "inner": "absent", "twice": "asserted"}),
        ("app", {"alias": "asserted", "target": "asserted", "routed": "asserted"}),
        ("app", {"worded": "error-path", "log": "asserted"}),
        ("app", {"unjudged": "swept", "checked": "asserted", "pictured": "asserted"}),
        ("keyed", {"read": "asserted", "write": "asserted"}),
        ("mounted", {"wiki_search": "asserted", "search": "absent"}),
        ("web", {"GET /outer": "asserted", "GET /inner": "absent"}),
        ("web", {"GET /private": "refused", "POST /private": "failed"}),
        ("web", {"POST /form": "asserted", "GET /short": "asserted", "POST /leave": "asserted"}),
    ],
)
def test_credit(ran, server, states):
    found = dict(ran.sql("SELECT action, state FROM coverage WHERE server = ?", server))
    assert {action: found[action] for action in states} == states


@pytest.mark.parametrize(("pattern", "problem"), [("(", "not a regular expression"), ("a|", "matches every reply")])
def test_a_bad_error_text_is_refused(tmp_path, pattern, problem):
    project = Project(tmp_path)
    project.write("harness.yaml", {"servers": {"app": scripted(dispatch={"error_text": pattern})}})
    assert problem in project.run("harness", "validate", status=2).stderr
