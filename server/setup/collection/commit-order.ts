/**
 * A later commit's start holds an earlier commit's fix and tests. So each task comes `after` every task
 * of the collection whose fix is in its start, whoever wrote it. A sheet names only the nearest.
 *
 * A fix that came as a patch, as SWE-bench's do, was merged under another id. It is taken to be in every
 * commit that follows its start.
 */
import { existsSync } from "node:fs";
import { parse } from "yaml";
import { z } from "zod";
import { writeDurably } from "../../../benchmark-store/durable-file.js";
import { Refusal } from "../../support/refusal.js";
import { readText } from "../../support/text.js";
import { type Collection, taskNameOf } from "../../task/collection.js";
import { layoutOf } from "../../task/layout.js";
import { names } from "../../task/sheet.js";
import { editSheet, readSheet } from "../../task/sheet-file.js";
import { openSource, type RepositorySource } from "../repository/source.js";
import { writtenIn } from "./inherit.js";

const commitId = z.string().regex(/^[\da-f]{40,64}$/);
const Written = z.object({
  after: names,
  benchmark: z.object({
    repository: z.object({ start: commitId, fix: commitId.nullable(), listed: z.string().nullish() }),
  }),
});

/** Only a task whose fix came as a patch has its tests `listed`. */
type Commits = Omit<RepositorySource, "named"> & { listed?: string | null };

interface OrderedTask extends Omit<Commits, "git"> {
  dir: string;
  name: string;
  after: string[];
}

export interface CommitOrder {
  /**
   * Gives the `after` of the new task in `dir`, and adds it to the `after` of those that follow it. That happens
   * before the task is in place, so that after a crash `init` refuses them, and does not serve them too early.
   */
  add(dir: string, commits: Commits, warn: (message: string) => void): Promise<string[]>;
}

const writeAfter = (dir: string, after: string[]): Promise<void> => {
  const { sheetFile } = layoutOf(dir);
  return writeDurably(sheetFile, editSheet(readText(sheetFile), { after }));
};

/** `dirs` are the folders of the tasks that have their place already. */
export function readOrder(dirs: readonly string[]): CommitOrder {
  const tasks = dirs.flatMap((dir): OrderedTask[] => {
    const { sheetFile } = layoutOf(dir);
    if (!existsSync(sheetFile)) return [];
    const { data } = Written.safeParse(parse(readText(sheetFile), { logLevel: "silent" }));
    return data ? [{ dir, name: taskNameOf(dir), after: data.after, ...data.benchmark.repository }] : [];
  });

  return {
    async add(dir, { git, start, fix, listed }, warn) {
      const name = taskNameOf(dir);
      const revisions = async (...args: string[]): Promise<Set<string | null>> =>
        new Set((await git.run(["rev-list", "--ignore-missing", ...args])).split("\n"));
      const starts = tasks.map((task) => task.start);
      const ancestors = await revisions(start);
      const descendants = fix
        ? await revisions("--ancestry-path", `^${listed ? start : fix}`, ...starts)
        : undefined;
      const earlier = tasks.filter((task) =>
        task.listed ? task.start !== start && ancestors.has(task.start) : ancestors.has(task.fix),
      );
      const later = tasks.filter((task) => task.start === fix || descendants?.has(task.start));

      for (const task of later) {
        if (task.after.includes(name) || later.some((other) => task.after.includes(other.name))) continue;
        task.after.push(name);
        await writeAfter(task.dir, task.after);
      }
      const served = later.find((task) => existsSync(layoutOf(task.dir).databaseFile));
      if (served) warn(`Its fix is in the start of ${served.name}, which workers may have fetched already.`);

      const after = earlier
        .filter((task) => !earlier.some((other) => other.after.includes(task.name)))
        .map((task) => task.name);
      tasks.push({ dir, name, start, fix, listed, after: [...after] });
      return after;
    },
  };
}

/** Finds the place of each new repository task whose sheet has no `after`, and writes it there. Gives the warnings. */
export async function orderNewTasks(
  collection: Collection,
  dirs: readonly string[],
  isNew: (dir: string) => boolean,
): Promise<string[]> {
  const unplaced = new Map<string, Commits>();
  for (const dir of dirs.filter(isNew)) {
    try {
      const { sheetFile } = layoutOf(dir);
      const { tests, repository } = readSheet(sheetFile, collection).benchmark;
      if (repository && !("after" in writtenIn(sheetFile)))
        unplaced.set(dir, { ...(await openSource(dir, tests, repository)), listed: repository.listed });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error; // setting the task up meets the same refusal, and reports it
    }
  }
  if (unplaced.size === 0) return [];

  const warnings: string[] = [];
  const order = readOrder(dirs.filter((dir) => !unplaced.has(dir)));
  for (const [dir, commits] of unplaced)
    await writeAfter(
      dir,
      await order.add(dir, commits, (warning) => warnings.push(`${taskNameOf(dir)}: ${warning}`)),
    );
  return warnings;
}
