"""The behaviour of scripted.py behind each protocol. Usage: fronts.py FRONT [PORT | SUBCOMMAND]

TOOLS names the actions as the protocol spells them. Only the front for gRPC needs more than the stdlib.
"""

import json
import os
import signal
import socket
import sys
import time
from contextlib import suppress

import scripted
from scripted import TOOLS, in_thread, perform


def serve_http(port, respond):
    """`respond(request line, headers, JSON body)` gives a status and a JSON body."""

    def serve(connection):
        with connection, connection.makefile("rb") as stream, suppress(OSError):
            while line := stream.readline():
                headers, body = read_message(stream)
                status, reply = respond(line.decode().rpartition(" ")[0], headers, body)
                head = f"HTTP/1.1 {status} -\r\nContent-Type: application/json\r\n"
                connection.sendall(head.encode() + framed(reply))

    scripted.begin_serving()
    listener = socket.create_server(("127.0.0.1", int(port)))
    while True:
        connection, _ = listener.accept()
        in_thread(lambda connection=connection: serve(connection))


def read_message(stream):
    """Headers and a JSON body, as HTTP and LSP both frame them."""
    lines = iter(lambda: stream.readline().decode().strip(), "")
    headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
    return headers, json.loads(stream.read(int(headers.get("content-length", 0))) or "null")


def framed(value):
    body = b"" if value is None else json.dumps(value).encode()
    return b"Content-Length: %d\r\n\r\n" % len(body) + body


def mcp_over_http(port):
    def respond(request, headers, message):
        if not request.startswith("POST"):
            return 405, None
        return (200, scripted.mcp_response(message)) if "id" in message else (202, None)

    serve_http(port, respond)


def http(port):
    def route_span(action):
        return action, dict(zip(("http.request.method", "http.route"), action.split(), strict=True))

    def respond(request, headers, args):
        if request == "GET /openapi.json":
            return 200, {"openapi": "3.1.0", "paths": {action.split()[1]: {"post": {}} for action in TOOLS}}
        reply, failed = perform(request, args, headers["traceparent"], route_span)
        return 500 if failed else 200, reply

    serve_http(port, respond)


def rpc_span(method):
    return method, {"rpc.method": method}


def lsp():
    def answer(method, number, params):
        if method == "initialize":
            reply = {"result": {"capabilities": {f"{action.split('/')[1]}Provider": True for action in TOOLS}}}
        elif method == "shutdown":
            reply = {"result": None}
        else:
            result, failed = perform(method, params, params["_meta"]["traceparent"], rpc_span)
            reply = {"error": {"code": -32803, "message": "failed"}} if failed else {"result": result}
        with scripted.stdout_lock:
            sys.stdout.buffer.write(framed({"jsonrpc": "2.0", "id": number, **reply}))
            sys.stdout.flush()

    scripted.begin_serving()
    while (message := read_message(sys.stdin.buffer)[1]) and message["method"] != "exit":
        if "id" in message:
            in_thread(lambda it=message: answer(it["method"], it["id"], it.get("params")))
    scripted.end()


def whole_if_it_is(number):
    return int(float(number)) if float(number).is_integer() else float(number)


def grpc(port):
    from concurrent.futures import ThreadPoolExecutor

    import grpc
    from google.protobuf import descriptor_pb2, descriptor_pool, json_format, struct_pb2
    from grpc_reflection.v1alpha import reflection

    def handler(action):
        def handle(request, context):
            traceparent = dict(context.invocation_metadata())["traceparent"]
            # Every number of a Struct is a double.
            args = json.loads(json_format.MessageToJson(request), parse_float=whole_if_it_is)
            reply, failed = perform(action, args, traceparent, rpc_span)
            if failed:
                context.abort(grpc.StatusCode.INTERNAL, "failed")
            return json_format.ParseDict(reply, struct_pb2.Struct()).SerializeToString()

        return grpc.unary_unary_rpc_method_handler(handle, struct_pb2.Struct.FromString)

    service, any_json = TOOLS[0].split("/")[0], ".google.protobuf.Struct"
    handlers = {action.split("/")[1]: handler(action) for action in TOOLS}
    file = descriptor_pb2.FileDescriptorProto(name="scripted.proto", dependency=[struct_pb2.DESCRIPTOR.name])
    methods = [{"name": name, "input_type": any_json, "output_type": any_json} for name in handlers]
    file.service.add(name=service, method=methods)
    descriptor_pool.Default().Add(file)
    server = grpc.server(ThreadPoolExecutor(8), [grpc.method_handlers_generic_handler(service, handlers)])
    reflection.enable_server_reflection([service], server)
    scripted.begin_serving()
    server.add_insecure_port(f"127.0.0.1:{port}")
    server.start()
    server.wait_for_termination()


def cli(subcommand):
    """The arguments come on stdin. A thread would end with the command, so a daemon does what outlasts the call."""

    def as_daemon(work):
        if not os.fork():
            scripted.note_pid()
            work()
            os._exit(0)

    scripted.begin()
    args, traceparent = json.load(sys.stdin), os.environ["TRACEPARENT"]
    reply, failed = perform(subcommand, args, traceparent, lambda name: (name, {"cli.command": name}), as_daemon)
    if scripted.held or scripted.env("STUBBORN"):
        as_daemon(lambda: time.sleep(120))
    print(json.dumps(reply))
    sys.exit(failed)


if __name__ == "__main__":
    signal.alarm(600)  # so that none stays for ever after a run that failed to stop it
    {"mcp-http": mcp_over_http, "http": http, "lsp": lsp, "grpc": grpc, "cli": cli}[sys.argv[1]](*sys.argv[2:])
