"""The words in which evidence is judged: whose a span is, the trace of a call, and its scope."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from collector.rows import SYSCALLS_SCOPE, Log, Span

ROUNDING_NS = 1_000_000
"""Some clocks, JavaScript's among them, round a start down to the millisecond."""
_UNFINISHED = '"span_harness.unfinished":true'


class Source(Struct, frozen=True):
    """The spans of one session: those of its endpoint or, where that is shared, those of one service on it."""

    sender: str
    service: str | None = None

    def sent(self, span: Span) -> bool:
        return span.origin.sender == self.sender and self.service in (None, span.origin.service)


class Trace(Struct, frozen=True):
    """The context that one call carried."""

    trace_id: str
    span_id: str
    source: Source
    by_process: bool = False
    """Whether the source lived for this call alone, so that all it sent is the call's."""

    @property
    def traceparent(self) -> str:
        return f"00-{self.trace_id}-{self.span_id}-01"

    def is_own(self, span: Span) -> bool:
        """Whether this is the span that the called session made for the call itself."""
        if not self.source.sent(span) or is_unfinished(span) or span.origin.scope_name == SYSCALLS_SCOPE:
            return False
        return self.by_process or span.parent_span_id == self.span_id or (self.trace_id, self.span_id) in links_of(span)

    def relayed(self, spans: Sequence[Span]) -> set[str]:
        """The ids of the session's own spans for a call that came through other services, such as a gateway."""
        others = {span.span_id: span for span in spans if not self.source.sent(span)}
        found = set()
        for span in spans:
            if span.parent_span_id in others and self.source.sent(span) and not is_unfinished(span):
                above, seen = span, set()
                while above.parent_span_id in others and above.parent_span_id not in seen:
                    seen.add(above.parent_span_id)
                    above = others[above.parent_span_id]
                if above.parent_span_id == self.span_id:
                    found.add(span.span_id)
        return found

    def own_among(self, spans: Sequence[Span]) -> list[Span]:
        relayed = self.relayed(spans)
        return [span for span in spans if self.is_own(span) or span.span_id in relayed]


class Scope(Struct, frozen=True):
    """What a check sees. It is in order of start, so that the order of arrival decides nothing."""

    spans: Sequence[Span] = ()
    logs: Sequence[Log] = ()
    left_out: int = 0
    """How many spans of its trace have turned out to be of other work."""
    vouched_for: frozenset[str] = frozenset()
    """The identities of the writes whose every routine is `harmless`, so that they write only what they name."""

    def size(self) -> int:
        return len(self.spans) + len(self.logs)

    def changes(self) -> int:
        """Counts each arrival and each departure. The size is no sign of change, as one can cancel the other."""
        return self.size() + 2 * self.left_out


class Lineage:
    """Which of some spans descend from which, through parents and links."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._children = defaultdict(list)
        for span in spans:
            for above in (span.trace_id, span.parent_span_id), *links_of(span):
                self._children[above].append(span)

    def beneath(self, tops: Iterable[Span]) -> list[Span]:
        found: dict[int, Span] = {}
        waiting = list(tops)
        while waiting:
            top = waiting.pop()
            new = [span for span in self._children.get((top.trace_id, top.span_id), ()) if id(span) not in found]
            found.update((id(span), span) for span in new)
            waiting += new
        return list(found.values())


def in_order(spans: Iterable[Span]) -> list[Span]:
    return sorted(spans, key=lambda span: (span.start_ns, -span.end_ns, span.span_id))


def children_by_parent(spans: Iterable[Span]) -> defaultdict[str | None, list[Span]]:
    children = defaultdict(list)
    for span in spans:
        children[span.parent_span_id].append(span)
    return children


def began_within(span: Span, start_ns: int, end_ns: int) -> bool:
    slack = ROUNDING_NS - 1 if span.start_ns % ROUNDING_NS == 0 else 0
    return start_ns - slack <= span.start_ns <= end_ns


def is_unfinished(span: Span) -> bool:
    """Whether an agent sent the span because its process was ending, and not because it had ended."""
    return _UNFINISHED in span.attributes


def identity(span: Span) -> str:
    """What a span has in common with its copies, and with no other span that was given its id."""
    return f"{span.trace_id} {span.span_id} {span.start_ns} {span.kind} {span.name}"


def links_of(span: Span) -> list[tuple[str, str]]:
    return [(link["trace_id"], link["span_id"]) for link in json.loads(span.links)] if span.links else []
