// Knows which ended spans the program's own processors have yet to deliver, and so would lose to `process.exit`.
"use strict";

const { observe } = require("./witness.cjs");

const BLAME = { library: "the program's provider", families: [] };
const SUCCESS = 0;
/** The method that takes a span which is to be exported, past any filter in a subclass's `onEnd`, if there is one. */
const INTAKES = ["_addToBuffer", "_doExport", "onEnd"];

const followed = new WeakSet();
/** For each processor with an exporter, the spans that it has taken and that its exporter has not delivered. */
const held = new Map();

/** Follows a processor, and those to which it hands its spans. */
function followProcessor(processor) {
  if (typeof processor?.onEnd !== "function" || followed.has(processor)) return;
  followed.add(processor);
  if (typeof processor._exporter?.export === "function") followExports(processor);
  else Object.values(processor).flat().forEach(followProcessor);
}

function followExports(processor) {
  held.set(processor, new Set());
  const intake = INTAKES.find((name) => typeof processor[name] === "function");
  observe(BLAME, processor, intake, (_, [span]) => {
    if (span.spanContext().traceFlags & 1) held.get(processor)?.add(span);
  });
  observe(BLAME, processor._exporter, "export", (_, args) => {
    const [spans, done] = args;
    args[1] = (result) => {
      // After a failure, copies of the rest would make a part of a trace look like the whole.
      if (result?.code !== SUCCESS) held.delete(processor);
      for (const span of spans) held.get(processor)?.delete(span);
      return done(result);
    };
  });
}

/** Gives each span once. One that is on its way may yet arrive, and the receiver then counts the two as one. */
function takeHeldSpans() {
  const spans = new Set([...held.values()].flatMap((each) => [...each]));
  for (const each of held.values()) each.clear();
  return spans;
}

module.exports = { followProcessor, takeHeldSpans };
