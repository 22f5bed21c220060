"""A check sees the real port of a Node program's request, and the spans that its provider held as it exited."""

import pytest

from tests.agents.rig import attributes, installed, traceparent
from tests.project import case

REQUESTS = """
const http = require("node:http"), net = require("node:net");
const server = http.createServer((_, response) => response.end()).listen(0, "127.0.0.1", async () => {
  const host = "127.0.0.1", { port } = server.address();
  const ways = {
    plain: {},
    other_port: { headers: { host: `${host}:1` } },
    no_port: { headers: { host } },
    other_host: { headers: { host: "shop.test:1" } },
    listed: { headers: ["Host", `${host}:1`] },
    receiver: { headers: { host: new URL(process.env.OTEL_EXPORTER_OTLP_ENDPOINT).host } },
    own_socket: { port: 1, createConnection: () => net.connect(port, host) },
    agents_port: { port: 1, agent: new http.Agent({ port }) },
  };
  for (const [way, options] of Object.entries(ways)) {
    const request = http.get({ host, port, path: `/${way}`, ...options }, (answer) => answer.resume());
    await new Promise((done) => request.on("close", done));
  }
  console.log(port, ...Object.keys(ways));
  process.exit();
});
"""
EXITING = """
const { OTLPTraceExporter } = require("@opentelemetry/exporter-trace-otlp-proto");
const sdk = require("@opentelemetry/sdk-trace-node");
const way = process.argv[2], exporter = new OTLPTraceExporter();
const inner = new (way === "simple" ? sdk.SimpleSpanProcessor : sdk.BatchSpanProcessor)(exporter);
const wrapper = { inner, onStart() {}, onEnd: (span) => inner.onEnd(span), forceFlush: () => inner.forceFlush() };
new sdk.NodeTracerProvider({ spanProcessors: [way === "wrapped" ? wrapper : inner] }).register();
if (way === "arrived") {
  const send = exporter.export.bind(exporter);
  exporter.export = (spans) => send(spans, () => process.exit());
}
const attributes = { "db.system.name": "postgresql", "db.query.text": "DELETE FROM teas" };
require("@opentelemetry/api").trace.getTracer("shop").startSpan("DELETE", { kind: 2, attributes }).end();
if (way === "arrived") setTimeout(() => {}, 60000);
else process.exit();
"""
WAYS = ("batch", "simple", "wrapped", "arrived")


def test_a_request_has_its_real_port_whatever_its_host_header_says(rig):
    done = rig.run("node", "-e", REQUESTS, TRACEPARENT=traceparent("12" * 16))
    port, *ways = done.stdout.split()

    sent = [attributes(span) for span in rig.spans if span.effect == "http.read"]
    assert {(each["url.full"], each.get("server.port")) for each in sent} == {
        (f"http://127.0.0.1:{port}/{way}", int(port)) for way in ways
    }


@pytest.mark.parametrize("write", ["writeFile('tea', 'x', () => {})", "promises.writeFile('absent/tea', 'x')"])
def test_a_write_that_is_under_way_at_exit_is_an_error(rig, write):
    program = f"fs.writeFileSync('pot', 'x'); fs.{write}; process.exit(0)"
    rig.run("node", "-e", program, TRACEPARENT=traceparent("12" * 16))

    writes = [span for span in rig.spans if span.effect == "file.write"]
    assert sorted((span.effect_target[-3:], span.status == "error") for span in writes) == [
        ("pot", False),
        ("tea", True),
    ]


@pytest.fixture(scope="module")
def ran(new_project):
    project = new_project()
    project.write("exiting.cjs", EXITING)
    (project.folder / "node_modules").symlink_to(installed("node", "node_modules"))
    project.write("harness.yaml", {"servers": {"app": {"protocol": "cli", "command": ["node", "exiting.cjs"]}}})
    checks = {"never": {"never": "writes"}, "one": {"one": {"effect": "db.write"}}}
    cases = [case(f"{name} {way}", {"call": way, "spans": [checks[name]]}) for name in checks for way in WAYS]
    project.write("cases.yaml", {"cases": cases})
    project.run("harness", "run", status=1)
    return project


@pytest.mark.parametrize("way", WAYS)
def test_a_span_that_the_programs_provider_held_at_exit_comes_once(ran, way):
    outcome, message = ran.verdicts()[f"never {way}"]
    assert outcome == "failed"
    assert "found 1" in message
    assert ran.verdicts()[f"one {way}"] == ("passed", None)
    assert ran.sql("SELECT DISTINCT count(*) FROM spans WHERE name = 'DELETE' GROUP BY trace_id") == [(1,)]
