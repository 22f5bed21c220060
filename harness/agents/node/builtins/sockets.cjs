// Gives a `connect` span to the use of a socket that no hooked client explains, once for each entry span and socket.
"use strict";

const { errorMonitor } = require("node:events");
const { ROOT, active, bindEvents, currentSpan } = require("../context.cjs");
const { callSite, callers, endEffect, startEffect } = require("../effects.cjs");
const { openEntryOf } = require("../entries.cjs");
const { isReceiver } = require("../environment.cjs");
const { hooked, placeOf } = require("../libraries.cjs");
const { hasLoaded } = require("../loaded_builtins.cjs");
const { observe, passingGaps } = require("../witness.cjs");

const BLAME = { library: "node:net", families: ["connect", "db", "message", "rpc"] };
const SHARED = { ...BLAME, why: "an unknown client sent on a shared socket meanwhile" };
const DRIVERS = ["pg", "mysql2", "ioredis", "@redis/client", "mongodb"];
const BETWEEN = /^node:(net|tls|_tls_wrap|internal\/tls)|[\\/]@opentelemetry[\\/]/;

const lines = new WeakMap();

/** A way to another program: an outgoing socket, or the pipes of a child. */
class Line {
  constructor(attributes) {
    this.attributes = attributes;
    /** Whether a hooked client reports what is sent. */
    this.isExplained = false;
    /** The entry in which it was opened, and whether that has a span for all that it sends. */
    this.opener = openEntryOf(currentSpan());
    this.lastsForOpener = false;
    /** Its events belong to the work that sent last, as the answers of a pooled connection do. */
    this.context = active();
  }

  sending() {
    if (this.isExplained) return;
    this.context = active();
    const entry = openEntryOf(currentSpan(this.context));
    if (entry !== this.opener || !entry) doubtOthers(entry);
    else if (this.lastsForOpener) return;
    endEffect(this.report("send", entry));
  }

  report(name, entry, frames) {
    if (entry?.reported.has(this)) return undefined;
    entry?.reported.add(this);
    return startEffect("net", name, { ...this.attributes }, { parent: currentSpan(), site: callSite(frames) });
  }
}

/** An unknown client may queue the work of one request, and send it in the context of another. */
function doubtOthers(entry) {
  for (const gaps of passingGaps) {
    if (gaps !== entry?.gaps) gaps.add(SHARED);
  }
}

function follow(socket, line) {
  if (!lines.has(socket)) bindEvents(socket, () => contextOf(lines.get(socket)));
  lines.set(socket, line);
}

/** A hooked client's socket is shared, so nothing that comes from it belongs to the work that happened to open it. */
const contextOf = (line) => (line.isExplained ? ROOT : line.context);

/** For a client that says which sockets are its own, and when it hands one over to the program. */
function explain(socket, isExplained) {
  const line = lines.get(socket);
  if (line) line.isExplained = isExplained;
}

/** The port to which a socket was connected, unless that is of another host, such as a proxy. */
function portOf(socket, host) {
  const { attributes } = lines.get(socket) ?? lines.get(socket._parent) ?? {};
  return attributes?.["server.address"] === host ? attributes["server.port"] : undefined;
}

function addressOf(args) {
  const [first, second] = Array.isArray(args[0]) ? args[0] : args;
  if (typeof first === "object" && first !== null) return first;
  if (typeof first === "string" && Number.isNaN(Number(first))) return { path: first };
  return { port: first, host: typeof second === "string" ? second : undefined };
}

function attributesOf({ path, host, port }, transport = "tcp") {
  if (path) return { "server.address": String(path), "network.transport": "unix" };
  return { "server.address": String(host || "localhost"), "server.port": Number(port), "network.transport": transport };
}

function connecting(socket, args) {
  const address = addressOf(args);
  if (isReceiver(address.host, address.port)) return undefined;
  if (hasLoaded("http2")) require("./http2_client.cjs").install();
  const line = new Line(attributesOf(address));
  follow(socket, line);

  const frames = callers();
  const files = frames.map((frame) => frame.getFileName());
  const opener = files.find((file) => !BETWEEN.test(file)) ?? "";
  const library = placeOf(opener).name;
  line.isExplained = DRIVERS.includes(library) && hooked.has(library);
  const isForARequest = library === "undici" || /^node:(https|_http_|internal\/deps\/undici)/.test(opener);
  const isOfAnHttpAgent = files.includes("node:_http_agent"); // Also of a subclass, such as agentkeepalive.
  if (line.isExplained && line.opener) reportFailure(socket, line, frames);
  if (line.isExplained || isForARequest || isOfAnHttpAgent) return undefined;
  const span = line.report("connect", line.opener, frames);
  return (error) => endEffect(span, error);
}

/** No statement follows if a driver cannot connect, so nothing else would show that it tried. */
function reportFailure(socket, line, frames) {
  const origin = { parent: currentSpan(), site: callSite(frames) };
  const report = (error) => endEffect(startEffect("net", "connect", { ...line.attributes }, origin), error);
  socket.once(errorMonitor, report).once("connect", () => socket.off(errorMonitor, report));
}

function sending(socket) {
  // `_parent` is the socket beneath TLS, and `_httpMessage` the request that `http` is sending.
  const line = lines.get(socket) ?? lines.get(socket._parent);
  if (!line) return;
  if (!lines.has(socket)) follow(socket, line);
  if (socket._httpMessage) line.context = active();
  else line.sending();
}

function sendingDatagram(socket, args) {
  const rest = args.slice(typeof args[2] === "number" ? 3 : 1); // An offset and a length may come before the port.
  let [port, host] = rest.filter((argument) => typeof argument !== "function");
  try {
    ({ port, address: host } = socket.remoteAddress());
  } catch {
    // It is not connected.
  }
  const key = `udp ${host} ${port}`;
  const entry = openEntryOf(currentSpan());
  if (entry?.reported.has(key)) return;
  entry?.reported.add(key);
  endEffect(startEffect("net", "send", attributesOf({ host, port }, "udp")));
}

function watchDatagrams() {
  observe(BLAME, require("node:dgram").Socket.prototype, "send", sendingDatagram);
}

function watchStreams() {
  const { Socket } = require("node:net");
  observe(BLAME, Socket.prototype, "connect", connecting);
  for (const name of ["write", "end"]) {
    observe(BLAME, Socket.prototype, name, (socket, [data]) => {
      if (data && typeof data !== "function") sending(socket);
    });
  }
}

module.exports = { BLAME, Line, explain, follow, portOf, watchDatagrams, watchStreams };
