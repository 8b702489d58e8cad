import { createReadStream, existsSync, readdirSync, rmSync } from "node:fs";
import { chmod, mkdtemp, symlink } from "node:fs/promises";
import { basename, join, normalize } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { extract } from "tar";
import { makeFolderDurably, moveContents, syncTree } from "../../benchmark-store/durable-file.js";
import type { Verification } from "../benchmark/types.js";
import { makeWay } from "../deliverable/tree.js";
import { isFolder, leadsOut, remove } from "../support/paths.js";
import { isRefusal, messageOf, Refusal } from "../support/refusal.js";
import { unreadable } from "../support/text.js";
import { isCollection, readCollection } from "../task/collection.js";
import { isRepositoryFile, layoutOf } from "../task/layout.js";
import { setUpTasks, type TaskVerifications, verifyEach } from "./collection/verify.js";
import { verifyAlone } from "./verify.js";

const damaged = (file: string, why: string): Refusal =>
  new Refusal(
    "invalid",
    `${file} is not a whole Holdout backup: ${why}`,
    "Use another file made by `holdout backup`.",
  );

/** Unpacks a backup into a private folder under `parent`, which is removed after `use`. */
export async function withUnpacked<Result>(
  file: string,
  parent: string,
  use: (dir: string) => Promise<Result>,
): Promise<Result> {
  const dir = await mkdtemp(join(parent, "draft-restore-"));
  try {
    await unpack(file, dir);
    const { databaseFile, sheetFile } = layoutOf(dir);
    if (![databaseFile, sheetFile].every(existsSync)) throw damaged(file, "it holds no project.");
    return await use(dir);
  } finally {
    await remove(dir);
  }
}

async function unpack(file: string, dir: string): Promise<void> {
  /** These are made last, so that nothing is written through one. */
  const links = new Map<string, string>();
  const files = extract({
    cwd: dir,
    sync: true, // so that nothing is still being written when a failure is cleaned up
    strict: true,
    preserveOwner: false,
    filter(path, entry) {
      if (!("type" in entry)) return false;
      if (entry.type !== "SymbolicLink") return true;
      if (entry.linkpath && isRepositoryFile(path) && !leadsOut(path))
        links.set(normalize(path), entry.linkpath);
      return false;
    },
  });
  try {
    await pipeline(createReadStream(file), createGunzip({ chunkSize: 2 ** 18 }), async (chunks) => {
      for await (const chunk of chunks) files.write(chunk as Buffer);
      files.end();
    });
  } catch (error) {
    const { syscall, path } = error as NodeJS.ErrnoException;
    if (!syscall) throw damaged(file, `${messageOf(error)}.`);
    throw path === file || syscall === "read" ? unreadable(file, error) : error;
  }
  for (const [path, target] of links) await symlink(target, await makeWay(dir, path));
}

async function verifyUnpacked(file: string, dir: string): Promise<Verification | TaskVerifications> {
  if (!isCollection(dir)) return verifyAlone(dir);
  const result = await verifyEach(setUpTasks(readCollection(dir)), async (task) => {
    await chmod(layoutOf(task.dir).stateDir, 0o700);
    return verifyAlone(task.dir);
  });
  const [failure] = result.failed;
  if (failure) throw damaged(file, `${failure.name}: ${failure.reason}`);
  return result;
}

/** `dir` must be new or empty. It gets the project only once that has been verified and synced. */
export async function restore(file: string, dir: string): Promise<Verification | TaskVerifications> {
  if (existsSync(dir) && (!isFolder(dir) || readdirSync(dir).length > 0)) {
    throw new Refusal(
      "already_exists",
      `${dir} is not an empty folder.`,
      "Restore into a new one: nothing is ever overwritten.",
    );
  }
  const firstMade = await makeFolderDurably(dir);
  try {
    return await withUnpacked(file, dir, async (unpacked) => {
      const { stateDir } = layoutOf(unpacked);
      await chmod(stateDir, 0o700);
      const verification = await verifyUnpacked(file, unpacked).catch((error: unknown) => {
        throw isRefusal(error, "benchmark_changed") ? damaged(file, error.message) : error;
      });
      await syncTree(unpacked);
      await moveContents(unpacked, dir, basename(stateDir));
      return verification;
    });
  } catch (error) {
    if (firstMade) rmSync(firstMade, { recursive: true });
    throw error;
  }
}
