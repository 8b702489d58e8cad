/**
 * A backup is a gzipped tar of the project's folder, and can be taken while the service runs.
 *
 * A copy is first gathered inside the state folder, in an order that makes it what a crash at one
 * moment would have left. That moment is the snapshot of `holdout.db`. The journal is copied before
 * it, since a review can redo a step but cannot undo one. Files that the database names are linked
 * both before it and after it, since the service adds and prunes them meanwhile.
 */
import { existsSync, lstatSync, statSync } from "node:fs";
import { copyFile, link, mkdir, readdir, readlink, stat, symlink, writeFile } from "node:fs/promises";
import { basename, dirname, join, normalize, relative, resolve } from "node:path";
import Database from "better-sqlite3";
import { create } from "tar";
import { writeBranch } from "../../benchmark-store/branch.js";
import { writeDurably } from "../../benchmark-store/durable-file.js";
import { createAudit } from "../audit/audit.js";
import { createHead, headRow } from "../benchmark/head.js";
import type { Verification } from "../benchmark/types.js";
import { listTree } from "../deliverable/tree.js";
import { JOURNAL_FILE } from "../loops/index.js";
import { imageSourceOf } from "../relay/project-sandbox.js";
import { imagePathOf } from "../sandbox/image/pull.js";
import { MB } from "../support/bytes.js";
import { transactional, withLock } from "../support/database.js";
import { sha256, shortDigest } from "../support/digest.js";
import { isWithin, remove } from "../support/paths.js";
import { codeOf, Refusal } from "../support/refusal.js";
import { readText } from "../support/text.js";
import { isRepositoryFile, type Layout, layoutOf } from "../task/layout.js";
import { openProject, type Project } from "../task/project.js";
import { editSheet } from "../task/sheet-file.js";
import { verifyAlone } from "./verify.js";

/** Parts of the state that belong to a running process, or can be made again. */
const TRANSIENT =
  /^(assets|incoming|locks|draft.*|serve\.json)$|\.lock$|\.unfinished$|\.db-(wal|shm|journal)$/;
/** Large files that are never written twice. */
const LINKABLE = /^(deliverables|frozen|benchmark\.git\/objects)\//;
const ALL_PAGES = 2 ** 31 - 1;

export async function backUp(
  dir: string,
  file: string,
): Promise<Verification & { file: string; bytes: number }> {
  const project = openProject(dir);
  return writeBackup(project, file, async (copy) => {
    const verification = await copyProject(project, copy, resolve(file));
    await linkImageSource(project, project.dir, copy.dir);
    return verification;
  }).finally(() => project.close());
}

/** Archives what `gather` puts in a draft folder, which is removed afterwards. */
export function writeBackup<Result>(
  { dir, stateDir }: Layout,
  file: string,
  gather: (copy: Layout) => Promise<Result>,
): Promise<Result & { file: string; bytes: number }> {
  const copy = layoutOf(join(stateDir, "draft-backup"));
  return withLock(join(stateDir, "backup.lock"), `Another backup of ${dir} is under way.`, async () => {
    try {
      await remove(copy.dir);
      const result = await gather(copy);
      await writeArchive(copy.dir, file);
      return { file, bytes: (await stat(file)).size, ...result };
    } finally {
      await remove(copy.dir);
    }
  });
}

/** Gathers and verifies what goes into `file`. */
export async function copyProject(project: Project, copy: Layout, file: string): Promise<Verification> {
  const { dir, stateDir, sheetFile, sheet, terms } = project;
  const originals = terms.originals.filter((path) => resolve(dir, path) === file);
  const taken = [stateDir, sheetFile, ".claude", sheet.task, ...sheet.assets, ...originals];
  requireOutside(
    taken.map((path) => resolve(dir, path)),
    file,
  );
  requireUnblocked(project);
  await copyState(project, copy);
  await linkPublicFiles(project, copy);
  return verifyAlone(copy.dir);
}

/** An image that lies in the folder `top`, such as one that an import built, may be the only copy of its digest. */
export async function linkImageSource({ dir, sheet }: Project, top: string, into: string): Promise<void> {
  const source = sheet.runtime.image && imagePathOf(imageSourceOf(dir, sheet.runtime.image));
  if (!source || !isWithin(top, source)) return;
  const target = join(into, relative(top, source));
  if (existsSync(target)) return;
  await mkdir(dirname(target), { recursive: true });
  await symlink(source, target);
}

