"""Finds the spans whose effect another span reports too, so that one effect counts once."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from msgspec import Struct

from collector.effects.of_a_span import peers_of
from collector.effects.targets import folded_path
from collector.rows import AGENT_SCOPE, SYSCALLS_SCOPE

USED_BY = "span_harness.socket.used_by"
"""On a span of strace's: the programs that the call started on the way to the process that used the socket."""
_ADDRESS = re.compile(r"[\d.]+|.*:.*|/.*")
"""A host that is no name."""
_DNS_PORT = "53"
DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3", ".duckdb")
_OF_A_HOOKED_CLIENT = re.compile(
    rf"{AGENT_SCOPE}.*|@opentelemetry/instrumentation-(http|undici|pg|mysql2|ioredis|redis|redis-4|mongodb)"
    r"|opentelemetry\.instrumentation\.(urllib3?|requests|httpx|aiohttp_client|psycopg2?|asyncpg|pymysql|redis|pymongo)"
)
"""The scopes that report the clients whose sockets an agent knows, and so gives no span."""


class Report(Struct, frozen=True, gc=False):
    """What is needed of a span to tell whether it repeats another."""

    number: int
    trace_id: str
    span_id: str
    parent_span_id: str | None
    kind: str
    start_ns: int
    end_ns: int
    effect: str | None
    effect_target: str | None
    subject: str | None
    """Its collection, or else its operation, which tells a table from a cache's key of the same name."""
    attributes: str
    """As JSON. They are read only in a trace that has a `connect`, or a span of strace's."""
    program: Hashable
    """The same for the spans of one service of one sender."""
    layer: Hashable
    """The same for the spans of one instrumentation."""
    sender: Hashable
    scope_name: str

    @property
    def is_of_strace(self) -> bool:
        return self.scope_name == SYSCALLS_SCOPE


def repeats(reports: Sequence[Report]) -> set[int]:
    """The numbers of the spans that have no effect of their own. Of each effect and target, one span always stays."""
    apart = _sockets_of_silent_programs(reports)
    reports = [report for report in reports if report.number not in apart]
    found = {*_own_commands(reports), *_explained_connections(reports)}
    found |= _seen_by_strace_too([report for report in reports if report.number not in found])
    alike = defaultdict(list)
    for report in reports:
        if report.effect and report.number not in found:
            alike[report.trace_id, report.program, report.effect, report.effect_target, report.subject].append(report)
    for group in alike.values():
        if len(group) > 1:
            found.update(_outer_layers(group))
    return found


def _sockets_of_silent_programs(reports: Sequence[Report]) -> set[int]:
    """Of strace's sockets, those of a started program with no spans, such as `psql`. Its parent's explain none."""
    sockets = [report for report in reports if report.is_of_strace and f'"{USED_BY}"' in report.attributes]
    if not sockets:
        return set()
    parents = {(report.trace_id, report.parent_span_id) for report in reports}
    starts = (it for it in reports if it.effect == "process" and it.kind == "client" and not it.is_of_strace)
    silent = {(it.trace_id, _program_of(it)) for it in starts if (it.trace_id, it.span_id) not in parents}
    return {
        socket.number
        for socket in sockets
        if any((socket.trace_id, folded_path(name)) in silent for name in json.loads(socket.attributes)[USED_BY])
    }


def _program_of(start: Report) -> str:
    return (start.effect_target or "").partition(" ")[0]


def _outer_layers(group: list[Report]) -> Iterator[int]:
    """Of spans with one effect and target: each parent of another, and at any one time all layers but one."""
    parents = {report.parent_span_id for report in group}
    innermost = [report for report in group if report.span_id not in parents]
    if not innermost:  # their parents form a loop
        return
    yield from (report.number for report in group if report.span_id in parents)
    if len({report.layer for report in innermost}) == 1:
        return
    for together in _overlapping(innermost):
        counts = Counter(report.layer for report in together)
        # The layer that saw the most stays, or else the last to begin, which is nearest to the wire.
        kept = max(reversed(counts), key=counts.__getitem__)
        yield from (report.number for report in together if report.layer != kept)


def _overlapping(reports: list[Report]) -> Iterator[list[Report]]:
    together: list[Report] = []
    end_ns = 0
    for report in sorted(reports, key=_start_order):
        if together and report.start_ns >= end_ns:
            yield together
            together = []
        together.append(report)
        end_ns = max(end_ns, report.end_ns)
    yield together


def _start_order(report: Report) -> tuple[int, int, str]:
    return report.start_ns, -report.end_ns, report.span_id


