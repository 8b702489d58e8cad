import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { makeFolderDurably, renameDurably, writeDurably } from "./durable-file.js";
import type { Oid } from "./objects.js";

const MAIN = "refs/heads/main";

export async function createRepository(gitdir: string): Promise<void> {
  await Promise.all([
    makeFolderDurably(join(gitdir, "objects/pack")),
    writeDurably(join(gitdir, "HEAD"), `ref: ${MAIN}\n`),
    writeDurably(join(gitdir, "config"), "[core]\n\trepositoryformatversion = 0\n\tbare = true\n"),
  ]);
}

export const isRepository = (gitdir: string): boolean => existsSync(join(gitdir, "HEAD"));

/** The commit that `main` names, if any. `git gc` moves it from its own file into `packed-refs`. */
export function readBranch(gitdir: string): Oid | undefined {
  const own = readIfPresent(join(gitdir, MAIN));
  if (own !== undefined) return /^[0-9a-f]{40}(?=\s*$)/.exec(own)?.[0];
  return new RegExp(`^[0-9a-f]{40}(?= ${MAIN}$)`, "m").exec(
    readIfPresent(join(gitdir, "packed-refs")) ?? "",
  )?.[0];
}

export async function writeBranch(gitdir: string, commit: Oid): Promise<void> {
  // Drafted outside refs/, where git would take what a crash left for a broken branch.
  const draft = join(gitdir, "main.next");
  await makeFolderDurably(join(gitdir, "refs/heads"));
  await writeDurably(draft, `${commit}\n`);
  await renameDurably(draft, join(gitdir, MAIN));
}

function readIfPresent(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw error;
  }
}
