// Gives a span to each request that `http`, `https`, `fetch` or undici sends, and passes it on as `traceparent`.
"use strict";

const { SUPPRESSED, active, bindEvents, traceparentOf } = require("../context.cjs");
const { endEffect, startEffect } = require("../effects.cjs");
const { isSentByProgram } = require("../own_clients.cjs");
const { isReceiver } = require("../environment.cjs");
const { explain, portOf } = require("./sockets.cjs");

const OTLP_PATH = /(\/v1\/(traces|metrics|logs)|Service\/Export)$/;

/** The attributes of a request, without its user and query. There are none for an export of telemetry. */
function describe(method, origin, target) {
  const isWhole = /^https?:\/\//.test(target); // A proxy is given the whole URL.
  const url = isWhole ? target : `${origin}${target.startsWith("/") ? target : "/"}`;
  let parts, server;
  try {
    parts = new URL(url);
    server = isWhole ? new URL(origin) : parts;
  } catch {
    return { "http.request.method": method, "url.full": origin };
  }
  const host = server.hostname.replace(/^\[|]$/g, "");
  const port = Number(server.port || (server.protocol === "https:" ? 443 : 80));
  if (isReceiver(host, port) || (OTLP_PATH.test(parts.pathname) && active().getValue(SUPPRESSED))) return undefined;
  return {
    "http.request.method": method,
    "url.full": parts.origin + parts.pathname,
    "server.address": host,
    "server.port": port,
  };
}

function answered(span, status) {
  span?.setAttribute("http.response.status_code", status);
}

function end(span, error) {
  const status = span?.attributes["http.response.status_code"];
  endEffect(span, error ?? (status >= 400 ? status : undefined));
}

/** Finds a header in a flat list of names and values, or a list of pairs. */
function headerIn(list, name) {
  const flat = list.flat();
  const index = flat.findIndex((item) => typeof item === "string" && item.toLowerCase() === name);
  return index < 0 ? undefined : flat[index + 1];
}

/** A request does not keep its port, and its `Host` header may name any. So each is noted as its agent is given it. */
const ports = new WeakMap();

function addingRequest(agent, [request, options]) {
  if (!options?.socketPath) ports.set(request, agent.options?.port ?? options?.port);
}

const knownPort = (request) => ports.get(request) ?? (request.socket && portOf(request.socket, request.host));

function describeRequest(request) {
  const port = knownPort(request);
  const host = request.host.includes(":") ? `[${request.host}]` : request.host;
  const attributes = describe(request.method, `${request.protocol}//${host}${port ? `:${port}` : ""}`, request.path);
  if (attributes && !port) delete attributes["server.port"];
  return attributes;
}

/** For a request that stored its header before its agent had it, or that has no agent of Node's. */
function learnPort(span, request) {
  if ("server.port" in span.attributes) return;
  const attributes = describeRequest(request);
  if (attributes) span.setAttributes(attributes);
  else span.stop();
}

/** `_storeHeader(firstLine, headers)` runs once for each request, whichever function and agent made it. */
function storingHeader(request, args) {
  const header = (name) => (Array.isArray(args[1]) ? headerIn(args[1], name) : request.getHeader(name));
  const given = header("traceparent");
  if (isSentByProgram(given)) return;
  const attributes = describeRequest(request);
  if (!attributes) return;
  const context = active();
  const span = startEffect("http", request.method, attributes);
  if (!given && span.parent) args[0] += `traceparent: ${traceparentOf(span)}\r\n`;
  // The span ends with the head of the answer, as the program may never read the body.
  bindEvents(
    request,
    () => context,
    (event, value) => {
      if (event === "socket" || event === "error") learnPort(span, request);
      if (event === "response" || event === "upgrade" || event === "connect") answered(span, value.statusCode);
      if (event === "response") bindEvents(value, () => context); // Its socket may have been opened by other work.
      if (event === "error") end(span, value);
      else if (event === "close" || span.attributes["http.response.status_code"]) end(span);
    },
  );
}

const ofUndici = new WeakMap();

/** The headers of undici's request are one text up to version 5, and then a list. */
function withoutTraceparent(headers) {
  if (typeof headers === "string") return headers.replace(/^traceparent: .*\r\n/m, "");
  const index = headers.indexOf("traceparent");
  return [...headers.slice(0, index), ...headers.slice(index + 2)];
}

const undici = {
  created({ request }) {
    const headers = typeof request.headers === "string" ? request.headers.split(/: |\r\n/) : request.headers;
    const given = headerIn(headers, "traceparent");
    const attributes = describe(request.method, String(request.origin).replace(/\/$/, ""), request.path);
    if (!attributes || isSentByProgram(given)) return;
    const span = startEffect("undici", request.method, attributes);
    ofUndici.set(request, span);
    if (given || !span.parent) return;
    request.addHeader("traceparent", traceparentOf(span));
    // The stock instrumentation hears of the request after the agent, which then takes back its header and its span.
    const addHeader = request.addHeader;
    request.addHeader = function (name, value) {
      if (name === "traceparent") {
        this.headers = withoutTraceparent(this.headers);
        if (isSentByProgram(value)) span.stop();
      }
      return addHeader.call(this, name, value);
    };
  },
  sent({ request, socket }) {
    const isHandedOver = Boolean(request.upgrade) || request.method === "CONNECT";
    explain(socket, true);
    if (!isHandedOver) return;
    queueMicrotask(() => explain(socket, false));
    end(ofUndici.get(request));
  },
  answered({ request, response }) {
    if (response.statusCode < 200) return;
    answered(ofUndici.get(request), response.statusCode);
    end(ofUndici.get(request));
  },
  failed: ({ request, error }) => end(ofUndici.get(request), error),
};

module.exports = { addingRequest, answered, describe, end, storingHeader, undici };
