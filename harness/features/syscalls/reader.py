"""Works out effects from strace's output. It starts nothing, and asks only its `Disk`."""

import os
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import PurePath

from msgspec import Struct

from collector.effects.targets import subcommand
from harness.features.syscalls.file_changes import Disk, FileChanges, ThisDisk
from harness.features.syscalls.lines import FORMAT, Lines, Loss, Signal, Syscall

_OPENING = ("open", "openat", "openat2", "creat")
_WRITING = ("write", "writev", "pwrite64", "pwritev", "pwritev2", "sendfile", "sendfile64")
_COPYING = ("copy_file_range", "splice")
_SENDING = ("sendto", "sendmsg", "sendmmsg")
_CHANGING = (
    *("truncate", "truncate64", "utime", "utimes", "utimensat", "futimesat", "chmod", "fchmodat", "fchmodat2"),
    *("chown", "lchown", "fchownat", "setxattr", "lsetxattr", "removexattr", "lremovexattr"),
)
_CHANGING_AN_OPEN_FILE = ("ftruncate", "ftruncate64", "fallocate", "fchmod", "fchown", "fsetxattr", "fremovexattr")
_CREATING = ("mkdir", "mkdirat", "mknod", "mknodat", "link", "linkat", "symlink", "symlinkat")
_REMOVING = ("unlink", "unlinkat", "rmdir")
_MOVING = ("rename", "renameat", "renameat2")
_FORKING = ("clone", "clone3", "fork", "vfork")
_UNSEEN = {"io_uring_setup": "io_uring", "io_submit": "asynchronous I/O"}

_HOST = re.compile(r"sa_family=AF_INET6?, sin6?_port=htons\((\d+)\).*?\$")
_SOCKET_FILE = re.compile(r"sa_family=AF_UNIX, sun_path=(@?)\$")

Peer = tuple[str, int | None]
"""An address and a port, or the path of a socket."""


class Seen(Struct, frozen=True):
    """One effect."""

    effect: str
    """`file.write`, `process` or `connect`."""
    target: str
    """The file, the program or the address."""
    time_ns: int
    port: int | None = None
    subcommand: str | None = None
    named: str | None = None
    by: tuple[str, ...] = ()
    """For a socket, the programs that were started on the way to its process, in this stretch of work."""


@dataclass
class _Folder:
    """A working folder, which the threads of a process share."""

    path: str


