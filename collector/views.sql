-- The views that every file has, beside those of span_parts.sql.

-- A run: one use of a command that records.
CREATE OR REPLACE VIEW runs AS
SELECT
    run_id,  -- Sorts by start time.
    command,  -- The command line that made it.
    make_timestamp(start_ns // 1000) AS start_time,  -- When it began, in UTC.
    (end_ns - start_ns) / 1e6 AS duration_ms,  -- How long it took. NULL if it was killed.
    interrupted,  -- Whether it was stopped or killed before its end.
    exit_status  -- That of the command under `collector exec`. NULL for any other run.
FROM stored.runs;

-- A data point of a metric.
CREATE OR REPLACE VIEW metrics AS
SELECT
    name,  -- The name of the metric.
    description,  -- Its description.
    unit,  -- Its unit.
    type,  -- gauge, sum, histogram, exponential_histogram or summary.
    temporality,  -- delta or cumulative, where it applies.
    monotonic,  -- Whether a sum only grows.
    make_timestamp(nullif(start_ns, 0) // 1000) AS start_time,  -- The start of the period measured, in UTC.
    make_timestamp(time_ns // 1000) AS "time",  -- When it was measured, in UTC.
    value,  -- The value of a gauge or a sum.
    (point ->> 'count')::UBIGINT AS "count",  -- How many values a histogram or a summary holds.
    (point ->> 'sum')::DOUBLE AS "sum",  -- Their sum.
    point::JSON AS point,  -- The whole point, with buckets, quantiles and exemplars.
    attributes::JSON AS attributes,  -- The attributes of the point.
    service,  -- The service.name of the resource.
    resource::JSON AS resource,  -- The attributes of the resource.
    scope_name,  -- The name of the instrumentation scope.
    sender,  -- The endpoint that received it. In a test run, the id of the session.
    run_id  -- The run.
FROM stored.metrics JOIN stored.origins USING (run_id, origin_id)
ORDER BY ALL;

-- An export, or a part of one, that was sent but not stored.
CREATE OR REPLACE VIEW rejections AS
SELECT
    sender,  -- The endpoint that received it. In a test run, the id of the session.
    signal,  -- traces, logs or metrics.
    reason,  -- Why it was not stored.
    make_timestamp(time_ns // 1000) AS "time",  -- When it came, in UTC.
    run_id  -- The run.
FROM stored.rejections;
