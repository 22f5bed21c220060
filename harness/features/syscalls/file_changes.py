"""Which files a stretch of work changed, leaving out what is no effect."""

import os
import re
from pathlib import Path
from typing import Protocol

from harness.base.file_starts import is_sqlite
from harness.features.syscalls.lines import is_deleted

_BYTE_CODE = r".*/__pycache__(/[^/]*\.(cpython-|pypy)\d[^/]*\.pyc(\.\d+)?)?$|.*/node-compile-cache(/|$)"
_NO_FILE = re.compile(rf"/(dev|proc(?!/\w+/fd/))(/|$)|/memfd:|{_BYTE_CODE}")
_BESIDE_A_DATABASE = re.compile(r"(.+)-(journal|shm|wal)")
_WRITABLE_MAP = re.compile(r"^\S+ .w.s \S+ \S+ \S+ +(.+)$", re.MULTILINE)
_TEMPORARY_NAME = re.compile(r"(?i)(?<![a-z])te?mp(?![a-z])|^\.?tmp|\.(lock|new|part|swp)$|~$")


class Disk(Protocol):
    """What a system call does not tell."""

    def real_path(self, path: str) -> str: ...

    def changed_since(self, path: str, time_ns: int) -> bool: ...

    def is_database(self, path: str) -> bool: ...

    def held_by(self, path: str) -> list[str]:
        """All that is beneath a folder now, each by its path from there."""

    def writable_maps(self, thread: int) -> list[str]: ...


class ThisDisk:
    def real_path(self, path: str) -> str:
        return os.path.realpath(path)

    def changed_since(self, path: str, time_ns: int) -> bool:
        try:
            return Path(path).stat().st_ctime_ns >= time_ns
        except OSError:
            return True

    def held_by(self, path: str) -> list[str]:
        if Path(path).is_symlink():
            return []
        walk = os.walk(path)
        return [os.path.relpath(f"{above}/{name}", path) for above, folders, files in walk for name in folders + files]

    def is_database(self, path: str) -> bool:
        return is_sqlite(Path(path))

    def writable_maps(self, thread: int) -> list[str]:
        """The files that the thread can now change by writing to memory."""
        try:
            maps = os.fsdecode(Path(f"/proc/{thread}/maps").read_bytes())
        except (FileNotFoundError, ProcessLookupError):
            return []
        return _WRITABLE_MAP.findall(maps)


