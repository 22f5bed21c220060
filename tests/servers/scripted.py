"""A server that does what each call's arguments tell it to, rightly or wrongly. It needs only the stdlib.

Run by itself it speaks MCP over stdio. fronts.py puts the same behaviour behind the other protocols.

Arguments of any action:
  spans       child spans, each with name, kind, attributes, error, count, otlp (more fields, as they are sent),
              context: `lost` (a trace of its own), `linked` (that, with a link to the call) or `orphan`, and when it is
              sent: delay (seconds after the reply), upon (the name that another call will `release`) or held (see
              FLUSH_LATE)
  release     first let the spans go that wait `upon` these names, and wait until they have been sent
  dispatch    the action that its span names; attributes, span_error: more for that span
  own         `none` for no span of its own, `lost` for one outside the call's trace, or seconds to hold it back
  first       (MCP) the arguments of a first round, which ends in "input is required"
  reply       the structured reply; error: make the reply an error; pad: add this many bytes to it
  garbage     first send an export that is no OTLP; sleep: seconds to wait; exit: exit with this status, unanswered
  exit_after  exit with status 3, this many seconds after the reply
  environ     reply with the environment, the pid and the version of protobuf that it has imported
  began       make this file at once; touch: make this file a moment after the reply
Variables:
  TOOLS, READ_ONLY_TOOLS, PAGE (tools to a page), ERA (`handshake`, `deaf` or `strict`), BANNER, STDERR_BYTES,
  SILENT (export nothing), POLL (write in the background), STUBBORN (ignore end of input and SIGTERM),
  FLUSH_LATE (send the `held` spans a second after it is asked to stop), PIDS (a file to add its pid to)
"""

import json
import os
import signal
import socket
import sys
import threading
import time
from urllib.parse import urlsplit

env = os.environ.get
KINDS = {"internal": 1, "server": 2, "client": 3, "producer": 4, "consumer": 5}
TOOLS = env("TOOLS", "read,write,other").split(",")
held = []
export_lock, stdout_lock = threading.Lock(), threading.Lock()


def post(body):
    if env("SILENT") or env("OTEL_TRACES_SAMPLER") == "always_off":
        return
    url = urlsplit(env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or env("OTEL_EXPORTER_OTLP_ENDPOINT"))
    head = b"POST /v1/traces HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n" % len(body)
    with export_lock, socket.create_connection((url.hostname, url.port)) as connection:
        connection.sendall(head + body)
        connection.recv(4096)


def export(spans):
    resource = {"attributes": pairs({"service.name": env("OTEL_SERVICE_NAME", "scripted")})}
    if spans:
        post(json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]}).encode())


def pairs(attributes):
    fields = {str: "stringValue", int: "intValue", float: "doubleValue", bool: "boolValue"}
    return [{"key": key, "value": {fields[type(value)]: value}} for key, value in attributes.items()]


def span(name, trace=None, parent=None, kind="client", attributes=(), error=False, start=None, **more):
    return {
        "traceId": trace or os.urandom(16).hex(),
        "spanId": os.urandom(8).hex(),
        "parentSpanId": parent,
        "name": name,
        "kind": KINDS[kind],
        "startTimeUnixNano": start or time.time_ns(),
        "endTimeUnixNano": time.time_ns(),
        "attributes": pairs(dict(attributes)),
        "status": {"code": 2 if error else 0},
        **more,
    }


def children(order, own):
    trace, parent = own["traceId"], own["spanId"]
    place = {
        None: {"trace": trace, "parent": parent},
        "lost": {},
        "linked": {"links": [{"traceId": trace, "spanId": parent}]},
        "orphan": {"trace": trace, "parent": os.urandom(8).hex()},
    }[order.get("context")]
    fields = {key: order[key] for key in ("kind", "attributes", "error") if key in order} | order.get("otlp", {})
    return [span(order.get("name", "child"), **place, **fields) for _ in range(order.get("count", 1))]


def in_thread(action):
    threading.Thread(target=action, daemon=True).start()


def touch(path):
    os.close(os.open(path, os.O_CREAT))


def await_file(path):
    for _ in range(12_000):
        if os.access(path, os.F_OK):
            return
        time.sleep(0.01)


def give_up(status):
    print("giving up", file=sys.stderr, flush=True)
    os._exit(status)


def send_when_due(order, own):
    time.sleep(order.get("delay", 0))
    if "upon" in order:
        await_file(order["upon"])
    export(children(order, own))
    if "upon" in order:
        touch(order["upon"] + ".sent")


