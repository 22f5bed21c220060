"""What the tests of a run did."""

from analysis.schema import Record


class TestRecord(Record, frozen=True):
    table = "tests"

    test_id: int
    node_id: str
    name: str
    location: str
    tags: str
    outcome: str
    message: str | None
    failure_class: str | None
    start_ns: int | None
    end_ns: int | None
    failure_location: str | None = None
    failure_call_id: str | None = None


class MentionRecord(Record, frozen=True):
    """An action that a skipped test names."""

    table = "mentions"
    key_fields = 3

    test_id: int
    configuration: str
    action: str


class SessionRecord(Record, frozen=True):
    table = "sessions"

    session_id: str
    configuration: str
    sender: str
    private: bool
    start_ns: int
    ready_ns: int | None
    end_ns: int | None
    died: bool
    stray_spans: int | None
    silence: str | None
    exit_status: int | None = None


class CallRecord(Record, frozen=True):
    table = "calls"

    trace_id: str
    span_id: str
    session_id: str
    role: str
    name: str
    start_ns: int
    end_ns: int | None = None
    test_id: int | None = None
    location: str | None = None
    kind: str | None = None
    action: str | None = None
    args: str | None = None
    reply: str | None = None
    sent: bool = True
    awaited: bool = False
    observed: bool = False
    outcome: str | None = None


class DispatchRecord(Record, frozen=True):
    table = "dispatches"
    key_fields = 2

    call_id: str
    span_id: str
    action: str
    outcome: str


class AdoptionRecord(Record, frozen=True):
    """A span that belongs to a call though it is in another trace."""

    table = "adoptions"
    key_fields = 3

    call_id: str
    trace_id: str
    span_id: str


class MarkRecord(Record, frozen=True):
    """A span that a failure of the call marks as its cause."""

    table = "marks"
    key_fields = 3

    call_id: str
    trace_id: str
    span_id: str


class CheckRecord(Record, frozen=True):
    table = "checks"
    key_fields = 2

    call_id: str
    position: int
    location: str
    kind: str
    expected: str
    sql: str
    parameters: str
    keys: str
    overturnable: bool
    verdict: str
    message: str | None
    absence: bool = False
    """Whether it passes only with a witness."""
    unproven: str | None = None
    watched: str | None = None
    """For an absence, the kinds of effect that were watched in every process that worked for its call."""
    unwatched: str | None = None
    hidden: str | None = None
    """The kinds of effect that its call left to something which sends no spans."""
    rule: str | None = None
    """The suite's rule of which it is a part. The fields below are only for such a check."""
    action: str | None = None
    excepted: str | None = None
    """The reason for which its action need not keep the rule."""
    reason: str | None = None
    marked_trace_id: str | None = None
    marked_span_id: str | None = None


class DispatchConditionRecord(Record, frozen=True):
    """A condition under a server's `dispatch`. A call succeeds only if no span meets it, so it needs a witness."""

    table = "dispatch_conditions"
    key_fields = 2

    server: str
    position: int
    location: str
    expected: str
    sql: str
    parameters: str
    unproven: str | None
    message: str | None = None


class FailureRecord(Record, frozen=True):
    """A failure that belongs to no one test."""

    table = "failures"

    message: str
    failure_class: str
