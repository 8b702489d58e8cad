import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { parseDocument } from "yaml";
import { Refusal } from "../support/refusal.js";
import { readText } from "../support/text.js";
import { parseYaml } from "../support/yaml.js";
import { type Collection, collectionAround, isCollection, taskSheetIn } from "./collection.js";
import { SheetFile } from "./sheet.js";

/** A task of a collection takes the collection's defaults. */
export function parseSheet(
  text: string,
  file: string,
  collection = collectionAround(dirname(file)),
): SheetFile {
  return parseYaml(collection ? taskSheetIn(collection, dirname(file)) : SheetFile, text, file);
}

export function readSheet(file: string, collection?: Collection): SheetFile {
  if (isCollection(dirname(file))) {
    throw new Refusal(
      "bad_input",
      `${dirname(file)} is a collection.`,
      "Name the folder of one of its tasks.",
    );
  }
  if (existsSync(file)) return parseSheet(readText(file), file, collection);
  throw new Refusal(
    "not_found",
    `${file} does not exist.`,
    "Name the project's folder, or start one with `holdout init --task task.md --tests tests.jsonl`.",
  );
}

/** The sheet's text with some fields set, such as `limits.test_seconds`. Comments are kept. */
export function editSheet(text: string, fields: Record<string, unknown>): string {
  const document = parseDocument(text);
  for (const [field, value] of Object.entries(fields)) {
    if (value === undefined) continue;
    const path = field.split(".");
    for (let depth = 1; depth < path.length; depth++) {
      const parent = path.slice(0, depth);
      if (document.getIn(parent) == null) document.setIn(parent, document.createNode({}));
    }
    document.setIn(path, value);
  }
  return document.toString();
}
