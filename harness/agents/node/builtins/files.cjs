// Gives a span to each file or folder that is made, changed, moved or deleted. The hooks are on the native binding, so
// the functions of `fs` stay as they are, and callbacks, promises, streams and FileHandles all take the same road.
"use strict";

const { constants, existsSync, lstatSync, readdirSync, readlinkSync, realpathSync, writeSync } = require("node:fs");
const { basename, dirname, join, resolve, sep } = require("node:path");
const { setImmediate } = require("node:timers");
const { currentSpan } = require("../context.cjs");
const { callers, endEffect, originHere, startEffect } = require("../effects.cjs");
const { openEntryOf } = require("../entries.cjs");
const exits = require("../exits.cjs");
const { attempt, listeners, nativeBinding, observe } = require("../witness.cjs");

const BLAME = { library: "node:fs", families: ["file"] };
const { O_CREAT, O_RDWR, O_TRUNC, O_WRONLY } = constants;
const NO_FILE = /^\/dev\/(?!shm\/)|^\/proc\/|[\\/](v8-compile-cache|node-compile-cache|tsx(-cache)?-\d+)\b/;
const OF_A_DESCRIPTOR = /^\/(?:dev|proc\/self)\/fd\/(?![012]$)/;
const OF_A_LINK_ITSELF = ["delete", "rename", "link", "mkdir"];

/** The path of each descriptor that was opened for writing, or null if its writes need no span or the file is gone. */
const descriptors = new Map();
/** The paths that were reported in this turn of the event loop, where there is no entry span to remember them. */
const reportedThisTurn = new Set();
/** A reported path is a real one and need not be resolved at each write, unless the program has made a symbolic link. */
let hasMadeALink = false;

function pathOf(target) {
  if (typeof target !== "number") return resolve(typeof target === "string" ? target : Buffer.from(target).toString());
  if (descriptors.has(target)) return descriptors.get(target);
  if (target <= 2) return null;
  try {
    const path = readlinkSync(`/proc/self/fd/${target}`);
    return path.startsWith("/") ? path : null;
  } catch {
    return `descriptor ${target}`;
  }
}

/** The path with no link in it. The file may not exist yet, and a link may lead to it all the same. */
function realPath(path) {
  if (existsSync(path)) return realpathSync.native(path);
  const own = inRealFolder(path);
  const isALink = lstatSync(own, { throwIfNoEntry: false })?.isSymbolicLink();
  return isALink ? realPath(resolve(dirname(own), readlinkSync(own))) : own;
}

const inRealFolder = (path) => join(realPath(dirname(path)), basename(path));

function changedBy(operation, path) {
  if (!path.startsWith(sep)) return path;
  try {
    return OF_A_LINK_ITSELF.includes(operation) ? inRealFolder(path) : realPath(path);
  } catch {
    return path; // The operation will fail in the same way.
  }
}

const isWithin = (path, folder) => path === folder || path.startsWith(folder + sep);

function reportedIn(entry) {
  if (entry) return entry.reported;
  if (reportedThisTurn.size === 0) setImmediate(() => reportedThisTurn.clear()).unref();
  return reportedThisTurn;
}

/**
 * Starts the span for a path that is about to be written, unless it has one. Returns what to call with the outcome.
 * A write that changed nothing has no span, and that of a new file waits to see whether the file stays.
 */
function writing(operation, path, isNew = false, origin = undefined) {
  if (!path || (NO_FILE.test(path) && !OF_A_DESCRIPTOR.test(path))) return undefined;
  const entry = openEntryOf(origin ? origin.parent : currentSpan());
  listeners.onEffect?.();
  const hasASpan = (each) => entry?.newFiles.has(each) || reportedIn(entry).has(each);
  if (!hasMadeALink && hasASpan(path)) return undefined;
  const real = changedBy(operation, path);
  if (NO_FILE.test(real) || hasASpan(real)) return undefined;
  const attributes = {
    "file.path": real,
    "span_harness.file.named": real === path ? undefined : path,
    "span_harness.file.operation": isNew ? "create" : undefined,
  };
  const span = startEffect("fs", operation, attributes, origin);
  exits.open.set(span, () => endEffect(span, "process_ended")); // Nothing shows that the write was made.
  return (succeeded) => {
    if (!span.stop() || !succeeded || hasASpan(real)) return;
    if (isNew && entry?.isOpen) {
      entry.newFiles.set(real, span);
    } else {
      reportedIn(entry).add(real);
      span.send();
    }
  };
}

