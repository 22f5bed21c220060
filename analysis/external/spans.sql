-- Each span of the traces that hold a test or a dispatch, with what the dispatch rule says of it.
WITH judged AS (
    SELECT trace_id, span_id, parent_span_id, name, kind, status, status_message, start_ns, end_ns, sender, service,
        (attributes ->> '/test.case.name') AS test, (attributes ->> '/test.suite.name') AS suite,
        (attributes ->> '/test.case.result.status') AS result,
        ({0}) AS said, ({1}) AS previewed, ({2}) AS refused, ({3}) AS error, ({4}) AS bypassed,
        -- The request of a server span, by the conventions' keys or their older ones.
        CASE WHEN kind = 'server' THEN [
            coalesce(attributes ->> '/http.request.method', attributes ->> '/http.method', ''),
            coalesce(attributes ->> '/url.path', attributes ->> '/http.target', attributes ->> '/http.url', attributes ->> '/http.route', ''),
            coalesce(attributes ->> '/http.response.status_code', attributes ->> '/http.status_code', ''),
            coalesce(attributes ->> '/http.response.header.location/0', attributes ->> '/http.response.header.location', '')
        ] END AS exchange
    FROM (SELECT *{absent} FROM spans WHERE run_id = {run})
)
FROM judged WHERE trace_id IN (SELECT trace_id FROM judged WHERE said IS NOT NULL OR test IS NOT NULL)
ORDER BY trace_id, start_ns, span_id
