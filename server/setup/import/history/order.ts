/**
 * A later commit's start holds an earlier commit's fix and tests. So each task comes `after` every task
 * of the collection whose fix is in its start, whichever import wrote it. A sheet names only the nearest.
 */
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { z } from "zod";
import { writeDurably } from "../../../../benchmark-store/durable-file.js";
import type { Checkout } from "../../../support/git.js";
import { readText } from "../../../support/text.js";
import { type Layout, layoutOf } from "../../../task/layout.js";
import { names } from "../../../task/sheet.js";
import { editSheet } from "../../../task/sheet-file.js";
import type { TaskDraft } from "../types.js";
import type { Commit } from "./message.js";

const commitId = z.string().regex(/^[\da-f]{40,64}$/);
const Written = z.object({
  after: names,
  benchmark: z.object({ repository: z.object({ start: commitId, fix: commitId }) }),
});

interface OrderedTask extends Pick<Commit, "start" | "fix"> {
  name: string;
  after: string[];
}

export interface CommitOrder {
  /**
   * Gives the new task's `after`, and adds it to the `after` of those that follow it. That happens before
   * the task is in place, so that after a crash `init` refuses them, and does not serve them too early.
   */
  add(draft: TaskDraft, commit: Commit): Promise<string[]>;
}

export function readOrder(git: Checkout, tasksDir: string): CommitOrder {
  const layoutFor = (name: string): Layout => layoutOf(join(tasksDir, name));
  const tasks = readdirSync(tasksDir).flatMap((name): OrderedTask[] => {
    const { sheetFile } = layoutFor(name);
    if (name.startsWith(".") || !existsSync(sheetFile)) return [];
    const { data } = Written.safeParse(parse(readText(sheetFile), { logLevel: "silent" }));
    return data ? [{ name, after: data.after, ...data.benchmark.repository }] : [];
  });
  const revisions = async (...args: string[]): Promise<Set<string>> =>
    new Set((await git.run(["rev-list", "--ignore-missing", ...args])).split("\n"));

  return {
    async add({ name, warn }, { start, fix }) {
      const ancestors = await revisions(start);
      const descendants = await revisions("--ancestry-path", `^${fix}`, ...tasks.map((task) => task.start));
      const earlier = tasks.filter((task) => ancestors.has(task.fix));
      const later = tasks.filter((task) => task.start === fix || descendants.has(task.start));

      for (const task of later) {
        if (task.after.includes(name) || later.some((other) => task.after.includes(other.name))) continue;
        const { sheetFile } = layoutFor(task.name);
        task.after.push(name);
        await writeDurably(sheetFile, editSheet(readText(sheetFile), { after: task.after }));
      }
      const served = later.find((task) => existsSync(layoutFor(task.name).databaseFile));
      if (served) warn(`Its fix is in the start of ${served.name}, which workers may have fetched already.`);

      const after = earlier
        .filter((task) => !earlier.some((other) => other.after.includes(task.name)))
        .map((task) => task.name);
      tasks.push({ name, start, fix, after: [...after] });
      return after;
    },
  };
}
