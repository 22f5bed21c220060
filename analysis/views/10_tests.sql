-- Runs, tests, calls and checks.

-- A run: one use of a command that records.
CREATE OR REPLACE VIEW runs AS
SELECT
    recorded.*,
    suite,  -- The suite file.
    runtime,  -- The backend environment that it was pointed at.
    filtered,  -- Whether only some of the suite's tests were selected.
    coalesce(NOT filtered AND NOT interrupted AND shards IS NULL, false)
        AS complete  -- Neither filtered nor interrupted, and with no shard missing.
FROM ($recorded_runs) recorded LEFT JOIN stored.plans USING (run_id);

-- A test, with its final verdict.
CREATE OR REPLACE VIEW tests AS
SELECT
    test_id,  -- Its number in the suite, which `--test` takes.
    name,  -- Its name, with its surface in brackets where the server has several.
    outcome,  -- passed, failed, skipped, xfailed (a known issue), interrupted (no final verdict), not-run or unjudged.
    message,  -- Why it failed or was skipped.
    failure_class,  -- product, fixture, provisioning, evidence or clean-up.
    failure_location,  -- The file and line at which it failed.
    failure_call_id,  -- The call that its failure is about, if there is one.
    node_id,  -- Its pytest id.
    location,  -- Its file and line.
    tags::JSON::VARCHAR[] AS tags,  -- Its tags, or its pytest markers.
    make_timestamp(start_ns // 1000) AS start_time,  -- When it began, in UTC.
    (end_ns - start_ns) / 1e6 AS duration_ms,  -- How long it took.
    run_id  -- The run.
FROM stored.tests;

-- One way in which the suite runs a server.
CREATE OR REPLACE VIEW configurations AS
SELECT
    configuration,  -- Its id.
    server,  -- The server.
    runtime,  -- The runtime.
    surface,  -- The surface.
    mode,  -- The mode.
    identity,  -- The credential.
    protocol,  -- The server's protocol.
    traced,  -- False for a server that the suite says has no spans.
    coalesce(straced, false) AS straced,  -- Whether the server has `syscalls: true`.
    default_surface,  -- Whether this is the server's first surface.
    catalog_read,  -- Whether its catalog was read.
    version,  -- The version that the server reported.
    run_id  -- The run.
FROM stored.configurations;

-- A request that the harness made. It is the harness's own record, and is never evidence of dispatch.
CREATE OR REPLACE VIEW calls AS
SELECT
    trace_id AS call_id,  -- Its id, which is its trace id.
    test_id,  -- The test that made it. NULL for a probe or a shared fixture.
    role,  -- test, sweep (nothing was expected of it), fixture (set-up or clean-up), probe (such as a handshake) or unjudged (it has no verdict).
    server,  -- The server.
    surface,  -- The surface.
    mode,  -- The mode.
    identity,  -- The credential.
    kind,  -- The kind of action asked for.
    action,  -- The action asked for.
    name,  -- What was called, as this surface spells it.
    outcome,  -- ok, error, refused or previewed.
    sent,  -- False if it never left the harness.
    awaited,  -- Whether a span was due for it.
    observed,  -- Whether its own span came.
    args,  -- The start of its arguments, as JSON.
    reply,  -- The start of the reply's text.
    make_timestamp(calls.start_ns // 1000) AS start_time,  -- When it was sent, in UTC.
    (calls.end_ns - calls.start_ns) / 1e6 AS duration_ms,  -- How long the reply took.
    location,  -- The file and line that made it.
    trace_id,  -- The trace id that it carried.
    span_id,  -- The parent span id that it carried.
    session_id,  -- The session.
    configuration,  -- The configuration.
    run_id  -- The run.
FROM stored.calls
JOIN stored.sessions USING (run_id, session_id)
JOIN stored.configurations USING (run_id, configuration);

-- A span in the scope of a call: one of its trace, one linked into it, or one of its process.
CREATE OR REPLACE VIEW call_spans AS
SELECT
    call_id,  -- The call.
    test_id,  -- The test that made the call.
    members.trace_id,  -- The trace of the span.
    members.span_id,  -- The span.
    run_id  -- The run.
FROM (
    SELECT run_id, trace_id AS call_id, trace_id, span_id FROM stored.spans
    UNION ALL
    SELECT run_id, call_id, trace_id, span_id FROM stored.adoptions
) members
JOIN calls USING (run_id, call_id);

-- A span that a failed check or a broken rule marks as its cause, as `>` does in the terminal.
CREATE OR REPLACE VIEW marked_spans AS
SELECT
    call_id,  -- The call that failed.
    marks.trace_id,  -- The trace of the span.
    marks.span_id,  -- The span.
    marks.trace_id = call_id OR adoptions.span_id IS NOT NULL
        AS in_scope,  -- False for a span outside the call's scope, which made a check inconclusive.
    run_id  -- The run.
FROM stored.marks LEFT JOIN stored.adoptions USING (run_id, call_id, trace_id, span_id);

-- A span in which the called session says which action it ran.
CREATE OR REPLACE VIEW dispatches AS
SELECT
    call_id,  -- The call.
    test_id,  -- The test that made the call.
    server,  -- The server.
    surface,  -- The surface.
    mode,  -- The mode.
    calls.kind,  -- The kind of action.
    calls.action AS asked,  -- The action that the call asked for.
    dispatches.action,  -- The action that the span names.
    dispatches.outcome,  -- ok, error, refused, previewed, or bypassed for a success that middleware gave.
    actions.action IS NOT NULL AS in_catalog,  -- Whether the configuration's catalog has the action.
    dispatches.span_id,  -- The span.
    calls.configuration,  -- The configuration.
    calls.run_id  -- The run.
FROM stored.dispatches
JOIN calls USING (run_id, call_id)
LEFT JOIN stored.actions ON actions.run_id = calls.run_id AND actions.configuration = calls.configuration
    AND actions.kind = calls.kind AND actions.action = dispatches.action;

-- A check, with its final verdict.
CREATE OR REPLACE VIEW checks AS
WITH sent AS (
    SELECT sessions.run_id, server, list(DISTINCT lower(key)) AS sent_keys
    FROM stored.sessions
    JOIN stored.configurations USING (run_id, configuration)
    JOIN stored.attribute_keys keys ON keys.run_id = sessions.run_id
        -- The runtime's services send spans of its calls too.
        AND (split_part(keys.sender, '/', 1) = sessions.sender OR starts_with(keys.sender, 'runtime-'))
    GROUP BY ALL
)
SELECT
    test_id,  -- The test.
    call_id,  -- The call whose spans it judged.
    checks.kind,  -- some, one, never, count, each, sql or schema.
    expected,  -- What it states, in words.
    rule,  -- The suite's rule of which it is a part. NULL for a test's own check.
    verdict,  -- passed, failed, inconclusive, unproven or excepted.
    message,  -- Why it did not pass or, where the suite accepts that, why it is unproven.
    unproven,  -- The reason for which the suite accepts it with no witness.
    excepted,  -- The reason for which its action need not keep the rule.
    overturnable,  -- Whether a later span could have made it fail.
    list_filter(
        keys::JSON::VARCHAR[][], lambda spellings: overturnable AND NOT list_has_any(coalesce(sent_keys, []), spellings)
    ).list_transform(lambda spellings: spellings[1])
        AS unproven_keys,  -- Its keys that the server never sent, where no witness is asked of it, as of `each`.
    sql,  -- The query that decided it.
    parameters::JSON AS parameters,  -- The values of the query's parameters.
    checks.location,  -- Its file and line.
    run_id  -- The run.
FROM stored.checks JOIN calls USING (run_id, call_id) LEFT JOIN sent USING (run_id, server);
