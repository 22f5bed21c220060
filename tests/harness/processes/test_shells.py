"""A server behind a launcher stops at once, and its status is the one that counts."""

import os
import signal
import sys
import time

import psutil
import pytest

from harness.features.syscalls.strace import under_strace
from harness.processes.child import LAST_CALL, Child
from tests.project import BIN, need
from tests.watching import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows the status of another's child")

SERVER = f"""#!{sys.executable} -S
import os, signal, sys, time
ways = {{"default": signal.SIG_DFL, "stubborn": signal.SIG_IGN, "abort": lambda *_: os.abort()}}
signal.signal(signal.SIGTERM, ways.get(sys.argv[1], lambda *_: (time.sleep(0.05), os._exit(int(sys.argv[1])))))
open("ready", "w").close()
while True:
    time.sleep(0.01)
"""
GRACE = 20
TERMINATED = 128 + signal.SIGTERM


@pytest.fixture
def start(project):
    project.write("server", SERVER).chmod(0o755)
    project.write("start", '#!/bin/sh\nset -e\n./server "$@"\n').chmod(0o755)
    project.write("package.json", '{"scripts": {"start": "true; ./server 66; true"}}')
    children = []

    def started(*command):
        env = {"PATH": os.environ["PATH"], "HOME": str(project.folder), "npm_config_update_notifier": "false"}
        children.append(Child(list(map(str, command)), env, project.folder))
        wait_until((project.folder / "ready").exists)
        return children[-1]

    yield started
    for child in children:
        child.stop(0)


def status_at_stop(child):
    began = time.monotonic()
    child.stop(GRACE)
    assert time.monotonic() - began < GRACE / 2
    return child.status


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("true; ./server 66; exit", 66),
        ("./server 0; exit", 0),
        ("./server default; exit", TERMINATED),
        ("ulimit -c 0; ./server abort; exit", 128 + signal.SIGABRT),
        ("./server 66; touch went-on", 66),
        ("./server 66 > log 2>&1; exit", 66),
        ("./server 66 & wait", 66),
        ("sleep 60 & ./server 66; exit", 66),
        ("(./start 66; exit); exit", 66),
        ("while true; do ./server 0; touch went-on; done", 0),
        ("./server 0 | cat", TERMINATED),
        ("trap 'kill -KILL $!; exit 0' TERM; ./server stubborn & wait", 0),
        ("trap 'wait $!; exit $?' TERM; ./server 66 & wait", 66),
        ("touch ready; while true; do :; done", TERMINATED),
    ],
)
def test_a_script(project, start, shell, script, status):
    assert status_at_stop(start(need(shell), "-c", script)) == status
    assert not (project.folder / "went-on").exists()


def test_a_start_script_whose_server_is_paused(start):
    child = start("./start", "66")
    child.signal(signal.SIGSTOP)
    wait_until(lambda: psutil.Process(child.process.pid).status() == psutil.STATUS_STOPPED)
    assert status_at_stop(child) == 66
    assert "it exited with status 66" in child.account()


def test_a_stubborn_server_is_ended_as_told(start):
    child = start("./start", "stubborn")
    child.stop(0.1)
    assert child.status in (TERMINATED, 128 + LAST_CALL)
    assert child.ended_as_told()


def test_npm(start):
    assert status_at_stop(start(need("npm"), "start")) == 66


def test_uv(start):
    assert status_at_stop(start(BIN / "uv", "run", "--offline", "--no-project", "./start", "66")) == 66


def test_strace(project, start):
    command, _ = under_strace(str(need("strace")), project.folder / "trace", ["./start", "66"], {})
    assert status_at_stop(start(*command)) == 66
