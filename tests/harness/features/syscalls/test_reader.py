"""What strace's lines come to."""

import re

import pytest

from harness.features.syscalls.reader import Reader

pytestmark = pytest.mark.quick

START = 'execve("/bin/server", ["server"], 0x1 /* 9 vars */) = 0'
TO_5432 = '{sa_family=AF_INET, sin_port=htons(5432), sin_addr=inet_addr("127.0.0.1")}, 16'
CONNECT = f"connect(5<socket:[1]>, {TO_5432}) = -1 EINPROGRESS (Operation now in progress)"
DATAGRAMS = "socket(AF_INET, SOCK_DGRAM, IPPROTO_IP) = 5<socket:[1]>"
TAKE = "the next call"


class Disk:
    def real_path(self, path):
        return path.replace("/link", "/w")

    def changed_since(self, path, time_ns):
        return path == "/w/made"

    def held_by(self, path):
        return ["rice"] if path == "/w/jars" else []

    def is_database(self, path):
        return path == "/w/a.db"

    def writable_maps(self, thread):
        return ["/w/a.db-shm"]


def opens(path, flags):
    return f'openat(AT_FDCWD</w>, "{path}", {flags}, 0666) = 3<{path}>'


def writes(target):
    return f'write(3<{target}>, "x", 1) = 1'


def removes(path):
    return f'unlink("{path}") = 0'


def read(*lines):
    """A line is of thread 1, unless it starts with another number."""
    own = {"temporary_folder": "/t", "ignored_folder": "/coverage", "ignored_peers": [("127.0.0.1", 4318)]}
    reader = Reader("/w", disk=Disk(), **own)
    for line in (START, *lines):
        if line == TAKE:
            reader.take(0)
        else:
            thread, text = re.fullmatch(r"(?:(\d+) )?(.*)", line).groups()
            reader.read(f"{thread or 1}  1700000000.000001 {text}")
    return reader


