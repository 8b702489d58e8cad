import { stringify } from "yaml";
import { initCollection } from "#server/setup/collection/init.js";
import { cleanEnv } from "./cli.js";
import { jsonLines, tempDir } from "./files.js";
import { CAPITALS } from "./server.js";

/** The files of one task, by their paths in a collection. By default it is to write the input in capitals. */
export function taskFiles(name, { tests = CAPITALS, sheet = {}, text = `# Solve ${name}\n`, files } = {}) {
  const own = {
    "holdout.yaml": stringify({ ...sheet, benchmark: { tests: "tests.jsonl", ...sheet.benchmark } }),
    "task.md": text,
    "tests.jsonl": jsonLines(tests),
    ...files,
  };
  return Object.fromEntries(Object.entries(own).map(([path, content]) => [`tasks/${name}/${path}`, content]));
}

/** A collection after `init`, to give to `startServer` as its `project`. `tasks` maps names to `taskFiles` options. */
export async function makeCollection(t, tasks, { sheet, files, env } = {}) {
  const dir = tempDir(t, {
    "holdout.yaml": stringify({ tasks: ["tasks/*"], server: { port: 0 }, ...sheet }),
    ...Object.assign({}, ...Object.entries(tasks).map(([name, task]) => taskFiles(name, task))),
    ...files,
  });
  return { dir, ...(await initCollection(dir, { env: cleanEnv(t, env) })) };
}
