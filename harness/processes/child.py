"""A child process, in a process group of its own, and how it is stopped."""

import os
import re
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from collector.errors import EnvironmentFailure
from harness.processes.shells import return_code, server_behind_shells

OUTPUT_BYTES = 1 << 20
"""How much of the end of a child's output is kept."""
_SHELL_SYNTAX = re.compile(r"[ =]|^~|^(cd|export|source)$")
LAST_CALL = signal.SIGVTALRM
"""Sent before SIGKILL. It ends a program as that would, but lets an agent send the spans that are still open."""


def signals_to_stop(grace: float) -> list[tuple[int, float]]:
    """Each signal in turn, with the seconds that a process then has to end."""
    return [(signal.SIGTERM, grace), (LAST_CALL, 1), (signal.SIGKILL, 1)]


class Child:
    """With `pipes`, the caller speaks to it through `write` and `stdout`. Without, stdout is drained with stderr."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str], cwd: Path, pipes: bool = False) -> None:
        self.ended_ns: int | None = None
        self.told_to_end = False
        """Whether a test asked it to end, so that the way in which it does is that test's to judge."""
        self._signals_sent: set[int] = set()
        self._code_behind_shell: int | None = None
        self._tail = bytearray()
        self.output_bytes = 0
        self._watchers: list[Callable[[bytes], None]] = []
        self._reading = threading.Lock()
        self._writing = threading.Lock()
        try:
            self.process = subprocess.Popen(
                command,
                env=env,
                cwd=cwd,
                stdin=subprocess.PIPE if pipes else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE if pipes else subprocess.STDOUT,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise unstartable(command, error) from None
        assert self.process.stdout
        self.stdout: IO[bytes] = self.process.stdout
        if self.process.stdin:
            os.set_blocking(self.process.stdin.fileno(), False)
        self._drainer = threading.Thread(target=self._drain, args=(self.process.stderr or self.stdout,), daemon=True)
        self._waiter = threading.Thread(target=self._await_exit, daemon=True)
        self._drainer.start()
        self._waiter.start()

    def write(self, data: bytes, timeout: float) -> None:
        """Raises TimeoutError if the child is not reading, and BrokenPipeError if it no longer can."""
        deadline, rest = time.monotonic() + timeout, memoryview(data)
        with self._writing:
            if not self.process.stdin or self.process.stdin.closed:
                raise BrokenPipeError
            while rest:
                try:
                    rest = rest[os.write(self.process.stdin.fileno(), rest) :]
                except BlockingIOError:
                    room = select.poll()
                    room.register(self.process.stdin, select.POLLOUT)
                    if not room.poll(max(0.0, deadline - time.monotonic()) * 1000):
                        raise TimeoutError from None

    def close_stdin(self) -> None:
        with self._writing:
            if self.process.stdin:
                self.process.stdin.close()

    def output(self) -> str:
        """The end of its stderr or, without pipes, of all its output."""
        return self._tail.decode(errors="replace")

    def watch(self, watcher: Callable[[bytes], None]) -> None:
        """Give it the same output, from the start, as it comes."""
        with self._reading:
            watcher(bytes(self._tail))
            self._watchers.append(watcher)

    def output_since(self, output_bytes: int) -> str:
        return self._tail[max(0, len(self._tail) + output_bytes - self.output_bytes) :].decode(errors="replace")

    def wait(self, timeout: float | None) -> bool:
        """Whether the process that was started has exited. Its descendants may not have."""
        self._waiter.join(timeout)
        return self.ended_ns is not None

    @property
    def status(self) -> int | None:
        """Its exit status as a shell gives it: 128 plus the number, for a signal. None while it runs."""
        code = self._return_code()
        if code is not None and code < 0:
            return 128 - code
        return code

    def ended_as_told(self) -> bool:
        """Whether a test asked for its end, or it died of a signal that the harness sent."""
        return self.told_to_end or any(self.status == 128 + number for number in self._signals_sent.copy())

    def account(self) -> str:
        """How it ended, if it has, and its last lines."""
        lines = []
        code = self._return_code()
        if code is not None:
            self._drainer.join(0.5)
            name = next((known.name for known in signal.Signals if known == -code), f"signal {-code}")
            lines.append(f"it exited with status {code}" if code >= 0 else f"it was ended by {name}")
        if tail := self.output().splitlines()[-20:]:
            lines += [
                "its stderr ends:" if self.process.stderr else "its output ends:",
                *(f"  {x[:300]}" for x in tail),
            ]
        return "".join(f"\n{line}" for line in lines)

    def signal(self, number: int) -> None:
        """Signal its whole process group."""
        with suppress(ProcessLookupError, PermissionError):  # macOS says the latter of a group of zombies
            os.killpg(self.process.pid, number)

    def send(self, number: int) -> None:
        """Signal it, and take a death by that signal as meant."""
        if self.ended_ns is None:
            self._signals_sent.add(number)
        self.signal(number)

    def stop(self, grace: float) -> None:
        """End its input, and after `grace` seconds signal it until it has ended."""
        if self.process.stdin:
            self.close_stdin()
            self.wait(grace)
        is_gone = self._all_gone(0.01)
        for number, seconds in signals_to_stop(grace):
            # SIGKILL always goes, for a descendant that has closed its output.
            if not is_gone or number == signal.SIGKILL:
                deadline = time.monotonic() + seconds
                if number == signal.SIGTERM:
                    self._terminate(seconds)
                else:
                    self.send(number)
                self.signal(signal.SIGCONT)
                is_gone = self._all_gone(max(0.0, deadline - time.monotonic()))

    def _terminate(self, timeout: float) -> None:
        """Send SIGTERM and, if the server is behind a shell, wait to see how it ends."""
        if self.ended_ns is not None:  # its id may be another's by now
            self.send(signal.SIGTERM)
            return
        with server_behind_shells(self.process.pid) as server:
            self.send(signal.SIGTERM)
            if server:
                self._code_behind_shell = return_code(server, timeout)

    def _return_code(self) -> int | None:
        """That of the process that was started or, if SIGTERM ended that, of the server behind it."""
        code = self.process.returncode
        if code in (-signal.SIGTERM, 128 + signal.SIGTERM) and self._code_behind_shell is not None:
            return self._code_behind_shell
        return code

    def _all_gone(self, timeout: float) -> bool:
        """The output ends when the last descendant that inherited it does."""
        deadline = time.monotonic() + timeout
        self.wait(timeout)
        self._drainer.join(max(0.0, deadline - time.monotonic()))
        return self.ended_ns is not None and not self._drainer.is_alive()

    def _await_exit(self) -> None:
        self.process.wait()
        self.ended_ns = time.time_ns()

    def _drain(self, stream: IO[bytes]) -> None:
        with stream:
            while data := os.read(stream.fileno(), 1 << 16):
                with self._reading:
                    self._tail += data
                    self.output_bytes += len(data)
                    del self._tail[:-OUTPUT_BYTES]
                    for watcher in self._watchers:
                        watcher(data)


def unstartable(command: Sequence[str], error: OSError | ValueError) -> EnvironmentFailure:
    message = f"cannot start {command[0]}: {getattr(error, 'strerror', error)}"
    if isinstance(error, FileNotFoundError) and _SHELL_SYNTAX.search(command[0]):
        message += "\nNo shell runs a command: its first word is the program alone, and variables go under `env`."
    return EnvironmentFailure(message)
