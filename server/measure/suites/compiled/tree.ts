import { readInside } from "../../../deliverable/files.js";
import { MB } from "../../../support/bytes.js";
import { Refusal } from "../../../support/refusal.js";

const MAX_SOURCE_BYTES = 16 * MB;

/** A source file of a tree that a deliverable has changed. Empty where there is no such file. */
export async function textIn(tree: string, path: string): Promise<string> {
  try {
    return (await readInside(tree, path, { length: MAX_SOURCE_BYTES })).bytes.toString();
  } catch (error) {
    if (error instanceof Refusal) return "";
    throw error;
  }
}
