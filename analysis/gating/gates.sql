-- The gates, in the order in which they are reported. The view `findings` gathers them, so none may hold a blank line.
-- Each gives a row for each finding: the run, its level, the file and line that it is about, and its message.

-- name: complete
-- The run was filtered or interrupted, or lacks a shard.
SELECT run_id, 'error', NULL, CASE
    WHEN interrupted THEN 'the run was interrupted, or stopped before its last test'
    WHEN filtered THEN 'the run was filtered: only some of the tests were selected'
    ELSE concat('the run lacks the shards ', numbers, '; join them all with `analysis merge`')
END
FROM runs LEFT JOIN (
    SELECT run_id, string_agg(shard || '/' || shards, ', ' ORDER BY shard) AS numbers FROM shards WHERE missing GROUP BY ALL
) USING (run_id)
WHERE suite IS NOT NULL AND NOT complete;

-- name: runtimes
-- One of several runtimes, or one that `--runtime` names, did not run. Of a lone run, the gate `tests` says that.
SELECT coalesce(run_id, last_run_id), 'error', NULL, format('no test ran on the runtime {}: {}', runtime, reason)
FROM runtimes WHERE asked AND last_run_id IS NOT NULL
QUALIFY state = 'not run' AND (count(*) OVER (PARTITION BY suite) > 1 OR getvariable('runtimes') IS NOT NULL);

-- name: tests
-- A test failed or has no verdict, the run failed beside its tests, or no test passed.
-- A traceback starts with source code, so its first line of error is put before it.
SELECT run_id, 'error', location,
    concat(name, ' failed: ', nullif(regexp_extract(message, '(?m)^E  +(.+)$', 1), '') || chr(10), message)
FROM stored.tests WHERE outcome = 'failed'
UNION ALL
SELECT run_id, 'error', NULL, message FROM stored.failures
UNION ALL
SELECT run_id, 'error', NULL, format('the command exited with status {}, and no failed test accounts for that', exit_status)
FROM stored.runs WHERE exit_status <> 0 AND run_id NOT IN (SELECT run_id FROM stored.tests WHERE outcome = 'failed')
UNION ALL
SELECT run_id, 'error', NULL, 'tests with no final verdict: ' || count(*)
FROM stored.tests WHERE outcome IN ('interrupted', 'not-run', 'unjudged') GROUP BY run_id
UNION ALL
SELECT run_id, 'error', NULL, 'no test passed, so the run shows nothing'
FROM stored.plans WHERE run_id NOT IN (SELECT run_id FROM stored.tests WHERE outcome IN ('passed', 'failed'))
UNION ALL
SELECT run_id, 'notice', location, test || ' is a known issue: ' || reason FROM known_issues WHERE outcome = 'xfailed';

-- name: skips
-- A skip is not declared, or a declaration is stale.
SELECT run_id, 'error', location, format(
    if(
        state = 'stale', '`skips` declares {} for "{}", and no such skip happened; remove or correct the entry',
        '{} was skipped ({}), and `skips` does not declare that'
    ), test, coalesce(reason, '')
)
FROM skips WHERE state IN ('undeclared', 'stale')
UNION ALL
SELECT run_id, 'notice', location, format('no starter is skipped for "{}" any more, so its entry in `skips` can go', reason)
FROM skips WHERE state = 'spent';

-- name: floors
-- A floor: an error if it is not met, and a notice if it is.
SELECT run_id, if(met, 'notice', 'error'), if(met, NULL, suite), concat(
    'the floor of ', demand, ' for ', scope,
    CASE WHEN met THEN ' is met: ' WHEN obstacle IS NULL THEN ' is not met: ' ELSE ' cannot be met: ' END,
    coalesce(obstacle, format(
        '{} of {} {} ({:g}%), {} waived', coalesce(asserted, succeeded), actions, if(asserted IS NULL, 'succeeded', 'asserted'),
        1000 * coalesce(asserted, succeeded) // nullif(actions, 0) / 10, waived
    ))
)
FROM floors JOIN stored.plans USING (run_id);

-- name: waivers
-- A waiver is for an action that is gone, or is now covered.
SELECT run_id, 'error', suite,
    action || ' is waived, but ' || if(state = 'gone', 'is in no catalog that was read', 'is now asserted') || '; remove the waiver'
