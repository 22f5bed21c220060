-- Dispatch coverage. What earns credit is written once, in `credits`.

-- A state that an action can have.
CREATE OR REPLACE VIEW states AS
SELECT
    rank,  -- Its place, where 1 is best.
    state,  -- Its name.
    meaning  -- What earns it.
FROM (VALUES
    (1, 'asserted', 'a passing test''s call that succeeded, and whose dispatch named the action'),
    (2, 'unobserved', 'the same, but no dispatch arrived, or middleware answered in place of the handler'),
    (3, 'dispatched', 'a call that succeeded, in a suite that gives no verdicts'),
    (4, 'swept', 'a call that succeeded with nothing expected of it, such as a sweep''s'),
    (5, 'error-path', 'a passing test''s call that ended in an error'),
    (6, 'refused', 'a passing test''s call that was refused'),
    (7, 'previewed', 'a passing test''s call that was previewed'),
    (8, 'incidental', 'set-up or clean-up only'),
    (9, 'failed', 'only tests that did not pass'),
    (10, 'skipped', 'only tests that name it and were skipped'),
    (11, 'waived', 'nothing, with a written reason'),
    (12, 'absent', 'nothing')
) t(rank, state, meaning);

-- What one call, or one skipped test, earned for one action.
CREATE OR REPLACE VIEW credits AS
WITH named AS (
    -- Credit goes to what the server dispatched. Only where it named nothing does it go to what was asked for.
    SELECT calls.run_id, calls.configuration, calls.kind, calls.test_id, calls.call_id, role, sent, observed,
        coalesce(dispatches.action, calls.action) AS action,
        coalesce(dispatches.outcome, calls.outcome) AS ended,
        dispatches.action IS NOT NULL AS dispatched
    FROM calls LEFT JOIN stored.dispatches USING (run_id, call_id)
    WHERE role <> 'probe'
), earned AS (
    SELECT run_id, configuration, kind, action, test_id, call_id,
        CASE
            WHEN role = 'fixture' THEN 'incidental'
            WHEN tests.outcome = 'skipped' THEN 'skipped'
            WHEN tests.outcome IS DISTINCT FROM 'passed' AND role <> 'unjudged' THEN 'failed'
            WHEN ended IN ('previewed', 'refused') THEN ended
            WHEN ended IS NULL OR ended NOT IN ('ok', 'bypassed') THEN 'error-path'
            WHEN role = 'unjudged' THEN 'dispatched'
            WHEN role = 'sweep' THEN 'swept'
            WHEN dispatched AND observed AND ended = 'ok' THEN 'asserted'
            ELSE 'unobserved'
        END AS state
    FROM named LEFT JOIN stored.tests USING (run_id, test_id)
    WHERE (sent OR tests.outcome <> 'passed')
        -- With neither a verdict nor a handler that ran, a call shows nothing.
        AND NOT (role = 'unjudged' AND ended IS NOT DISTINCT FROM 'bypassed')
    UNION
    SELECT run_id, configuration, kind, action, test_id, NULL, 'skipped'
    FROM stored.mentions JOIN stored.actions USING (run_id, configuration, action)
)
SELECT
    configuration,  -- The configuration.
    kind,  -- The kind of action.
    action,  -- The action.
    state,  -- As in `coverage`.
    rank,  -- The place of the state, where 1 is best.
    test_id,  -- The test.
    call_id,  -- The call. NULL for a skipped test.
    run_id  -- The run.
FROM earned JOIN states USING (state);

-- A catalog action in one configuration.
CREATE OR REPLACE VIEW coverage AS
WITH best AS (
    SELECT run_id, configuration, kind, action, arg_min(state, rank) AS earned, min(rank) AS best_rank,
        count(DISTINCT test_id) AS tests
    FROM credits GROUP BY ALL
), waived AS (
    SELECT run_id, configuration, action, reason
    FROM stored.waivers w JOIN stored.configurations c USING (run_id)
    WHERE coalesce(w.server = c.server, true) AND coalesce(w.runtime = c.runtime, true)
)
SELECT
    server,  -- The server.
    runtime,  -- The runtime.
    surface,  -- The surface.
    mode,  -- The mode.
    identity,  -- The credential.
    kind,  -- The kind of action, such as tool, resource or prompt.
    action,  -- Its name in the catalog.
    coalesce(earned, if(reason IS NULL, 'absent', 'waived'))
        AS state,  -- The best that any call earned, or else waived or absent.
    coalesce(best_rank, if(reason IS NULL, 12, 11)) AS rank,  -- The place of the state, where 1 is best.
    coalesce(tests, 0) AS tests,  -- How many tests called or named it.
    reason AS waiver,  -- The reason that it is waived.
    read_only,  -- Whether the catalog says that it changes nothing.
    traced,  -- False if its server has no spans, so that coverage is not measured.
    configuration,  -- The configuration.
    run_id  -- The run.
