"""`kill -9` at random moments loses no acknowledged span, and damages no earlier run.

python -m tests.long.kills [ROUNDS] [SEED]
"""

import hashlib
import http.client
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from tests.benchmarks.timing import seconds
from tests.collector.otlp import post, protobuf, serve, span
from tests.project import Project, case, scripted

SPANS = 50
PADDING = {"padding": {"stringValue": "x" * 2000}}  # so that DuckDB is being written to while spans still come
RECOVER = ("analysis", "sql", "SELECT 1")
# A passed test's spans were acknowledged, or its check would not have seen them.
CONFTEST = """
def pytest_runtest_logreport(report):
    if report.passed and report.when == "call":
        with open("passed", "a") as file:
            print(report.nodeid, file=file)
"""


class Trial:
    def __init__(self, project, seed, cases=200):
        self.project, self.random = project, random.Random(seed)
        self.runs = project.folder / ".harness/runs"
        self.digests = {}
        self.outcomes = Counter()
        steps = {"call": "read", "args": {"spans": [{"name": "work"}]}, "spans": [{"some": {"name": "work"}}]}
        project.write("harness.yaml", {"servers": {"main": scripted()}})
        project.write("cases.yaml", {"cases": [case(f"case {number}", steps) for number in range(cases)]})
        project.write("conftest.py", CONFTEST)
        self.run_seconds = seconds(lambda: project.run("harness", "run", "-q", status=0))
        self.recover_seconds = self.run_seconds / 2
        self._check_files()

    def kill_serve(self, sealing):
        (process, connection), acknowledged = serve(self.project), []
        with process:
            sender = threading.Thread(target=_send, args=(connection, acknowledged))
            sender.start()
            time.sleep(self.random.uniform(0.05, 1))
            if sealing:
                process.terminate()
                time.sleep(self.random.uniform(0, 0.4))
            process.kill()
        sender.join()
        [run] = self._recover("collector serve", process)
        stored = dict(self.project.sql("SELECT trace_id, count(*) FROM spans GROUP BY 1", db=run))
        assert all(stored.get(f"{trace:032x}") == SPANS for trace in acknowledged)
        self.outcomes["acknowledged spans"] += len(acknowledged) * SPANS

    def kill_run(self, share):
        """After this share of the time that a run takes."""
        passed = self.project.write("passed", "")
        # Its sandbox outlives a kill, and should go with the rest.
        with self.project.start("harness", "run", "-q", env={"TMPDIR": str(self.project.folder)}) as process:
            time.sleep(share * self.run_seconds)
            process.kill()
        runs = self._recover("harness run", process)
        stored = sum(self.project.sql("SELECT count(*) FROM spans WHERE name = 'work'", db=run)[0][0] for run in runs)
        acknowledged = passed.read_text().count("\n")
        assert stored >= acknowledged
        self.outcomes["acknowledged spans"] += acknowledged

    def _recover(self, name, process):
        """Recovery is killed too, before it is let finish. Gives the new runs."""
        before = set(self.digests)
        self.outcomes[f"{name} killed"] += process.returncode == -signal.SIGKILL
        self.outcomes["kills that met an unfinished DuckDB file"] += any(self.runs.glob("*.live/store.duckdb"))
        self._check_files()
        with self.project.start(*RECOVER) as recovery:
            time.sleep(self.random.uniform(0, self.recover_seconds))
            recovery.kill()
        self.outcomes["recoveries killed"] += any(self.runs.glob("*.live"))
        self._check_files()
        self.project.run(*RECOVER, status=0)
        assert not any(self.runs.glob("*.live"))
        assert self._check_files() == self.digests[max(self.digests)], "latest.duckdb is not the newest run"
        return set(self.digests) - before

    def _check_files(self):
        """No run has changed, each opens, and latest.duckdb is one of them. Gives its digest."""
        for path in {*self.digests, *self.runs.glob("*.duckdb")}:
            if path not in self.digests:
                assert self.project.sql("SELECT count(*) FROM runs", db=path) == [(1,)]
            digest = _digest(path)
            assert self.digests.setdefault(path, digest) == digest
        latest = _digest(self.runs.with_name("latest.duckdb"))
        assert latest in self.digests.values()
        return latest


def _digest(path):
    return hashlib.sha256(path.read_bytes()).digest()


def _send(connection, acknowledged):
    template = protobuf(*(span(number + 1, 2**128 - 1, PADDING) for number in range(SPANS)))
    with suppress(OSError, http.client.HTTPException):
        for trace in range(1, 2000):
            if post(connection, template.replace(b"\xff" * 16, trace.to_bytes(16)))[0] == 200:
                acknowledged.append(trace)
    connection.close()


def main(rounds=25, seed=0):
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(Project(Path(folder)), seed)
        for number in range(rounds):
            for _ in range(20):  # either may end before its kill
                if trial.outcomes["collector serve killed"] == number:
                    trial.kill_serve(sealing=number % 2)
                if trial.outcomes["harness run killed"] == number:
                    trial.kill_run(trial.random.uniform(0.3, 1))
    for name, count in trial.outcomes.items():
        print(f"{count:>10,}  {name}")
    assert trial.outcomes["collector serve killed"] == trial.outcomes["harness run killed"] == rounds
    print("nothing acknowledged was lost, and no earlier file changed")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
