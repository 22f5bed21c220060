// Reads from an SQL text which of its statements begin or end a transaction.
"use strict";

const [BEGIN, COMMIT, ROLLBACK, OTHER] = ["begin", "commit", "rollback", "other"];

const QUOTED = /--[^\n]*|\/\*.*?\*\/|'[^']*'|"[^"]*"|`[^`]*`|(\$(?!\d)\w*\$).*?\1/gs;
const BEGINS = /^(begin\b(?!\s+not\s+atomic)|start\s+transaction\b)/i;
const COMMITS = /^(commit|end|prepare\s+transaction)\b/i;
const ROLLS_BACK = /^(rollback|abort|xa\s+rollback)\b(?!(\s+\w+)?\s+to\b)/i;

/** One step for each statement, and two for one that ends a transaction `AND CHAIN`. */
function stepsOf(text) {
  const statements = text.replace(QUOTED, " ").split(";");
  return statements.flatMap((statement) => stepsOfAStatement(statement.trim()));
}

function stepsOfAStatement(statement) {
  if (statement === "") return [];
  if (BEGINS.test(statement)) return [BEGIN];
  let ending;
  if (COMMITS.test(statement)) ending = COMMIT;
  else if (ROLLS_BACK.test(statement)) ending = ROLLBACK;
  else return [OTHER];
  return /\band\s+chain\b/i.test(statement) ? [ending, BEGIN] : [ending];
}

module.exports = { BEGIN, COMMIT, OTHER, ROLLBACK, stepsOf };
