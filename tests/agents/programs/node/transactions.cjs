// Usage: transactions.cjs PORT. A request for /DRIVER?STATEMENT&STATEMENT runs those on a new connection, whether or
// not they fail, and closes it. A statement that starts with `other:` goes to a second connection.
const http = require("node:http");
const Sqlite = require("better-sqlite3");
const { MongoClient } = require("mongodb");
const mysql2 = require("mysql2/promise");
const pg = require("pg");

const host = "127.0.0.1";
const ports = JSON.parse(process.env.PEERS);

async function postgres(options) {
  const client = new pg.Client({ host, port: ports.postgres, user: "postgres", ...options });
  await client.connect();
  return { run: (text) => client.query(text), close: () => client.end() };
}

async function mysql(run) {
  const options = { host, port: ports.mariadb, user: "root", database: "test", multipleStatements: true };
  const connection = await mysql2.createConnection(options);
  return { run: (text) => run(connection, text), close: () => connection.end() };
}

function sqlite(run) {
  const database = new Sqlite("cups.db");
  return { run: (text) => run(database, text), close: () => database.close() };
}

const byEvents = ({ connection }, text) =>
  new Promise((resolve) =>
    connection
      .query(text)
      .on("error", () => {})
      .on("end", resolve),
  );

const drivers = {
  pg: () => postgres(),
  pgPipelined: () => postgres({ pipeline: true }),
  mysql: () => mysql((connection, text) => connection.query(text)),
  mysqlByEvents: () => mysql(byEvents),
  mysqlPrepared: () => mysql((connection, text) => connection[/^INSERT/.test(text) ? "execute" : "query"](text)),
  sqlite: () => sqlite((database, text) => (/^INSERT/.test(text) ? database.prepare(text).run() : database.exec(text))),
  sqliteInAFunction: () =>
    sqlite((database, text) => database.transaction(() => text.split(";").forEach((each) => database.exec(each)))()),
  async mongodb() {
    const client = await MongoClient.connect(`mongodb://${host}:${ports.mongodb}/?directConnection=true`);
    const session = client.startSession();
    const methods = { BEGIN: "startTransaction", COMMIT: "commitTransaction", ROLLBACK: "abortTransaction" };
    const cups = client.db("shop").collection("cups");
    return {
      run: (text) => (methods[text] ? session[methods[text]]() : cups.insertOne({}, { session })),
      close: () => client.close(),
    };
  },
};

http
  .createServer(async (request, response) => {
    const url = new URL(request.url, "http://localhost");
    const connect = drivers[url.pathname.slice(1)];
    const [first, other] = [await connect(), await connect()];
    for (const text of url.searchParams.keys()) {
      try {
        await (text.startsWith("other:") ? other.run(text.slice(6)) : first.run(text));
      } catch {}
    }
    await first.close();
    await other.close();
    response.end("null");
  })
  .listen(Number(process.argv[2]), host);