NEW, REWRITE = "O_RDWR|O_CREAT|O_EXCL", "O_WRONLY|O_CREAT|O_TRUNC"
EFFECTS = {
    "a file that was opened earlier": ([opens("/w/a", REWRITE), TAKE, writes("/w/a"), writes("/w/a")], ["/w/a"]),
    "a file that is only opened": ([opens("/w/a", "O_RDWR|O_CREAT"), opens("/w/b", "O_WRONLY")], []),
    "an empty file that is made": ([opens("/w/made", "O_RDWR|O_CREAT")], ["/w/made"]),
    "a file that is emptied": ([opens("/w/a", "O_WRONLY|O_TRUNC")], ["/w/a"]),
    "a call that failed": (['mkdir("a", 0777) = -1 EEXIST (File exists)'], []),
    "a temporary file": ([opens("/w/a", NEW), writes("/w/a"), removes("/link/a")], []),
    "one in the temporary folder": ([opens("/t/a", REWRITE), writes("/t/a"), removes("/t/a")], []),
    "one that outlasts the reply": ([opens("/t/a", NEW), writes("/t/a")], ["/t/a"]),
    "one of an earlier call": ([opens("/t/a", NEW), TAKE, opens("/t/a", REWRITE), removes("/t/a")], ["/t/a"]),
    "one with no name": (['write(3</t/#21>(deleted), "x", 1) = 1', writes("/t/a (deleted)")], []),
    "a file that may have been there": ([opens("/w/a", REWRITE), removes("a")], ["/w/a"]),
    "a file that is removed twice": ([removes("a"), opens("/w/a", NEW), removes("a")], ["/w/a"]),
    "a temporary folder": (['mkdir("d", 0700) = 0', opens("/w/d/a", REWRITE), removes("d/a"), 'rmdir("d/") = 0'], []),
    "a rename over a file": ([opens("/w/a.tmp", REWRITE), 'rename("a.tmp", "a") = 0'], ["/w/a"]),
    "a move": (['renameat(AT_FDCWD</w>, "a", 4</v>, "b") = 0'], ["/v/b", "/w/a"]),
    "a new folder's move": (['mkdir("d", 0700) = 0', opens("/w/d/a", NEW), 'rename("d", "e") = 0'], ["/w/e", "/w/e/a"]),
    "an old folder's move": (['rename("d", "jars") = 0'], ["/w/d", "/w/d/rice", "/w/jars", "/w/jars/rice"]),
    "an exchange": (
        ['renameat2(AT_FDCWD</w>, "jars", AT_FDCWD</w>, "d", RENAME_EXCHANGE) = 0'],
        ["/w/d", "/w/d/rice", "/w/jars", "/w/jars/rice"],
    ),
    "a folder that is emptied before it can be listed": (
        ['rename("d", "e") = 0', 'rename("e", "f") = 0', removes("f/a")],
        ["/w/d", "/w/d/a", "/w/e", "/w/e/a", "/w/f", "/w/f/a"],
    ),
    "and after an exchange": (
        ['renameat2(AT_FDCWD</w>, "e", AT_FDCWD</w>, "d", RENAME_EXCHANGE) = 0', removes("e/a")],
        ["/w/d", "/w/d/a", "/w/e", "/w/e/a"],
    ),
    "links": (['symlinkat("a", AT_FDCWD</w>, "b") = 0', 'link("a", "c") = 0'], ["/w/a", "/w/b", "/w/c"]),
    "a write by a passing name": (
        ['link("a", "b.tmp") = 0', opens("/w/b.tmp", REWRITE), removes("b.tmp")],
        ["/w/a", "/w/b.tmp"],
    ),
    "a lock by a link": ([opens("/w/a", NEW), 'link("a", "b") = 0', removes("a"), removes("b")], []),
    "modes and times": (["fchmod(3</w/a>, 0600) = 0", "utimensat(3</w/b>, NULL, NULL, 0) = 0"], ["/w/a", "/w/b"]),
    "a copy": (["copy_file_range(3</w/a>, NULL, 4</w/b>, NULL, 9, 0) = 9"], ["/w/b"]),
    "no files": ([writes(it) for it in ("pipe:[7]", "anon_inode:[eventfd]", "/dev/null", "/proc/1/comm")], []),
    "data beside byte code": ([writes("/w/__pycache__/state.json")], ["/w/__pycache__/state.json"]),
    "byte code with no tag": ([writes("/w/__pycache__/a.pyc")], ["/w/__pycache__/a.pyc"]),
    "a cache that is being made": ([writes("/w/__pycache__/a.pypy310.opt-1.pyc.1403")], []),
    "caches and coverage": ([writes("/w/__pycache__/a.cpython-311.pyc"), writes("/coverage/a")], []),
    "a database that is read": ([opens("/w/a.db-wal", REWRITE), writes("/w/a.db-shm"), removes("a.db-wal")], []),
    "a database that is written": ([writes("/w/a.db-wal"), writes("/w/a.db-journal")], ["/w/a.db"]),
    "a temporary database": (
        [opens("/w/b", NEW), opens("/w/b-journal", REWRITE), removes("/w/b-journal"), removes("/w/b")],
        [],
    ),
    "a journal of no database": ([writes("/w/my-journal")], ["/w/my-journal"]),
    "odd names and contents": ([r'write(3</w/\76\303\251 \") = 1>, "\") = -1 E<a>"..., 99) = 99'], ['/w/>é ") = 1']),
    "a call in two halves": (
        ['write(3</w/a>, "x", 1 <unfinished ...>', f"2 {writes('/w/b')}", "<... write resumed>) = 1"],
        ["/w/a", "/w/b"],
    ),
    "a write that was killed": (['write(3</w/a>, "x", 1 <unfinished ...>', "+++ killed by SIGKILL +++"], ["/w/a"]),
    "a child's own folder": (
        ["vfork( <unfinished ...>", '2 chdir("/v") = 0', "<... vfork resumed>) = 2", f"2 {removes('a')}", removes("b")],
        ["/v/a", "/w/b"],
    ),
    "a thread's folder": (["clone3({flags=CLONE_FS}, 88) = 2", 'chdir("d") = 0', f"2 {removes('a')}"], ["/w/d/a"]),
    "options first": (['2 execve("/bin/git", ["git", "-C", "log", "gc"], 0x1 /* 9 vars */) = 0'], ["/bin/git gc"]),
    "a program": (['2 execve("/bin/git", ["git", "status"], 0x1 /* 9 vars */) = 0'], ["/bin/git status"]),
    "an argument that is no word": (['2 execve("/bin/db", ["db", "-pS3cret"], 0x1 /* 9 vars */) = 0'], ["/bin/db"]),
    "a program that a thread becomes": (
        [
            '2 execve("/bin/sh", ["sh"], 0x1 /* 9 vars */ <pid changed to 1 ...>',
            "+++ superseded by execve in pid 2 +++",
            "<... execve resumed>) = 0",
        ],
        ["/bin/sh"],
    ),
    "a connection": ([CONNECT], ["127.0.0.1 5432"]),
    "one that was made earlier": ([CONNECT, TAKE, writes("socket:[1]")], ["127.0.0.1 5432"]),
    "an answer": ([CONNECT, TAKE, writes("socket:[2]"), 'sendto(6<socket:[2]>, "x", 1, 0, NULL, 0) = 1'], []),
    "the receiver": ([CONNECT.replace("5432", "4318"), writes("socket:[1]")], []),
    "a datagram socket that sends nothing": ([DATAGRAMS, f"connect(5<socket:[1]>, {TO_5432}) = 0"], []),
    "a datagram": ([DATAGRAMS, f'sendto(5<socket:[1]>, "x", 1, 0, {TO_5432}) = 1'], ["127.0.0.1 5432"]),
    "a socket's file": (['connect(5<socket:[1]>, {sa_family=AF_UNIX, sun_path="/run/a"}, 9) = 0'], ["/run/a"]),
    "IPv6": (
        ['connect(5<socket:[1]>, {sa_family=AF_INET6, sin6_port=htons(80), inet_pton(AF_INET6, "::1", &a)}, 28) = 0'],
        ["::1 80"],
    ),
    "a map that is written, and then closed": (
        ["mmap(NULL, 9, PROT_READ|PROT_WRITE, MAP_SHARED, 3</w/made>, 0) = 0x7f"],
        ["/w/made"],
    ),
    "maps that change no file": (
        [
            "mmap(NULL, 9, PROT_READ, MAP_SHARED, 3</w/a>, 0) = 0x7f",
            "mmap(NULL, 9, PROT_READ|PROT_WRITE, MAP_SHARED, 3</w/a.db-shm>, 0) = 0x7f",
            "mmap(NULL, 9, PROT_READ|PROT_WRITE, MAP_SHARED|MAP_ANONYMOUS, -1, 0) = 0x7f",
        ],
        [],
    ),
}


