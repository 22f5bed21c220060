// Marks each statement with its transaction, and says when that transaction has been committed.
// The driver's own state says whether a transaction is open. The text says how one ended, and shows where one ended
// and the next began within a single call.
"use strict";

const { randomUUID } = require("node:crypto");
const { BEGIN, COMMIT, OTHER, ROLLBACK, stepsOf } = require("./boundaries.cjs");
const { startEffect } = require("./effects.cjs");
const { KINDS } = require("./spans.cjs");

const TRANSACTION = "span_harness.transaction";
const COMMITTED = "span_harness.committed";
/** The states of a connection. While it is UNKNOWN, a transaction that has a name goes on, and no other gets one. */
const [IDLE, OPEN, ABORTED, UNKNOWN] = ["idle", "open", "aborted", "unknown"];

/** By connection, the name of its open transaction. */
const names = new WeakMap();

/**
 * Call this once a statement has run, and before its `span` ends. `run` has its `text`, the connection's state `before`
 * and `after` it, any `error`, and any `readSteps` of the dialect's own.
 */
function noteStatement(connection, span, run) {
  if (run.before === IDLE) names.delete(connection);
  if (names.has(connection)) endIfOver(connection, span, run);
  if (!span?.isRecording()) return;
  if ((run.after === OPEN || run.after === ABORTED) && !names.has(connection)) names.set(connection, randomUUID());
  if (names.has(connection)) span.setAttribute(TRANSACTION, names.get(connection));
}

function endIfOver(connection, span, { text, before, after, error, readSteps = stepsOf }) {
  const steps = readSteps(text ?? "");
  const ending = steps.findIndex((step) => step === COMMIT || step === ROLLBACK);
  const rest = ending < 0 ? [] : steps.slice(ending);
  let isOver, isCommitted;
  if (error) {
    // A script may fail after its COMMIT.
    const beganAnother = after === OPEN && ending === 0 && rest.includes(BEGIN);
    isCommitted = rest[0] === COMMIT && rest.includes(OTHER) && (after === IDLE || beganAnother);
    isOver = after === IDLE || isCommitted;
  } else {
    isOver = after === IDLE || rest.includes(BEGIN) || (after === UNKNOWN && ending >= 0);
    isCommitted = rest[0] !== ROLLBACK;
  }
  if (!isOver) return;
  const stayedAborted = before === ABORTED && steps[0] !== OTHER; // Only ROLLBACK TO can save such a transaction.
  if (isCommitted && !stayedAborted) reportCommit(span, names.get(connection));
  names.delete(connection);
}

/** The statement's span has ended already if the driver gave up waiting for the answer. */
function reportCommit(span, name) {
  if (span?.isRecording()) return void span.setAttribute(COMMITTED, name);
  const own = startEffect("transactions", "commit", { [COMMITTED]: name });
  own.kind = KINDS.internal;
  own.end();
}

/** Notes that a connection's transaction was rolled back with no statement. */
const forget = (connection) => names.delete(connection);

module.exports = { ABORTED, IDLE, OPEN, UNKNOWN, forget, noteStatement };
