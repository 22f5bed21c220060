-- The statements of absences.py and rule_globs.py, which fill in the names in braces.

-- name: stated
-- The absence checks that held, and the conditions under `dispatch`, on whose absence a success rests.
SELECT server, sql, parameters, expected, if(rule IS NULL, checks.location, calls.location) AS location,
    coalesce(unproven, excepted), call_id, position, test_id, coalesce(watched, ''), coalesce(unwatched, ''),
    coalesce(hidden, ''), rule, checks.action
FROM stored.checks JOIN calls USING (run_id, call_id) WHERE run_id = {run} AND absence AND verdict = 'passed'
UNION ALL
SELECT server, sql, parameters, expected, location, unproven, NULL, position, NULL, '', '', '', NULL, NULL
FROM stored.dispatch_conditions
WHERE run_id = {run} AND server IN (SELECT server FROM calls WHERE run_id = {run} AND observed AND outcome = 'ok')
ORDER BY test_id, location, position, call_id;

-- name: succeeded
-- The tests in which a call to each server succeeded.
SELECT DISTINCT server, test_id FROM calls
WHERE run_id = {run} AND observed AND outcome = 'ok' AND role IN ('test', 'sweep') AND test_id IS NOT NULL;

-- name: checks
-- A check that the suite accepts as unproven keeps its verdict, and gains the message.
UPDATE stored.checks SET message = found.message, reason = found.reason,
    verdict = CASE WHEN unproven IS NOT NULL THEN verdict WHEN excepted IS NOT NULL THEN 'excepted' ELSE 'unproven' END
FROM (
    SELECT unnest(
        from_json({found}, '[{{"call_id": "TEXT", "position": "BIGINT", "message": "TEXT", "reason": "TEXT"}}]'), recursive := true
    )
) found
WHERE run_id = {run} AND checks.call_id = found.call_id AND checks.position = found.position;

-- name: conditions
-- The same, for the conditions under `dispatch`.
UPDATE stored.dispatch_conditions SET message = found.message
FROM (SELECT unnest(from_json({found}, '[{{"server": "TEXT", "position": "BIGINT", "message": "TEXT"}}]'), recursive := true)) found
WHERE run_id = {run} AND dispatch_conditions.server = found.server AND dispatch_conditions.position = found.position;

-- name: tests
-- A test keeps a failure that it has, unless that only says that its known issue seems to be fixed.
UPDATE stored.tests SET outcome = 'failed', message = found.message, failure_class = 'evidence',
    failure_location = found.location, failure_call_id = found.call_id
FROM (
    SELECT unnest(
        from_json({found}, '[{{"test_id": "BIGINT", "message": "TEXT", "location": "TEXT", "call_id": "TEXT"}}]'), recursive := true
    )
) found
WHERE run_id = {run} AND tests.test_id = found.test_id
    AND (outcome = 'passed' OR starts_with(tests.message, 'the known issue is fixed'))
RETURNING test_id, failure_location, message;

-- name: failures
-- The checks of shared fixtures, and the globs of rules, belong to no test.
INSERT INTO stored.failures BY NAME
SELECT {run} AS run_id, {message} AS message, {failure_class} AS failure_class
EXCEPT SELECT run_id, message, failure_class FROM stored.failures;

-- name: globs
SELECT key, owner, "glob", location, servers FROM stored.rule_globs WHERE run_id = {run} ORDER BY ALL;

-- name: ruled_actions
-- Each action that is in a catalog or was called, with how it fared under the rules.
SELECT server, action, coalesce(list(DISTINCT rule) FILTER (rule IS NOT NULL), []),
    coalesce(list(DISTINCT rule) FILTER (state = 'excepted'), []), count(*) FILTER (state IN ('failed', 'skipped')) > 0
FROM (
    SELECT run_id, configuration, action FROM stored.actions
    UNION ALL BY NAME
    SELECT run_id, configuration, action, state FROM credits
    UNION ALL BY NAME
    SELECT run_id, configuration, checks.action, rule, nullif(verdict, 'failed') AS state
    FROM stored.checks JOIN calls USING (run_id, call_id) WHERE rule IS NOT NULL
) JOIN stored.configurations USING (run_id, configuration)
WHERE run_id = {run} AND action IS NOT NULL GROUP BY server, action;

-- name: gaps
-- The servers of which a configuration did not start, and whether any test was skipped or failed.
SELECT
    (
        SELECT coalesce(list(DISTINCT server), []) FROM stored.configurations
        WHERE run_id = {run} AND NOT catalog_read
            AND configuration NOT IN (SELECT configuration FROM stored.sessions WHERE run_id = {run} AND ready_ns IS NOT NULL)
    ),
    EXISTS (FROM stored.tests WHERE run_id = {run} AND outcome <> 'passed');
