// An entry span is the outermost span of a piece of work in this process. As it ends, it says what was watched.
"use strict";

const { clearTimeout, setTimeout } = require("node:timers");
const exits = require("./exits.cjs");
const { hasLoaded } = require("./loaded_builtins.cjs");
const { listeners, passingGaps, testimony, withdraw } = require("./witness.cjs");

/** How long an entry span is held back for the effects that the program did not await. */
const GRACE_MS = 250;

const ofOwnSpans = new WeakMap();

/** What is kept about the work of one entry span. */
class Entry {
  constructor(span) {
    this.span = span;
    this.isOpen = true;
    /** The resource of the program's provider as JSON, if that made the span or a client's beneath it. */
    this.resource = undefined;
    /** The HTTP request that it is for, if any. */
    this.exchange = undefined;
    /** Whether the agent has sent any span of this work. */
    this.hasSent = false;
    this.runningEffects = new Set();
    /** Set while the entry span waits for those. */
    this.stopWaiting = undefined;
    /** Each sends a copy of a client span of the program's provider, if that is still open. */
    this.copiers = [];
    /** The files and sockets that have their span already. */
    this.reported = new Set();
    /** By path, the ended spans of the files that this work made. They wait, since it may delete the files again. */
    this.newFiles = new Map();
    this.gaps = new Set();
    passingGaps.add(this.gaps);
    this.addGapsOfWorkers = listeners.onEntry?.();
  }

  /** Sends the effects that were held back, and gives the entry span's attributes. */
  close() {
    this.isOpen = false;
    for (const sendCopy of this.copiers) sendCopy();
    for (const span of this.newFiles.values()) span.send();
    this.newFiles.clear();
    this.reported.clear();
    passingGaps.delete(this.gaps);
    this.addGapsOfWorkers?.(this.gaps);
    if (hasLoaded("sqlite")) withdraw({ library: "node:sqlite", families: ["db", "file"] }, "native code");
    return testimony(this.gaps);
  }

  /** Calls `then` once the running effects have been sent, so that none comes after the entry span. One may yet fail. */
  afterEffects(then) {
    if (this.runningEffects.size === 0) return void then();
    const timer = setTimeout(() => this.stopWaiting(), GRACE_MS).unref();
    this.stopWaiting = () => {
      if (!exits.open.delete(this)) return;
      clearTimeout(timer);
      for (const effect of this.runningEffects) {
        // The span of a write to a file says all that there is to say. Any other effect may have more work beneath it.
        if ("file.path" in effect.attributes) effect.end();
        else effect.giveUp();
      }
      then();
    };
    exits.open.set(this, () => {
      for (const effect of this.runningEffects) exits.open.get(effect)?.();
      this.stopWaiting();
    });
  }

  /** Told of each span of this work as it stops, which is just before it is sent. */
  noteStopped(span) {
    const wasTheLast = this.runningEffects.delete(span) && this.runningEffects.size === 0;
    if (wasTheLast && this.stopWaiting) queueMicrotask(this.stopWaiting);
  }
}

/** The entry of the work that a span is part of, whichever provider made it. */
const entryOf = (span) => span && (span.harnessEntry ?? ofOwnSpans.get(span));

/** The same, unless that work has ended. */
function openEntryOf(span) {
  const entry = entryOf(span);
  return entry?.isOpen ? entry : undefined;
}

module.exports = { Entry, entryOf, ofOwnSpans, openEntryOf };