@pytest.mark.parametrize("name", EFFECTS)
def test_effects(name):
    lines, expected = EFFECTS[name]
    reader = read(*lines)
    seen = [" ".join(map(str, filter(None, [it.target, it.port, it.subcommand]))) for it in reader.take(0)]
    assert (sorted(seen), reader.losses) == (expected, [])


def test_a_socket_names_the_programs_that_this_call_started_on_the_way_to_it():
    shell = ["vfork() = 2", '2 execve("/bin/sh", ["sh"], 0x1 /* 9 vars */) = 0']
    client = ["2 vfork( <unfinished ...>", '3 execve("/bin/psql", ["psql"], 0x1 /* 9 vars */) = 0', f"3 {CONNECT}"]
    for lines, expected in [([*shell, *client], ("sh", "psql")), ([*shell, TAKE, *client], ("psql",))]:
        assert [it.by for it in read(CONNECT, *lines, CONNECT).take(0) if it.by] == [expected]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("mmap(NULL, 9, PROT_READ|PROT_WRITE, MAP_SHARED, 3</w/a>, 0) = 0x7f", "maps /w/a into memory"),
        ("io_uring_setup(8, {flags=0}) = 3<anon_inode:[io_uring]>", "uses io_uring"),
        ('write(3</w/a>, "hunter2', "could not be read"),
        ('write(3, "hunter2", 7) = ', "could not be read"),
        ("unlinkat(3, 0x7f, 0) = 0", "unlinkat could not be read"),
        ("<... write resumed>) = 1", "without its start"),
    ],
)
def test_what_may_hide_an_effect_is_a_loss(line, reason):
    (loss,) = read(line, TAKE).losses
    assert reason in loss
    assert "hunter2" not in loss


@pytest.mark.parametrize(("last", "losses"), [("+++ exited with 0 +++", 0), (writes("pipe:[7]"), 1)])
def test_strace_must_outlast_the_program(last, losses):
    reader = read(last)
    reader.end()
    assert len(reader.losses) == losses
