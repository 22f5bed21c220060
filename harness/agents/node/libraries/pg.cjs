// Gives a span to each statement of `pg`, and runs its callbacks in the context of the work that gave them.
"use strict";

const { active, bindCallback, bound, currentSpan } = require("../context.cjs");
const { callSite, endEffect, startStatement } = require("../effects.cjs");
const { stockSpanOf } = require("../own_clients.cjs");
const { ABORTED, IDLE, OPEN, UNKNOWN, noteStatement } = require("../transactions.cjs");
const { attempt, observe } = require("../witness.cjs");

const STATES = { I: IDLE, T: OPEN, E: ABORTED };
/** By client, the states in the server's `latest` ReadyForQuery and in the `previous` one. */
const states = new WeakMap();

/** Where the program called `pool.query`, while the pool hands that statement to a client. */
let siteOfPoolQuery;

function client({ exports: Client }, blame) {
  const seen = new WeakSet();
  observe(blame, Client.prototype, "connect", (_, args) => bindCallback(args));
  observe(blame, Client.prototype, "end", (_, args) => bindCallback(args));
  // In whichever form `query` is called, it puts an object at the end of the queue and then calls this.
  observe(blame, Client.prototype, "_pulseQueryQueue", (self) => {
    const query = (self._queryQueue ?? self.queryQueue).at(-1);
    if (!query || seen.has(query)) return;
    seen.add(query);
    const given = query.text ?? query.cursor?.text ?? self.connection.parsedStatements[query.name];
    const text = typeof given === "string" ? given : undefined;
    const stock = stockSpanOf("pg");
    const span = stock ? undefined : start(self, text);
    const state = statesOf(self);
    follow(query, (error) => {
      // An error comes ahead of its ReadyForQuery.
      const [before, after] = error ? [state.latest, UNKNOWN] : [state.previous, state.latest];
      attempt(blame, () => noteStatement(self, span ?? stock, { text, before, after, error }));
      endEffect(span, error);
    });
  });
}

function statesOf(self) {
  if (states.has(self)) return states.get(self);
  const state = { previous: IDLE, latest: IDLE };
  states.set(self, state);
  self.connection.prependListener("readyForQuery", (message) => {
    state.previous = state.latest;
    state.latest = STATES[message?.status] ?? UNKNOWN;
  });
  return state;
}

function start(self, text) {
  const origin = { parent: currentSpan(), site: siteOfPoolQuery ?? callSite() };
  siteOfPoolQuery = undefined;
  return startStatement("pg", "postgresql", text, self, origin);
}

/** The connection calls these methods of a query, a cursor or a stream. */
function follow(query, onOutcome) {
  const context = active();
  const last = (method, errorIn) => {
    const original = query[method];
    query[method] = bound(function (...args) {
      onOutcome(errorIn(args));
      return original.apply(this, args);
    }, context);
  };
  last("handleError", (args) => args[0]);
  last("handleReadyForQuery", () => undefined);
  if (query.callback) return;
  for (const method of ["handleDataRow", "handlePortalSuspended", "handleCommandComplete"]) {
    if (query[method]) query[method] = bound(query[method], context);
  }
}

/** A pool calls a waiting callback from the work that gave a client back. */
function pool({ exports: Pool }, blame) {
  let site;
  observe(blame, Pool.prototype, "query", () => {
    site = callSite() ?? {};
    return () => void (site = undefined);
  });
  observe(blame, Pool.prototype, "connect", (_, args) => {
    const [callback, ownSite] = [args[0], site];
    if (typeof callback !== "function") return;
    args[0] = bound(function (...outcome) {
      siteOfPoolQuery = ownSite;
      try {
        return callback.apply(this, outcome);
      } finally {
        siteOfPoolQuery = undefined;
      }
    });
  });
}

module.exports = { client, pool };
