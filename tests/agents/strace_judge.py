"""Holds the agents to strace: whatever it saw a server do during a call, a span of that call must explain.

This module is also a plugin of the harness, which puts strace before each server's command. It shares no code with
`syscalls: true` or with the agents, so a mistake of theirs is not repeated here.
"""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from tests.project import ROOT, need

SENDING = ["write", "writev", "pwrite64", "pwritev", "pwritev2", "sendfile", "sendto", "sendmsg", "sendmmsg"]
CHANGING_AN_OPEN_FILE = ["ftruncate", "fallocate", "fchmod", "fchown"]
CHANGING = ["truncate", "chmod", "fchmodat", "chown", "lchown", "fchownat", "utimensat"]
OPENING = ["open", "openat", "openat2"]
CREATING = ["creat", "mkdir", "mkdirat", "mknod", "mknodat", "link", "linkat", "symlink", "symlinkat"]
REMOVING = ["unlink", "unlinkat", "rmdir"]
MOVING = ["rename", "renameat", "renameat2"]
FORKING = ["clone", "clone3", "fork", "vfork"]
TRACED = [*SENDING, *CHANGING_AN_OPEN_FILE, *CHANGING, *OPENING, *CREATING, *REMOVING, *MOVING, *FORKING]
TRACED += ["execve", "connect", "accept", "accept4"]

LINE = re.compile(r"(?P<time>[\d.]+) (?P<name>\w+)\((?P<arguments>.*)\) += (?P<result>.*)")
DESCRIPTOR = re.compile(r"(?P<number>\d+)<(?P<what>.*?)>(?P<deleted>\(deleted\))?(?:, |$)")
PATH = re.compile(r'(?:<(/[^>]*)>, )?"([^"]*)"')
SQLITE_FILE = re.compile(r"\.(db|sqlite3?)(?P<companion>-journal|-wal|-shm)?$")
CALLS = """
SELECT call_id, server, name, epoch(start_time), epoch(start_time) + duration_ms / 1000 FROM calls WHERE role <> 'probe'
"""
SPANS = """
SELECT call_id, effect, attributes FROM call_spans JOIN spans USING (trace_id, span_id) WHERE effect IS NOT NULL
"""


def pytest_harness_launch(launch):
    folder = Path("strace", launch.configuration.server, launch.sandbox.name).absolute()
    folder.mkdir(parents=True)
    (folder / "receiver").write_text(launch.env["OTEL_EXPORTER_OTLP_ENDPOINT"])
    # Each thread gets a file, so no line is cut in two. A `?` is for the system calls that some processors lack.
    traced = ",".join(f"?{name}" for name in TRACED)
    options = ["-ff", "--seccomp-bpf", "-ttt", "-yy", "-s0", f"--trace={traced}", f"--output={folder}/thread"]
    launch.command = ["strace", *options, *launch.command]


@dataclass(frozen=True)
class Event:
    time: float
    verb: str
    """`open`, `create`, `change`, `remove`, `start` or `connect`. To `open` may be to create."""
    target: str
    """A file's path, a program's name, or a peer's port or path."""
    program: str | None
    """The program that the server started and that did this. None for the server itself."""


