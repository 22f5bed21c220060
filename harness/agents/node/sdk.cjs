// Follows the spans of the program's OpenTelemetry SDK. It makes its entry spans say what was watched, and sends a copy
// of those that the SDK never will: the spans that are open or undelivered when the process ends, or end after it has
// shut down.
"use strict";

const { SPAN_KEY, active, withSpan } = require("./context.cjs");
const { Entry, entryOf, ofOwnSpans } = require("./entries.cjs");
const exits = require("./exits.cjs");
const { followProcessor, takeHeldSpans } = require("./held_spans.cjs");
const { resourceText, spanText } = require("./otlp.cjs");
const { KINDS, Span, UNFINISHED, isEntry, microseconds, placeOwnSpan } = require("./spans.cjs");
const { noteOwnClientSpan } = require("./own_clients.cjs");
const { FAMILIES, attempt, replace } = require("./witness.cjs");

const BLAME = { library: "the program's provider", families: FAMILIES };
const resources = new WeakMap();

function adapt(provider) {
  if (typeof provider?.shutdown !== "function" || typeof provider.getTracer !== "function") return;
  exits.watchSigterm();
  exits.sendHeld = () => attempt(BLAME, () => takeHeldSpans().forEach((span) => sendCopy(span)));
  const followed = new WeakSet();
  replace(provider, "getTracer", (getTracer) => {
    return function (...args) {
      const tracer = getTracer.apply(this, args);
      if (!followed.has(tracer)) followTracer(tracer);
      followed.add(tracer);
      return tracer;
    };
  });
  replace(provider, "shutdown", (shutdown) => {
    return function (...args) {
      exits.isProviderStopped = true;
      return shutdown.apply(this, args);
    };
  });
}

function followTracer(tracer) {
  replace(tracer, "startSpan", (startSpan) => {
    return function (name, options, context = active()) {
      const kind = options?.kind ?? KINDS.internal;
      const { parent, replaced } = placeOwnSpan(options, context);
      const isReparented = parent !== context.getValue(SPAN_KEY);

      const span = startSpan.call(this, name, options, isReparented ? withSpan(parent, context) : context);
      const isOfTheSdk = Array.isArray(span.startTime);
      if (!isOfTheSdk || !span.isRecording() || !(span.spanContext().traceFlags & 1)) return span;
      if (parent instanceof Span) parent.hasChildren = true;
      replaced?.giveWayTo(span);
      if (kind === KINDS.client) {
        if (!options.startTime) sharpenStart(span);
        noteOwnClientSpan(span);
        // Two spans are one effect only within one service.
        if (entryOf(parent)) entryOf(parent).resource ??= resourceOf(span);
      }
      follow(span, isEntry(kind, parent) ? newEntry(span) : entryOf(parent));
      return span;
    };
  });
}

const asHrTime = (micros) => [Math.floor(micros / 1e6), (micros % 1e6) * 1000];

/**
 * The SDK rounds a start down to the millisecond, and counts the end from there. Two spans are taken for one effect if
 * they overlap, and that shift would part a quick effect's spans, or join those of two effects.
 */
function sharpenStart(span) {
  if (span._performanceStartTime) span.startTime = asHrTime(microseconds(span._performanceStartTime));
}

function newEntry(span) {
  const entry = new Entry(span);
  entry.resource = resourceOf(span);
  return entry;
}

function follow(span, entry) {
  const isOutermost = entry?.span === span;
  const end = span.end;
  let hasEnded = false;
  let endTime; // Set while the span, which the program has ended, waits for its effects to be delivered.
  ofOwnSpans.set(span, entry);

  exits.open.set(span, () => {
    exits.open.delete(span);
    if (hasEnded) return sendCopy(span, endTime);
    hasEnded = true; // The receiver must not get two different spans with this id.
    return sendCopy(span, microseconds(), { ...(isOutermost && entry.close()), [UNFINISHED]: true });
  });

  function finish(time) {
    if (!exits.open.delete(span)) return;
    attempt(BLAME, followProcessor, span._spanProcessor);
    end.call(span, time);
    if (exits.isProviderStopped) sendCopy(span);
  }

  function value(time) {
    if (hasEnded) return;
    hasEnded = true;
    if (isOutermost) span.setAttributes(entry.close());
    if (!isOutermost || (!entry.hasSent && entry.runningEffects.size === 0)) return finish(time);
    // The provider has a connection of its own, on which the span that vouches for the effects could overtake them.
    endTime = microseconds(time);
    return entry.afterEffects(() => exits.afterDelivery(() => finish(asHrTime(endTime))));
  }
  Object.defineProperty(span, "end", { value, configurable: true, writable: true });
}

function resourceOf({ resource }) {
  if (resources.has(resource)) return resources.get(resource);
  const json = resourceText(resource.attributes);
  if (!resource.asyncAttributesPending) resources.set(resource, json);
  return json;
}

/**
 * Reads the fields of the SDK's span, of which versions 1 and 2 name the parent and the scope differently. With no
 * `endTime` it keeps the span's own times to the nanosecond, by which the receiver knows a copy of one that it has.
 */
function sendCopy(span, endTime, more) {
  const { name, version } = span.instrumentationScope ?? span.instrumentationLibrary;
  const copy = spanText({
    ids: span.spanContext(),
    parent: { spanContext: () => span.parentSpanContext ?? { spanId: span.parentSpanId } },
    name: span.name,
    kind: span.kind,
    startTime: span.startTime,
    endTime: endTime ? Math.max(microseconds(span.startTime) + 1, endTime) : span.endTime, // Its clock may be ahead.
    attributes: { ...span.attributes, ...more },
    status: span.status,
    events: span.events.map((event) => ({ ...event, time: microseconds(event.time) })),
    links: span.links,
  });
  exits.send(copy, { name, version }, resourceOf(span));
}

module.exports = { adapt };
