// Gives a span to each command of `mongodb`. It shows the command, its collection and the names of any stages.
"use strict";

const { endAfter, startEffect } = require("../effects.cjs");
const { isReportedByStock } = require("../own_clients.cjs");
const { IDLE, OPEN, noteStatement } = require("../transactions.cjs");
const { attempt, observe } = require("../witness.cjs");

const HOUSEKEEPING = /^(hello|ismaster|ping|saslStart|saslContinue|authenticate|endSessions)$/i;

function start(self, namespace, command) {
  const [operation] = Object.keys(command);
  const stages = Array.isArray(command.pipeline) ? command.pipeline : undefined;
  const output = stages?.at(-1)?.$out ?? stages?.at(-1)?.$merge;
  const candidates = [output, output?.into, output?.into?.coll, output?.coll, command[operation], command.collection];
  const collection = candidates.find((candidate) => typeof candidate === "string");
  const outline = {
    [operation]: collection ?? "?",
    pipeline: stages?.map((stage) => ({ [Object.keys(stage ?? {})[0]]: "?" })),
    remove: operation === "findAndModify" ? Boolean(command.remove) : undefined,
    upsert: [command, ...(command.updates ?? [])].some((update) => update.upsert) || undefined,
    $db: namespace.db,
  };
  const [, host, port] = /^(.*?)(?::(\d+))?$/.exec(self.address);
  return startEffect("mongodb", collection ? `${operation} ${collection}` : operation, {
    "db.system.name": "mongodb",
    "db.operation.name": operation,
    "db.collection.name": collection,
    "db.query.text": JSON.stringify(outline),
    "db.namespace": output?.db ?? output?.into?.db ?? namespace.db,
    "server.address": host,
    "server.port": port && Number(port),
  });
}

function connection({ exports: { Connection } }, blame) {
  // Up to 6.3 it takes a callback, and its pool loses the context.
  if (Connection.prototype.command.constructor.name !== "AsyncFunction") throw new Error("a version before 6.4");
  observe(blame, Connection.prototype, "command", (self, [namespace, command, options]) => {
    if (isReportedByStock("mongodb") || HOUSEKEEPING.test(Object.keys(command)[0])) return undefined;
    const span = start(self, namespace, command);
    const end = endAfter(span);
    const transaction = options?.session?.transaction; // A session makes a new one for each transaction.
    if (!transaction || command.abortTransaction) return end;
    if (!command.commitTransaction) {
      if (options.session.inTransaction()) noteStatement(transaction, span, { after: OPEN });
      return end;
    }
    const noteCommit = (reply) => {
      attempt(blame, () => noteStatement(transaction, span, { text: "COMMIT", after: IDLE }));
      return reply;
    };
    return (error, promise) => end(error, promise?.then(noteCommit));
  });
}

module.exports = { connection };