FROM waivers JOIN stored.plans USING (run_id) WHERE state IN ('gone', 'covered');

-- name: catalog
-- A catalog cannot be counted or, under `require_all`, an action is neither asserted nor waived.
-- `SET VARIABLE require_all = true` turns that on.
WITH demanded AS (
    SELECT run_id FROM stored.demands WHERE name = 'require_all'
    UNION
    SELECT run_id FROM stored.plans WHERE getvariable('require_all')::BOOLEAN
), served AS (
    SELECT run_id, configuration, count(*) AS actions FROM stored.actions GROUP BY ALL
), gaps AS (
    SELECT run_id, bool_and(traced) AS measured, CASE
        WHEN NOT bool_and(traced) THEN server || ' is not measured, as it has no spans'
        WHEN NOT bool_and(catalog_read) THEN 'no catalog was read for '
            || string_agg(configuration, ', ' ORDER BY configuration) FILTER (NOT catalog_read)
        WHEN count(actions) = 0 THEN 'the catalog of ' || server || ' is empty'
    END AS gap
    FROM stored.configurations LEFT JOIN served USING (run_id, configuration) GROUP BY run_id, server
)
SELECT run_id, CASE WHEN run_id IN (FROM demanded) THEN 'error' WHEN measured THEN 'warning' ELSE 'notice' END,
    NULL, gap
FROM gaps WHERE gap IS NOT NULL
UNION ALL
SELECT run_id, 'error', NULL,
    format('{}: the {} {} is {}; assert it or waive it', server, kind, action, arg_min(state, rank))
FROM coverage JOIN demanded USING (run_id) WHERE traced
GROUP BY run_id, server, kind, action HAVING min(rank) > 1 AND count(waiver) = 0;

-- name: baseline
-- The run lost something that the baseline has, or has effects that it lacks. Nothing is found unless the variable
-- `baseline` is set, to a JSON list of objects that have the first five columns of `credited`.
WITH kept AS (
    SELECT unnest(from_json(
        coalesce(getvariable('baseline')::VARCHAR, '[]'),
        '[{"runtime": "TEXT", "server": "TEXT", "action": "TEXT", "place": "TEXT", "state": "TEXT"}]'
    ), recursive := true)
), compared AS (
    SELECT run_id, runtime, complete, runtime IN (SELECT runtime FROM kept) AS has_credits,
        list_contains(coalesce(getvariable('baseline_effects')::VARCHAR, '[]') ->> '$[*].runtime', runtime) AS has_effects
    FROM runs WHERE suite IS NOT NULL AND getvariable('baseline') IS NOT NULL
), changes AS (
    -- The kinds that one action lost sight of are one row, so that actions which lost the same are one finding.
    SELECT run_id, server, action, change, regression, before, after, is_new_action, call_id,
        string_agg(concat_ws(' ', effect, effect_target), ', ' ORDER BY effect) AS what
    FROM baseline_changes
    GROUP BY run_id, server, action, change, regression, before, after, is_new_action, call_id,
        if(change = 'unseen', NULL, (effect, effect_target))
)
SELECT run_id, 'error', NULL, if(
    complete, 'the baseline has nothing for the runtime ' || runtime || '; add it with --update-baseline',
    'a run that is not complete cannot be held to a baseline'
)
FROM compared WHERE NOT complete OR NOT (has_credits OR has_effects)
UNION ALL
SELECT run_id, 'notice', NULL,
    'the baseline has no effects, so a new one passes; add them with `analysis coverage --baseline FILE --update-baseline`'
FROM compared WHERE has_credits AND NOT has_effects
UNION ALL
SELECT run_id, 'notice', NULL,
    server || ': nothing watched its effects and it reported none, so a new write passes the baseline; see `harness doctor`'
