"""The sessions of a run: shared by configuration or private, started when first needed."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING

from analysis.records.plan import ActionRecord
from collector.errors import Problem
from harness.catalog import Catalog
from harness.failures import Failure
from harness.reading.configuration import Configuration
from harness.servers.session import Session

if TYPE_CHECKING:
    from harness.run import Run


class Sessions:
    """Safe to use from many threads."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.all: list[Session] = []
        self.catalogs: dict[Configuration, Catalog | None] = {}
        self.unstartable: dict[Configuration, Failure | Problem] = {}
        """Each is tried once, so that a thousand tests do not each wait for the same failure."""
        self._shared: dict[Configuration, Session] = {}
        self._replaced: set[Session] = set()
        """Shared no more, but a case that runs beside others may still be using it."""
        self._readers: dict[Configuration, Session] = {}
        self._locks = {configuration: threading.RLock() for configuration in run.suite.configurations.values()}
        self._stoppers = ThreadPoolExecutor(64, "stop")
        self._stops: list[Future[None]] = []

    def shared(self, configuration: Configuration) -> Session:
        with self._locks[configuration]:
            session = self._shared.get(configuration)
            if session is None or not session.is_usable():
                if session:
                    self._replaced.add(self._shared.pop(configuration))
                    self._retire_replaced()
                session = self._shared[configuration] = self.start(configuration, private=False)
            return session

    def start(self, configuration: Configuration, private: bool = True, after: Session | None = None) -> Session:
        if error := self.unstartable.get(configuration):
            raise error.with_traceback(None)
        session = None
        try:
            self.all.append(session := Session(self._run, configuration, private, after))
            session.start()
            with self._locks[configuration]:
                if configuration not in self.catalogs:
                    self.catalogs[configuration] = session.read_catalog()
                    self._readers[configuration] = session
                    self._record(configuration, session)
        except (Failure, Problem) as error:
            if configuration not in self.catalogs:
                self.unstartable[configuration] = error
            if session:
                self.retire(session)
            raise
        session.catalog = self.catalogs[configuration] or Catalog()
        if not private and session.driver.inbox:
            session.driver.inbox.clear()  # or a start-up's messages would count for whichever test came first
        return session

    def start_proxy(self, configuration: Configuration, behind: Session) -> Session:
        """It takes no lock: the proxy's shared session may hold that while it waits for the server behind."""
        self.all.append(session := Session(self._run, configuration, True, behind=behind))
        session.start()
        return session

    def restart(self, session: Session) -> Session:
        """Stop a session, and start another in its place."""
        with self._locks[session.configuration]:
            session.stop()
            session.successor = self.start(session.configuration, session.private, after=session)
            if self._shared.get(session.configuration) is session:
                self._shared[session.configuration] = session.successor
            return session.successor

    def action_named(self, configuration: Configuration, name: str) -> str:
        """The catalog action that a call of this name would be for, as far as a session has shown."""
        if session := self._readers.get(configuration):
            with suppress(Problem):  # a skipped test's strings need not be calls at all
                return session.driver.target(session.catalog, name, None, session.driver.Options()).action
        return name

    def retire(self, session: Session) -> None:
        """Stop a session in the background, while other tests go on."""
        self._stops.append(self._stoppers.submit(session.stop))

    def release(self, sessions: Iterable[Session]) -> None:
        """A test that had these has ended."""
        for session in sessions:
            if session.private and session.end_ns is None:
                self.retire(session)
        self._retire_replaced()

    def read_missing_catalogs(self) -> None:
        """Start a session for each configuration that no test did."""

        def read(configuration: Configuration) -> None:
            with suppress(Failure, Problem):  # it is in `unstartable`
                self.retire(self.start(configuration, private=False))

        with ThreadPoolExecutor(os.cpu_count(), "catalog") as starters:
            list(starters.map(read, [c for c in self._run.plan.catalogs_due if c not in self.catalogs]))

    def stop_all(self) -> None:
        for session in self.all:
            if session.end_ns is None:
                self.retire(session)
        while self._stops:
            self._stops.pop().result()

    def kill_all(self) -> None:
        for child in (child for session in self.all if session.end_ns is None for child in session.launch.children):
            child.signal(signal.SIGKILL)

    def _retire_replaced(self) -> None:
        for session in self._replaced.copy():
            if not any(test.runs_ahead and not test.end_ns and session in test.sessions for test in self._run.tests):
                self._replaced.discard(session)
                self.retire(session)

    def _record(self, configuration: Configuration, session: Session) -> None:
        catalog, settings = self.catalogs.get(configuration), configuration.settings
        for action in catalog or ():
            ActionRecord(
                configuration=configuration.label,
                kind=action.kind,
                action=action.name,
                read_only=action.read_only,
                alias_of=settings.dispatch.aliases.get(action.name, action.alias_of),
            ).save(self._run.recording)
        version = str(session.driver.version) if session.driver.version else None
        configuration.record(self._run.runtime, catalog is not None, version).save(self._run.recording)
