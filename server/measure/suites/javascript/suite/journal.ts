/** The plan that the server left, and the journal in which it follows the run. */
import fs from "node:fs";
import { relative } from "node:path";
import { type JournalEntry, PLAN_FILE, type SuitePlan } from "../places.js";

const MAX_MESSAGE_LENGTH = 2000;
export const NAME_SEPARATOR = " > ";

// Taken now, since tests put spies on them.
const { openSync, writeSync } = fs;
const { stringify } = JSON;

export const plan: SuitePlan = JSON.parse(fs.readFileSync(PLAN_FILE, "utf8"));
const journal = openSync(plan.journal, "a");
const skipped = new Set(plan.skip);
const wanted = plan.only && new Set(plan.only);

export const write = (entry: JournalEntry): void => void writeSync(journal, `${stringify(entry)}\n`);

export const endedAStart = (id: string): boolean => skipped.has(id);
export const shouldRun = (id: string): boolean => !skipped.has(id) && (wanted?.has(id) ?? true);

/** Gives the tests of one file their ids, in the order in which they are declared. */
export function createNamer(file: string): (titles: string[]) => string {
  const taken = new Set<string>();
  return (titles) => {
    const name = `${relative(plan.repoDir, file)}::${titles.join(NAME_SEPARATOR)}`;
    let id = name;
    for (let count = 2; taken.has(id); count++) id = `${name} #${count}`;
    taken.add(id);
    return id;
  };
}

function messageOf(error: unknown): string {
  try {
    return String((error as Error | undefined)?.message ?? error).slice(0, MAX_MESSAGE_LENGTH);
  } catch {
    return "It threw a value that has no text.";
  }
}

export const reportFailure = (ids: string[], error: unknown): void => {
  for (const id of ids) write({ type: "result", id, status: "failed", message: messageOf(error) });
};