FROM stored.actions
JOIN stored.configurations USING (run_id, configuration)
LEFT JOIN best USING (run_id, configuration, kind, action)
LEFT JOIN waived USING (run_id, configuration, action);

-- A part of the run, with its distinct actions counted by the best state that each has within that part.
CREATE OR REPLACE VIEW coverage_totals AS
WITH best AS (
    -- A configuration with no actions is one row with none, so that it is still reported.
    SELECT run_id, split, c.server AS owner, c.traced, kind AS its_kind, action,
        if(split IN ('surface', 'configuration'), c.surface, NULL) AS part_surface,
        if(split IN ('mode', 'configuration'), c.mode, NULL) AS part_mode,
        if(split IN ('identity', 'configuration'), c.identity, NULL) AS part_identity,
        count(*) FILTER (NOT catalog_read) AS unread,
        CASE
            WHEN split = 'total' AND NOT c.traced THEN NULL
            WHEN min(rank) > 1 AND count(waiver) = count(*) THEN 'waived'
            -- In a union, an action may be waived on only some of the runtimes that serve it.
            ELSE arg_min(state, rank) FILTER (state <> 'waived')
        END AS best_state
    FROM configurations c
    LEFT JOIN coverage USING (run_id, configuration)
    CROSS JOIN (VALUES ('total'), ('server'), ('surface'), ('mode'), ('identity'), ('kind'), ('configuration')) s(split)
    GROUP BY run_id, split, owner, c.traced, its_kind, action, part_surface, part_mode, part_identity
)
SELECT
    split,  -- What the parts are: total (of the traced servers), server, surface, mode, identity, kind or configuration.
    if(split = 'total', NULL, owner) AS server,  -- The server.
    part_surface AS surface,  -- The surface, where the split is by it.
    part_mode AS mode,  -- The mode, where the split is by it.
    part_identity AS identity,  -- The credential, where the split is by it.
    if(split = 'kind', its_kind, NULL) AS kind,  -- The kind of action, where the split is by it.
    count(*) FILTER (best_state = 'asserted') AS asserted,  -- How many actions were asserted.
    count(*) FILTER (best_state <> 'waived') AS actions,  -- How many are in the catalogs and not waived.
    count(*) FILTER (best_state = 'waived') AS waived,  -- How many are waived and were not asserted.
    if(bool_or(traced), 1000 * asserted // nullif(actions, 0) / 10, NULL)
        AS percent,  -- Rounded down to a tenth. NULL if it is not measured or has no actions.
    bool_or(traced) AS measured,  -- False for a server that has no spans.
    sum(unread)::BIGINT AS unread_catalogs,  -- How many of its configurations' catalogs were not read.
    count(*) FILTER (best_state = 'unobserved') AS unobserved,  -- How many of `actions` are unobserved at best.
    count(*) FILTER (best_state = 'dispatched') AS dispatched,  -- How many are dispatched at best.
    count(*) FILTER (best_state = 'swept') AS swept,  -- How many are swept at best.
    count(*) FILTER (best_state = 'error-path') AS error_path,  -- How many are error-path at best.
    count(*) FILTER (best_state = 'refused') AS refused,  -- How many are refused at best.
    count(*) FILTER (best_state = 'previewed') AS previewed,  -- How many are previewed at best.
    count(*) FILTER (best_state = 'incidental') AS incidental,  -- How many are incidental at best.
    count(*) FILTER (best_state = 'failed') AS failed,  -- How many are failed at best.
    count(*) FILTER (best_state = 'skipped') AS skipped,  -- How many are skipped at best.
    count(*) FILTER (best_state = 'absent') AS absent,  -- How many are absent.
    run_id  -- The run.
FROM best
GROUP BY run_id, split, server, surface, mode, identity, kind;

-- A server, with the share of its actions that were asserted in any configuration.
CREATE OR REPLACE VIEW server_coverage AS
SELECT
    server,  -- The server.
    asserted,  -- Its distinct actions that were asserted.
    actions,  -- Its distinct catalog actions that are not waived.
    waived,  -- Those that are waived.
    percent,  -- Rounded down to a tenth. NULL if it is not measured or has no actions.
    measured,  -- False for a server that has no spans.
    unread_catalogs,  -- How many of its configurations' catalogs were not read.
    run_id  -- The run.
FROM coverage_totals WHERE split = 'server';
