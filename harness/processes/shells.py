"""Learns how a server ends that runs behind a shell, which would die of SIGTERM before it could pass that on.

The shell is paused while the server ends. It cannot reap the server then, so the status stays in Linux's /proc. When
it is resumed it dies of the signal that has waited for it, and runs no more of its script.
"""

import os
import re
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_SHELL = re.compile(r"(a|ba|da|k|mk|z)?sh|busybox")
_WAITING_LAUNCHER = re.compile(r"uv|npm( .*)?")
"""The names of those that outlast SIGTERM to wait for their child, which may be a shell."""
_PAUSING_SECONDS = 0.2


@dataclass(frozen=True)
class Process:
    """A process as /proc showed it at one moment."""

    pid: int
    name: str
    parent: int
    group: int
    start_ticks: int
    is_paused: bool
    dies_of_sigterm: bool
    wait_status: int | None
    """None until all its threads have ended."""


@contextmanager
def server_behind_shells(leader: int) -> Iterator[Process | None]:
    """Keeps paused the shells between a group's leader and its server. Gives that server, or None if there are none.

    A shell with a trap for SIGTERM is left alone, since it ends the server and chooses a status in its own way.
    """
    with ExitStack() as paused:
        server, process = None, _read(leader)
        if process and process.is_paused:  # a fault has paused the whole group, so the server could not end
            _signal(-leader, signal.SIGCONT)
        while process:
            if process.dies_of_sigterm and _is_a_shell(process):
                paused.callback(_signal, process.pid, signal.SIGCONT)
                _pause(process.pid)
                server = process = _awaited_child(process)
            elif _WAITING_LAUNCHER.fullmatch(process.name):
                process = _awaited_child(process)
            else:
                break
        yield server


def return_code(server: Process, timeout: float) -> int | None:
    """How it ends, as `subprocess` would say. None if it has not ended within `timeout` seconds."""
    ended = _await(server.pid, lambda now: now.wait_status is not None, timeout)
    if ended is None or ended.wait_status is None:
        return None
    return os.waitstatus_to_exitcode(ended.wait_status)


def _is_a_shell(process: Process) -> bool:
    """By its program, since a process that runs a script is named for the script."""
    try:
        return bool(_SHELL.fullmatch(Path(f"/proc/{process.pid}/exe").readlink().name))
    except OSError:
        return False


def _pause(pid: int) -> None:
    _signal(pid, signal.SIGSTOP)
    _await(pid, lambda now: now.is_paused, _PAUSING_SECONDS)  # until then, SIGTERM would end it at once


def _awaited_child(parent: Process) -> Process | None:
    """The child whose status a shell would give: the last that it started. None if the group's signals miss it."""
    members = filter(None, map(_read, _session_of(parent.group)))
    children = [each for each in members if each.parent == parent.pid and each.wait_status is None]
    last = max(children, key=lambda each: (each.start_ticks, each.pid), default=None)
    return last if last and last.group == parent.group else None


def _session_of(leader: int) -> Iterator[int]:
    """The ids in its Unix session. Asking for that is far quicker than reading each process."""
    for pid in psutil.pids():
        with suppress(OSError):
            if os.getsid(pid) == leader:
                yield pid


def _await(pid: int, is_ready: Callable[[Process], bool], timeout: float) -> Process | None:
    deadline = time.monotonic() + timeout
    while (process := _read(pid)) and not is_ready(process) and time.monotonic() < deadline:
        time.sleep(0.001)  # only a parent can wait for a process
    return process


def _signal(pid: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(pid, number)


def _read(pid: int) -> Process | None:
    """None if it has gone, or there is no /proc."""
    try:
        line = Path(f"/proc/{pid}/stat").read_text(errors="replace")
    except OSError:
        return None
    name, _, rest = line.partition("(")[2].rpartition(")")
    field = dict(enumerate(rest.split(), start=3))  # numbered as in proc_pid_stat(5)
    if 52 not in field:
        return None
    ignored_or_caught = int(field[33]) | int(field[34])
    has_ended = field[3] == "Z" and int(field[20]) <= 1
    return Process(
        pid=pid,
        name=name,
        parent=int(field[4]),
        group=int(field[5]),
        start_ticks=int(field[22]),
        is_paused=field[3] in "Tt",
        dies_of_sigterm=not ignored_or_caught & (1 << (signal.SIGTERM - 1)),
        wait_status=int(field[52]) if has_ended else None,
    )
