"""A file that may be about to change.

An operation is heard of before it is made, and may fail or be undone. So the path is noted with its state, and gets a
span if that has changed by the end of the work.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from stat import S_ISDIR
from time import sleep, time_ns

from .. import effects, spans, work
from ..hooks import in_background
from ..random_names import random_parts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..agent import Agent


WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_LOOSE_SECONDS = 0.05  # How long a change outside any work has to happen, and a temporary file to go.
_LOOSE_LOOKS = 4
_ANY_CHANGE = effects.Effect("file", "", {})
_loose: dict[object, Any] = {}  # The changes that belong to no work that is under way.
_is_looking = False
_is_ending = False  # Finalizers still run after the last look at the files...
_last: list[Change] = []  # ...and these are what one of them is about to do.


class Change:
    """A path that may be about to change. Calling it sends its span, if it has."""

    def __init__(self, path: str, place: effects.Place) -> None:
        self.path = path
        self.named = path  # As the program gave it, which may be through a link.
        self.place = place
        self.key = (path, place.parent and place.parent.trace_id)
        self.time = time_ns()
        self.before = _state(path)
        self.is_written = False
        self.is_buffered = False  # Written to a buffer, which will reach the file unless the process ends suddenly.
        self.writes = 0  # Those to the open file that have not raised.
        self.error: str | None = None  # The class of the error that the last failed one raised.
        self.looks = 0

    def operation(self) -> str | None:
        now = _state(self.path)
        if now is None:
            return None if self.before is None else "delete"
        if self.before is None:
            return "create"
        return "change" if self.is_written or self.is_buffered or now != self.before else None

    def __call__(self) -> None:
        operation = self.operation()
        if operation is not None:
            self.send(operation)

    def send(self, operation: str) -> None:
        attributes = {"file.path": self.path, "span_harness.file.operation": operation}
        if self.named != self.path:
            attributes["span_harness.file.named"] = self.named
        parts = random_parts(self.path)
        if parts:
            attributes["span_harness.file.random"] = " ".join(parts)
        span = self.place.start(f"{operation} file", spans.INTERNAL, attributes, self.time)
        if self.error is not None and not self.writes and _state(self.path) == self.before:
            span.set_attribute("error.type", self.error)
            span.fail()
        span.end(self.time)

    def note_write(self, is_buffered: bool) -> None:
        self.writes += 1
        if is_buffered:
            self.is_buffered = True
        else:
            self.is_written = True

    def note_failure(self, error: BaseException) -> None:
        """Take back the write that was last counted."""
        self.writes -= 1
        self.error = type(error).__qualname__


def _state(path: str) -> tuple[int, ...] | None:
    try:
        found = os.lstat(path)
    except (OSError, ValueError):
        return None
    identity = (found.st_ino, found.st_mode, found.st_uid, found.st_gid)
    if S_ISDIR(found.st_mode):  # Its times change with what it holds.
        return identity
    return (*identity, found.st_size, found.st_mtime_ns)


def watch(agent: Agent) -> None:
    work.at_each_end.append(_send_loose)
    agent.exits.at_end.append(_ending)
    agent.exits.at_sudden_end.append(_lose_buffers)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_forked)


def creating_database(name: object) -> None:
    """Opening a database makes its file. Later changes are reported as statements."""
    if not isinstance(name, (str, bytes, os.PathLike)):
        return
    path = os.fsdecode(name)
    if path.startswith("file:"):
        path = path.removeprefix("file:").partition("?")[0]
    if path and not path.startswith(":memory:") and not os.path.exists(path):
        touching(path, None, True)


def rewriting(path: str | bytes) -> None:
    """A library is about to change this file in native code."""
    change = touching(path, None, True)
    if change is not None:
        change.is_written = True


def touching(target: Any, folder: int | None, follows: bool) -> Change | None:
    if not work.has_begun:
        return None
    try:
        if isinstance(target, int):
            return note(path_of(target)) if os.fstat(target).st_nlink else None
        path = os.fsdecode(target)
        if _is_no_effect(path):
            return None
        if folder is not None and folder >= 0:
            path = os.path.join(path_of(folder), path)
        if follows:
            return named(note(os.path.realpath(path)), path)
        above, name = os.path.split(path.rstrip(os.sep))
        return named(note(os.path.join(os.path.realpath(above), name)), path)
    except (OSError, ValueError):  # The operation will fail in the same way.
        return None


def named(change: Change | None, path: str) -> Change | None:
    if change is not None and change.named == change.path:
        change.named = os.path.abspath(path)
    return change


def _is_no_effect(path: str) -> bool:
    folder, name = os.path.split(path)
    is_byte_code = name == "__pycache__" or (os.path.basename(folder) == "__pycache__" and _is_a_cache(name))
    if is_byte_code or (sys.pycache_prefix and path.startswith(sys.pycache_prefix)):
        return True
    return path.startswith(("/dev/", "/proc/self/fd/")) and not path.startswith("/dev/shm/")


def _is_a_cache(name: str) -> bool:
    """Whether a name has an interpreter's tag and ends in `.pyc`, or in that and the number of a temporary file."""
    stem, _, ending = name.rpartition(".pyc")
    if ending and not (ending[0] == "." and ending[1:].isdigit()):
        return False
    return any(stem.rpartition(tag)[2][:1].isdigit() for tag in (".cpython-", ".pypy") if tag in stem)


def path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        from fcntl import F_GETPATH, fcntl

        return os.fsdecode(fcntl(descriptor, F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return os.readlink(f"/proc/self/fd/{descriptor}")


def note(path: str) -> Change | None:
    global _is_looking
    outer = effects.inside.get()
    if outer is not None and outer.is_running and outer.covers(_ANY_CHANGE):
        return None
    place = effects.Place()
    if _is_no_effect(path) or (getattr(place.span, "attributes", None) or {}).get("file.path") == path:
        return None
    new = Change(path, place)
    if _is_ending:
        _last.append(new)
        return new
    changes = _loose if place.work is None else place.work.pending
    change: Any = changes.setdefault(new.key, new)
    if changes is _loose and not _is_looking:
        _is_looking = True
        with suppress(RuntimeError):  # The interpreter is shutting down.
            in_background(_look_later)
    return change  # type: ignore[no-any-return]


def _look_later() -> None:
    global _is_looking
    while True:
        sleep(_LOOSE_SECONDS)
        _is_looking = False
        _send_loose(is_a_look=True)
        if _is_looking or not _loose:
            return
        _is_looking = True


def _send_loose(is_a_look: bool = False) -> None:
    for key, change in list(_loose.items()):
        change.looks += is_a_look
        if (change.operation() or change.looks >= _LOOSE_LOOKS) and _loose.pop(key, None):
            change()


def _lose_buffers() -> None:
    for changes in [_loose, *(each.pending for each in list(work.under_way.values()))]:
        for change in list(changes.values()):
            if isinstance(change, Change):
                change.is_buffered = False


def _ending() -> None:
    global _is_ending
    _is_ending = True


def send_unseen(is_a_removal: bool) -> None:
    """As the interpreter ends, take what is about to be done for done, as there will be no time to look."""
    while _last:
        change = _last.pop(0)
        if change.before is not None:
            change.send("delete" if is_a_removal else "change")
        elif not is_a_removal:
            change.send("create")


def _forked() -> None:
    global _is_looking
    _loose.clear()
    _is_looking = False
