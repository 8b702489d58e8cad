/** The task is not frozen, so an owner who names none may write it after `init`. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { parseDocument } from "yaml";
import { writeDurably } from "../../benchmark-store/durable-file.js";
import { Refusal } from "../support/refusal.js";
import { readText } from "../support/text.js";
import type { Layout } from "./layout.js";
import type { SheetFile } from "./sheet.js";

const UNWRITTEN = "The owner has not written the task yet. `requirements` shows any public examples.\n";

/** A task that the sheet names must be there, and be text. */
export function requireNamedTask({ dir, sheetFile }: Layout, { task }: SheetFile, sheetText: string): void {
  const file = resolve(dir, task);
  if (existsSync(file)) readText(file);
  else if (parseDocument(sheetText).has("task")) {
    throw new Refusal(
      "bad_input",
      `${sheetFile}: task: ${file} does not exist.`,
      "Write there what workers are to build, or name another file with --task.",
    );
  }
}

export async function seedTask(
  file: string,
  onNote?: (message: string) => void,
  draft?: string,
): Promise<void> {
  if (existsSync(file)) return;
  await writeDurably(file, draft ?? UNWRITTEN);
  onNote?.(
    draft
      ? `The task in ${file} is the fix's commit message. See that it says enough, and not too much.`
      : `There is no task yet. Write in ${file} what workers are to build.`,
  );
}
