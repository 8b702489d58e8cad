/** SWE-bench instances, from rows in any format that Holdout reads, or from task folders. */
import { existsSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { z } from "zod";
import { readRows } from "../../../benchmark/import/read-rows.js";
import { jsonIn } from "../../../support/json.js";
import { parseInput } from "../../../support/parse.js";
import { isFolder } from "../../../support/paths.js";
import { Refusal } from "../../../support/refusal.js";
import { readText } from "../../../support/text.js";
import { parseYaml } from "../../../support/yaml.js";
import { ListedTests } from "../../repository/listed.js";
import type { SkippedTask } from "../types.js";

const Instance = ListedTests.extend({
  instance_id: z.string().min(1),
  repo: z.string().min(1),
  base_commit: z.string().regex(/^[0-9a-f]{7,64}$/i, "must be a commit's id."),
  patch: z.string(),
  test_patch: z.string(),
  problem_statement: z.string(),
  image: z.string().nullish(),
});
export type SweBenchInstance = z.output<typeof Instance>;

const ROW_FILE = /\.(jsonl?|ndjson|parquet|csv)(\.gz)?$/i;

export async function* instancesIn(source: string): AsyncGenerator<SweBenchInstance | SkippedTask> {
  if (!isFolder(source)) return yield* fromRows(source);
  const within = [source, join(source, "tasks")].filter(existsSync).flatMap((dir) =>
    readdirSync(dir)
      .sort()
      .map((name) => join(dir, name)),
  );
  const folders = [source, ...within].filter((dir) => existsSync(join(dir, "task.yaml")));
  const files = folders.length > 0 ? [] : within.filter((path) => ROW_FILE.test(path));
  if (folders.length + files.length === 0) {
    throw new Refusal(
      "bad_input",
      `${source} holds no SWE-bench task.`,
      "Name a file of rows (Parquet, JSON or JSON Lines), or folders that have a task.yaml.",
    );
  }
  for (const dir of folders) yield orSkipped(basename(dir), () => fromFolder(dir));
  for (const file of files) yield* fromRows(file);
}

async function* fromRows(file: string): AsyncGenerator<SweBenchInstance | SkippedTask> {
  for await (const rows of readRows(file, {
    wanted: ["instance_id", "patch"],
    everyColumn: true,
    exact: true,
  })) {
    for (const { line, names, values } of rows) {
      const fields = Object.fromEntries(names.map((name, at) => [name, jsonIn(values[at] ?? "null")]));
      yield orSkipped(
        typeof fields.instance_id === "string" ? fields.instance_id : `row ${line}`,
        () => fields,
      );
    }
  }
}

function fromFolder(dir: string): object {
  const read = (name: string): string => readText(join(dir, name));
  const fieldsIn = (name: string): object => parseYaml(z.looseObject({}), read(name), join(dir, name));
  return {
    instance_id: basename(dir),
    ...fieldsIn("task.yaml"),
    ...(jsonIn(read("tests.json")) as object),
    patch: read("gold.patch"),
    test_patch: read("test.patch"),
    problem_statement: read("problem_statement.md"),
  };
}

function orSkipped(name: string, fields: () => object): SweBenchInstance | SkippedTask {
  try {
    return parseInput(Instance.strip(), fields());
  } catch (error) {
    if (error instanceof Refusal) return { name, reason: error.message };
    throw error;
  }
}
