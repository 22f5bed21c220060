// Usage: unreachable.cjs PORT. A request for /DRIVER connects to a port at which nothing listens.
const http = require("node:http");
const mysql2 = require("mysql2/promise");
const pg = require("pg");

const host = "127.0.0.1";
const ports = JSON.parse(process.env.PEERS);
const drivers = {
  "/pg": () => new pg.Client({ host, port: ports.postgres }).connect(),
  "/mysql": () => mysql2.createConnection({ host, port: ports.mariadb }),
};

http
  .createServer((request, response) => drivers[request.url]().catch(() => response.end("null")))
  .listen(Number(process.argv[2]), host);
