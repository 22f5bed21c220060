// Gives each request to an HTTP server a SERVER span, unless the program or the stock instrumentation makes one.
"use strict";

const { IncomingMessage, ServerResponse } = require("node:http");
const { ROOT, active, bindEvents, currentSpan, life, remoteSpan, withSpan, within } = require("../context.cjs");
const { openEntryOf } = require("../entries.cjs");
const { ERROR, KINDS, Span } = require("../spans.cjs");
const { FAMILIES, attempt } = require("../witness.cjs");

const BLAME = { library: "an HTTP server", families: FAMILIES };
const SCOPE = { name: "span_harness_agent.http_server" };
const EXCHANGE = Symbol("the request that is being served");

/** By the request and by the response, or by the stream of HTTP/2. */
const exchanges = new WeakMap();

/**
 * One request and its answer. A framework's hook sets `route`, or a function that will know it at the end. It may set
 * `wasBypassed`, which says at the end whether middleware answered, and the handler of the route never ran. It sets
 * `hasRaised` where the handler ended in an error, after which a success is not the handler's. A redirect may be.
 */
class Exchange {
  constructor(method, target, headers, isEncrypted) {
    this.method = method;
    this.route = undefined;
    this.wasBypassed = undefined;
    this.hasRaised = false;
    this.span = spanOfStock();
    this.isAgents = !this.span;
    if (this.isAgents) {
      const attributes = {
        "http.request.method": method,
        "url.path": target?.includes("?") ? target.slice(0, target.indexOf("?")) : target,
        "url.scheme": isEncrypted ? "https" : "http",
      };
      this.span = new Span(method, KINDS.server, attributes, remoteSpan(headers.traceparent) ?? life.span, SCOPE);
      this.span.isProvisional = true;
    }
    openEntryOf(this.span).exchange = this;
    this.context = withSpan(this.span, (this.isAgents ? ROOT : active()).setValue(EXCHANGE, this));
  }

  /** `status` is undefined if the connection closed before the answer. */
  finish(status) {
    const span = this.span.successor ?? this.span;
    if (!span.isRecording()) return;
    const route = typeof this.route === "function" ? this.route() : (this.route ?? routeOfABundle(this.request));
    if (route && !span.attributes["http.route"]) span.setAttribute("http.route", String(route));
    const isMasked = this.hasRaised && status >= 200 && status < 300;
    if (isMasked || this.wasBypassed?.()) span.setAttribute("span_harness.bypassed", true);
    this.wasBypassed = undefined; // It refers to the request.
    if (!span.isProvisional) return;
    if (route) span.updateName(`${this.method} ${route}`);
    span.setAttribute("http.response.status_code", status);
    if (!status || status >= 500) {
      span.setAttribute("error.type", String(status ?? "connection_closed")).setStatus({ code: ERROR });
    }
    span.end();
    this.request = undefined; // Or `exchanges` would keep it until a full collection, though its key is weak.
  }

  /** Takes each event of the response or the stream, after its listeners. */
  seen(event, status) {
    if (event === "finish" || event === "close") attempt(BLAME, () => this.finish(status));
  }
}

/**
 * The events of a request come from its connection, which has no context. One hook for the class costs far less than
 * one for each object, which would leave V8 unable to inline any `emit` in `http`.
 */
function followEvents({ prototype }, seen) {
  const own = Object.hasOwn(prototype, "emit") && prototype.emit;
  const value = function (...args) {
    const emit = own || Object.getPrototypeOf(prototype).emit; // The `domain` module replaces it.
    const exchange = exchanges.get(this);
    if (!exchange) return emit.apply(this, args);
    try {
      return within(exchange.context, emit, this, args);
    } finally {
      seen?.(exchange, this, args[0]);
    }
  };
  Object.defineProperty(prototype, "emit", { value, configurable: true, writable: true });
}

followEvents(IncomingMessage);
followEvents(ServerResponse, (exchange, response, event) =>
  exchange.seen(event, response.headersSent ? response.statusCode : undefined),
);

/** The stock instrumentation's hook is outside the agent's, so its span for a request is current by now. */
function spanOfStock() {
  const { span, exchange } = openEntryOf(currentSpan()) ?? {};
  if (span?.kind !== KINDS.server || exchange) return undefined;
  return ["http.request.method", "http.method"].some((key) => key in span.attributes) ? span : undefined;
}

/** Express leaves this on a request, also where its files are bundled and cannot be hooked. */
function routeOfABundle(request) {
  const path = request?.route?.path;
  return path && `${request.baseUrl ?? ""}${path}`;
}

/** Takes an event of a server. Returns the context for its listeners, if it is a request. */
function serving(event, first, second) {
  if (event === "stream") return second?.[":method"] && servingStream(first, second).context;
  let exchange = exchanges.get(first?.stream ?? first);
  if (!exchange && first instanceof IncomingMessage && second instanceof ServerResponse) {
    exchange = new Exchange(first.method, first.url, first.headers, first.socket?.encrypted);
    exchanges.set(first, exchange).set(second, exchange);
  }
  if (exchange) exchange.request = first;
  return exchange?.context;
}

function servingStream(stream, headers) {
  const exchange = new Exchange(headers[":method"], headers[":path"], headers, headers[":scheme"] === "https");
  exchanges.set(stream, exchange);
  const seen = (event) => exchange.seen(event, stream.sentHeaders?.[":status"]);
  bindEvents(stream, () => exchange.context, seen);
  return exchange;
}

const exchangeOf = (request) => exchanges.get(request?.stream ?? request);
const currentExchange = () => active().getValue(EXCHANGE);

module.exports = { currentExchange, exchangeOf, serving };