async function writeArchive(cwd: string, file: string): Promise<void> {
  // tar follows every link but those that it has been told about.
  const verbatim = (await listTree(cwd)).filter(isRepositoryFile).map((path) => resolve(cwd, path));
  const statCache = new Map(verbatim.map((path) => [path, lstatSync(path)]));
  const options = { cwd, gzip: { level: 1 }, follow: true, portable: true, strict: true, maxReadSize: MB };
  return writeDurably(file, create({ ...options, statCache }, ["."]), 0o600);
}

/** A backup holds the hidden tests, and must not take the place of what it backs up. */
export function requireOutside(taken: string[], file: string): void {
  if (
    taken.some((path) => isWithin(path, file)) ||
    statSync(file, { throwIfNoEntry: false })?.isDirectory()
  ) {
    throw new Refusal(
      "bad_input",
      `${file} is a folder, or part of the project.`,
      "Name a file elsewhere, such as ../backup.tar.gz.",
    );
  }
}

/** Under the write lock, the service cannot move the head between the two readings of it. */
function requireUnblocked(project: Project): void {
  const audit = createAudit({ db: project.db, clock: Date.now });
  transactional(project.db, createHead({ project, audit, clock: Date.now }).check)();
}

async function copyState(project: Layout, copy: Layout): Promise<void> {
  await mkdir(copy.stateDir, { recursive: true, mode: 0o700 });
  const main = basename(project.databaseFile);
  await copyMissing(project.stateDir, copy.stateDir, (path) => path === JOURNAL_FILE);
  await copyMissing(project.stateDir, copy.stateDir, (path) => path !== main);
  await copyDatabase(project.databaseFile, copy.databaseFile);
  await copyMissing(project.stateDir, copy.stateDir, (path) => LINKABLE.test(path));

  const db = new Database(copy.databaseFile);
  const { head } = headRow(db);
  db.close();
  await writeBranch(copy.benchmarkDir, head);
}

async function copyMissing(
  from: string,
  to: string,
  wanted: (path: string) => boolean,
  under = "",
): Promise<void> {
  for (const entry of await readdir(join(from, under), { withFileTypes: true })) {
    const path = join(under, entry.name);
    const [source, target] = [join(from, path), join(to, path)];
    if (TRANSIENT.test(path) && !path.startsWith("frozen/")) continue;
    if (entry.isSymbolicLink() && isRepositoryFile(target)) {
      await remove(target);
      await symlink(await readlink(source), target);
      continue;
    }
    try {
      const kind = entry.isSymbolicLink() ? await stat(source) : entry;
      if (kind.isDirectory()) {
        await mkdir(target, { recursive: true });
        await copyMissing(from, to, wanted, path);
      } else if (kind.isFile() && wanted(path) && !existsSync(target)) {
        if (LINKABLE.test(path)) await link(source, target).catch(() => copyFile(source, target));
        else await (path.endsWith(".db") ? copyDatabase : copyFile)(source, target);
      }
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw error; // else the service has just removed it
    }
  }
}

export async function copyDatabase(from: string, to: string): Promise<void> {
  const db = new Database(from, { fileMustExist: true });
  try {
    await db.backup(to, { progress: () => ALL_PAGES }); // in one step, or each write would restart it
  } finally {
    db.close();
  }
}

/** A task or asset from outside the folder comes back inside it, and the sheet is told. */
async function linkPublicFiles({ dir, sheet, sheetFile }: Project, copy: Layout): Promise<void> {
  const placeOf = (path: string): string =>
    isWithin(dir, resolve(dir, path))
      ? relative(dir, resolve(dir, path))
      : join("outside", shortDigest(sha256(path)), basename(path));
  for (const path of [".claude", ...sheet.assets, sheet.task].sort()) {
    const [source, target] = [resolve(dir, path), join(copy.dir, placeOf(path))];
    if (!existsSync(source) || existsSync(target)) continue;
    await mkdir(dirname(target), { recursive: true });
    await symlink(source, target);
  }

  const text = readText(sheetFile);
  const hasMoved = [sheet.task, ...sheet.assets].some(
    (path) => placeOf(path) !== normalize(path).replace(/\/$/, ""),
  );
  await writeFile(
    copy.sheetFile,
    hasMoved ? editSheet(text, { task: placeOf(sheet.task), assets: sheet.assets.map(placeOf) }) : text,
  );
}
