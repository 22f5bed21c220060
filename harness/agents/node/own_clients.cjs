// Tells when a client span of the program's, or of the stock instrumentation, reports an effect already.
"use strict";

const { currentSpan } = require("./context.cjs");
const { startEffect } = require("./effects.cjs");
const { openEntryOf } = require("./entries.cjs");
const { open } = require("./exits.cjs");
const { KINDS, Span, microseconds } = require("./spans.cjs");

const STATEMENT_KEYS = ["db.query.text", "db.statement"];
const REQUEST_KEYS = ["url.full", "http.url", "rpc.method"];

let latest;

/** Notes a client span that the program's provider has started, until the running code returns. */
function noteOwnClientSpan(span) {
  latest = span;
  queueMicrotask(() => (latest = undefined));
}

/** The span that the stock instrumentation of a library has just started for the call that the agent now sees. */
function stockSpanOf(library) {
  const span = latest;
  const scope = span?.instrumentationScope ?? span?.instrumentationLibrary;
  if (scope?.name !== `@opentelemetry/instrumentation-${library}`) return undefined;
  latest = undefined;
  return relyOn(span, STATEMENT_KEYS) ? span : undefined;
}

const isReportedByStock = (library) => stockSpanOf(library) !== undefined;

/** Whether a `traceparent` names an open span of the program's for the request that carries it. */
function isSentByProgram(traceparent) {
  if (typeof traceparent !== "string") return false;
  const spanId = traceparent.split("-")[2];
  for (const span of open.keys()) {
    if (span.spanContext().spanId === spanId) return relyOn(span, REQUEST_KEYS);
  }
  return false;
}

/** Such a span may end late or never, as for a `Query` of pg. Then a copy is sent as its entry span ends. */
function relyOn(span, keys) {
  if (span.kind !== KINDS.client || !span.isRecording() || !keys.some((key) => key in span.attributes)) return false;
  if (span instanceof Span) {
    openEntryOf(span)?.runningEffects.add(span);
    return true;
  }
  const parent = currentSpan();
  openEntryOf(span)?.copiers.push(() => {
    if (!span.isRecording()) return;
    const copy = startEffect("copy", span.name, { ...span.attributes }, { parent });
    copy.startTime = microseconds(span.startTime);
    copy.giveUp();
  });
  return true;
}

module.exports = { isReportedByStock, isSentByProgram, noteOwnClientSpan, stockSpanOf };
