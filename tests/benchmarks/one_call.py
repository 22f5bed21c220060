"""Times one call through a driver, beside a bare client of its protocol, from inside a run."""

import json
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

from tests.benchmarks.timing import medians, report
from tests.project import ROOT, Project


def measure(title, peer, bare, call, calls):
    rivals = {peer: bare, "a call, with its span": call, "and one check": lambda: call().spans.some("kind <> 'client'")}
    cpu = {name: [] for name in rivals}

    def per_call(name):
        start, cpu_start = time.perf_counter(), time.process_time()
        for _ in range(calls):
            rivals[name]()
        cpu[name].append((time.process_time() - cpu_start) / calls * 1000)
        return (time.perf_counter() - start) / calls * 1000

    times = medians({name: partial(per_call, name) for name in rivals})
    cpu_times = {name: statistics.median(figures[1:]) for name, figures in cpu.items()}
    with Path("figures.jsonl").open("a") as file:
        for what, figures in (("time", times), ("the client's CPU", cpu_times)):
            print(json.dumps([f"{title}: {what} for a call", figures, "ms", peer]), file=file)


def run_each(module, servers):
    """Start a run in which, for each server NAME, the module's `over_NAME` is a test that calls `measure`."""
    imports = ", ".join(f"over_{name} as test_{name}" for name in servers)
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        project.write("harness.yaml", {"servers": servers})
        project.write("test_costs.py", f"from {module} import {imports}")
        project.run("harness", "run", "-q", status=0, env={"PYTHONPATH": str(ROOT)})
        for line in Path(folder, "figures.jsonl").read_text().splitlines():
            report(*json.loads(line))
