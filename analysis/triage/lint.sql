-- Faults in the telemetry of one run. $old and $new list the keys that the conventions renamed.
WITH own AS (
    SELECT service, name, kind, trace_id FROM spans WHERE run_id = $run
), patterns AS (
    SELECT service, kind, name, pattern, count(*) AS uses FROM own JOIN name_patterns USING (name) GROUP BY ALL
), keys AS (
    SELECT service, unnest(json_keys(attributes)) AS key FROM spans
    WHERE run_id = $run AND EXISTS (FROM stored.attribute_keys WHERE list_contains($old, key) AND sender IS NOT NULL)
)
SELECT 'missing-service' AS rule, service, min(name) AS subject, count(*) AS spans,
    'set OTEL_SERVICE_NAME, or service.name on the resource' AS advice
FROM own WHERE coalesce(service, '') = '' OR starts_with(service, 'unknown_service') GROUP BY service
UNION ALL
SELECT 'broken-parent', service, pattern, count(*),
    'its parent never came: it was not ended, sampled out or sent elsewhere; see trace ' || min(trace_id)
FROM orphaned_spans JOIN name_patterns USING (name) WHERE run_id = $run GROUP BY service, pattern
UNION ALL
SELECT 'rejected-export', NULL, signal, NULL, 'not stored, wholly or in part: ' || count(*) || ', such as: ' || min(reason)
FROM rejections WHERE run_id = $run GROUP BY signal
UNION ALL
SELECT 'outdated-key', service, key, count(*), 'renamed to ' || successor
FROM keys JOIN (SELECT unnest($old) AS key, unnest($new) AS successor) USING (key) GROUP BY service, key, successor
UNION ALL
SELECT 'unbounded-name', service, pattern, sum(uses),
    count(DISTINCT name) || ' names such as ' || min(name) || '; put the value in an attribute'
FROM patterns GROUP BY service, pattern HAVING count(DISTINCT name) >= 5
UNION ALL
-- Values that are words show only in bulk: names that hardly ever repeat, and that are not those of called actions.
SELECT 'unbounded-name', service, split_part(name, ' ', 1) || ' …', sum(uses),
    count(*) || ' names such as ' || min(name) || '; put the value in an attribute'
FROM patterns WHERE name = pattern AND split_part(name, ' ', -1) NOT IN (SELECT split_part(name, ' ', -1) FROM calls)
GROUP BY service, kind, split_part(name, ' ', 1) HAVING count(*) >= 100 AND sum(uses) < 2 * count(*)
ORDER BY rule, spans DESC, service, subject
