"""The cost of a call through the MCP and LSP drivers, beside a bare client of each protocol.

A bare client calls the same traced program as the harness does, but waits for no span and checks nothing.
"""

import http.client
import itertools
import json

from tests.benchmarks.one_call import measure, run_each
from tests.project import ROOT

EVERYTHING = str(ROOT / ".programs/node/node_modules/.bin/mcp-server-everything")
SERVERS = {
    "stdio": {"protocol": "mcp", "command": ["node", EVERYTHING, "stdio"]},
    "http": {
        "protocol": "mcp",
        "command": ["node", "--import", str(ROOT / "cases/everything/loopback.mjs"), EVERYTHING, "streamableHttp"],
        "env": {"PORT": "${port}"},
        "url": "/mcp",
    },
    "lsp": {
        "protocol": "lsp",
        "command": [str(ROOT / ".programs/lsp/bin/pylsp")],
        "workspace": str(ROOT / "playgrounds/projects/python"),
    },
}
GREETING = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bare", "version": "1"}}
ECHO = {"name": "echo", "arguments": {"message": "tea"}}
CALLS = 100
ids = itertools.count()


def encoded(method, params):
    return json.dumps({"jsonrpc": "2.0", "id": next(ids), "method": method, "params": params}).encode()


def over_stdio(harness):
    server = harness.server("stdio")
    child = server.session.launch.spawn(pipes=True)

    def ask(method, params):
        child.write(encoded(method, params) + b"\n", 30)
        return json.loads(child.stdout.readline())["result"]

    ask("initialize", GREETING)
    measure(
        "MCP over stdio, server-everything",
        "json on a pipe",
        lambda: ask("tools/call", ECHO),
        lambda: server.call("echo", ECHO["arguments"]),
        CALLS,
    )


def over_http(harness):
    server = harness.server("http")
    connection = http.client.HTTPConnection("127.0.0.1", server.session.launch.port)
    headers = {"content-type": "application/json", "accept": "application/json, text/event-stream"}

    def ask(method, params):
        connection.request("POST", "/mcp", encoded(method, params), headers)
        response = connection.getresponse()
        headers["mcp-session-id"] = response.headers["mcp-session-id"]
        return json.loads(response.read().rpartition(b"\ndata: ")[2])["result"]

    ask("initialize", GREETING)
    measure(
        "MCP over HTTP, server-everything",
        "http.client",
        lambda: ask("tools/call", ECHO),
        lambda: server.call("echo", ECHO["arguments"]),
        CALLS,
    )


def over_lsp(harness):
    server = harness.server("lsp")
    child = server.session.launch.spawn(pipes=True)

    def ask(method, params):
        body = encoded(method, params)
        child.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body), 30)
        length = int(child.stdout.readline().split()[1])
        while child.stdout.readline().strip():
            pass
        return json.loads(child.stdout.read(length))["result"]

    ask("initialize", {"rootUri": server.workspace.as_uri(), "capabilities": {}})
    method, document = "textDocument/codeLens", {"textDocument": {"uri": (server.workspace / "shop.py").as_uri()}}
    measure(
        "LSP, python-lsp-server",
        "json on a pipe",
        lambda: ask(method, document),
        lambda: server.call(method, file="shop.py"),
        CALLS,
    )


if __name__ == "__main__":
    run_each(__spec__.name, SERVERS)
