"""Sees writes to a file that is already open. They have no audit event, so they are hooked where they are made."""

from __future__ import annotations

import _io
import os
from _weakref import ref
from collections.abc import Callable
from contextlib import suppress
from stat import S_ISFIFO, S_ISREG

from .. import current, effects, work
from ..hooks import assign, hide_frame, replace
from . import processes
from .changes import Change, named, note, path_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..agent import Agent


# The functions of `os` that write to a descriptor, with its place among their arguments.
_WRITERS = {"write": 0, "writev": 0, "pwrite": 0, "pwritev": 0, "sendfile": 0, "posix_fallocate": 0}
_WRITERS.update(copy_file_range=1, splice=1)


def watch(agent: Agent) -> None:
    for name, index in _WRITERS.items():
        if hasattr(os, name):
            effects.notices(os, name, "file", _writer(index), _note_failure)
    # These cannot wait for the first work: a `csv.writer` that is made at start-up keeps its file's `write`.
    for kind, name, raw_of in _FILE_METHODS:
        agent.exits.at_end.append(_hook_method(kind, name, raw_of))


def _writer(index: int) -> Callable[..., Change | None]:
    def notice(*args: Any, **kwargs: Any) -> Change | None:
        if not work.has_begun:
            return None
        return writing(args[index] if index < len(args) else kwargs.get("out_fd", kwargs.get("dst")))

    return notice


def _note_failure(change: Change | None, error: BaseException) -> None:
    if change is not None and isinstance(error, Exception):
        change.note_failure(error)


def writing(descriptor: Any, is_certain: bool = True, is_buffered: bool = False) -> Change | None:
    if descriptor in (1, 2):
        return None
    try:
        found = os.fstat(descriptor)
    except OSError:
        return None
    if is_certain and S_ISFIFO(found.st_mode):
        processes.feeding(found.st_ino)
    if not S_ISREG(found.st_mode) or not found.st_nlink or _is_standard_stream(found):
        return None
    change = note(path_of(descriptor))
    if is_certain and change is not None:
        change.note_write(is_buffered)
    return change


def _is_standard_stream(found: os.stat_result) -> bool:
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(found, os.fstat(descriptor)):
                return True
    return False


def _under_a_buffer(file: Any) -> Any:
    return file.raw if isinstance(file, (_io.BufferedWriter, _io.BufferedRandom)) else file


# Every layer is hooked, since text that stays in a buffer belongs to the call that wrote it.
_FILE_METHODS: list[tuple[type, str, Callable[[Any], Any]]] = [
    (_io.FileIO, "write", lambda file: file),
    (_io.BufferedWriter, "write", lambda file: file.raw),
    (_io.BufferedRandom, "write", lambda file: file.raw),
    (_io.TextIOWrapper, "write", lambda file: _under_a_buffer(file.buffer)),
    (_io.FileIO, "truncate", lambda file: file),
    (_io.FileIO, "fileno", lambda file: file),
]
_descriptor_of = _io.FileIO.fileno
_latest: tuple[Any, Any, Any] = (lambda: None, None, None)  # The last file written, its span, and its change.


def _hook_method(kind: type, name: str, raw_of: Callable[[Any], Any]) -> Callable[[], None]:
    """Return the function that undoes it: files are still flushed when the interpreter can run no Python."""
    original = getattr(kind, name)
    notice = _lending_file if name == "fileno" else _writing_file

    def hooked(file: Any, /, *args: Any, **kwargs: Any) -> Any:
        change = None
        try:
            raw = raw_of(file)
            if work.has_begun and isinstance(raw, _io.FileIO) and raw.writable():
                change = notice(raw, file is not raw)
        except (ValueError, AttributeError):  # It is closed or detached, as the method will say.
            pass
        except Exception as error:
            effects.failed("file", "io", error)
        try:
            return original(file, *args, **kwargs)
        except BaseException as error:
            _note_failure(change, error)
            hide_frame(error)
            raise

    replace(kind, name, hooked)
    return lambda: assign(kind, name, original)


def _lending_file(raw: _io.FileIO, is_buffered: bool) -> None:
    """Native code that is handed a file, as numpy's `tofile` is, asks for its descriptor and may write to that."""
    writing(_descriptor_of(raw), is_certain=False)


def _writing_file(raw: _io.FileIO, is_buffered: bool) -> Change | None:
    """A run of writes to one file under one span is noted once."""
    global _latest
    descriptor = _descriptor_of(raw)
    if descriptor in (1, 2):
        return None
    file, span, change = _latest
    if file() is raw and span is current.get() and change.place.work.pending.get(change.key) is change:
        change.note_write(is_buffered)
        return change  # type: ignore[no-any-return]
    change = writing(descriptor, is_buffered=is_buffered)
    if change is None:
        return None
    if isinstance(raw.name, str) and _leads_by_a_link(raw.name, change.path):  # It may be open since start-up.
        named(change, raw.name)
    if change.place.work is not None:
        _latest = (ref(raw), current.get(), change)
    return change


def _leads_by_a_link(name: str, path: str) -> bool:
    return os.path.abspath(name) != path and os.path.realpath(name) == path
