"""Ingest until stored, beside oteltest's sink, rotel and an HTTP handler that does nothing.

oteltest listens on every interface, so this runs in a network namespace of its own, and needs root.
Arguments pick among the rows: growth, imports, batches, singles, encodings.
"""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import duckdb
import psutil

from tests.benchmarks.exports import exports, send_grpc, send_http
from tests.benchmarks.timing import WARM_ENVIRONMENT, command_seconds, medians, report
from tests.project import BIN, PROGRAMS, Project, case, scripted

HTTP_PORT, GRPC_PORT = 4318, 4317
SENDERS = {"HTTP": partial(send_http, HTTP_PORT), "gRPC": partial(send_grpc, GRPC_PORT)}

COLLECTOR = [BIN / "collector", "serve", "--db", "out.duckdb"]
OTELTEST = [
    PROGRAMS / "peers/oteltest/bin/python",
    "-c",
    """
import logging, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
from oteltest.sink import GrpcSink, HttpSink
from oteltest.sink.handler import AccumulatingHandler
handler = AccumulatingHandler()
sinks = [sink(handler, logging.getLogger()) for sink in (GrpcSink, HttpSink)]
for sink in sinks:
    sink.start()
signal.sigwait([signal.SIGTERM])
with open("out.json", "w") as file:
    file.write(handler.telemetry_to_json())
""",
]
ROTEL = [
    *PROGRAMS.glob("rotel/lib/*/site-packages/rotel/rotel-agent"),
    *("start", "--exporter=blackhole"),
    *(f"--otlp-http-endpoint=127.0.0.1:{HTTP_PORT}", f"--otlp-grpc-endpoint=127.0.0.1:{GRPC_PORT}"),
]
DO_NOTHING = [
    sys.executable,
    "-c",
    f"""
import http.server
class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b"HTTP/1.1 200 OK\\r\\nContent-Length: 0\\r\\n\\r\\n")
http.server.ThreadingHTTPServer(("127.0.0.1", {HTTP_PORT}), Handler).serve_forever()
""",
]


@dataclass
class Cost:
    cpu_seconds: float
    seconds: float
    megabytes: float


