// Gives a span to each command of `mongodb`. It shows the command, its collection and the names of any stages.
"use strict";

const { endAfter, failEffect, startEffect } = require("../effects.cjs");
const { stockSpanOf } = require("../own_clients.cjs");
const { IDLE, OPEN, noteStatement } = require("../transactions.cjs");
const { attempt, observe } = require("../witness.cjs");

const HOUSEKEEPING = /^(hello|ismaster|ping|saslStart|saslContinue|authenticate|endSessions)$/i;
const WRITES = ["insert", "update", "delete", "bulkWrite"];
const COUNTS = ["n", "nInserted", "nUpserted", "nMatched", "nDeleted"];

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

/** The server refuses a write in a reply that is `ok`. A later driver gives that reply undecoded. */
function isRefusal(reply) {
  if (reply.has && !reply.has("writeErrors") && !reply.has("nErrors")) return false;
  const fields = reply.toObject?.() ?? reply;
  const hasErrors = fields.writeErrors?.length > 0 || Number(fields.nErrors) > 0;
  return hasErrors && !COUNTS.some((name) => Number(fields[name]) > 0);
}

function connection({ exports: { Connection } }, blame) {
  // Up to 6.3 it takes a callback, and its pool loses the context.
  if (Connection.prototype.command.constructor.name !== "AsyncFunction") throw new Error("a version before 6.4");
  observe(blame, Connection.prototype, "command", (self, [namespace, command, options]) => {
    const stock = stockSpanOf("mongodb");
    const [operation] = Object.keys(command);
    if (HOUSEKEEPING.test(operation)) return undefined;
    const span = stock ?? start(self, namespace, command);
    const transaction = options?.session?.transaction; // A session makes a new one for each transaction.
    const isAnEnding = command.commitTransaction || command.abortTransaction;
    const isWithinIt = transaction && !isAnEnding && options.session.inTransaction();
    if (isWithinIt) noteStatement(transaction, span, { after: OPEN });

    const note = (reply) => {
      if (WRITES.includes(operation) && reply && isRefusal(reply)) failEffect(span, "write_error");
      if (transaction && command.commitTransaction) noteStatement(transaction, span, { text: "COMMIT", after: IDLE });
    };
    return (error, promise) => {
      const noted = promise?.then((reply) => {
        attempt(blame, note, reply);
        return reply;
      });
      return stock ? noted : endAfter(span)(error, noted);
    };
  });
}

module.exports = { connection };