def perform(action, args, traceparent, naming, aside=in_thread):
    """Do as `args` say, and give the reply and whether it is an error.

    `naming(action)` is the name and the attributes of the protocol's span. `aside` runs what outlasts the call.
    """

    def later(seconds, work):
        aside(lambda: (time.sleep(seconds), work()))

    start, (_, trace, parent, _) = time.time_ns(), traceparent.split("-")
    if "began" in args:
        touch(args["began"])
    for name in args.get("release", ()):
        touch(name)
        await_file(name + ".sent")
    if args.get("garbage"):
        post(b"{not json")
    time.sleep(args.get("sleep", 0))
    if "exit" in args:
        give_up(args["exit"])
    failed = bool(args.get("error")) or action not in TOOLS
    name, attributes = naming(action)[0], naming(args.get("dispatch", action))[1] | args.get("attributes", {})
    place = {} if args.get("own") == "lost" else {"trace": trace, "parent": parent}
    own = span(name, kind="server", attributes=attributes, error=failed or args.get("span_error"), start=start, **place)
    for order in args.get("spans", ()):
        if order.keys() & {"delay", "upon"}:
            aside(lambda order=order: send_when_due(order, own))
        elif order.get("held"):
            held.extend(children(order, own))
        else:
            export(children(order, own))
    own["endTimeUnixNano"] = time.time_ns()
    if isinstance(args.get("own"), float):
        later(args["own"], lambda: export([own]))
    elif args.get("own") != "none":
        export([own])
    if "touch" in args:
        later(0.2, lambda: touch(args["touch"]))
    if "exit_after" in args:
        later(args["exit_after"], lambda: give_up(3))
    reply = args.get("reply", {})
    if args.get("environ"):
        protobuf = getattr(sys.modules.get("google.protobuf"), "__version__", None)
        reply = {"pid": os.getpid(), "cwd": os.getcwd(), "protobuf": protobuf, **os.environ}  # noqa: PTH109
    return reply | {"padding": "x" * args["pad"]} if "pad" in args else reply, failed


def tool_span(tool):
    return f"tools/call {tool}", {"mcp.method.name": "tools/call", "gen_ai.tool.name": tool}


def call_tool(params):
    args = params.get("arguments", {})
    if "first" in args and "requestState" not in params:
        call_tool(params | {"arguments": args["first"]})
        return {"resultType": "input_required", "requestState": "again"}
    result, failed = perform(params["name"], args, params["_meta"]["traceparent"], tool_span)
    return {"content": [{"type": "text", "text": json.dumps(result)}], "structuredContent": result, "isError": failed}


def list_tools(params):
    first, size = int(params.get("cursor", 0)), int(env("PAGE", len(TOOLS)))
    read_only = env("READ_ONLY_TOOLS", "read").split(",")
    tools = [
        {"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": name in read_only}}
        for name in TOOLS[first : first + size]
    ]
    return {"tools": tools} | ({"nextCursor": str(first + size)} if first + size < len(TOOLS) else {})


METHODS = {
    "initialize": lambda params: {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}},
    "ping": lambda params: {},
    "tools/list": list_tools,
    "tools/call": call_tool,
}
if not env("ERA"):
    METHODS["server/discover"] = lambda params: {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}


def mcp_response(message):
    if method := METHODS.get(message["method"]):
        reply = {"result": method(message.get("params", {}))}
    elif env("ERA") == "deaf":
        return None
    elif env("ERA") == "strict":
        os._exit(1)
    else:
        reply = {"error": {"code": -32601, "message": "Method not found"}}
    return {"jsonrpc": "2.0", "id": message["id"], **reply}


def answer(message):
    if response := mcp_response(message):
        with stdout_lock:
            print(json.dumps(response), flush=True)


def poll():
    while True:
        root = span("poll", kind="internal")
        write = span("INSERT", root["traceId"], root["spanId"], attributes={"db.operation.name": "INSERT"})
        export([write, root])
        time.sleep(0.02)


def note_pid():
    if env("PIDS"):
        os.write(os.open(env("PIDS"), os.O_CREAT | os.O_WRONLY | os.O_APPEND), b"%d\n" % os.getpid())


def begin():
    note_pid()
    if env("BANNER"):
        print(env("BANNER"), flush=True)
    sys.stderr.write("x" * int(env("STDERR_BYTES", 0)))
    if env("STUBBORN"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    elif env("FLUSH_LATE"):
        signal.signal(signal.SIGTERM, lambda *_: end())


def begin_serving():
    begin()
    export([span("start-up", attributes={"db.operation.name": "INSERT"})])
    if env("POLL"):
        in_thread(poll)


def end():
    if env("FLUSH_LATE"):
        time.sleep(1)
        export(held)
    if env("STUBBORN"):
        time.sleep(120)
    sys.exit()


if __name__ == "__main__":
    begin_serving()
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            in_thread(lambda message=message: answer(message))
    end()
