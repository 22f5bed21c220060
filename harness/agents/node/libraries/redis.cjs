// Gives a span to each command of `ioredis` and `redis`. It shows the command and its keys, and no value.
"use strict";

const { bindCallback } = require("../context.cjs");
const { endAfter, endEffect, endWith, originHere, startEffect } = require("../effects.cjs");
const { isReportedByStock } = require("../own_clients.cjs");
const { observe } = require("../witness.cjs");
const { endingOn } = require("./redis_multi.cjs");

const WITHOUT_A_KEY = /^(AUTH|HELLO|ECHO|PING|EVAL|EVAL_RO|MIGRATE)$/;
const OF_KEYS_ALONE = /^(DEL|UNLINK|MGET|EXISTS|RENAME|RENAMENX)$/;

const word = (key) => String(key).replace(/[\s;]/g, "_");

/** An argument that is left out may be a key too. The third is one if any later one is. */
function shown(command, args) {
  if (OF_KEYS_ALONE.test(command)) return args.map(word);
  if (WITHOUT_A_KEY.test(command)) return [];
  return args.slice(0, 3).map((argument, index) => (index === 0 ? word(argument) : "?"));
}

function start(layer, name, args, server, origin) {
  const command = String(name).toUpperCase();
  const attributes = {
    "db.system.name": "redis",
    "db.operation.name": command,
    "db.query.text": [command, ...shown(command, args)].join(" "),
    "server.address": server.path ?? server.host,
    "server.port": server.port,
  };
  return startEffect(layer, command, attributes, origin);
}

/** Where each command of ioredis was made. A pipeline or the offline queue sends it later, from other work. */
const origins = new WeakMap();

function ioredisCommand({ exports }, blame) {
  observe(blame, exports.default.prototype, "initPromise", (command) => {
    if (!origins.has(command)) origins.set(command, originHere());
  });
}

function ioredisClient({ exports }, blame) {
  const seen = new WeakSet();
  observe(blame, exports.default.prototype, "sendCommand", (client, [command]) => {
    const isReported = isReportedByStock("ioredis") || seen.has(command);
    seen.add(command);
    if (isReported) return;
    const span = start("ioredis", command.name, command.args, client.options, origins.get(command));
    const end = endingOn(client, blame);
    const { resolve, reject } = command;
    command.resolve = (value) => {
      end(span, undefined, value);
      return resolve.call(command, value);
    };
    command.reject = (error) => {
      end(span, error);
      return reject.call(command, error);
    };
  });
}

/** The server of each client's queue of commands. */
const servers = new WeakMap();
/** A client keeps its queue private, but passes the question `isPubSubActive` on to it. */
let askedQueue;

function redisClient({ exports }, blame) {
  observe(blame, exports.default.prototype, "connect", (client) => {
    const { host = "localhost", port = 6379, path } = client.options?.socket ?? {};
    Reflect.get(client, "isPubSubActive");
    servers.set(askedQueue, path ? { path } : { host, port });
  });
}

function queue({ exports }, blame) {
  const { prototype } = exports.default;
  const { get } = Object.getOwnPropertyDescriptor(prototype, "isPubSubActive");
  Object.defineProperty(prototype, "isPubSubActive", {
    get() {
      askedQueue = this;
      return get.call(this);
    },
  });
  const startFor = (self, args) => start("redis", args[0], args.slice(1), servers.get(self) ?? {});
  observe(blame, prototype, "addCommand", (self, [args]) => {
    return !isReportedByStock("redis") && endAfter(startFor(self, args), endingOn(self, blame));
  });
  if (!prototype.addBatch) return;
  observe(blame, prototype, "addBatch", (self, [commands]) => {
    const spans = commands.map(({ args }) => startFor(self, args));
    return (error, promises) => {
      if (error) return spans.forEach((span) => endEffect(span, error));
      return promises.map((promise, index) => endWith(spans[index], promise, endingOn(self, blame)));
    };
  });
}

/** A pool runs a waiting task from the work that gave a client back. */
function pool({ exports }, blame) {
  observe(blame, exports.RedisClientPool.prototype, "execute", (_, args) => bindCallback(args));
}

module.exports = { ioredisClient, ioredisCommand, pool, queue, redisClient };
