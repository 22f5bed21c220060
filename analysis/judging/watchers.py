"""Which kinds of effect were watched, by an agent or by strace, in every process that worked for a call."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from analysis.judging.evidence import Source
from collector.effects.layers import DATABASE_SUFFIXES
from collector.effects.of_a_span import has_a_server, may_write_other_files
from collector.effects.sql_targets import A_FILE
from collector.rows import AGENT_SCOPE, FAMILIES, SYSCALLS_SCOPE, Span

FAMILY_NAMES = {
    "db": "databases",
    "http": "HTTP requests",
    "message": "messages",
    "file": "files",
    "process": "programs",
    "rpc": "RPCs",
    "connect": "sockets",
}
WRITES = "writes"
"""Stands beside the families where no write of any kind could have gone unseen."""

_WATCHED, _UNWATCHED = "span_harness.watched", "span_harness.unwatched"
_OPERATION = "span_harness.file.operation"
_OF_SYSCALLS = frozenset({"file", "process", "connect", WRITES})
"""strace cannot tell a query from a request, but it sees each as a `connect`, which may be a write."""
_OVER_SOCKETS = frozenset({"db", "http", "message", "rpc"})
"""What a client that no agent knows may do."""


class Watched(NamedTuple):
    families: frozenset[str]
    gaps: str
    """Why a family is not among them, where that is known."""
    hidden: frozenset[str] = frozenset()
    """Those that the call is seen to have left to something which sends no spans. No span is a witness for them."""


class Hiding(NamedTuple):
    """An effect behind which there may be others, of these families, that have no span."""

    span: Span
    families: frozenset[str]
    why: str


def watched_in(spans: Sequence[Span], straced: Source | None) -> Watched:
    """`straced` is the source of the process that ran under strace, if one did."""
    entries = _entry_spans(spans)
    has_no_entry = straced and not any(map(straced.sent, entries))
    each = [_OF_SYSCALLS] if has_no_entry else []
    gaps: dict[str, None] = {}
    for span in entries:
        attributes = json.loads(span.attributes)
        families = _families(attributes)
        each.append(families | _OF_SYSCALLS if _is_straced(span, straced) else families)
        service = span.origin.service or "a service with no name"
        if _UNWATCHED in attributes:
            gaps[f"the agent in {service} does not see {attributes[_UNWATCHED]}"] = None
        elif _WATCHED not in attributes:
            gaps[f"no agent watches {service}"] = None
    if not each and any(span.origin.scope_name.startswith(AGENT_SCOPE) for span in spans):
        gaps["the agent knows neither the program's framework nor its parser, so it does not vouch for the call"] = None
    return Watched(frozenset.intersection(*each) if each else frozenset(), "; ".join(gaps))


def unknown_effects(spans: Sequence[Span], straced: Source | None) -> list[Span]:
    """The effects of which it is not known what they did. A started program that was watched has its own spans."""

    def was_followed(span: Span) -> bool:
        return span.effect == "process" and (_is_straced(span, straced) or _was_watched_too(span, spans))

    return [span for span in spans if span.writes is None and not was_followed(span)]


def less_what_is_hidden(watched: Watched, spans: Sequence[Span], straced: Source | None) -> Watched:
    """Takes out the families of which one of the effects may hide a member."""
    found = list(hiding(spans, straced))
    hidden = frozenset(family for each in found for family in each.families)
    families = watched.families - hidden
    reasons = [each.why for each in found]
    # Most such files are no database, so a program's own spans of its statements are still believed.
    if write := next(filter(_is_a_native_write, spans), None):
        families -= {"db"}
        reasons.append(f"a database that no agent sees may have written {write.effect_target!r}")
    gaps = [watched.gaps, *(f"{why}, which is not named in `harmless`" for why in reasons)]
    return Watched(families, "; ".join(dict.fromkeys(filter(None, gaps))), hidden)


def may_hide(span: Span) -> bool:
    """False for a span that hides no family, whatever `harmless` and the other spans make of it."""
    return span.writes is None or span.effect in ("db.write", "file.write")


def hiding(spans: Sequence[Span], straced: Source | None) -> Iterator[Hiding]:
    for span in unknown_effects(spans, straced):
        if span.effect == "process" or (_feeds_a_child(span) and not _is_straced(span, straced)):
            yield Hiding(span, FAMILIES, f"no watcher sees into the program {span.effect_target!r}")
        elif span.effect == "connect":
            yield Hiding(span, _OVER_SOCKETS, f"no watcher sees into the socket to {span.effect_target!r}")
    # A database in the process writes files in native code. Only strace sees those, and only an agent the statements.
    if sent := next((it for it in spans if not _is_straced(it, straced) and _may_write_files(it)), None):
        yield Hiding(sent, frozenset({"file"}), f"only `syscalls` sees the files of the statement {sent.name!r}")
    if sent := next(filter(_has_a_server_write_a_file, spans), None):
        yield Hiding(sent, frozenset({"file"}), f"the database writes a file for the statement {sent.name!r}")
    if write := next(filter(_replaces_a_database, spans), None):
        yield Hiding(write, frozenset({"db"}), f"any table may have changed with the file {write.effect_target!r}")


def _is_straced(span: Span, straced: Source | None) -> bool:
    return bool(straced and straced.sent(span))


def _may_write_files(span: Span) -> bool:
    is_a_statement = span.effect == "db.write" and bool(span.writes)
    return is_a_statement and may_write_other_files(span.name, span.kind, json.loads(span.attributes))


def _has_a_server_write_a_file(span: Span) -> bool:
    is_to_a_file = span.effect == "db.write" and span.db_collection == A_FILE and bool(span.writes)
    return is_to_a_file and has_a_server(span.effect, json.loads(span.attributes))


def _is_a_native_write(span: Span) -> bool:
    """A span of strace's has an effect only if no other explains it."""
    return span.effect == "file.write" and bool(span.writes) and span.origin.scope_name == SYSCALLS_SCOPE


def _replaces_a_database(span: Span) -> bool:
    """A database makes its own file, and its later changes to it are statements."""
    is_a_database = span.effect == "file.write" and (span.effect_target or "").endswith(DATABASE_SUFFIXES)
    return is_a_database and bool(span.writes) and json.loads(span.attributes).get(_OPERATION) != "create"


def _feeds_a_child(span: Span) -> bool:
    """What is sent to a program that was started earlier may make it do anything."""
    return span.effect == "connect" and json.loads(span.attributes).get("network.transport") == "pipe"


def _was_watched_too(process: Span, spans: Sequence[Span]) -> bool:
    """Whether an agent watched the program that a `process` span started. One that a script ran claims nothing."""
    children = (span for span in spans if span.parent_span_id == process.span_id and span.kind == "internal")
    return any(WRITES in _families(json.loads(child.attributes)) for child in children)


def _families(attributes: dict[str, object]) -> frozenset[str]:
    families = frozenset(str(attributes.get(_WATCHED, "")).split())
    return families | {WRITES} if families >= FAMILIES else families - {WRITES}


def _entry_spans(spans: Sequence[Span]) -> list[Span]:
    """The outermost span of each piece of work that a process took on: a request, a job, or its whole life."""
    by_id = {(span.trace_id, span.span_id): span for span in spans}
    entries = []
    for span in spans:
        if f'"{_WATCHED}"' in span.attributes:
            entries.append(span)
        elif span.kind in ("server", "consumer"):
            parent = by_id.get((span.trace_id, span.parent_span_id or ""))
            if not parent or parent.kind in ("client", "producer") or parent.origin.service != span.origin.service:
                entries.append(span)
    return entries
