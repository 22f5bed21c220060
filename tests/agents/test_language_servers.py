"""Unchanged language servers yield a span for each request and notification."""

import pytest

from tests.agents.rig import PROGRAMS, Client, attributes, installed


@pytest.mark.parametrize("program", ["pylsp", "jedi-language-server"])
def test_a_real_server_without_the_api(rig, program):
    with rig.start(installed("lsp", f"bin/{program}")) as child:
        client = Client(child, headers=True)
        calls = {
            "initialize": client.request("initialize", {"processId": None, "rootUri": None, "capabilities": {}}),
            "initialized": client.send("initialized"),
            "workspace/didChangeConfiguration": client.send("workspace/didChangeConfiguration", {"settings": {}}),
        }
        unknown = client.request("no/such")
        malformed = client.send("textDocument/hover", {"position": "nowhere"}, id="malformed")
        calls |= {"shutdown": client.request("shutdown"), "exit": client.send("exit")}
        child.stdin.close()
        child.wait()

    for method, trace_id in calls.items():
        span = rig.own_span(trace_id)
        assert (span.name, span.kind, span.status) == (method, "server", "unset")
        assert attributes(span).items() >= {"rpc.system.name": "jsonrpc", "rpc.method": method}.items()
    assert attributes(rig.own_span(unknown))["rpc.response.status_code"] == "-32601"
    assert rig.own_span(unknown).status == rig.own_span(malformed).status == "error"


@pytest.mark.parametrize(
    ("environment", "library", "styles"),
    [
        ("lsp", "pygls", ["plain", "threaded", "later"]),
        ("lsp", "pylsp_jsonrpc", ["plain", "threaded"]),
        ("older", "pygls", ["plain", "threaded", "later"]),
    ],
)
def test_a_handlers_spans_nest_and_its_failure_shows(rig, api_folder, environment, library, styles):
    with rig.start(installed(environment), PROGRAMS / "language_server.py", library, PYTHONPATH=api_folder) as child:
        client = Client(child, headers=True)
        for send in (client.request, client.send):
            for style in styles:
                own = rig.own_span(send(style))
                assert [(span.name, span.parent_span_id) for span in rig.trace(own.trace_id)[:-1]] == [
                    ("work", own.span_id)
                ]
                assert (own.name, own.status) == (style, "unset")
            assert rig.own_span(send("fail")).status == "error"
            assert attributes(rig.own_span(send("no/such")))["error.type"] == "-32601"