class Session:
    """The events in strace's files for one server's process and its descendants."""

    def __init__(self, folder):
        self.threads = {path.suffix[1:]: path.read_text().splitlines() for path in folder.glob("thread.*")}
        self.receiver = str(urlsplit((folder / "receiver").read_text()).port)
        self.accepted = set()
        self.socket_files = {}
        self.events = []
        lines = self._lines_by_time()
        first = lines[0][0]
        self.programs, self.folders = {first: None}, {first: "/"}
        for thread, line in lines[1:]:  # The first line starts the server.
            for verb, target in self._read(thread, line):
                self.events.append(Event(float(line["time"]), verb, target, self.programs[thread]))

    def _lines_by_time(self):
        found = [(thread, LINE.match(text)) for thread, lines in self.threads.items() for text in lines]
        return sorted(((thread, line) for thread, line in found if line), key=lambda pair: float(pair[1]["time"]))

    def _read(self, thread, line):
        name, arguments, result = line["name"], line["arguments"], line["result"]
        if result.startswith(("-1", "?")) and "EINPROGRESS" not in result:
            return
        for folder in re.findall(r"AT_FDCWD<([^>]*)>", arguments):
            self.folders[thread] = folder
        paths = [os.path.normpath(Path(above or self.folders[thread], path)) for above, path in PATH.findall(arguments)]
        if name in FORKING:
            self.programs[result], self.folders[result] = self.programs[thread], self.folders[thread]
        elif name == "execve":
            self.programs[thread] = self.programs[thread] or Path(paths[0]).name
            yield "start", Path(paths[0]).name
        elif name.startswith("accept"):
            self.accepted.add(DESCRIPTOR.match(result)["what"])
        elif name == "connect":
            yield from self._connecting(arguments)
        elif name in OPENING:
            yield from opening(arguments, DESCRIPTOR.match(result))
        elif name in CREATING:
            yield "create", paths[-1]
        elif name in REMOVING:
            yield "remove", paths[0]
        elif name in MOVING:
            yield from [("remove", paths[0]), ("change", paths[1])]
        elif name in CHANGING and paths:
            yield "change", paths[0]
        else:
            yield from self._writing(DESCRIPTOR.match(arguments), arguments)

    def _connecting(self, arguments):
        address = re.search(r'port=htons\((\d+)\)|sun_path=@?"([^"]*)"', arguments)
        if address and address[2]:
            self.socket_files[re.search(r"\[(\d+)", arguments)[1]] = address[2]
        if address and address[1] != self.receiver:
            yield "connect", address[1] or address[2]

    def _writing(self, descriptor, arguments):
        what = descriptor["what"]
        if descriptor["number"] in ("1", "2") or descriptor["deleted"] or what in self.accepted:
            return
        port = re.match(r"(?:TCP|UDP).*->.*:(\d+)\]", what) or re.search(r"port=htons\((\d+)\)", arguments)
        inode = re.match(r"UNIX.*?\[(\d+)", what)
        if what.startswith("/"):
            yield "change", what
        elif port and port[1] != self.receiver:
            yield "connect", port[1]
        elif inode and inode[1] in self.socket_files:
            yield "connect", self.socket_files[inode[1]]


def opening(arguments, opened):
    if "O_EXCL" in arguments and "O_CREAT" in arguments:
        yield "create", opened["what"]
    elif "O_CREAT" in arguments:
        yield "open", opened["what"]
    if "O_TRUNC" in arguments:
        yield "change", opened["what"]


def is_no_effect(event, during):
    """Whether it concerns a byte-code cache, a device, or a temporary file that is gone by the reply."""
    if event.verb in ("start", "connect"):
        return False
    if re.search(r"/__pycache__(/[^/]*\.(cpython-|pypy)\d[^/]*\.pyc(\.\d+)?)?$|^/dev/(?!shm/)", event.target):
        return True
    verbs = [other.verb for other in during if other.target == event.target]
    return verbs[0] in ("open", "create") and verbs[-1] == "remove"


def explains(effect, attributes, event):
    if event.program:
        return effect == "process" and attributes["process.executable.name"] == event.program
    if event.verb == "connect":
        keys = ("server.port", "network.peer.port", "server.address", "network.peer.address")
        return event.target in [str(attributes.get(key)) for key in keys]
    if effect == "file.write":
        return attributes["file.path"] == event.target
    database = SQLITE_FILE.search(event.target)
    if not database or attributes.get("db.system.name") != "sqlite":
        return False
    # A read may open its database, and keep locks and journals beside it. Only a write may change the file itself.
    return effect == "db.write" or event.verb == "open" or bool(database["companion"])


def run_under_strace(project, suite, *options):
    need("strace")
    project.run("harness", "run", suite, "-p", __name__, *options, env={"PYTHONPATH": str(ROOT)}, status=0)


def judge(project, without=None):
    """What strace saw during calls and no span explains, as a set of (call, verb, target).

    The spans of the effect `without` are left out, as if the agent had missed them.
    """
    unexplained = set()
    sessions = [(folder.parent.name, Session(folder)) for folder in project.folder.glob("strace/*/*")]
    spans = project.sql(SPANS)
    for call_id, server, name, start, end in project.sql(CALLS):
        its_spans = [
            (effect, json.loads(keys)) for call, effect, keys in spans if call == call_id and effect != without
        ]
        events = [event for owner, session in sessions if owner == server for event in session.events]
        during = [event for event in events if start <= event.time <= end]
        for event in during:
            if not is_no_effect(event, during) and not any(explains(*span, event) for span in its_spans):
                unexplained.add((name, event.verb, event.target))
    return unexplained
