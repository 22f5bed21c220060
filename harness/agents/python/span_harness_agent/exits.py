"""Sends the ended and the open spans on each way out of a process: a normal exit, `os._exit`, `exec` and signals."""

from __future__ import annotations

import _signal as signal  # type: ignore[import-not-found]
import os
import sys
from _thread import _local, allocate_lock, start_new_thread
from collections.abc import Callable
from contextlib import suppress

from . import work
from .exporter import Exporter
from .hooks import wraps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .command import Command
    from .spans import Span

AGENT_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_PROVIDER_FLUSH_SECONDS = 2.0
# The harness sends SIGVTALRM before SIGKILL, to a program that has outlasted SIGTERM.
_CAUGHT = {getattr(signal, name): name for name in ("SIGTERM", "SIGVTALRM") if hasattr(signal, name)}


class Exits:
    def __init__(self, exporter: Exporter) -> None:
        self._exporter = exporter
        self.command: Command | None = None
        self.life: Span | None = None  # The span of this whole process, if a call started it.
        self.before_exec: Callable[[Any, Any], None] = lambda path, arguments: None
        self.at_end: list[Callable[[], None]] = []
        self.at_sudden_end: list[Callable[[], None]] = []  # For the ways out that flush no file.
        wraps(os, "_exit")(self._exit)
        wraps(os, "execv")(self._exec)
        wraps(os, "execve")(self._exec)
        self._set_handler = signal.signal
        wraps(signal, "signal")(self._signal)
        self._catch_signals()
        if hasattr(os, "register_at_fork"):
            self._forking = _local()
            os.register_at_fork(
                before=self._hold_sigterm, after_in_parent=self._pass_sigterm, after_in_child=self._forked
            )

    def at_exit(self) -> None:
        self._give_up()
        if self.command:
            self.command.at_exit()
        self._end_life()
        self._exporter.close()
        for function in self.at_end:
            function()

    def _give_up(self) -> None:
        work.settle_all()
        self._exporter.give_up_open_spans()

    def _end_life(self) -> None:
        if self.life is not None:
            self.life.end()

    def _flush(self) -> None:
        self._end_life()
        self._exporter.flush()

    def _exit(self, original: Callable[[int], None], status: int) -> None:
        try:
            self._gather()  # First, or the command's span would vouch for a trace whose other spans were lost.
            if self.command:
                self.command.exited(status)
            self._flush()
        finally:
            original(status)

    def _exec(self, original: Callable[..., None], path: Any, *args: Any, **kwargs: Any) -> None:
        # `execvp` tries each folder of PATH, and the program goes on if it finds nothing.
        if isinstance(path, int) or (os.path.isfile(path) and os.access(path, os.X_OK)):
            self.before_exec(path, args[0] if args else ())
            self._gather()
            if self.command:
                self.command.replaced()
            self._flush()
        # opentelemetry-instrument puts a sitecustomize before the agent's that does not chain to it. The agent's does.
        folders = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        if AGENT_FOLDER in folders:
            os.environ["PYTHONPATH"] = os.pathsep.join(sorted(folders, key=lambda folder: folder != AGENT_FOLDER))
        original(path, *args, **kwargs)

    def _gather(self) -> None:
        """Queue the open spans and flush the program's provider. In another thread, as this may hold their locks."""
        for function in self.at_sudden_end:
            function()
        if "opentelemetry.trace" not in sys.modules:
            self._give_up()
            return
        running = allocate_lock()

        def gather() -> None:
            with suppress(Exception):
                self._give_up()
                _flush_own_provider()
            running.release()

        running.acquire()
        try:
            start_new_thread(gather, ())
        except RuntimeError:  # The interpreter is shutting down, and the provider has flushed itself.
            self._give_up()
        else:
            running.acquire(timeout=_PROVIDER_FLUSH_SECONDS)

    def _signal(self, original: Callable[..., object], signalnum: int, handler: object) -> object:
        """Stand in for SIGTERM's default action again, which a handler often restores before it raises the signal."""
        if signalnum == signal.SIGTERM and handler == signal.SIG_DFL and self._exporter.has_spans:
            handler = self._terminate
        return original(signalnum, handler)

    def _catch_signals(self) -> None:
        for number in _CAUGHT:
            if signal.getsignal(number) == signal.SIG_DFL:
                with suppress(ValueError):  # Only the main thread may set a handler.
                    self._set_handler(number, self._terminate)

    def _hold_sigterm(self) -> None:
        """Python forgets a signal that it caught just after a fork, so an early `terminate()` would do nothing."""
        self._forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])

    def _pass_sigterm(self) -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, self._forking.mask)

    def _forked(self) -> None:
        self.life = None
        # A handler cannot stop a worker that is deep in C code, so a worker has none until it has spans to lose.
        if signal.getsignal(signal.SIGTERM) == self._terminate:
            self._set_handler(signal.SIGTERM, signal.SIG_DFL)
            self._exporter.on_first_span = self._catch_signals
        self._pass_sigterm()

    def _terminate(self, number: int, _frame: object) -> None:
        if signal.getsignal(number) != self._terminate:
            return  # The program's own handler is calling the one that it replaced, and must get to go on.
        try:
            self._gather()
            if self.command:
                self.command.killed(_CAUGHT[number])
            self._flush()
        finally:
            self._set_handler(number, signal.SIG_DFL)
            os.kill(os.getpid(), number)


def _flush_own_provider() -> None:
    provider = getattr(sys.modules.get("opentelemetry.trace"), "_TRACER_PROVIDER", None)
    force_flush = getattr(provider, "force_flush", None)
    if force_flush is not None:
        force_flush()