/** The same for a path that is about to be gone. If this work made it, neither has a span. */
function removing(operation, path) {
  const newFiles = openEntryOf(currentSpan())?.newFiles;
  const real = changedBy(operation, path);
  const report = writing(operation, path);
  return (succeeded) => {
    report?.(succeeded);
    if (!succeeded) return;
    for (const made of newFiles?.keys() ?? []) {
      if (isWithin(made, real)) newFiles.delete(made);
    }
  };
}

function repoint(from, to) {
  for (const [descriptor, path] of descriptors) {
    if (path && isWithin(path, from)) descriptors.set(descriptor, to && to + path.slice(from.length));
  }
}

const both = (first, second) => (succeeded, result) => {
  first?.(succeeded, result);
  second?.(succeeded, result);
};

const changes = (operation) => (target) => writing(operation, pathOf(target));
const copies = (operation) => (_, destination) => makes(operation, pathOf(destination));

/** What fails may still have made its path, as a recursive `mkdir` does, or deleted it, as a copy does. */
function makes(operation, path) {
  const existed = existsSync(path);
  const report = writing(operation, path, !existed);
  return report && ((succeeded) => report(succeeded || existsSync(path) !== existed));
}

function linksSymbolically(_, destination) {
  hasMadeALink = true;
  return makes("link", pathOf(destination));
}

/** A file can be written by its new name. So it counts as changed, and that name is temporary only if the file is. */
function links(source, destination) {
  const isTemporary = openEntryOf(currentSpan())?.newFiles.has(changedBy("link", pathOf(source)));
  return both(writing("link", pathOf(source)), writing("link", pathOf(destination), isTemporary));
}

function deletes(target) {
  const path = pathOf(target);
  return both(removing("delete", path), (succeeded) => succeeded && repoint(path, null));
}

/** All that is beneath a path, each as the text that follows that path. A link is not followed. */
function heldBy(path) {
  try {
    if (!lstatSync(path).isDirectory()) return [];
    return readdirSync(path).flatMap((name) => ["", ...heldBy(path + sep + name)].map((rest) => sep + name + rest));
  } catch {
    return []; // It is missing, or may not be read.
  }
}

/** All that a folder holds moves with it. */
function renames(source, destination) {
  const [from, to] = [pathOf(source), pathOf(destination)];
  const reports = [removing("rename", from), makes("rename", to)];
  for (const rest of heldBy(from)) reports.push(writing("rename", from + rest), makes("rename", to + rest));
  return (succeeded) => {
    for (const report of reports) report?.(succeeded);
    if (succeeded) repoint(from, to);
  };
}

/** `writeFile` opens, writes and closes in several turns of the event loop, and gives nobody the descriptor. */
const isInWriteFile = () =>
  callers().some((frame) => frame.getFunctionName() === "writeFile" && frame.getFileName().startsWith("node:"));

/** To open a file is to change it if the flags make or empty it, as `a+` and `w+` do also for a read. */
function makesOrEmpties(target, flags) {
  if (!(flags & (O_CREAT | O_TRUNC)) || typeof target === "number") return undefined;
  const path = pathOf(target);
  const isNew = Boolean(flags & O_CREAT) && !existsSync(path);
  return isNew || flags & O_TRUNC ? writing("write", path, isNew) : undefined;
}

function opens(target, flags) {
  if (!(flags & (O_WRONLY | O_RDWR | O_CREAT))) return undefined;
  const report = makesOrEmpties(target, flags);
  const laterWrites = (report || flags & O_TRUNC) && isInWriteFile() ? null : pathOf(target);
  return both(report, (succeeded, opened) => succeeded && descriptors.set(opened.fd ?? opened, laterWrites));
}

