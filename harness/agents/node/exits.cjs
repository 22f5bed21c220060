// Sends the ended and the open spans on each way out of a process: an empty event loop, `process.exit` and signals.
"use strict";

const { setTimeout } = require("node:timers");
const { API } = require("./context.cjs");
const { env } = require("./environment.cjs");
const { replace } = require("./witness.cjs");

const FLUSH_MS = 2000;

const exits = {
  /** For each open span, the function that sends it as unfinished. */
  open: new Map(),
  /** Called with the exit status once the program's own listeners have run. */
  onExit: undefined,
  /** Sends the ended spans that the program's own provider has yet to deliver. */
  sendHeld: undefined,
  isProviderStopped: false,
  afterDelivery: (then) => (exporter ? exporter.afterDelivery(then) : then()),
  send,
  watchExits,
  watchSigterm,
};

let exporter;
let isLeaving = false;
let hasLeft = false;
let isSigtermWatched = false;

/** Sends a span now, or with `patient` together with those that end soon after it. */
function send(span, scope, resource, patient = false) {
  exporter ??= require("./exporter.cjs").exporterFor(env);
  if (!exporter) return;
  exporter.add(span, scope, resource);
  if (hasLeft) exporter.flushSync();
  else if (patient || isLeaving) exporter.postSoon();
  else exporter.post();
}

async function flushOwnProvider() {
  try {
    await globalThis[API]?.trace?.getDelegate?.().forceFlush?.();
  } catch {
    // The provider reports its own failures.
  }
}

/** Sends the open spans, children before their parents. */
function giveUpOpenSpans() {
  for (const giveUp of [...exits.open.values()].reverse()) {
    try {
      giveUp();
    } catch (error) {
      require("./exporter.cjs").warn(`cannot send an open span: ${error}`);
    }
  }
  exits.open.clear();
}

function leave() {
  exits.sendHeld?.();
  giveUpOpenSpans();
  exporter?.flushSync();
}

function exit(status) {
  if (isLeaving) return;
  isLeaving = true;
  exits.onExit?.(Number(status ?? 0));
  leave();
  hasLeft = true;
}

/** A listener for "exit" would run before those that the program adds, and these may have effects. */
function watchExits() {
  replace(process, "emit", (emit) => {
    return function (...args) {
      try {
        return emit.apply(this, args);
      } finally {
        if (args[0] === "exit") exit(process.exitCode ?? args[1]);
      }
    };
  });
  replace(process, "reallyExit", (reallyExit) => {
    return function (status) {
      exit(status);
      return reallyExit.call(this, status);
    };
  });
}

/** Only for a program that serves or traces: a listener would keep SIGTERM from ending one that is in a busy loop. */
function watchSigterm() {
  if (isSigtermWatched) return;
  isSigtermWatched = true;
  process.once("beforeExit", () => exits.isProviderStopped || flushOwnProvider());

  // A listener often ends the process by removing itself and raising the signal again, which makes no "exit" event.
  const kill = process.kill;
  process.kill = function (pid, signal = "SIGTERM") {
    if (pid === process.pid && signal === "SIGTERM" && process.listenerCount(signal) === 0) leave();
    return kill.call(this, pid, signal);
  };

  // The harness sends this before SIGKILL, to a program that has outlasted SIGTERM.
  process.once("SIGVTALRM", () => {
    leave();
    kill.call(process, process.pid, "SIGVTALRM");
  });

  // First and once, so that a listener which counts the others to decide who ends the process does not see this one.
  process.prependOnceListener("SIGTERM", () => {
    if (process.listenerCount("SIGTERM") > 0) {
      flushOwnProvider();
      exporter?.flushSync();
      return;
    }
    giveUpOpenSpans();
    exporter?.post();
    const die = () => {
      leave();
      kill.call(process, process.pid, "SIGTERM");
    };
    setTimeout(die, FLUSH_MS);
    Promise.all([exporter?.drained(), flushOwnProvider()]).then(die);
  });
}

module.exports = exits;
