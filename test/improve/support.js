import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { stringify } from "yaml";
import { tempDir } from "../support/files.js";
import { gitRepo } from "../support/git.js";

/** The score is the number in `src/value`, and the check demands that it is below 100. */
export function scoredRepo(t, settings = {}, files = {}) {
  return gitRepo(t, {
    "src/value": "10\n",
    "check.sh": 'mkdir -p cache && date > cache/stamp\ntest "$(cat src/value)" -lt 100\n',
    "score.sh": 'echo measuring; echo "{\\"scores\\": {\\"main\\": $(cat src/value)}}"\n',
    "README.md": "A project.\n",
    ".gitignore": "*.local\n",
    "autoloop.yaml": stringify({
      goal: "Raise the value.",
      editable: ["src"],
      checks: ["sh check.sh"],
      metric: { command: "sh score.sh", format: "json", path: "scores.main", direction: "higher" },
      ...settings,
    }),
    ...files,
  });
}

/** An agent that runs the nth of `lines` on attempt n. */
export function scriptedAgent(t, lines) {
  const cases = lines.map((line, at) => `${at + 1}) ${line} ;;`).join("\n");
  return `sh ${join(tempDir(t, { agent: `case $HOLDOUT_ATTEMPT in\n${cases}\nesac\n` }), "agent")}`;
}

export const read = (dir, path) => readFileSync(join(dir, path), "utf8");

export const resultsIn = (dir) =>
  parse(read(dir, "results.tsv"), { delimiter: "\t", columns: true, quote: false });
