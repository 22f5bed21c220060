// Gives a span to each statement of `better-sqlite3`. The hooks are on its addon, which a bundle loads too.
"use strict";

const { existsSync, statSync } = require("node:fs");
const { basename, resolve } = require("node:path");
const { makes } = require("../builtins/files.cjs");
const { endEffect, startStatement } = require("../effects.cjs");
const { IDLE, OPEN, noteStatement } = require("../transactions.cjs");
const { attempt, observe } = require("../witness.cjs");

const stampOf = (path) => statSync(path, { bigint: true, throwIfNoEntry: false })?.mtimeNs;

/** `PRAGMA journal_mode` is a setting of one connection, except that a change to or from WAL rewrites the database. */
function settingJournal(statement, database) {
  if (!/\bjournal_mode\s*[=(]/i.test(statement) || database.memory) return undefined;
  const path = resolve(database.name);
  const before = stampOf(path);
  return () => stampOf(path) !== before && makes("write", path)?.(true);
}

const stateOf = (database) => (database.inTransaction ? OPEN : IDLE);

/** `database` is the addon's object, and not the program's. */
function running(statement, database) {
  const [text, before] = [String(statement), stateOf(database)];
  const reportJournal = settingJournal(statement, database);
  const span = startStatement("sqlite", "sqlite", text, { database: basename(database.name) });
  return (error) => {
    noteStatement(database, span, { text, before, after: stateOf(database), error });
    endEffect(span, error);
    reportJournal?.();
  };
}

function addon({ exports }, blame) {
  const { Database, Statement } = exports;
  const within = (wrapper) => {
    const hidden = Object.getOwnPropertySymbols(wrapper).map((key) => wrapper[key]);
    return hidden.find((value) => value instanceof Database) ?? wrapper;
  };
  for (const method of ["run", "get", "all", "iterate"]) {
    observe(blame, Statement.prototype, method, (self) => running(self.source, within(self.database)));
  }
  observe(blame, Database.prototype, "exec", (self, [statement]) => running(statement, self));
  observe(blame, Database.prototype, "backup", (_, [, , destination]) => {
    const report = makes("backup", resolve(destination));
    return (error) => report?.(!error);
  });

  // Opening a database that is not there makes its file.
  exports.Database = new Proxy(Database, {
    construct(_, args) {
      const [path, , isInMemory] = args;
      const report = attempt(blame, () => !isInMemory && !existsSync(path) && makes("write", resolve(path)));
      try {
        return new Database(...args);
      } finally {
        if (report) report(existsSync(path));
      }
    },
  });
}

module.exports = { addon };
