/** The first step of `init` for a repository: reading it, to complete the sheet. */
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import type { Layout } from "../../task/layout.js";
import { testPaths } from "../../task/originals.js";
import type { RepositorySettings, RepositoryTerms } from "../../task/settings/repository.js";
import type { SheetFile } from "../../task/sheet.js";
import { type HiddenFile, hiddenFilesAt } from "../image-search.js";
import { type Detection, detect } from "./detect.js";
import type { FrozenRepository, RepositoryDraft } from "./freeze.js";
import { freezeOnce, presort } from "./presorted.js";
import { requireSharedIfCompiled } from "./report.js";
import { changedByFix, openSource, type RepositorySource, textAt } from "./source.js";

export type FreezeRepository = (
  draft: Pick<RepositoryDraft, "layout" | "sheet" | "env" | "onProgress" | "onWarning" | "install">,
) => Promise<FrozenRepository>;

export interface PreparedRepository {
  terms: RepositoryTerms;
  /** To write into the sheet. */
  fields: Record<string, unknown>;
  /** For an owner who gave no task: the fix's message, less its trailers. */
  taskText?: string;
  /** What an image may not hold. `head` is the commit that it may have been built from. */
  hiddenFiles: (head?: string) => Promise<HiddenFile[]>;
  freeze: FreezeRepository;
  /** For an import: does the work of `freeze` now, and keeps it for `init`. */
  presort: FreezeRepository;
}

export async function prepareRepository(
  { dir }: Layout,
  { benchmark }: SheetFile,
): Promise<PreparedRepository> {
  const written = benchmark.repository as RepositorySettings;
  const source = await openSource(dir, benchmark.tests, written);
  const detection = await detect(source, written, dir);
  requireSharedIfCompiled(detection.terms);
  const message = await messageOfFix(source);
  return {
    terms: detection.terms,
    fields: Object.fromEntries(
      Object.entries(detection.terms).map(([key, value]) => [`benchmark.repository.${key}`, value]),
    ),
    taskText: message ? `${message.replace(/^[\w-]+-by: .*$/gim, "").trim()}\n` : undefined,
    hiddenFiles: async (head = "HEAD") => [
      ...(await hiddenFilesOf(source, detection, head)),
      ...(await hiddenFilesAt(
        testPaths(benchmark)
          .slice(1)
          .map((path) => resolve(dir, path))
          .filter(existsSync),
      )),
    ],
    freeze: (draft) => freezeOnce({ ...draft, ...detection, source }),
    presort: (draft) => presort({ ...draft, ...detection, source }),
  };
}

/** A merge's own message says little, so those of its branch follow it. */
async function messageOfFix({ git, fix }: RepositorySource): Promise<string | undefined> {
  if (!fix) return undefined;
  const log = (...range: string[]): Promise<string> =>
    git.run(["log", "--no-show-signature", "--format=%B", ...range, "--"]);
  const merged = await git.commitOf(`${fix}^2`);
  return `${await log("-1", fix)}\n${merged ? await log("--reverse", "--no-merges", `${fix}^..${merged}`) : ""}`;
}

/** An image may have been built from the latest commit, which has this fix, reworded perhaps, and other tasks' too. */
async function laterHead({ git, start }: RepositorySource, head: string): Promise<string | null> {
  const { exitCode } = await git.tryRun(["merge-base", "--is-ancestor", start, head]);
  return (exitCode === 0 && (await git.commitOf(head))) || null;
}

async function hiddenFilesOf(
  source: RepositorySource,
  { hiddenFiles }: Detection,
  head: string,
): Promise<HiddenFile[]> {
  const bytesAt = async (commit: string, path: string): Promise<string> =>
    Buffer.from(await textAt(source, commit, path)).toString("latin1");
  const files: HiddenFile[] = [];
  for (const [path, original] of hiddenFiles) files.push({ path, text: await readFile(original, "latin1") });
  for (const fix of new Set([source.fix, await laterHead(source, head)]))
    for (const path of await changedByFix({ ...source, fix }))
      files.push({
        path,
        text: await bytesAt(fix as string, path),
        publicText: await bytesAt(source.start, path),
      });
  return files;
}
