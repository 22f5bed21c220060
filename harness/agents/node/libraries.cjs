// The libraries that the agent knows, and the one place where it sees them being loaded.
"use strict";

const Module = require("node:module");
const { attempt, withdraw } = require("./witness.cjs");

/**
 * For each package: the files to hook, with the function of libraries/ that is given each one's module; the families
 * that go unseen without it; and the major versions that the hook is right for.
 */
const LIBRARIES = new Map(
  Object.entries({
    "@opentelemetry/api": {
      files: {
        "build/src/context/NoopContextManager.js": "api.contextManager",
        "build/src/propagation/NoopTextMapPropagator.js": "api.propagator",
        "build/src/trace/ProxyTracer.js": "api.tracer",
      },
    },
    express: { files: { "lib/router/layer.js": "routes.express" } },
    router: { files: { "lib/layer.js": "routes.express" } },
    fastify: { files: { "lib/error-handler.js": "routes.fastifyErrors" } },
    "find-my-way": { files: { "index.js": "routes.fastify" } },
    koa: { files: { "lib/application.js": "routes.koa" } },
    undici: { files: { "lib/dispatcher/dispatcher-base.js": "undici.dispatcher" }, families: ["http"] },
    pg: { files: { "lib/client.js": "pg.client" }, families: ["db"], majors: [7, 8] },
    "pg-pool": { files: { "index.js": "pg.pool" }, families: ["db"], majors: [2, 3] },
    mysql2: {
      files: {
        "lib/connection.js": "mysql2.connection",
        "lib/pool.js": "mysql2.pool",
        "lib/base/connection.js": "mysql2.connection",
        "lib/base/pool.js": "mysql2.pool",
      },
      families: ["db"],
      majors: [2, 3],
    },
    ioredis: {
      files: { "built/Command.js": "redis.ioredisCommand", "built/Redis.js": "redis.ioredisClient" },
      families: ["db"],
      majors: [5, 6],
    },
    "@redis/client": {
      files: {
        "dist/lib/client/commands-queue.js": "redis.queue",
        "dist/lib/client/index.js": "redis.redisClient",
        "dist/lib/client/pool.js": "redis.pool",
      },
      families: ["db"],
      majors: [1, 5, 6],
    },
    mongodb: { files: { "lib/cmap/connection.js": "mongodb.connection" }, families: ["db"], majors: [6, 7] },
  }),
);

/** Addons whose effects no hook reaches, by a part of their file's path. A database in the process writes files too. */
const NATIVE = [
  [["db"], /libpq|oracledb|odbc|ibm_db|msnodesql|couchbase/],
  [["db", "file"], /node_sqlite3|libsql|duckdb|query[_-]engine|leveldown|classic-level|rocksdb|lmdb|realm/],
  [["message"], /kafka|zeromq|pulsar/],
  [["http"], /libcurl/],
  [["process"], /node-pty/],
  [["file"], /sharp|nodegit/],
];
const IN_A_PACKAGE = /^(.*\/node_modules\/)((?:@[^/]+\/)?[^/]+)\/(.+)$/;

/** The packages of which a file has been hooked. */
const hooked = new Set();

/** The package that a file is in: its `folder`, its `name` and the file's `path` within. */
function placeOf(file) {
  const match = IN_A_PACKAGE.exec(file.replaceAll("\\", "/"));
  return match ? { folder: match[1] + match[2], name: match[2], path: match[3] } : {};
}

function manifestOf(folder) {
  return JSON.parse(require("node:fs").readFileSync(`${folder}/package.json`, "utf8"));
}

function loaded(module) {
  if (module.filename.endsWith(".node")) return loadedAddon(module);
  const { folder, name, path } = placeOf(module.filename);
  const library = name?.replace(/^express\W?\d$/, "express"); // An alias, by which two versions are installed together.
  const { files, families = [], majors } = LIBRARIES.get(library) ?? {};
  if (!files || !Object.hasOwn(files, path)) return;
  const blame = { library, families };
  attempt(blame, () => {
    const version = majors && manifestOf(folder).version;
    if (majors && !majors.includes(parseInt(version))) throw new Error(`unknown version ${version}`);
    const [file, adapt] = files[path].split(".");
    require(`./libraries/${file}.cjs`)[adapt](module, blame);
    hooked.add(library);
  });
}

function loadedAddon(module) {
  const file = module.filename.replaceAll("\\", "/");
  if (file.endsWith("/better_sqlite3.node")) {
    const blame = { library: "better-sqlite3", families: ["db"] };
    attempt(blame, () => require("./libraries/sqlite.cjs").addon(module, blame));
    return;
  }
  const { name = "", path = file.split("/").pop() } = placeOf(file);
  for (const [families, pattern] of NATIVE) {
    if (pattern.test(`${name}/${path}`)) withdraw({ library: name || path, families }, "native code");
  }
}

/**
 * Node sets `loaded` on a CommonJS module that has run, also for `import`. Seeing that, unlike wrapping `require`,
 * puts no frame in any stack and is not in the way of other hooks.
 */
function watchLibraries() {
  Object.defineProperty(Module.prototype, "loaded", {
    configurable: true,
    get: () => false,
    set(value) {
      if (!value) return;
      Object.defineProperty(this, "loaded", { value, configurable: true, enumerable: true, writable: true });
      if (typeof this.filename === "string") loaded(this);
    },
  });
}

module.exports = { hooked, placeOf, watchLibraries };
