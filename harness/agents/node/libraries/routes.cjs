// Tells the span of a request which route of Express, Fastify or Koa took it, and whether its handler ran or raised.
"use strict";

const { currentExchange, exchangeOf } = require("../builtins/http_server.cjs");
const { observe } = require("../witness.cjs");

const OF_FIXED_DEPTH = /^(\/[^/*?+(){},\\]+)+\/?$/; // A mount of another pattern is given as it is in the URL.

/** An error on its way to the error handlers. One that comes after the answer has begun did not decide that answer. */
function noteError(response) {
  const exchange = exchangeOf(response);
  if (exchange?.route && !response.headersSent) exchange.hasRaised = true;
}

/** Express keeps only the part of the URL that a mount matched, so each layer's pattern is noted as it is made. */
function express(module, blame) {
  const patterns = new WeakMap();
  const Layer = module.exports;
  module.exports = new Proxy(Layer, {
    apply: (_, __, args) => new module.exports(...args),
    construct(_, args) {
      const layer = new Layer(...args);
      patterns.set(layer, String(args[0]));
      return layer;
    },
  });

  const isCamelCase = "handleRequest" in Layer.prototype;
  const [handle, handleError] = isCamelCase ? ["handleRequest", "handleError"] : ["handle_request", "handle_error"];
  observe(blame, Layer.prototype, handleError, (_, [, , response]) => noteError(response));
  observe(blame, Layer.prototype, handle, (layer, [request]) => {
    const pattern = patterns.get(layer);
    const exchange = exchangeOf(request);
    if (!exchange) return;
    exchange.wasBypassed ??= () => wasBypassed(request, exchange.steps ?? [], patterns);
    const isOfARoute = "method" in layer;
    if (isOfARoute) {
      (exchange.steps ??= []).push(layer);
      exchange.hasRaised = false; // Middleware has recovered from any earlier error.
    }
    if (!layer.route && pattern === "/") return;
    const mounts = (exchange.mounts ??= new Map()); // The pattern behind each `baseUrl` that the request has had.
    const base = request.baseUrl ?? "";
    if (layer.route) {
      const isWholeUrl = request.url === request.originalUrl; // A program may put it back beneath a mount.
      const mount = isWholeUrl ? "" : (mounts.get(base) ?? base);
      exchange.route = mount && pattern === "/" ? mount : mount + pattern;
      return;
    }
    if (!OF_FIXED_DEPTH.test(pattern)) return;
    const own = pattern.replace(/\/$/, "");
    const depth = own.split("/").length - 1;
    const outer = base.split("/").slice(0, -depth).join("/");
    mounts.set(base, (mounts.get(outer) ?? outer) + own);
  });
}

/**
 * Middleware that answers before any route is chosen leaves the span with no route, and so with no credit. The root is
 * the exception, since an empty route is taken for it.
 */
function wasBypassed({ app, method, originalUrl, route }, steps, patterns) {
  if (route) {
    const handler = handlerOf(route, method);
    return handler !== undefined && !steps.includes(handler);
  }
  const hasRoot = (router) =>
    router?.stack?.some?.(
      (layer) => patterns.get(layer) === "/" && (layer.route ? handlerOf(layer.route, method) : hasRoot(layer.handle)),
    );
  return /^\/(\?|$)/.test(originalUrl) && hasRoot(app?.lazyrouter ? app._router : app?.router);
}

/** The route's last function for the method, or else for all methods. One with four parameters takes errors. */
function handlerOf(route, method) {
  const steps = route.stack?.filter((layer) => layer.handle.length < 4) ?? [];
  const last = (name) => steps.findLast((layer) => layer.method === name);
  return last(method.toLowerCase()) ?? (method === "HEAD" ? last("get") : undefined) ?? last(undefined);
}

/** Fastify's router finds the route before any of the program's hooks can answer. */
function fastify({ exports: Router }, blame) {
  const followed = new WeakSet();
  const handling = (_, [request]) => {
    const exchange = exchangeOf(request?.raw);
    if (exchange) exchange.wasBypassed = () => false;
  };
  observe(blame, Router.prototype, "find", () => (_, found) => {
    const exchange = currentExchange();
    const route = found?.store;
    if (!exchange || exchange.route || !route?.config?.url) return;
    exchange.route = route.config.url;
    // A plugin for CORS answers OPTIONS in a hook by design, for a route that it adds only to be reached.
    if (exchange.method === "OPTIONS" || typeof route.handler !== "function") return;
    if (!followed.has(route)) observe(blame, route, "handler", handling);
    followed.add(route);
    exchange.wasBypassed = () => true;
  });
}

function fastifyErrors({ exports }, blame) {
  observe(blame, exports, "handleError", (_, [reply]) => noteError(reply.raw));
}

function koa({ exports: Application }, blame) {
  observe(blame, Application.prototype, "createContext", (_, [request]) => (__, context) => {
    const exchange = exchangeOf(request);
    if (exchange) exchange.route = () => context._matchedRoute;
  });
}

module.exports = { express, fastify, fastifyErrors, koa };
