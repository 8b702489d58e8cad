/**
 * Changes the owner's files once the owner approves. The question shows every change in full, and an
 * answer holds only for that question, so what is written is what was read.
 */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { writeDurably } from "../../benchmark-store/durable-file.js";
import { type OwnerAnswer, RunError, readSource, type StepContext } from "../loops/index.js";

export interface FileChange {
  path: string;
  /** Null for a new file. */
  before: string | null;
  after: string;
}

export const textAt = (path: string): string | null => (existsSync(path) ? readSource(path) : null);

/** What writing `files` into `dir` would change now. */
export const changesIn = (dir: string, files: Record<string, string>): FileChange[] =>
  Object.entries(files)
    .map(([path, after]) => ({ path, before: textAt(join(dir, path)), after }))
    .filter(({ before, after }) => before !== after);

/** A unified diff. `context` is how many unchanged lines are shown around each change. */
export const describeChanges = (changes: readonly FileChange[], context = 4): string =>
  changes
    .map(({ path, before, after }) =>
      createTwoFilesPatch(
        before === null ? "/dev/null" : path,
        path,
        before ?? "",
        after,
        undefined,
        undefined,
        {
          context,
          headerOptions: FILE_HEADERS_ONLY,
        },
      ),
    )
    .join("\n");

/** Writes all of the changes, or none if a file has been edited since they were made. It can be repeated. */
export async function installChanges(dir: string, changes: readonly FileChange[]): Promise<void> {
  const edited = changes.find(
    ({ path, before, after }) => ![before, after].includes(textAt(join(dir, path))),
  );
  if (edited) {
    throw new RunError("refused", `${edited.path} has been edited meanwhile, so nothing was installed.`);
  }
  for (const { path, after } of changes) await writeDurably(join(dir, path), after);
}

export interface ProposedChanges {
  question: string;
  /** Shown above the changes. */
  preface: string;
  changes: readonly FileChange[];
  context?: number;
}

/** For a built-in role with effects. The run waits here until the owner has answered. */
export async function installIfApproved(
  dir: string,
  { question, preface, changes, context }: ProposedChanges,
  { askOwner }: Pick<StepContext, "askOwner">,
): Promise<OwnerAnswer> {
  const answer = askOwner({
    question,
    document: `${preface}\n\n${describeChanges(changes, context)}`.trim(),
  });
  if (answer.decision === "approve") await installChanges(dir, changes);
  return answer;
}
