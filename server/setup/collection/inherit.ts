/** What a task takes from its collection once, when it is set up. */
import { existsSync } from "node:fs";
import { cp } from "node:fs/promises";
import { parse } from "yaml";
import { libraryDirOf } from "../../loops/index.js";
import { readText } from "../../support/text.js";
import type { Collection } from "../../task/collection.js";
import type { Layout } from "../../task/layout.js";

type Written = Record<string, Record<string, unknown> | undefined>;

/** A sheet's keys as they are written, with no default filled in. */
export const writtenIn = (file: string): Written =>
  ((existsSync(file) && parse(readText(file), { logLevel: "silent" })) || {}) as Written;

/** The collection's budget and limits go into the task's own sheet, since they are frozen with it. */
export function withInheritedFields(
  collection: Collection,
  { sheetFile }: Layout,
  fields?: Record<string, unknown>,
): Record<string, unknown> | undefined {
  const [common, own] = [writtenIn(collection.sheetFile), writtenIn(sheetFile)];
  const inherited: Record<string, unknown> = {};
  if (common.budget !== undefined && own.budget === undefined) inherited.budget = common.budget;
  for (const [name, value] of Object.entries(common.limits ?? {}))
    if (own.limits?.[name] === undefined) inherited[`limits.${name}`] = value;
  return Object.keys(inherited).length > 0 ? { ...inherited, ...fields } : fields;
}

/** The collection's own loops and roles, where the task has none of the same name. */
export async function inheritLibrary(collection: Collection, { dir }: Layout): Promise<void> {
  const library = libraryDirOf(collection.dir);
  if (existsSync(library)) await cp(library, libraryDirOf(dir), { recursive: true, force: false });
}