class Reader:
    """Give `read` each line of one strace that was run with `OPTIONS`, and `take` the effects of each stretch of work.

    Traffic to one of `ignored_peers`, and changes within `ignored_folder`, are the harness's own.
    """

    def __init__(
        self,
        cwd: str,
        *,
        temporary_folder: str = "",
        ignored_folder: str = "",
        ignored_peers: Collection[Peer] = (),
        disk: Disk | None = None,
    ) -> None:
        self.losses: list[str] = []
        """Each reason, so far, to think that an effect was missed."""
        self._disk = disk or ThisDisk()
        self._lines = Lines()
        self._files = FileChanges(self._disk, temporary_folder, ignored_folder)
        self._ignored_peers = ignored_peers
        self._first_folder = _Folder(cwd)
        self._folders: dict[int, _Folder] = {}
        self._peers: dict[str, Peer] = {}
        """Of the sockets that the program connected, and so not of those that it accepted."""
        self._datagram_sockets: set[str] = set()
        self._first_thread: int | None = None
        self._has_launched = False
        self._started: list[Seen] = []
        self._lineages: dict[int, tuple[str, ...]] = {}
        """By thread, what `Seen.by` says."""
        self._reached: dict[tuple[Peer, tuple[str, ...]], int] = {}
        self._named: dict[str, str] = {}
        """By a file's real path, the one through a link that the program gave."""
        self._mapped: list[str] = []

    def read(self, line: str) -> Signal | None:
        """Gives the signal that the line reports, if it is one that a process sent."""
        for event in self._lines.read(line):
            if isinstance(event, Signal):
                return event
            if isinstance(event, Loss):
                self._lose(event.reason)
                continue
            self._first_thread = self._first_thread or event.thread
            try:
                _HANDLERS[event.name](self, event)
            except (LookupError, ValueError):
                self._lose(f"strace's account of a call to {event.name} could not be read")
        return None

    def end(self) -> None:
        """The output has ended."""
        if self._first_thread is None:
            self._lose("strace never began to trace the program")
        elif self._lines.threads:
            self._lose("strace ended before the program did")

    def take(self, since_ns: int) -> list[Seen]:
        """The effects since the last take, which was at `since_ns`. Each file and each peer is there once."""
        changed = self._files.take(since_ns)
        for path in self._maps_in_doubt(changed):
            self._lose(f"the program maps {path} into memory for writing, which strace cannot follow")
        seen = [Seen("file.write", path, ns, named=self._named.get(path)) for path, ns in changed.items()]
        seen += [Seen("connect", host, ns, port, by=by) for ((host, port), by), ns in self._reached.items()]
        seen += self._started
        self._started, self._reached, self._mapped, self._named, self._lineages = [], {}, [], {}, {}
        return sorted(seen, key=lambda each: each.time_ns)

    def _maps_in_doubt(self, changed: Collection[str]) -> list[str]:
        """A map hides nothing if its file is known to have changed, and it is gone before the next stretch of work."""
        if not self._mapped:
            return []
        try:
            lasting = [path for thread in self._lines.threads for path in self._disk.writable_maps(thread)]
        except OSError:
            return self._mapped
        return [*filter(self._files.counts, lasting), *(path for path in self._mapped if path not in changed)]

    def _lose(self, reason: str) -> None:
        if reason not in self.losses:
            self.losses.append(reason)

    def _open(self, call: Syscall) -> None:
        if call.result != "fd":
            return
        path, flags = call.operands[-1], "O_CREAT|O_TRUNC" if call.name == "creat" else call.arguments
        if "O_RDONLY" not in flags:
            self._note_name(path, self._as_named(call))
        if "O_CREAT" in flags and "O_EXCL" in flags:
            self._files.create(path, call.time_ns)
        elif "O_CREAT" in flags:
            self._files.open(path, call.time_ns, truncates="O_TRUNC" in flags)
        elif "O_TRUNC" in flags:
            self._files.change(path, call.time_ns)

    def _write(self, call: Syscall) -> None:
        target = call.operands[1 if call.name in _COPYING else 0]
        if target in self._peers:
            self._reach(self._peers[target], call)
        elif call.result != "0":
            self._files.write(target, call.time_ns)

    def _change(self, call: Syscall) -> None:
        if call.name in _CHANGING_AN_OPEN_FILE or (call.name == "utimensat" and call.arguments.startswith("$, NULL")):
            self._files.change(call.operands[0], call.time_ns)
        else:
            self._files.change(self._path(call), call.time_ns)

    def _create(self, call: Syscall) -> None:
        before = {"link": 1, "linkat": 2, "symlink": 1, "symlinkat": 1}.get(call.name, 0)
        if call.name in ("link", "linkat"):
            self._files.link(self._path(call), self._path(call, before), call.time_ns)
        else:
            self._files.create(self._path(call, before), call.time_ns)

    def _remove(self, call: Syscall) -> None:
        self._files.remove(self._path(call), call.time_ns)

    def _move(self, call: Syscall) -> None:
        old, new = self._path(call), self._path(call, 1 if call.name == "rename" else 2)
        if "RENAME_EXCHANGE" in call.arguments:
            self._files.exchange(old, new, call.time_ns)
        else:
            self._files.move(old, new, call.time_ns)

    def _map(self, call: Syscall) -> None:
        is_writable = "MAP_SHARED" in call.arguments and "PROT_WRITE" in call.arguments
        if is_writable and call.operands and self._files.counts(call.operands[0]):
            self._mapped.append(call.operands[0])
            self._files.map(call.operands[0], call.time_ns)

    def _unseen(self, call: Syscall) -> None:
        self._lose(f"the program uses {_UNSEEN[call.name]}, which strace cannot follow")

    def _socket(self, call: Syscall) -> None:
        if "SOCK_DGRAM" in call.arguments and call.result == "fd":
            self._datagram_sockets.add(call.operands[-1])

    def _connect(self, call: Syscall) -> None:
        """To connect a datagram socket sends nothing. Libraries do it to learn their own address."""
        socket, peer = call.operands[0], _peer_in(call)
        if peer:
            self._peers[socket] = peer
            if socket not in self._datagram_sockets:
                self._reach(peer, call)

    def _send(self, call: Syscall) -> None:
        peer = _peer_in(call) or self._peers.get(call.operands[0])
        if peer:
            self._reach(peer, call)

    def _reach(self, peer: Peer, call: Syscall) -> None:
        if peer not in self._ignored_peers:
            self._reached.setdefault((peer, self._lineage_of(call.thread)), call.time_ns)

    def _execute(self, call: Syscall) -> None:
        """The command itself is no effect, nor is what `env` turns into, or the Node agent's last export."""
        first = 1 if call.name == "execveat" else 0
        program = call.operands[first] or call.operands[0]
        if call.thread == self._first_thread and not self._has_launched:
            self._has_launched = PurePath(program).name != "env"
            return
        if "span-harness-exporter" in call.operands[first + 1 : first + 2]:
            return
        word = subcommand(PurePath(program).name, call.operands[first + 2 :])
        self._started.append(Seen("process", program, call.time_ns, subcommand=word))
        self._lineages[call.thread] = (*self._lineage_of(call.thread), PurePath(program).name)

    def _fork(self, call: Syscall) -> None:
        if call.result.isdigit():
            self._folders.setdefault(int(call.result), self._inherited(call.thread, call.arguments))
            self._lineages.setdefault(int(call.result), self._lineages.get(call.thread, ()))

    def _lineage_of(self, thread: int) -> tuple[str, ...]:
        if thread not in self._lineages:
            parent = None if thread in self._folders else self._forking(thread)
            self._lineages[thread] = self._lineages.get(parent[0], ()) if parent else ()
        return self._lineages[thread]

    def _forking(self, child: int) -> tuple[int, str] | None:
        """A child may be heard from before the call that made it has returned. This gives that thread and its call."""
        forks = ((parent, text) for parent, text in self._lines.unfinished.items() if text.startswith(_FORKING))
        return next(forks, None) if child != self._first_thread else None

    def _change_folder(self, call: Syscall) -> None:
        folder = self._folder_of(call.thread)
        folder.path = self._disk.real_path(str(PurePath(folder.path, call.operands[0])))

    def _folder_of(self, thread: int) -> _Folder:
        if thread not in self._folders:
            self._folders[thread] = self._first_folder
            if fork := self._forking(thread):
                self._folders[thread] = self._inherited(*fork)
        return self._folders[thread]

    def _inherited(self, parent: int, flags: str) -> _Folder:
        folder = self._folder_of(parent)
        return folder if "CLONE_FS" in flags else _Folder(folder.path)

    def _path(self, call: Syscall, first: int = 0) -> str:
        path = self._as_named(call, first)
        if path.is_relative_to("/proc"):  # whose links would be read as the harness's own
            return str(path)
        real = os.path.normpath(PurePath(self._disk.real_path(str(path.parent)), path.name))
        self._note_name(real, path)
        return real

    def _as_named(self, call: Syscall, first: int = 0) -> PurePath:
        """The file that is named from this operand on. A call such as `unlinkat` gives a folder before the name."""
        if call.name.endswith(("at", "at2")) and call.name != "creat":
            return PurePath(call.operands[first], call.operands[first + 1])
        return PurePath(self._folder_of(call.thread).path, call.operands[first])

    def _note_name(self, real: str, named: PurePath) -> None:
        if (plain := os.path.normpath(named)) != real:
            self._named.setdefault(real, plain)


