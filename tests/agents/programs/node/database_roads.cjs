// The roads through database drivers. Each pool has one connection, so that requests wait for each other.
const { appendFileSync } = require("node:fs");
const Sqlite = require("better-sqlite3");
const IoRedis = require("ioredis");
const { MongoClient } = require("mongodb");
const mysql2 = require("mysql2");
const pg = require("pg");
const nodeRedis = require("redis");

const host = "127.0.0.1";
const called = (start) => new Promise((resolve, reject) => start((error) => (error ? reject(error) : resolve())));

module.exports = async function connect(ports) {
  const postgres = new pg.Pool({ host, port: ports.postgres, user: "postgres", max: 1 });
  const mysql = mysql2.createPool({ host, port: ports.mariadb, user: "root", database: "test", connectionLimit: 1 });
  const ioredis = new IoRedis({ host, port: ports.redis, lazyConnect: true });
  const pipelining = new IoRedis({ host, port: ports.redis, enableAutoPipelining: true });
  const redis = await nodeRedis.createClient({ socket: { host, port: ports.redis } }).connect();
  const redisPool = await nodeRedis.createClientPool({ socket: { host, port: ports.redis } }, { maximum: 1 }).connect();
  const mongo = (await MongoClient.connect(`mongodb://${host}:${ports.mongodb}/?maxPoolSize=1`)).db("shop");
  const sqlite = new Sqlite("shop.db", { nativeBinding: process.env.SQLITE_ADDON });

  const create = "CREATE TABLE IF NOT EXISTS teas (name text)";
  await postgres.query(create);
  await mysql.promise().query(create);
  sqlite.exec(create);
  const insert = sqlite.prepare("INSERT INTO teas VALUES (?)");

  /** Writes a file from the callback of a statement, which must then be in the statement's trace. */
  const thenWriting = (mark, done) => (error) => done(error || appendFileSync(mark, "."));

  return {
    async pg() {
      await postgres.query("INSERT INTO teas VALUES ($1)", ["secret"]);
      const client = await postgres.connect();
      await client.query({ name: "all", text: "SELECT * FROM teas" });
      await called((done) => client.query(new pg.Query("DELETE FROM teas")).on("end", () => done()));
      client.release();
    },
    pgFailure: () => postgres.query("UPDATE absent SET a = 1").catch((error) => error.code),
    async mysqlNamesAndCode() {
      await mysql.promise().query("SELECT ?, ? FROM ??", ["secret", mysql2.raw("last_insert_id()"), "teas"]);
      await mysql.promise().query("SELECT ?", [mysql2.raw("NEXT VALUE FOR ids")]).catch(() => {});
    },
    async mysql() {
      await mysql.promise().query("INSERT INTO teas VALUES (?)", ["secret"]);
      await mysql.promise().execute("SELECT * FROM teas WHERE name = ?", ["secret"]);
      await called((done) => mysql.query("DELETE FROM teas").on("end", done));
    },
    async ioredis() {
      await ioredis.set("tea:1", "secret");
      await ioredis.multi().get("tea:1").del("old", "older").exec();
    },
    async redis() {
      await redis.hSet("pot:1", "tea", "secret");
      await redis.multi().get("tea:1").del("old").exec();
    },
    async mongodb() {
      await mongo.collection("teas").insertOne({ name: "secret" });
      await mongo.collection("teas").findOne({ name: "secret" });
    },
    async aggregate() {
      await mongo.collection("teas").countDocuments({ name: "secret" });
      await mongo
        .collection("teas")
        .aggregate([{ $out: "copies" }])
        .toArray();
    },
    sqliteToWal: () => sqlite.pragma("journal_mode = WAL"),
    sqliteInWal: () => sqlite.pragma("journal_mode = WAL"),
    sqlite() {
      sqlite.transaction(() => insert.run("secret"))();
      sqlite.prepare("SELECT * FROM teas").all();
      sqlite.exec("DELETE FROM teas");
      sqlite.exec("");
      new Sqlite("new.db", { nativeBinding: process.env.SQLITE_ADDON }).close();
    },

    sharedPg: (mark) => called((done) => postgres.query(`SELECT pg_sleep(0.01) -- ${mark}`, thenWriting(mark, done))),
    sharedMysql: (mark) => called((done) => mysql.execute(`SELECT SLEEP(0.01) -- ${mark}`, thenWriting(mark, done))),
    sharedIoredis: (mark) => called((done) => pipelining.get(mark, thenWriting(mark, done))),
    sharedRedis: (mark) => redisPool.get(mark).then(() => appendFileSync(mark, ".")),
    sharedMongodb: (mark) =>
      mongo
        .collection(mark)
        .findOne()
        .then(() => appendFileSync(mark, ".")),
  };
};
