// Usage: refusals.cjs PORT. A request for /CLIENT/WAY makes writes of which the server refuses some.
const http = require("node:http");
const Ioredis = require("ioredis");
const { MongoClient } = require("mongodb");
const { createClient } = require("redis");

const host = "127.0.0.1";
const ports = JSON.parse(process.env.PEERS);
const ignore = () => {};

async function mongodb(way) {
  const client = await MongoClient.connect(`mongodb://${host}:${ports.mongodb}/?directConnection=true`);
  const cups = client.db("shop").collection("cups");
  const { insertedId: _id } = await cups.insertOne({});
  if (way === "duplicate") await cups.insertOne({ _id }).catch(ignore);
  if (way === "update") await cups.updateOne({ _id }, { $set: { _id: 1 } }).catch(ignore);
  if (way === "partly") await cups.insertMany([{}, { _id }]).catch(ignore);
  await client.close();
}

/** `send` sends one command, and `multi` gives the client's own kind of transaction. */
async function onRedis(way, send, multi) {
  await send("SET", "word", "QUEUED");
  if (way === "watched") await send("WATCH", "word").then(() => send("SET", "word", "QUEUED"));
  if (way === "discarded" || way === "forgotten") {
    await send("MULTI");
    await send("SET", "tea", "1");
    if (way === "discarded") await send("DISCARD");
  } else {
    await multi().incr("word").set("tea", "1").exec().catch(ignore);
  }
  if (way === "forgotten") return;
  await send("GET", "word");
  await send("SET", "pot", "1");
}

const clients = {
  mongodb,
  async ioredis(way) {
    const client = new Ioredis(ports.redis, host);
    await onRedis(way, client.call.bind(client), () => client.multi());
    client.disconnect();
  },
  async redis(way) {
    const client = await createClient({ socket: { host, port: ports.redis } }).connect();
    const send = (...words) => client.sendCommand(words);
    await onRedis(way, send, () => client.multi());
    client.destroy();
  },
};

http
  .createServer(async (request, response) => {
    const [, client, way] = request.url.split("/");
    await clients[client](way);
    response.end("null");
  })
  .listen(Number(process.argv[2]), host);