def _peer_in(call: Syscall) -> Peer | None:
    """The address among the arguments. One of another family, such as the kernel's netlink, is no peer."""
    host, file = _HOST.search(call.arguments), _SOCKET_FILE.search(call.arguments)
    if host:
        address = call.operands[call.arguments.count("$", 0, host.end()) - 1]
        return address.removeprefix("::ffff:"), int(host[1])
    if file:
        return file[1] + call.operands[call.arguments.count("$", 0, file.end()) - 1], None
    return None


_HANDLERS: dict[str, Callable[[Reader, Syscall], None]] = {
    **dict.fromkeys(_OPENING, Reader._open),
    **dict.fromkeys((*_WRITING, *_COPYING), Reader._write),
    **dict.fromkeys((*_CHANGING, *_CHANGING_AN_OPEN_FILE), Reader._change),
    **dict.fromkeys(_CREATING, Reader._create),
    **dict.fromkeys(_REMOVING, Reader._remove),
    **dict.fromkeys(_MOVING, Reader._move),
    **dict.fromkeys(("mmap", "mmap2"), Reader._map),
    **dict.fromkeys(_UNSEEN, Reader._unseen),
    **dict.fromkeys(_SENDING, Reader._send),
    **dict.fromkeys(("execve", "execveat"), Reader._execute),
    **dict.fromkeys(_FORKING, Reader._fork),
    **dict.fromkeys(("chdir", "fchdir"), Reader._change_folder),
    "socket": Reader._socket,
    "connect": Reader._connect,
}

OPTIONS = (*FORMAT, "--seccomp-bpf", "-e", "trace=" + ",".join(f"?{name}" for name in _HANDLERS))
"""For strace. A question mark lets it pass over a call that this kind of processor lacks."""
