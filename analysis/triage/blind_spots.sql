-- Each reason that the comparison of two runs can miss a regression.
WITH sides AS (
    SELECT run_id, interrupted, complete,
        (SELECT list(node_id ORDER BY node_id) FROM tests WHERE tests.run_id = runs.run_id) AS node_ids,
        run_id IN (SELECT run_id FROM tests WHERE outcome IN ('passed', 'failed', 'unjudged')) AS ran_a_test,
        run_id IN (SELECT run_id FROM stored.spans) AS has_spans
    FROM runs WHERE run_id IN ($before, $after)
)
SELECT 'the run ' || this.run_id || CASE
    WHEN this.interrupted THEN ' was interrupted'
    WHEN this.node_ids IS NULL AND other.node_ids IS NOT NULL THEN ' has no tests, and the other has'
    WHEN this.node_ids IS NULL THEN if(this.has_spans, NULL, ' has no spans')
    WHEN NOT this.ran_a_test THEN ' skipped every test'
    -- Two runs that were filtered alike can be compared.
    WHEN NOT this.complete AND this.node_ids IS DISTINCT FROM other.node_ids THEN ' has only some of the tests'
END AS reason
FROM sides this JOIN sides other ON this.run_id <> other.run_id
WHERE reason IS NOT NULL ORDER BY reason
