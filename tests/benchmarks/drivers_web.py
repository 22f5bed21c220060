"""The cost of a call through the HTTP, gRPC and CLI drivers, beside a bare client of each protocol.

A bare client calls the same traced server as the harness does, but waits for no span. The bare command has no agent.
"""

import subprocess

import grpc
import urllib3

from tests.benchmarks.one_call import measure, run_each
from tests.benchmarks.timing import WARM_ENVIRONMENT
from tests.project import ROOT

GRPC, WEB, CLI = (ROOT / ".programs" / name / "bin" for name in ("grpc", "web", "cli"))
COMMANDS = {
    "http": [WEB / "python", ROOT / "playgrounds/shop/shop.py", "--port", "${port}"],
    "grpc": [GRPC / "opentelemetry-instrument", GRPC / "python", ROOT / "playgrounds/stock/stock.py", "${port}"],
    "cli": [CLI / "sqlite-utils"],
}


def over_http(harness):
    shop = harness.server("http")
    pool = urllib3.connection_from_url(shop.url)
    measure(
        "HTTP, FastAPI", "urllib3", lambda: pool.request("GET", "/health").json(), lambda: shop.call("GET /health"), 50
    )


def over_grpc(harness):
    stock = harness.server("grpc")
    item = stock.call("Receive", {"sku": "tea", "on_hand": 1}).reply.raw[0]
    with grpc.insecure_channel(stock.url.removeprefix("http://"), [("grpc.enable_http_proxy", 0)]) as channel:
        get = channel.unary_unary("/stock.v1.Stock/Get", type(item).SerializeToString, type(item).FromString)
        key = type(item)(sku="tea")  # on the wire, this is a Key
        measure("gRPC", "grpcio", lambda: get(key), lambda: stock.call("Get", {"sku": "tea"}), 50)


def over_cli(harness):
    tool, words = harness.server("cli"), ["memory", "select 1"]

    def bare():
        # A Unix session of its own, as the harness gives it: on a busy Linux machine that decides its share of the CPU.
        options = {"env": WARM_ENVIRONMENT, "input": b"", "capture_output": True, "start_new_session": True}
        subprocess.run([*COMMANDS["cli"], *words], check=True, **options)

    measure("CLI, sqlite-utils", "subprocess.run", bare, lambda: tool.call(words), 2)


if __name__ == "__main__":
    servers = {name: {"protocol": name, "command": list(map(str, command))} for name, command in COMMANDS.items()}
    run_each(__spec__.name, servers)
