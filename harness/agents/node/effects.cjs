// Starts and ends the spans of effects. They always go through the agent's exporter, whoever made their parent.
"use strict";

const { sep } = require("node:path");
const { currentSpan } = require("./context.cjs");
const { listeners } = require("./witness.cjs");

const FRAMES = 14;
const DEPENDENCIES = `${sep}node_modules${sep}`;

let spans; // Loaded with the first effect, which many processes never have.
const scopes = {};

const keepFrames = (_, frames) => frames;

/** The stack above the agent's own frames, innermost first. */
function callers() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder = {};
  try {
    Error.prepareStackTrace = keepFrames;
    Error.stackTraceLimit = FRAMES;
    Error.captureStackTrace(holder, callers);
    return holder.stack.filter((frame) => frame.getFileName()?.startsWith(__dirname) === false);
  } catch {
    return []; // The program has frozen Error.
  } finally {
    Reflect.set(Error, "prepareStackTrace", prepareStackTrace);
    Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
  }
}

/** The package that the program itself is, if it is an installed one, as `node_modules/NAME/`. */
let ownPackage;

function isProgramsOwn(file) {
  if (file.startsWith("node:")) return false;
  const start = file.lastIndexOf(DEPENDENCIES);
  if (start < 0) return true;
  ownPackage ??= findOwnPackage();
  return ownPackage !== "" && file.startsWith(ownPackage, start);
}

function findOwnPackage() {
  try {
    const main = require("node:fs").realpathSync(process.argv[1]);
    return /[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+[\\/](?!.*node_modules)/.exec(main)?.[0] ?? "";
  } catch {
    return "";
  }
}

/** The `code.*` attributes of the innermost frame that is the program's own, if one is near. */
function callSite(frames = callers()) {
  const frame = frames.find((each) => isProgramsOwn(each.getFileName()));
  if (!frame) return undefined;
  const file = frame.getFileName();
  return {
    "code.file.path": file.startsWith("file:") ? require("node:url").fileURLToPath(file) : file,
    "code.line.number": frame.getLineNumber(),
    "code.function.name": frame.getFunctionName() ?? undefined,
  };
}

/**
 * Starts a client span. `layer` names the hook, by which an effect that two hooks report is counted once.
 * `origin` has the `parent` and the call `site`, where those are not the current ones.
 */
function startEffect(layer, name, attributes, origin = originHere()) {
  listeners.onEffect?.();
  spans ??= require("./spans.cjs");
  const scope = (scopes[layer] ??= { name: `span_harness_agent.${layer}` });
  const span = new spans.Span(name, spans.KINDS.client, Object.assign(attributes, origin.site), origin.parent, scope);
  span.ids.traceFlags = 1; // An effect is evidence, even beneath a span that was not sampled.
  if (span.harnessEntry?.isOpen) span.harnessEntry.runningEffects.add(span);
  return span;
}

const originHere = () => ({ parent: currentSpan(), site: callSite() });

/** Gives a span the status `error`. An error's message is left out, as it may quote a value. */
function failEffect(span, error) {
  spans ??= require("./spans.cjs");
  span.setAttribute("error.type", String(error.code ?? error.name ?? error)).setStatus({ code: spans.ERROR });
}

function endEffect(span, error) {
  if (!span?.isRecording()) return;
  if (error) failEffect(span, error);
  span.end();
}

/** Gives `end` the outcome of a promise. The one that it returns is rejected alike, so no rejection is hidden. */
function endWith(span, promise, end = endEffect) {
  return promise.then(
    (value) => {
      end(span, undefined, value);
      return value;
    },
    (error) => {
      end(span, error);
      throw error;
    },
  );
}

/** Gives an `after` for `observe` that ends a span with the method, or with the promise that it returns. */
function endAfter(span, end = endEffect) {
  return (error, result) => (typeof result?.then === "function" ? endWith(span, result, end) : end(span, error));
}

/** Starts the span of an SQL statement. `server` has the `host`, `port` and `database`. */
function startStatement(layer, system, statement, server, origin) {
  const attributes = {
    "db.system.name": system,
    "db.query.text": statement?.trim?.() === "" ? ";" : statement, // An empty text would pass for a hidden one.
    "db.namespace": server.database,
    "server.address": server.host,
    "server.port": server.port,
  };
  const verb = /^\s*([a-z]+)/i.exec(statement ?? "")?.[1].toUpperCase();
  return startEffect(layer, verb ?? system, attributes, origin);
}

module.exports = {
  callSite,
  callers,
  endAfter,
  endEffect,
  endWith,
  failEffect,
  originHere,
  startEffect,
  startStatement,
};