def _own_commands(reports: Sequence[Report]) -> set[int]:
    """The conventions give a command's span of itself the same keys as the span that starts a command."""
    own: set[int] = set()
    commands = [report for report in reports if report.effect == "process" and report.kind != "client"]
    if not commands:
        return own
    by_id: dict[tuple[str, str | None], Report] = {(report.trace_id, report.span_id): report for report in reports}
    for report in sorted(commands, key=_start_order):
        parent = by_id.get((report.trace_id, report.parent_span_id))
        if parent is None or parent.program != report.program:
            own.add(report.number)
        elif parent.effect == "process":
            is_same_command = parent.number in own and parent.effect_target == report.effect_target
            if is_same_command or parent.kind == "client":
                own.add(report.number)
    return own


def _explained_connections(reports: Sequence[Report]) -> Iterator[int]:
    """A socket is explained by a client's span of the same trace and program that names its host and port.

    One that an agent reports is not of a client that the agent knows, though it may lead to the same server.
    """
    sockets = [report for report in reports if report.effect == "connect"]
    if not sockets:
        return
    clients = [r for r in reports if r.kind in ("client", "producer") and r.effect != "connect"]
    of_any = {peer for client in clients for peer in _peers(client)}
    of_unhooked = {peer for it in clients if not _OF_A_HOOKED_CLIENT.fullmatch(it.scope_name) for peer in _peers(it)}
    for socket in sockets:
        explained = of_unhooked if socket.scope_name.startswith(AGENT_SCOPE) else of_any
        if not explained.isdisjoint(_peers(socket)):
            yield socket.number


def _peers(report: Report) -> list[Hashable]:
    return [(report.trace_id, report.program, peer) for peer in peers_of(json.loads(report.attributes))]


def _seen_by_strace_too(reports: Sequence[Report]) -> set[int]:
    """The spans of strace's that a span of the same process explains. That one says more, so it stays."""
    of_strace = [report for report in reports if report.is_of_strace]
    if not of_strace:
        return set()
    found = set()
    others = [report for report in reports if not report.is_of_strace]
    explained = Counter((it.trace_id, it.sender, sign) for it in others for sign in _signs_explained(it))
    for seen in sorted(of_strace, key=_start_order):
        signs = ((seen.trace_id, seen.sender, sign) for sign in _signs_seen(seen))
        same = next((sign for sign in signs if explained[sign]), None)
        if same:
            found.add(seen.number)
            if seen.effect == "process":  # each start counts
                explained[same] -= 1
    return found


def late_work(of_strace: Iterable[Report], meanwhile: Iterable[Report]) -> Iterator[Report]:
    """Of a call's spans from strace, those of work that is not the call's, such as that of an earlier call's timer.

    strace gives everything to the call that came last, while the program knows whose work it does. `meanwhile` are the
    effects that the program began in other traces, after that call did. Each explains only what strace saw afterwards.
    """
    first_ns: dict[Hashable, int] = {}
    for report in sorted(meanwhile, key=_start_order):
        for sign in _signs_explained(report):
            first_ns.setdefault((report.sender, sign), report.start_ns)
    for seen in of_strace if first_ns else ():
        if any(first_ns.get((seen.sender, sign), math.inf) <= seen.start_ns for sign in _signs_seen(seen)):
            yield seen


def _signs_seen(seen: Report) -> Iterator[Hashable]:
    """What a span of strace's is known by. A span of the same sender explains it, if it explains one of these."""
    attributes = json.loads(seen.attributes)
    if seen.effect == "connect":
        for address, port in peers_of(attributes):
            yield from (("peer", address, port), ("socket file", address))
            if port:
                yield "port", port
        return
    yield seen.effect, seen.effect_target
    if seen.effect == "file.write":
        path = str(attributes.get("file.path"))
        file = PurePosixPath(path.removesuffix(".wal"))
        yield from (("path", path), ("database", file.name))
        if file.suffix in DATABASE_SUFFIXES:
            yield from (("database", file.stem), "unnamed database")


def _signs_explained(report: Report) -> Iterator[Hashable]:
    """The signs that strace may see of what the program reported."""
    attributes = json.loads(report.attributes)
    peers = peers_of(attributes)
    yield report.effect, report.effect_target
    if report.kind in ("client", "producer") or report.effect == "connect":
        for host, port in peers:
            yield from (("peer", host, port), ("socket file", f"{host}/.s.pgsql.{port}"))
            # strace knows only addresses. A host's name stands for any address at its port, and for looking it up.
            if not _ADDRESS.fullmatch(host):
                yield from (("port", port), ("port", _DNS_PORT))
    if report.effect == "file.write":
        # An agent knows which part of a path is random, and strace does not, so their targets may differ.
        yield "path", str(attributes.get("file.path"))
    if report.effect == "db.write" and not peers:
        # By the file's name, since a database writes when it commits, which may be after the statement's span.
        name = PurePosixPath(str(attributes.get("db.namespace") or attributes.get("db.name") or "")).name
        yield "unnamed database" if name in ("", "main") else ("database", name)
