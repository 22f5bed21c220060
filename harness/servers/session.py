"""One running server in one configuration."""

from __future__ import annotations

import secrets
import threading
import time
from typing import TYPE_CHECKING, Any

from analysis.judging.evidence import Source, Trace
from analysis.records.testing import CallRecord, SessionRecord
from harness.catalog import Action, Catalog
from harness.driver import Driver
from harness.drivers import driver_class
from harness.failures import ServerFailure
from harness.fixtures.files import Files
from harness.reading.configuration import Configuration
from harness.reading.placeholders import fill, fill_text
from harness.servers.launch import Launch, prepare
from harness.servers.peers import Peers

if TYPE_CHECKING:
    from harness.run import Run


class Session:
    def __init__(
        self,
        run: Run,
        configuration: Configuration,
        private: bool,
        after: Session | None = None,
        behind: Session | None = None,
    ) -> None:
        """One that comes `after` another has that one's sandbox, port and `${unique}`. A proxy has one `behind` it."""
        self.run, self.configuration, self.private = run, configuration, private
        self.id = secrets.token_hex(4)
        self.rules = run.rules[configuration.server]
        self.catalog = Catalog()
        self.start_ns = time.time_ns()
        self.ready_ns: int | None = None
        self.end_ns: int | None = None
        self.died_ns: int | None = None
        self.meant_to_die = False
        """Whether a fault told it to end."""
        self.settled_ns = 0
        """Until when it must stay up for the checks that a later span could overturn."""
        self.silence: str | None = None
        """Why a call's span did not come, once one has not."""
        self.successor: Session | None = None
        """The one that took its place when it was restarted."""
        self._stopping = threading.Lock()
        outlet = run.outlet(configuration, self.id)
        values = dict(after.launch.values) if after else run.values | {"unique": f"u{self.id}"}
        self.peers = values["servers"] = Peers(self, behind)
        sandbox = after.launch.sandbox if after else run.sandbox / self.id
        self.launch: Launch = prepare(configuration, run.timeouts, sandbox, outlet, values, run.base_env)
        run.hook.pytest_harness_launch(run=run, launch=self.launch)
        for name, text in configuration.settings.files.items():
            Files(self.launch).write(fill_text(name, self.launch.values), fill_text(text, self.launch.values))
        self.driver: Driver = driver_class(configuration.settings.protocol)(self.launch, self.probe)

    @property
    def source(self) -> Source:
        return self.launch.outlet.source

    def start(self) -> None:
        self.record().save(self.run.recording)
        try:
            self.driver.start()
        except ServerFailure as failure:
            raise ServerFailure(f"{self.configuration} did not start: {failure}", "provisioning") from None
        self.ready_ns = time.time_ns()

    def read_catalog(self) -> Catalog | None:
        actions = self.run.hook.pytest_harness_catalog(session=self)
        if actions is None:
            listed = self.configuration.settings.catalog
            actions = self.driver.listed(listed) if isinstance(listed, list) else self.driver.catalog()
        return None if actions is None else Catalog(actions)

    def new_trace(self, source: Source | None = None, trace_id: str = "") -> Trace:
        """With a `source`, the trace of a process that lives for one call."""
        trace = Trace(trace_id or secrets.token_hex(16), secrets.token_hex(8), source or self.source, bool(source))
        self.run.evidence.expect(trace)
        return trace

    def probe(self, name: str) -> str:
        """The traceparent for a request that no test made."""
        trace = self.new_trace()
        ids = {"trace_id": trace.trace_id, "span_id": trace.span_id, "session_id": self.id}
        CallRecord(role="probe", name=name, start_ns=time.time_ns(), **ids).save(self.run.recording)  # type: ignore[arg-type]
        return trace.traceparent

    def spell(self, name: str, action: Action | None, args: Any) -> tuple[str, Any]:
        """The call as this surface takes it. A name that is not in the catalog is sent as it is."""
        if action is None:
            return name, args
        if spelled := self.run.hook.pytest_harness_spell(session=self, action=action, args=args):
            return spelled[0], spelled[1]
        if (spelling := self.configuration.variant.call) and action.kind == self.driver.main_kind():
            domain, _, verb = action.name.partition(".")
            values = {**self.launch.values, "action": action.name, "domain": domain, "verb": verb, "args": args or {}}
            return fill_text(spelling.name, values), fill(spelling.args, values)
        return name, args

    def is_usable(self) -> bool:
        """Whether it can serve another test. It cannot once a server whose address it was given has gone."""
        return all(session.end_ns is None and session.driver.is_usable() for session in (self, *self.peers.used()))

    def patience(self) -> float:
        """How long to wait for a call's own span. A session that has only ever been silent is not waited for."""
        return 0.0 if self.silence and not self.run.evidence.keeps_context(self.source) else self.run.timeouts.spans

    def keep_up(self, seconds: float = 0) -> int:
        """Keep the session up for `timeouts.settle` from now, or `seconds` if longer, and say until when that is."""
        until_ns = 0 if self.driver.one_shot else time.time_ns() + int(max(self.run.timeouts.settle, seconds) * 1e9)
        self.settled_ns = max(self.settled_ns, until_ns)
        for peer in self.peers.used():
            peer.keep_up(seconds)
        return until_ns

    def settle(self) -> None:
        """Wait for as long as the checks made so far need the session to be up."""
        if (seconds := (self.settled_ns - time.time_ns()) / 1e9) > 0:
            self.driver.child.wait(seconds) if self.driver.child else time.sleep(seconds)

    def stop(self) -> None:
        """Stop the server once it has settled, and return when its spans are in."""
        with self._stopping:
            if self.end_ns is not None:
                return
            self.settle()
            if self.ready_ns and (breach := self.driver.breach()):
                self.run.fail(ServerFailure(f"{self.configuration}: between calls, {breach}"))
            self.died_ns = self.driver.child.ended_ns if self.driver.child else None
            try:
                self.driver.stop()
            finally:
                for child in self.launch.children:
                    if child.ended_ns is None:
                        child.stop(self.run.timeouts.stop)
                self.end_ns = self.died_ns or time.time_ns()
                self.launch.outlet.drain()

    def record(self, stray_spans: int | None = None) -> SessionRecord:
        return SessionRecord(
            session_id=self.id,
            configuration=self.configuration.label,
            sender=self.source.sender,
            private=self.private,
            start_ns=self.start_ns,
            ready_ns=self.ready_ns,
            end_ns=self.end_ns,
            died=self.died_ns is not None and not self.meant_to_die,
            stray_spans=stray_spans,
            silence=self.silence,
        )
