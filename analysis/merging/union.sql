-- The statements of union.py, which fills in the names in braces.

-- name: parts
-- Each run of the attached files, with the runs that it is made of.
SELECT source, run_id, bool_or(runs.end_ns IS NOT NULL), min(selection), min(runtime), min(plans.shards),
    map(list(coalesce(shard_run_id, run_id)), list(coalesce(joined.shard, plans.shard)))
FROM ({runs}) runs LEFT JOIN ({plans}) plans USING (source, run_id) LEFT JOIN ({shards}) joined USING (source, run_id)
GROUP BY source, run_id;

-- name: runs
-- A joined run lasts from the first start to the last end, and has no end if one of its shards was killed.
SELECT run_id, min(command) AS command, min(start_ns) AS start_ns,
    CASE WHEN count(end_ns) = count(*) THEN max(end_ns) END AS end_ns, bool_or(interrupted) AS interrupted,
    max(exit_status) AS exit_status
FROM ({rows}) GROUP BY run_id;

-- name: plans
-- A run of several shards is no shard itself. Once it has them all, it waits for none.
SELECT * REPLACE (
    CASE WHEN NOT list_contains({joined}, run_id) THEN shard END AS shard,
    CASE WHEN NOT list_contains({whole}, run_id) THEN shards END AS shards
) FROM ({rows});

-- name: shards
-- The shards that were joined before, and those that are joined now.
FROM ({rows})
UNION ALL BY NAME
SELECT run_id, shard, shards, own_run_id AS shard_run_id, start_ns, end_ns
FROM ({plans}) JOIN ({runs}) USING (run_id, own_run_id)
WHERE shard IS NOT NULL AND list_contains({joined}, run_id);