def receive(command, send, payloads, spans, folder=None):
    """From when the receiver listens until it has exited, with everything in its file."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = folder or scratch
        quiet = {"stdout": subprocess.DEVNULL, "stderr": None if command is COLLECTOR else subprocess.DEVNULL}
        process = subprocess.Popen(command, cwd=folder, env=WARM_ENVIRONMENT, **quiet)
        try:
            _await_port()
            ready, start = sum(psutil.Process(process.pid).cpu_times()[:2]), time.perf_counter()
            send(payloads)
        finally:
            process.send_signal(signal.SIGTERM)
            *_, usage = os.wait4(process.pid, 0)
        cost = Cost(usage.ru_utime + usage.ru_stime - ready, time.perf_counter() - start, usage.ru_maxrss / 1024)
        if command is COLLECTOR:
            with duckdb.connect(Path(folder, "out.duckdb"), read_only=True) as file:
                assert file.execute("SELECT count(*) FROM stored.spans WHERE name LIKE 'GET %'").fetchone() == (spans,)
        return cost


def _await_port():
    for _ in range(3000):
        with socket.socket() as probe:
            if not probe.connect_ex(("127.0.0.1", HTTP_PORT)):
                return
        time.sleep(0.01)
    raise TimeoutError("the receiver did not listen")


def batches():
    def rate(command, send, payloads):
        return len(payloads) * 512 / receive(command, send, payloads, len(payloads) * 512).cpu_seconds

    usual, unlike = list(exports(1000)), list(exports(300, distinct=10))
    for transport, send in SENDERS.items():
        rivals = {
            "oteltest": partial(rate, OTELTEST, send, usual[:40]),
            "rotel, which discards": partial(rate, ROTEL, send, usual),
            "collector": partial(rate, COLLECTOR, send, usual),
            "collector, no value repeated": partial(rate, COLLECTOR, send, unlike),
        }
        report(f"Batches of 512 spans over {transport}", medians(rivals, 3), "spans per CPU-second", "oteltest")


def singles():
    payloads = list(exports(50_000, size=1))

    def rate(command):
        return len(payloads) / receive(command, SENDERS["HTTP"], payloads, len(payloads)).seconds

    rivals = {"a handler that does nothing": partial(rate, DO_NOTHING), "collector": partial(rate, COLLECTOR)}
    report("Requests of one span", medians(rivals, 3), "a second", "a handler that does nothing")


def encodings():
    """OTLP/JSON beside protobuf."""
    payloads = list(exports(200))
    bodies = {"application/x-protobuf": payloads, "application/json": list(exports(200, in_json=True))}

    def rate(command, kind):
        send, spans = partial(send_http, HTTP_PORT, content_type=kind), len(payloads) * 512
        return spans / receive(command, send, bodies[kind], spans).cpu_seconds

    rivals = {kind: partial(rate, COLLECTOR, kind) for kind in bodies}
    report("Batches of 512 spans over HTTP", medians(rivals, 3), "spans per CPU-second", "application/x-protobuf")


def imports():
    print("\n`collector import`, once each")
    for name, in_json in {"protobuf": False, "JSON Lines": True}.items():
        for count in (500, 2000):
            with tempfile.TemporaryDirectory() as scratch:
                with (path := Path(scratch, "saved")).open("wb") as file:
                    file.writelines(exports(count, 500, in_json=in_json))
                start, command = time.perf_counter(), [BIN / "collector", "import", path]
                process = subprocess.Popen(command, cwd=scratch, env=WARM_ENVIRONMENT, stdout=subprocess.DEVNULL)
                _, status, usage = os.wait4(process.pid, 0)
                assert status == 0
                print(
                    f"  {name:<10} {count * 500:>9,} spans in {path.stat().st_size >> 20:>5,} MB:"
                    f" {time.perf_counter() - start:5.1f} s, {usage.ru_maxrss >> 10} MB of memory",
                    flush=True,
                )


def growth():
    """Once each, since the larger takes minutes. The spans are added to a test run's file, for `analysis` to read."""
    with tempfile.TemporaryDirectory() as scratch:
        project, costs = Project(Path(scratch)), {}
        project.write("harness.yaml", {"servers": {"main": scripted()}})
        project.write("cases.yaml", {"cases": [case(f"case {n}", {"call": "read"}) for n in range(1000)]})
        project.run("harness", "run", status=0)
        for millions in (1, 10):
            project.write("out.duckdb", (project.folder / ".harness/latest.duckdb").read_bytes())
            count = millions * 2000
            costs[f"{millions} million spans"] = receive(
                COLLECTOR, SENDERS["HTTP"], exports(count, 500), count * 500, scratch
            )
        report(
            "Through `collector serve`", {name: cost.seconds for name, cost in costs.items()}, "s", "1 million spans"
        )
        report("Its CPU time", {name: cost.cpu_seconds for name, cost in costs.items()}, "s", "1 million spans")
        report("Its peak memory", {name: cost.megabytes for name, cost in costs.items()}, "MB", "1 million spans")
        commands = {name: [BIN / "analysis", name, "--db=out.duckdb"] for name in ("coverage", "sessions")}
        commands["import duckdb"] = [sys.executable, "-c", "import duckdb"]
        rivals = {name: partial(command_seconds, command, scratch) for name, command in commands.items()}
        report("`analysis` on 10 million spans", medians(rivals, 9), "s", "import duckdb")


if __name__ == "__main__":
    if sys.argv[1:2] != ["--inside"]:
        script = 'ip link set lo up && exec "$@"'
        inside = [sys.executable, "-m", "tests.benchmarks.ingest", "--inside", *sys.argv[1:]]
        os.execvp("unshare", ["unshare", "--net", "sh", "-c", script, "sh", *inside])
    assert [name for name, state in psutil.net_if_stats().items() if state.isup] == ["lo"]
    # Those that report memory go first, since a child's peak starts from the size of this process.
    for row in (growth, imports, batches, singles, encodings):
        if row.__name__ in sys.argv[2:] or not sys.argv[2:]:
            row()
