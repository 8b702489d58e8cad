/** Reads what is submitted to many tasks at once: a SWE-bench predictions file, or a folder with an entry for each task. */
import { existsSync, readdirSync } from "node:fs";
import { basename, extname, join, parse, resolve } from "node:path";
import { isObject, jsonIn } from "../../../server/support/json.js";
import { isFolder } from "../../../server/support/paths.js";
import { Refusal } from "../../../server/support/refusal.js";
import { quoted, readText } from "../../../server/support/text.js";

/** One task's deliverable: a path, or the text of a patch. */
export type BatchItem = { task: string; note?: string } & ({ path: string } | { patch: string });

const SHAPE = "Give {instance_id, model_patch} for each task: as lines, as a list, or as a map by id.";

/** Undefined unless the file speaks of `model_patch`. A file of a task's own predictions does not. */
export function readPatches(file: string): BatchItem[] | undefined {
  if (!/^\.(jsonl?|ndjson)$/i.test(extname(file)) || !existsSync(file) || isFolder(file)) return undefined;
  const text = readText(file);
  if (!text.includes('"model_patch"')) return undefined;
  const seen = new Set<string>();
  return recordsIn(text, file).map(([where, record]) => {
    const refuse = (problem: string, hint = SHAPE) =>
      new Refusal("bad_input", `${where}: ${problem}.`, `${hint} Nothing was submitted.`);
    if (record === undefined) throw refuse("it is not valid JSON");
    if (!isObject(record)) throw refuse("it is not a JSON object");
    const { instance_id: task, model_patch: patch, model_name_or_path: model } = record;
    if (typeof task !== "string" && typeof task !== "number") throw refuse("it has no instance_id");
    if (typeof patch !== "string" && patch !== null)
      throw refuse("its model_patch is missing, or is not text");
    if (seen.has(String(task)))
      throw refuse(`${quoted(String(task))} was named before`, "Keep one patch for each task.");
    seen.add(String(task));
    return {
      task: String(task),
      patch: patch ?? "",
      note: typeof model === "string" ? model.slice(0, 200) : undefined,
    };
  });
}

function recordsIn(text: string, file: string): [where: string, record: unknown][] {
  const whole = jsonIn(text);
  // A list, or an object that is spread over lines, is one piece of JSON.
  if (whole === undefined && /^\s*(\[|\{\s*\n)/.test(text))
    throw new Refusal(
      "bad_input",
      `${file} is not valid JSON.`,
      "Look for a stray comma, a comment or a cut-off end.",
    );
  if (Array.isArray(whole)) return whole.map((record, at) => [`${file}, item ${at + 1}`, record]);
  if (isObject(whole)) {
    if ("model_patch" in whole) return [[file, whole]];
    return Object.entries(whole).map(([id, record]) => [
      `${file}, ${quoted(id)}`,
      isObject(record) ? { instance_id: id, ...record } : record,
    ]);
  }
  return text
    .split(/\r\n?|\n/)
    .flatMap((line, at): [string, unknown][] => (line.trim() ? [[`${file}:${at + 1}`, jsonIn(line)]] : []));
}

/**
 * An entry is named after its task: a folder, or a file with any ending. Other entries keep their names, to be reported.
 * A folder that is itself named after a task is that task's deliverable.
 */
export function entriesOf(folder: string, tasks: ReadonlySet<string>): BatchItem[] {
  const own = basename(resolve(folder));
  if (tasks.has(own)) return [{ task: own, path: folder }];
  const items = new Map<string, BatchItem & { path: string }>();
  for (const name of readdirSync(folder).filter((entry) => !entry.startsWith(".") && entry !== "__MACOSX")) {
    const path = join(folder, name);
    const task = !tasks.has(name) && !isFolder(path) && tasks.has(parse(name).name) ? parse(name).name : name;
    const other = items.get(task);
    if (other)
      throw new Refusal(
        "bad_input",
        `${other.path} and ${path} are both for ${task}.`,
        "Keep one. Nothing was submitted.",
      );
    items.set(task, { task, path });
  }
  return [...items.values()];
}
