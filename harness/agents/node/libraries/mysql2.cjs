// Gives a span to each statement of `mysql2`, and runs its callbacks in the context of the work that gave them.
"use strict";

const { BEGIN, COMMIT, OTHER, stepsOf } = require("../boundaries.cjs");
const { active, bindCallback, bindEvents, bound } = require("../context.cjs");
const { endEffect, startStatement } = require("../effects.cjs");
const { stockSpanOf } = require("../own_clients.cjs");
const transactions = require("../transactions.cjs");
const { attempt, observe } = require("../witness.cjs");

const IN_TRANSACTION = 1;
const DEADLOCK = 1213;
const ROLLING_BACK = ["ChangeUser", "ResetConnection"];
const USE = /^\s*use\s+`?([^`\s;]+)/i;

/** By connection, the database that a statement has chosen in place of the configured one. */
const databasesInUse = new WeakMap();
/** The statement of the `query` that is running, as it was before the values were written into it. */
let unfilled;
/** The stock instrumentation's span for the statement that is being given to a connection. */
let stockSpan;

function forget() {
  unfilled = undefined;
  stockSpan = undefined;
}

function connection({ exports: Connection }, blame) {
  if (!Object.hasOwn(Connection.prototype, "addCommand")) return; // Its base class has been hooked.
  observe(blame, Connection.prototype, "connect", (_, args) => bindCallback(args));
  observe(blame, Connection.prototype, "query", (self, [statement, values]) => {
    const given = typeof values === "function" ? undefined : values;
    const text = statement?.sql ?? statement;
    unfilled = withNamesAndCode(self, text, given ?? statement?.values);
    stockSpan = unfilled === text ? stockSpanOf("mysql2") : undefined; // The stock span has only the marks.
    return forget;
  });
  observe(blame, Connection.prototype, "execute", () => {
    stockSpan = stockSpanOf("mysql2");
    return forget;
  });
  observe(blame, Connection.prototype, "addCommand", (self, [command]) => {
    const [text, stock] = [statementOf(command), stockSpan];
    const server = databasesInUse.has(self) ? { ...self.config, database: databasesInUse.get(self) } : self.config;
    const span = text !== undefined && !stock ? startStatement("mysql2", "mysql", text, server) : undefined;
    follow(self, command, (error, status) => {
      if (ROLLING_BACK.includes(command.constructor.name)) transactions.forget(self);
      if (command.constructor.name === "ChangeUser") databasesInUse.delete(self);
      if (text === undefined) return;
      const used = error ? undefined : USE.exec(text)?.[1];
      if (used) databasesInUse.set(self, used);
      const run = { text, after: stateAfter(error, status), error, readSteps };
      attempt(blame, () => transactions.noteStatement(self, span ?? stock, run));
      endEffect(span, error);
    });
  });
}

/** What is given for `??` is a name, and what has `toSqlString` is code. Both are part of the statement. */
function withNamesAndCode(self, text, values) {
  if (typeof text !== "string" || values == null) return text;
  const given = Array.isArray(values) ? values : [values];
  let position = 0;
  return text.replace(/\?\??/g, (mark) => {
    const value = given[position++];
    if (mark === "??" && value !== undefined) return self.escapeId(value);
    return typeof value?.toSqlString === "function" ? String(value.toSqlString()) : mark;
  });
}

function stateAfter(error, status) {
  if (error?.errno === DEADLOCK) return transactions.IDLE;
  if (error || typeof status !== "number") return transactions.UNKNOWN;
  return status & IN_TRANSACTION ? transactions.OPEN : transactions.IDLE;
}

/** BEGIN commits what is open, and a server may be set to begin anew after each COMMIT or ROLLBACK. */
function readSteps(text) {
  const steps = stepsOf(text);
  if (steps[0] === BEGIN) return [COMMIT, ...steps];
  if (steps.length === 1 && steps[0] !== OTHER) return [...steps, BEGIN];
  return steps;
}

/** The server's status, from a result that has no rows. Older versions of mysql2 keep it nowhere else. */
function statusIn(result) {
  const last = Array.isArray(result) ? result.at(-1) : result;
  return last?.constructor?.name === "ResultSetHeader" ? last.serverStatus : undefined;
}

function statementOf(command) {
  const kind = command.constructor.name;
  if (kind === "Query") return String(unfilled ?? command.sql);
  return kind === "Execute" ? String(command.statement?.query ?? command.sql) : undefined;
}

/** Calls `onOutcome(error, status)` once, ahead of the program's callback. */
function follow(self, command, onOutcome) {
  const context = active();
  let status;
  let isOver = false;
  const finish = (error) => {
    if (isOver) return;
    isOver = true;
    onOutcome(error, status);
  };
  const onResult = command.onResult && bound(command.onResult, context);
  const preparedSpan = command.constructor.name === "Prepare" ? stockSpan : undefined; // `execute` goes on from it.
  if (onResult) {
    command.onResult = function (...outcome) {
      status ??= statusIn(outcome[1]);
      finish(outcome[0]);
      const outer = stockSpan; // A statement that was prepared before is answered while `execute` is still running.
      stockSpan = outcome[0] ? undefined : preparedSpan;
      try {
        return onResult.apply(this, outcome);
      } finally {
        forget();
        stockSpan = outer;
      }
    };
  }
  bindEvents(
    command,
    () => context,
    (event, value) => {
      if (event === "result") status = statusIn(value);
      if (event === "end") status = self.serverStatus ?? status; // By the callback, it may be a later statement's.
      if (event === "error") finish(value);
      if (event === "end" && !onResult) finish();
    },
  );
}

/** A pool calls a waiting callback from the work that gave a connection back. */
function pool({ exports: Pool }, blame) {
  if (!Object.hasOwn(Pool.prototype, "getConnection")) return;
  observe(blame, Pool.prototype, "getConnection", (_, args) => bindCallback(args));
}

module.exports = { connection, pool };