FROM compared JOIN credited_effects USING (run_id) WHERE getvariable('baseline_effects') IS NOT NULL AND has_effects
GROUP BY run_id, server HAVING count(effect) = 0 AND max(len(watched)) = 0
UNION ALL
SELECT run_id, 'error', NULL, format(
    '{}: the {} is no longer {}{}', server, action, kept.state,
    coalesce(' on ' || nullif(string_agg(place, ', ' ORDER BY place), 'default'), '')
)
FROM compared JOIN kept USING (runtime) JOIN states USING (state)
LEFT JOIN credited USING (run_id, runtime, server, action, place)
WHERE complete AND coalesce(credited.rank > states.rank, true)
GROUP BY run_id, server, action, kept.state
UNION ALL
SELECT changes.run_id, 'error', location, concat(
    server, ': ',
    CASE
        WHEN change = 'more' THEN format('{} of the {} grew from {} to {} in a call', what, changes.action, before, after)
        WHEN is_new_action THEN format('{} is an effect of the {}, which is new to the baseline', what, changes.action)
        ELSE format('{} is a new effect of the {}', what, changes.action)
    END,
    '; see `analysis trace ', call_id[:12], '`'
)
FROM changes LEFT JOIN stored.calls ON (calls.run_id, trace_id) = (changes.run_id, call_id)
WHERE regression AND change IN ('new', 'more')
UNION ALL
-- An action that had credit is reported for the loss of that.
SELECT run_id, 'error', NULL, format('{}: no call reached the {}, so its effects can no longer be seen', server, action)
FROM changes JOIN compared USING (run_id) ANTI JOIN kept USING (runtime, server, action) WHERE change = 'uncalled'
UNION ALL
SELECT run_id, 'error', NULL, format(
    '{}: effects of these kinds can no longer be seen in the {}{}: {}; see `analysis effects`',
    server, min(action), if(count(*) > 1, format(' and {} more', count(*) - 1), ''), what
)
FROM changes WHERE change = 'unseen' GROUP BY run_id, server, what
UNION ALL
SELECT run_id, 'notice', NULL, if(
    bool_or(regression), 'if these changes are meant, accept them with `analysis coverage --baseline FILE --update-baseline`',
    format('effects of the baseline that are gone: {}; write it again, so that they cannot come back', count(*))
)
FROM changes
WHERE regression OR (change = 'gone' AND run_id NOT IN (SELECT run_id FROM stored.tests WHERE outcome = 'failed'))
GROUP BY run_id;

-- name: sessions
-- A session stayed silent, lost some calls' spans or ended by itself, an export was rejected, or no test called a surface.
SELECT run_id, if(state = 'silent', 'error', 'warning'), NULL, concat(
    configuration,
    if(state = 'silent', ' was called and stayed silent', format(' sent the spans of {} of {} calls', observed_calls, calls)),
    ': ' || silence
)
FROM sessions WHERE state IN ('silent', 'partial')
UNION
SELECT run_id, 'warning', NULL, configuration || ' ended before the harness stopped it' FROM sessions WHERE died
UNION
SELECT run_id, 'warning', NULL,
    concat(server, ' on ' || nullif(surface, 'default'), ' was not observed: no test called it')
FROM session_totals WHERE state = 'not observed'
UNION
SELECT run_id, 'warning', NULL, format('exports that were rejected, wholly or in part: {}, such as: {}', count(*), min(reason))
FROM stored.rejections SEMI JOIN stored.plans USING (run_id) GROUP BY run_id;

-- name: dispatches
-- A server dispatched an action outside its catalog, only others than the one asked for, or none, or middleware answered.
WITH named AS (
    -- A call that is spelled as its surface takes it asks for no catalog action, so nothing can differ from it.
    SELECT d.*, location, catalog_read, actions.action IS NOT NULL AS asked_in_catalog, alias_of,
        bool_or(d.action = asked) OVER (PARTITION BY d.run_id, call_id) AS ran_asked
    FROM dispatches d
    JOIN stored.configurations USING (run_id, configuration)
    JOIN stored.calls ON (calls.run_id, trace_id) = (d.run_id, call_id)
    LEFT JOIN stored.actions
        ON (actions.run_id, actions.configuration, actions.kind, actions.action) = (d.run_id, d.configuration, d.kind, asked)
)
SELECT run_id, if(bool_and(alias_of IS NOT DISTINCT FROM action), 'notice', 'warning'), min(location),
    format('{}: a call for {} dispatched {}', server, asked, action)
