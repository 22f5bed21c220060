"""A success that middleware gave in place of a route's handler earns that route no credit."""

import json
import shutil

import pytest

from tests.agents.rig import PROGRAMS, installed
from tests.project import case

ANSWERED = {"x-answer": "200"}
# For each route: its call's headers, and the state that it must have.
EVERYWHERE = {
    "GET /": (ANSWERED, "unobserved"),
    "GET /cached": (ANSWERED, "unobserved"),
    "GET /plain": ({}, "asserted"),
    "HEAD /plain": ({}, "asserted"),
    "GET /locked": ({"x-answer": "401"}, "refused"),
    "GET /broken": ({"x-answer": "500"}, "error-path"),
}
# The handlers of these raise, and the application answers with a success or a redirect.
RAISING = {"GET /raised": ({}, "unobserved"), "GET /missing": ({}, "asserted"), "GET /moved": ({}, "asserted")}
FLASK = EVERYWHERE | RAISING | {"OPTIONS /plain": (ANSWERED, "asserted")}
DJANGO = EVERYWHERE | RAISING | {"GET /wrapped": ({"x-wrap": "1"}, "asserted")}
NODE = EVERYWHERE | {
    "GET /raised": ({}, "unobserved"),
    "GET /passed": ({}, "unobserved"),
    "GET /moved": ({}, "asserted"),
    "GET /failed": ({}, "error-path"),
}
EXPRESS = NODE | {f"GET /{path}": ({}, "asserted") for path in ("fallback", "skipped", "recovered", "late")}
EXPRESS["GET /param/{id}"] = (ANSWERED, "unobserved")
NO_ROOT_ROUTE = {"GET /": (ANSWERED, "asserted")}
ROOT_HANDLER = {"GET /": ({}, "asserted")}
SERVERS = {
    "flask": FLASK,
    "flask instrumented": FLASK,
    "flask wrapping": {"GET /wrapped": ({}, "asserted")},
    "flask bare": NO_ROOT_ROUTE,
    "django": DJANGO,
    "django asgi": DJANGO,
    "django bare": NO_ROOT_ROUTE,
    "django root": ROOT_HANDLER,
    "starlette": EVERYWHERE | RAISING,
    "starlette bare": NO_ROOT_ROUTE,
    "starlette root": ROOT_HANDLER,
    "fastapi": {name: row for name, row in EVERYWHERE.items() if name != "HEAD /plain"} | RAISING,
    "fastapi root": ROOT_HANDLER,
    "express": EXPRESS,
    "express4": EXPRESS,
    "express instrumented": EXPRESS,
    "express bare": NO_ROOT_ROUTE,
    "express root": ROOT_HANDLER,
    "fastify": NODE,
}
OUTCOMES = {"refused": "refused", "error-path": "error"}


def expectation(route, state):
    return {"status": 302} if route == "GET /moved" else {"outcome": OUTCOMES.get(state, "ok")}


def command(name):
    framework, _, variant = name.partition(" ")
    is_instrumented = variant == "instrumented"
    if framework.startswith(("express", "fastify")):
        stock = ["--require", "@opentelemetry/auto-instrumentations-node/register"] if is_instrumented else []
        return ["node", *stock, "middleware.cjs", framework, variant or "usual", "${port}"]
    python = installed("web" if is_instrumented or framework == "fastapi" else "effects")
    stock = [installed("web", "bin/opentelemetry-instrument")] if is_instrumented else []
    return [*stock, python, str(PROGRAMS / "middleware.py"), framework, variant or "usual", "${port}"]


@pytest.fixture(scope="module")
def ran(new_project):
    project, servers, cases = new_project(), {}, []
    shutil.copy(PROGRAMS / "node/middleware.cjs", project.folder)
    (project.folder / "node_modules").symlink_to(installed("node", "node_modules"))
    for name, routes in SERVERS.items():
        server = name.replace(" ", "-")
        servers[server] = {"protocol": "http", "command": command(name), "catalog": list(routes)}
        steps = [
            {"call": route.replace("{id}", "7"), "headers": headers, "expect": expectation(route, state)}
            for route, (headers, state) in routes.items()
        ]
        cases.append(case(name, *steps, server=server))
    project.write("harness.yaml", {"servers": servers})
    project.write("cases.yaml", {"cases": cases})
    project.run("harness", "run", status=0)
    return project


@pytest.mark.parametrize("name", SERVERS)
def test_only_a_handler_that_ran_is_asserted(ran, name):
    states = ran.sql("SELECT action, state FROM coverage WHERE server = ?", name.replace(" ", "-"))
    assert dict(states) == {route: state for route, (_, state) in SERVERS[name].items()}


def test_coverage_says_why(ran):
    said = ran.run("analysis", "coverage", status=0).stdout
    assert "django: middleware answered GET /cached in place of its handler" in said
    listed = ran.run("analysis", "check", "dispatches", "--format", "csv").stdout
    for server in ("express", "fastify"):
        assert f"{server}: middleware answered GET /cached in place of its handler" in listed
    assert "fastapi: middleware answered GET / in place of its handler" in listed


@pytest.mark.parametrize(("attributes", "state"), [({}, "dispatched"), ({"span_harness.bypassed": True}, "absent")])
def test_an_outside_suite_is_credited_alike(project, attributes, state):
    values = [{"key": key, "value": {"boolValue": value}} for key, value in attributes.items()]
    values.append({"key": "http.route", "value": {"stringValue": "/cached"}})
    times = {"startTimeUnixNano": "1000", "endTimeUnixNano": "2000"}
    span = {"traceId": "1" * 32, "spanId": "2" * 16, "name": "GET", "kind": 2, "attributes": values, **times}
    project.write("saved.json", json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}))
    project.write("catalog.txt", "/cached\n")
    project.run("collector", "import", "saved.json", "--db=run.duckdb", status=0)
    project.run("analysis", "credit", "--db=run.duckdb", "--catalog=catalog.txt", "--action=http.route", status=0)
    assert project.sql("SELECT state FROM coverage", db="run.duckdb") == [(state,)]
