/** A collection: a folder whose sheet lists tasks, and gives them defaults. Each task is a project inside it. */
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, normalize, relative, resolve } from "node:path";
import picomatch from "picomatch";
import { parseDocument } from "yaml";
import { z } from "zod";
import { isObject } from "../support/json.js";
import { readText } from "../support/text.js";
import { parseYaml } from "../support/yaml.js";
import { isImagePath, type Layout, layoutOf, SHEET_NAME } from "./layout.js";
import { name, SheetFile } from "./sheet.js";

const Pattern = name
  .overwrite((pattern) => normalize(pattern).replace(/\/$/, ""))
  .refine(
    (pattern) => !isAbsolute(pattern) && !/^\.\.?(\/|$)|\*\*/.test(pattern),
    "must name folders inside the collection, such as tasks/*, with no **. Move a project there to have it join.",
  );

export const CollectionSheet = SheetFile.omit({ benchmark: true, assets: true, after: true }).extend({
  tasks: z
    .preprocess((written) => (typeof written === "string" ? [written] : written), z.array(Pattern))
    .describe("The tasks' folders, such as `[tasks/*]`. A task has its folder's name."),
});
export type CollectionSheet = z.output<typeof CollectionSheet>;

export interface Collection extends Layout {
  sheet: CollectionSheet;
}

export function isCollection(dir: string): boolean {
  const file = join(dir, SHEET_NAME);
  if (!existsSync(file)) return false;
  const text = readText(file);
  return text.includes("tasks") && parseDocument(text, { logLevel: "silent" }).has("tasks");
}

export function readCollection(dir: string): Collection {
  const layout = layoutOf(dir);
  return { ...layout, sheet: parseYaml(CollectionSheet, readText(layout.sheetFile), layout.sheetFile) };
}

const ownerOf = (path: string): number | undefined => (existsSync(path) ? statSync(path).uid : undefined);

/** The collection that lists this folder as a task. Another user's sheet, as in /tmp, is never taken for one. */
export function collectionAround(folder: string): Collection | undefined {
  const dir = resolve(folder);
  for (let parent = dirname(dir); parent !== dirname(parent); parent = dirname(parent)) {
    const owner = ownerOf(join(parent, SHEET_NAME));
    if (owner === undefined || owner !== (ownerOf(dir) ?? process.getuid?.()) || !isCollection(parent))
      continue;
    const collection = readCollection(parent);
    return picomatch.isMatch(relative(parent, dir), collection.sheet.tasks) ? collection : undefined;
  }
  return undefined;
}

const byName = new Intl.Collator("en", { numeric: true }).compare;

/** The folders that the sheet's patterns match, and those that it names outright, relative to the collection. */
export function taskFolders({ dir, sheet }: Collection): string[] {
  const isFolder = (path: string): boolean =>
    statSync(join(dir, path), { throwIfNoEntry: false })?.isDirectory() ?? false;

  function matching(parent: string, part: string): string[] {
    if (!picomatch.scan(part).isGlob) return [join(parent, part)];
    const matches = picomatch(part);
    return (isFolder(parent) ? readdirSync(join(dir, parent)) : [])
      .filter((entry) => matches(entry) && entry !== "__MACOSX")
      .sort(byName)
      .map((entry) => join(parent, entry))
      .filter(isFolder);
  }

  const expand = (pattern: string): string[] =>
    pattern.split("/").reduce((found, part) => found.flatMap((parent) => matching(parent, part)), ["."]);
  return [...new Set(sheet.tasks.flatMap(expand))];
}

export const taskNameOf = (folder: string): string => basename(folder);

/** Groups are merged key by key, and anything else is replaced. */
function overlay(defaults: unknown, written: unknown): unknown {
  if (written === undefined || (written === null && isObject(defaults))) return defaults;
  if (!isObject(defaults) || !isObject(written)) return written;
  const keys = Object.keys({ ...defaults, ...written });
  return Object.fromEntries(keys.map((key) => [key, overlay(defaults[key], written[key])]));
}

/** The name is frozen, so a path stays relative, and still holds when the collection is moved or restored. */
const imageFromTask = (dir: string, image: string, taskDir: string): string =>
  !isAbsolute(image) && isImagePath(dir, image) ? `./${relative(taskDir, resolve(dir, image))}` : image;

/** The frozen defaults are not among these: `init` writes them into the task's own sheet. */
function defaultsOf(
  { dir, sheet: { task, attempts, runtime, services, review } }: Collection,
  taskDir: string,
): object {
  const absolute = (path: string): string => resolve(dir, path);
  const located = Object.entries(services).map(([name, service]) => [
    name,
    { ...service, key_file: service.key_file && absolute(service.key_file) },
  ]);
  return {
    task,
    attempts,
    runtime: {
      ...runtime,
      image: runtime.image && imageFromTask(dir, runtime.image, taskDir),
      mounts: runtime.mounts.map(absolute),
      path: runtime.path.map(absolute),
    },
    services: Object.fromEntries(located),
    review: {
      ...review,
      claude: review.claude.map((word, at) => (at === 0 && word.includes("/") ? absolute(word) : word)),
    },
  };
}

const LEAST_STRICT_FIRST = ["always", "until_hidden_run", "never"];

/** Whether one value of `review.show_output` shows more than another. */
export const showsMoreOutput = (one: string, other: string): boolean =>
  LEAST_STRICT_FIRST.indexOf(one) < LEAST_STRICT_FIRST.indexOf(other);

/** Reads a task's sheet over the collection's defaults. */
export const taskSheetIn = (collection: Collection, taskDir: string) =>
  z
    .preprocess((written) => overlay(defaultsOf(collection, taskDir), written), SheetFile)
    .transform((sheet): SheetFile => {
      const { server, queue, webhooks, review } = collection.sheet;
      // A task that showed more output than the others would show what was parked from their hidden inputs.
      const [own, common] = [sheet.review.show_output, review.show_output];
      const show_output = showsMoreOutput(own, common) ? common : own;
      const otherHooks = webhooks.filter(({ url }) => !sheet.webhooks.some((hook) => hook.url === url));
      return {
        ...sheet,
        server,
        queue,
        webhooks: [...otherHooks, ...sheet.webhooks],
        review: { ...sheet.review, show_output, concurrency: review.concurrency },
      };
    });