FROM named WHERE asked_in_catalog AND NOT ran_asked GROUP BY run_id, server, asked, action
UNION ALL
SELECT run_id, if(bool_or(outcome IN ('ok', 'bypassed')), 'warning', 'notice'), min(location), format(
    '{} dispatched {}, which is not in its catalog{}', configuration, action,
    if(bool_or(outcome IN ('ok', 'bypassed')), '', '; no such call succeeded')
)
FROM named WHERE catalog_read AND NOT in_catalog
    -- A catalog that counts no methods says nothing of them: a call for a list of tools is not outside it.
    AND (kind <> 'method' OR (run_id, configuration) IN (SELECT (run_id, configuration) FROM stored.actions WHERE kind = 'method'))
GROUP BY run_id, configuration, action
UNION ALL
SELECT run_id, if(bool_or(outcome = 'ok'), 'notice', 'warning'), min(location) FILTER (outcome = 'bypassed'), format(
    '{}: middleware answered {} in place of its handler, in {} of its calls; such a success earns no credit',
    server, action, count(*) FILTER (outcome = 'bypassed')
)
FROM named WHERE in_catalog GROUP BY run_id, server, action HAVING bool_or(outcome = 'bypassed')
UNION ALL
SELECT run_id, 'warning', min(location), format(
    '{}: no span named an action for {} of the calls that succeeded, such as {}; set `dispatch.action` to the attribute that does{}',
    server, count(*), arg_min(action, location),
    if(bool_or(kind = 'route'), ', unless middleware answered before a route was chosen', '')
)
FROM calls SEMI JOIN stored.actions USING (run_id, configuration, kind, action) ANTI JOIN stored.dispatches USING (run_id, call_id)
WHERE role = 'test' AND observed AND outcome = 'ok'
    -- Dispatches are stored as a run ends, so one that was killed has none.
    AND run_id IN (SELECT run_id FROM stored.runs WHERE end_ns IS NOT NULL)
GROUP BY run_id, server;

-- name: rules
-- A rule applied to no call of a complete run, or an exception lets an action go on breaking one.
-- Where the suite declares skips for this runtime, the rule's calls may be those of another.
SELECT run_id, if(run_id IN (SELECT run_id FROM stored.declared_skips JOIN stored.plans USING (run_id, runtime)), 'warning', 'error'),
    location, format('the rule "{}" applied to no call, so it shows nothing; test an action that it is about, or remove it', rule)
FROM stored.rules JOIN runs USING (run_id) ANTI JOIN stored.checks USING (run_id, rule) WHERE complete
UNION ALL
SELECT run_id, 'notice', min(location), format('{}; excepted: {}', min(message), excepted)
FROM stored.checks WHERE verdict = 'excepted' GROUP BY run_id, rule, action, excepted;

-- name: attributes
-- A key which the suite declares never came, or a check rests on one that never did.
-- What the suite accepts as unproven is listed, and so is an acceptance that a complete run did not need.
WITH keys AS (SELECT run_id, key, count(sender) > 0 AS came FROM stored.attribute_keys GROUP BY ALL)
SELECT run_id, 'warning', suite, concat('the suite declares the attribute ', key, ', and no span had it', (
    SELECT '; did you mean ' || min(sent.key) || '?' FROM keys sent
    WHERE sent.run_id = keys.run_id AND sent.came AND damerau_levenshtein(sent.key, keys.key) <= 2
))
FROM keys JOIN stored.plans USING (run_id) WHERE NOT came
UNION
SELECT run_id, 'warning', location,
    format('unproven: expected {}, but its server never sent {}', expected, array_to_string(unproven_keys, ' or '))
FROM checks WHERE verdict = 'passed' AND len(unproven_keys) > 0
UNION
SELECT run_id, if(count(message) > 0, 'notice', 'warning'), location, if(
    count(message) > 0, format('{}; accepted: {}', min(message), unproven),
    format('this has its witness now, so remove `unproven: {}`', unproven)
)
FROM (
    SELECT run_id, location, unproven, message FROM stored.checks WHERE verdict = 'passed'
    UNION ALL
    SELECT run_id, location, unproven, message FROM stored.dispatch_conditions
) JOIN runs USING (run_id)
WHERE unproven IS NOT NULL GROUP BY run_id, location, unproven, complete HAVING complete OR count(message) > 0;
