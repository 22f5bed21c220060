// Hooks the requests that come in and go out over HTTP. The code for each is loaded with its first request.
"use strict";

const { channel } = require("node:diagnostics_channel");
const { within } = require("../context.cjs");
const { FAMILIES, attempt, observe, replace } = require("../witness.cjs");

const BLAME = { library: "node:http", families: ["http"] };
const SERVING = { library: "an HTTP server", families: FAMILIES };
const REQUEST_EVENTS = ["request", "checkContinue", "checkExpectation", "stream"];

/** Early versions of Node forget a channel that nothing refers to. */
const undiciChannels = {
  created: channel("undici:request:create"),
  sent: channel("undici:client:sendHeaders"),
  answered: channel("undici:request:headers"),
  failed: channel("undici:request:error"),
};

let server, client;
const serving = (_, args) => (server ??= require("./http_server.cjs")).serving(...args);
const clientHooks = () => (client ??= require("./http_client.cjs"));

function watchServers() {
  const { Server } = require("node:net");
  // The servers of http, https and http2 all inherit this.
  replace(Server.prototype, "emit", () => {
    return function (...args) {
      const { emit } = Object.getPrototypeOf(Server.prototype); // The `domain` module replaces it.
      const context = REQUEST_EVENTS.includes(args[0]) && attempt(SERVING, serving, this, args);
      return context ? within(context, emit, this, args) : emit.apply(this, args);
    };
  });
}

function watchClients() {
  const { Agent, ClientRequest } = require("node:http");
  observe(BLAME, Agent.prototype, "addRequest", (agent, args) => clientHooks().addingRequest(agent, args));
  observe(BLAME, ClientRequest.prototype, "_storeHeader", (request, args) =>
    clientHooks().storingHeader(request, args),
  );
}

function watchUndici() {
  for (const [name, each] of Object.entries(undiciChannels)) {
    each.subscribe((message) => attempt({ ...BLAME, library: "undici" }, clientHooks().undici[name], message));
  }
}

module.exports = { BLAME, undiciChannels, watchClients, watchServers, watchUndici };