class FileChanges:
    """Paths are absolute, with no link among their folders. Nothing is certain until `take`, since a file may go."""

    def __init__(self, disk: Disk, temporary_folder: str, ignored_folder: str) -> None:
        self._disk = disk
        self._temporary_folder, self._ignored_folder = temporary_folder, ignored_folder
        self._changed: dict[str, int] = {}
        self._opened: dict[str, int] = {}
        """Opened in a way that makes the file if it is missing. The kernel does not say whether it was."""
        self._new: set[str] = set()
        """Made in this stretch, so that to remove one undoes all that was done to it."""
        self._lasting: set[str] = set()
        """Left by an earlier stretch."""
        self._moves: dict[str, tuple[str, int]] = {}
        """For each place that something moved to in this stretch, where it came from and the move's number."""
        self._move_count = 0
        self._databases: set[str] = set()

    def counts(self, path: str) -> bool:
        """False for what is no file, a cache of byte code, and the journals and shared locks of SQLite."""
        if not path.startswith("/") or is_deleted(path) or _NO_FILE.match(path):
            return False
        return not _is_within(path, self._ignored_folder) and self._database_beside(path) is None

    def open(self, path: str, time_ns: int, truncates: bool) -> None:
        """The file was made, unless it was there."""
        if not self.counts(path):
            return
        self._note_if_temporary(path)
        (self._changed if truncates else self._opened).setdefault(path, time_ns)

    def map(self, path: str, time_ns: int) -> None:
        """The file was mapped into memory for writing. Its stamp will say if it was written."""
        self._opened.setdefault(path, time_ns)

    def create(self, path: str, time_ns: int) -> None:
        """The file is known not to have been there."""
        if path not in self._changed:
            self._new.add(path)
        self.change(path, time_ns)

    def link(self, old: str, new: str, time_ns: int) -> None:
        """A file can be written by its new name. So it counts as changed, and that name is temporary only if it is."""
        if old in self._new:
            self.create(new, time_ns)
        else:
            self.change(old, time_ns)
            self.change(new, time_ns)

    def change(self, path: str, time_ns: int) -> None:
        if path not in self._changed and self.counts(path):
            self._changed[path] = time_ns

    def write(self, path: str, time_ns: int) -> None:
        """What is written to a database's write-ahead log is written to the database."""
        database = self._database_beside(path) if path.endswith("-wal") else None
        self.change(database or path, time_ns)

    def remove(self, path: str, time_ns: int) -> None:
        self._opened.pop(path, None)
        self._lasting.discard(path)
        if path in self._new:
            self._new.remove(path)
            self._changed.pop(path, None)
        else:
            self._leave(path, time_ns)

    def move(self, old: str, new: str, time_ns: int) -> None:
        self._note_if_temporary(new)
        self.change(new, time_ns)
        if old not in self._new:
            self._move_contents(old, new, time_ns)
        for path in [path for path in self._new if path.startswith(f"{old}/")]:
            self.remove(path, time_ns)
            self.create(new + path.removeprefix(old), time_ns)
        self.remove(old, time_ns)

    def exchange(self, one: str, other: str, time_ns: int) -> None:
        for old, new in (one, other), (other, one):
            self.change(new, time_ns)
            self._move_contents(old, new, time_ns)

    def take(self, since_ns: int) -> dict[str, int]:
        """End the stretch that began at `since_ns`, and give when each file was first changed in it."""
        made = {path: ns for path, ns in self._opened.items() if self._disk.changed_since(path, since_ns)}
        # A new database's journal is written before the database can be told from any other file.
        changed = {path: ns for path, ns in (made | self._changed).items() if self.counts(path)}
        self._lasting.update(self._new, self._opened)
        self._changed, self._opened, self._new, self._moves = {}, {}, set(), {}
        return changed

    def _move_contents(self, old: str, new: str, time_ns: int) -> None:
        """All that a folder holds moves with it."""
        for name in self._disk.held_by(new):
            self._leave(f"{old}/{name}", time_ns)
            self.change(f"{new}/{name}", time_ns)
        self._moves[new] = old, self._move_count
        self._move_count += 1

    def _leave(self, path: str, time_ns: int) -> None:
        """A file goes from its place, and went from each place that its folder had before.

        A folder is listed some time after it moved, when the file may have gone from it already.
        """
        self.change(path, time_ns)
        folder, before = path, self._move_count
        while self._moves and (folder := folder.rpartition("/")[0]):
            old, number = self._moves.get(folder, ("", before))
            if number < before:
                path = old + path.removeprefix(folder)
                self.change(path, time_ns)
                folder, before = path, number

    def _note_if_temporary(self, path: str) -> None:
        """A file that may have been there before is taken for a new one only by its name or its folder."""
        if path in self._lasting or path in self._changed:
            return
        folder, name = os.path.split(path)
        beside = _BESIDE_A_DATABASE.fullmatch(path)
        belongs_to_a_new_one = folder in self._new or (beside and beside[1] in self._new)
        if belongs_to_a_new_one or _is_within(path, self._temporary_folder) or _TEMPORARY_NAME.search(name):
            self._new.add(path)

    def _database_beside(self, path: str) -> str | None:
        beside = _BESIDE_A_DATABASE.fullmatch(path)
        if not beside:
            return None
        if beside[1] not in self._databases and self._disk.is_database(beside[1]):
            self._databases.add(beside[1])
        return beside[1] if beside[1] in self._databases else None


def _is_within(path: str, folder: str) -> bool:
    return bool(folder) and (path == folder or path.startswith(f"{folder}/"))
