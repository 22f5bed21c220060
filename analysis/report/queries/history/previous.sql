-- The run to compare with: the suite's newest earlier one that was complete, by preference on the same runtime.
SELECT earlier.run_id, earlier.start_time, earlier.runtime
FROM runs earlier, runs this
WHERE this.run_id = $run AND earlier.run_id < this.run_id AND earlier.complete AND earlier.suite = this.suite
ORDER BY earlier.runtime = this.runtime DESC, earlier.run_id DESC
LIMIT 1;
