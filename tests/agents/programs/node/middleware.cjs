// Applications whose middleware answers with the status in `X-Answer`. The variant `bare` has no routes.
const [framework, variant, port] = process.argv.slice(2);
const paths = variant === "bare" ? [] : ["/", "/cached", "/plain", "/locked", "/broken"];
const statusAfter = ({ url }) => ({ "/moved": 302, "/failed": 500 })[url] ?? 200;

function raise() {
  throw new Error("the handler failed");
}

function onExpress(express) {
  const answer = (request, response, next) =>
    request.get("x-answer") ? response.status(Number(request.get("x-answer"))).end() : next();
  const handler = (request, response) => response.send("handler");
  const onError = (error, request, response, next) => next(error);
  const router = express.Router();
  for (const path of paths) router.get(path, answer, handler, onError);
  router
    .route("/fallback")
    .get(handler)
    .all((request, response) => response.sendStatus(405));
  router.get("/raised", raise).get("/moved", raise).get("/failed", raise);
  router.get("/passed", (request, response, next) => setImmediate(next, new Error()));
  router.get("/skipped", (request, response, next) => next("route")).get("/skipped", handler);
  router.get("/recovered", raise, (error, request, response, next) => next(), handler);
  router.get("/late", (request, response) => raise(handler(request, response)));
  router.param("id", answer).get("/param/:id", handler);
  express()
    .use((request, response, next) => (request.path === "/" ? answer(request, response, next) : next()))
    .use(router)
    .use((error, request, response, next) => response.headersSent || response.status(statusAfter(request)).end())
    .listen(Number(port), "127.0.0.1");
}

function onFastify(fastify) {
  const app = fastify().addHook("onRequest", async ({ headers }, reply) => {
    if (headers["x-answer"]) return reply.code(Number(headers["x-answer"])).send();
  });
  for (const path of paths) app.get(path, async () => "handler");
  app.setErrorHandler((error, request, reply) => reply.code(statusAfter(request)).send());
  for (const path of ["/raised", "/moved", "/failed"]) app.get(path, async () => raise());
  app.get("/passed", (request, reply) => void reply.send(new Error()));
  app.listen({ port: Number(port), host: "127.0.0.1" });
}

(framework === "fastify" ? onFastify : onExpress)(require(framework));
