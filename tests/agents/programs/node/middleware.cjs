// Applications whose middleware answers with the status in `X-Answer`. The variant `bare` has no routes.
const [framework, variant, port] = process.argv.slice(2);
const paths = variant === "bare" ? [] : ["/", "/cached", "/plain", "/locked", "/broken"];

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
  router.param("id", answer).get("/param/:id", handler);
  express()
    .use((request, response, next) => (request.path === "/" ? answer(request, response, next) : next()))
    .use(router)
    .listen(Number(port), "127.0.0.1");
}

function onFastify(fastify) {
  const app = fastify().addHook("onRequest", async ({ headers }, reply) => {
    if (headers["x-answer"]) return reply.code(Number(headers["x-answer"])).send();
  });
  for (const path of paths) app.get(path, async () => "handler");
  app.listen({ port: Number(port), host: "127.0.0.1" });
}

(framework === "fastify" ? onFastify : onExpress)(require(framework));
