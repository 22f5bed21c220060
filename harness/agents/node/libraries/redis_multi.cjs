// Follows Redis's MULTI. A command in one is only queued, so its span stays open until EXEC gives its outcome.
"use strict";

const { endEffect } = require("../effects.cjs");
const { IDLE, OPEN, forget, noteStatement } = require("../transactions.cjs");
const { attempt } = require("../witness.cjs");

/** By connection, the spans of the commands that its open MULTI has queued. */
const queues = new WeakMap();

/** Gives the function that ends the span of a command on a connection. Call that in the order of the replies. */
function endingOn(connection, blame) {
  return (span, error, reply) => attempt(blame, () => answered(connection, span, error, reply));
}

function answered(connection, span, error, reply) {
  const queued = queues.get(connection);
  if (queued && span.name !== "EXEC" && String(reply) === "QUEUED") {
    noteStatement(connection, span, { after: OPEN });
    queued.push(span);
    return;
  }
  // A MULTI goes on after a command that it refuses. Any other reply shows that it is over.
  if (queued && (span.name === "EXEC" || !error)) close(connection, span, reply);
  if (span.name === "MULTI" && !error) queues.set(connection, []);
  endEffect(span, error);
}

function close(connection, span, results) {
  const hasRun = span.name === "EXEC" && Array.isArray(results);
  if (hasRun) noteStatement(connection, span, { text: "COMMIT", after: IDLE });
  else forget(connection);
  for (const [index, queued] of queues.get(connection).entries()) {
    if (hasRun) endEffect(queued, results[index] instanceof Error ? results[index] : undefined);
    else endEffect(queued, "discarded");
  }
  queues.delete(connection);
}

module.exports = { endingOn };