function writesWhole(target) {
  return typeof target === "number" ? writing("write", pathOf(target)) : makes("write", pathOf(target));
}

function makesFolders(target) {
  let report;
  for (let path = pathOf(target); !existsSync(path) && path !== dirname(path); path = dirname(path)) {
    report = both(report, makes("mkdir", path));
  }
  return report;
}

function makesTemporaryFolder() {
  const origin = originHere();
  return (succeeded, path) => succeeded && writing("mkdir", pathOf(path), true, origin)?.(true);
}

/** Each takes the arguments of the binding's function, and may return what to call with the outcome. */
const IN_EVERY_VERSION = {
  open: opens,
  openFileHandle: opens,
  close: (descriptor) => void descriptors.delete(descriptor),
  writeBuffer: changes("write"),
  writeBuffers: changes("write"),
  writeString: changes("write"),
  ftruncate: changes("truncate"),
  rename: renames,
  unlink: deletes,
  rmdir: deletes,
  mkdir: makesFolders,
  mkdtemp: makesTemporaryFolder,
  copyFile: copies("copy"),
  link: links,
  symlink: linksSymbolically,
  chmod: changes("chmod"),
  fchmod: changes("chmod"),
  chown: changes("chown"),
  fchown: changes("chown"),
  lchown: changes("chown"),
  utimes: changes("utimes"),
  futimes: changes("utimes"),
  lutimes: changes("utimes"),
};
const IN_LATER_VERSIONS = {
  readFileUtf8: makesOrEmpties,
  writeFileUtf8: writesWhole,
  rmSync: (target) => (existsSync(target) ? deletes(target) : undefined),
  cpSyncCheckPaths: (_, destination) => makesFolders(dirname(pathOf(destination))),
  cpSyncCopyDir: copies("copy"),
  cpSyncOverrideFile: copies("copy"),
};

/** The binding answers through a request's `oncomplete`, with a promise, or at once: up to Node 20, in a context. */
function whenDone(binding, args, report) {
  const request = args.find((argument) => argument instanceof binding.FSReqCallback);
  const done = (succeeded, result) => void attempt(BLAME, report, succeeded, result);
  if (request) {
    const oncomplete = request.oncomplete;
    request.oncomplete = function (...outcome) {
      done(!outcome[0], outcome[1]);
      return oncomplete.apply(this, outcome);
    };
  }
  return (error, result) => {
    if (error) done(false);
    // Node's own `await` handles this promise, so no rejection is hidden.
    else if (args.includes(binding.kUsePromises))
      result.then(
        (value) => done(true, value),
        () => done(false),
      );
    else if (!request) done(args.at(-1)?.errno === undefined, result);
  };
}

/** Node writes a heap snapshot and a report in native code, and gives the file's name. */
const dumping = () => (_, name) => {
  if (name && !["stdout", "stderr"].includes(name)) writing("write", pathOf(name))?.(true);
};

function watchHeapSnapshots() {
  observe(BLAME, require("node:v8"), "writeHeapSnapshot", dumping);
}

/** Writes to a socket of the agent's own, which may have the number of a file that was closed out of sight. */
function writeUnseen(descriptor, bytes, offset) {
  descriptors.set(descriptor, null);
  try {
    return writeSync(descriptor, bytes, offset);
  } finally {
    descriptors.delete(descriptor);
  }
}

function install() {
  observe(BLAME, process.report, "writeReport", dumping);
  const binding = nativeBinding("fs");
  const present = Object.entries(IN_LATER_VERSIONS).filter(([name]) => name in binding);
  for (const [name, start] of [...Object.entries(IN_EVERY_VERSION), ...present]) {
    observe(BLAME, binding, name, (_, args) => {
      // The binding itself refuses a descriptor that is no number.
      const isUsable = ["string", "number"].includes(typeof args[0]) || args[0] instanceof Uint8Array;
      const report = isUsable && start(...args);
      return report && whenDone(binding, args, report);
    });
  }
}

module.exports = { BLAME, changes, install, makes, watchHeapSnapshots, writeUnseen };
