import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { createClient } from "holdout";
import { languageOf } from "#server/deliverable/languages.js";
import { initCollection } from "#server/setup/collection/init.js";
import { importTasks } from "#server/setup/import/import.js";
import { kattis } from "#server/setup/import/kattis/kattis.js";
import { cleanEnv } from "./cli.js";
import { publicData, tempDir } from "./files.js";
import { startServer } from "./server.js";

/** The folder `name` of the public archive of that name. */
export function unpackPackages(t, name) {
  const dir = tempDir(t);
  execFileSync("tar", ["-xzf", publicData("kattis", `${name}.tar.gz`), "-C", dir]);
  return join(dir, name);
}

/** A package's solutions that are one file in an installed language, as `LABEL/FILE`. */
export const labelledSolutions = (dir) =>
  readdirSync(join(dir, "submissions"), { recursive: true, encoding: "utf8" })
    .filter((path) => path.split("/").length === 2 && existsSync(`/usr/bin/${languageOf(path)?.needs}`))
    .sort();

export async function importKattis(t, source, fields = {}, dir = tempDir(t)) {
  return { dir, ...(await importTasks(kattis, dir, { source, fields, env: cleanEnv(t), onProgress() {} })) };
}

/** Serves an import. `judge` submits a file, and gives the submission with each test's result. */
export async function serveImported(t, { dir }) {
  const project = { dir, ...(await initCollection(dir, { env: cleanEnv(t) })) };
  assert.deepEqual(project.skipped, []);
  const { url, owner } = await startServer(t, { project });
  const clientOf = (task) => createClient({ url, token: project.worker_token, task });

  async function judge(task, file) {
    const client = clientOf(task);
    const submission = await client.wait((await client.submit(file)).submission_id);
    const { body } = await owner.get(
      `/v1/admin/submissions/${submission.submission_id}/results?limit=100&task=${task}`,
    );
    return { ...submission, results: body.results ?? [] };
  }
  return { clientOf, judge };
}

const LABELS = {
  wrong: "wrong_answer",
  time: "time_limit_exceeded",
  crash: "run_time_error",
  memory: "run_time_error",
  "wrong answer": "wrong_answer",
  "time limit exceeded": "time_limit_exceeded",
  "run-time error": "run_time_error",
};

/** As a contest judge gives it: that of the first test case that fails. A dialogue's verdict is its output. */
export function verdictOf({ status, results }, { isInteractive = false } = {}) {
  if (results.length === 0) return status;
  const [failed] = results.filter(({ passed }) => !passed).sort((a, b) => (a.id < b.id ? -1 : 1));
  if (!failed) return "accepted";
  const found = isInteractive ? failed.output : failed.outcome;
  return LABELS[found] ?? found;
}
