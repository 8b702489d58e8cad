import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Task } from "../../sdk/index.js";
import type { Define } from "../commands.js";
import { progress, report } from "../output.js";
import { type ClientFlags, connect, withClientFlags, workerToken } from "../submitting/connect.js";
import { listTasksInstead } from "../submitting/tasks.js";

export const define: Define = (command) =>
  withClientFlags(command)
    .option("--download <dir>", "also save the task's public files in this folder")
    .action(async (flags: ClientFlags & { download?: string }) => {
      const client = await connect(flags);
      const task = await client.task().catch((error: unknown) => listTasksInstead(error, client, flags));
      if (!task) return;
      // `holdout task > task.md` gives the file byte for byte.
      if (flags.json || process.stdout.isTTY) report(flags, task, ({ text }) => text.trimEnd());
      else process.stdout.write(task.text);
      if (flags.download) await download(task, flags.download);
      else if (!flags.json && task.assets.length > 0) {
        const names = task.assets.map(({ name }) => name).join(", ");
        progress(`\nThe task has public files: ${names}\nTo save them here, add --download .`);
      }
    });

async function download({ assets }: Task, dir: string): Promise<void> {
  const { downloadAsset, fetchAsset } = await import("../../worker/assets.js");
  if (assets.length === 0) progress("The task has no public files.");
  await mkdir(dir, { recursive: true });
  for (const asset of assets) {
    const name = await fetchAsset({ assetsDir: dir, workDir: dir }, asset, () =>
      downloadAsset(asset, workerToken()),
    );
    progress(`Saved ${join(dir, name)}`);
  }
}
