/**
 * `init` builds the whole state in a draft folder and checks it there. Only then is it moved into
 * place, the database last. A project is set up once its database is there, so a failure or a crash
 * before that freezes nothing.
 */

import { chmodSync, existsSync, mkdirSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { writeBranch } from "../../benchmark-store/branch.js";
import { moveContents, writeDurably } from "../../benchmark-store/durable-file.js";
import { createAudit } from "../audit/audit.js";
import { seedLibrary } from "../loops/index.js";
import { linkImage } from "../sandbox/image/store.js";
import { type Clock, isoTime } from "../support/clock.js";
import { openDatabase, tryLock } from "../support/database.js";
import { makePrivateFolder, remove } from "../support/paths.js";
import { Refusal } from "../support/refusal.js";
import { readText } from "../support/text.js";
import { type Collection } from "../task/collection.js";
import { type Layout, layoutOf } from "../task/layout.js";
import { projectOf } from "../task/project.js";
import type { SheetFile } from "../task/sheet.js";
import { editSheet, parseSheet, readSheet } from "../task/sheet-file.js";
import { requireNamedTask, seedTask } from "../task/task-file.js";
import { termsText } from "../task/terms.js";
import { createWorkers } from "../workers/workers.js";
import { inheritLibrary, withInheritedFields } from "./collection/inherit.js";
import { freeze } from "./freeze.js";
import type { InstallDependencies } from "./repository/installs.js";
import type { FreezeRepository } from "./repository/prepare.js";
import type { RepositorySummary } from "./repository/report.js";
import { requireSoundSheet, tryOut } from "./trial.js";
import type { FrozenVerifier } from "./verifier.js";

export interface InitOptions {
  /** Where programs are looked up, to run the reference or the grader. */
  env?: NodeJS.ProcessEnv;
  clock?: Clock;
  /** Fields to write into the sheet, such as `benchmark.tests`. They are kept only if `init` succeeds. */
  fields?: Record<string, unknown>;
  /** The collection that it is a task of. That has the workers, so the tokens given are empty. */
  collection?: Collection;
  /** Lets the tasks of a collection share an install of their dependencies. */
  install?: InstallDependencies;
  /** Hears of each step, and of each warning as it is found. */
  onProgress?: (message: string) => void;
  /** Hears of what was passed over, mended or written for the owner. By default, `onProgress` does. */
  onNote?: (message: string) => void;
}

export interface Initialized extends Partial<RepositorySummary> {
  owner_token: string;
  worker_token: string;
  tests: number;
  private_tests?: number;
  /** What is allowed but may be a mistake, one sentence or more for each. Empty for clean tests. */
  warnings: string[];
}

export const FIRST_WORKER = "worker";

const NEW_SHEET = "# `holdout init` froze budget, benchmark and limits. The rest may be edited.\n";

export async function initProject(dir: string, options: InitOptions = {}): Promise<Initialized> {
  const layout = layoutOf(dir);
  const draft = draftOf(layout);
  const { collection } = options;
  requireNew(layout);
  const fields = collection ? withInheritedFields(collection, layout, options.fields) : options.fields;
  if (collection) await inheritLibrary(collection, layout);
  let text =
    fields && editSheet(existsSync(layout.sheetFile) ? readText(layout.sheetFile) : NEW_SHEET, fields);
  let sheet = text ? parseSheet(text, layout.sheetFile, collection) : readSheet(layout.sheetFile, collection);
  /** Adds what a step has found to the sheet, and gives its new text. */
  function complete(found: Record<string, unknown>): string {
    text = editSheet(text ?? readText(layout.sheetFile), found);
    sheet = parseSheet(text, layout.sheetFile, collection);
    return text;
  }
  requireNamedTask(layout, sheet, text ?? readText(layout.sheetFile));
  requireSoundSheet(layout, sheet);
  const repository =
    sheet.benchmark.repository &&
    (await (await import("./repository/prepare.js")).prepareRepository(layout, sheet));
  // Written at once, so that after a failure the owner can correct what was found.
  if (repository) await writeDurably(layout.sheetFile, complete(repository.fields));
  const pinned =
    sheet.runtime.image &&
    (await (
      await import("./image.js")
    ).pinImage(layout.dir, sheet, {
      ...options,
      env: options.env ?? {},
      changes: await repository?.hiddenFiles(),
    }));
  if (pinned) complete(pinned.fields);

  const firstMade = mkdirSync(layout.stateDir, { recursive: true });
  chmodSync(layout.stateDir, 0o700);
  const lock = tryLock(layout.lockFile);
  if (!lock)
    throw new Refusal("busy", `Another Holdout is at work in ${layout.dir}.`, "Wait for it to finish.");
  try {
    requireNew(layout);
    for (const path of [layout.benchmarkDir, layout.frozenDir, layout.assetsDir, draft.stateDir])
      await remove(path);
    mkdirSync(draft.stateDir);
    let verifier: FrozenVerifier | undefined;
    if (pinned && sheet.benchmark.verifier) {
      const { freezeVerifier } = await import("./verifier.js");
      verifier = await freezeVerifier(draft, sheet, { ...options, imageWorkdir: pinned.image.workdir });
      complete(verifier.fields);
    }
    const result = await build(draft, sheet, options, repository?.freeze, verifier);
    if (pinned) await linkImage(pinned.image, layout.imageFile);
    await seedLibrary(layout.dir, "validator");
    await seedTask(
      resolve(layout.dir, sheet.task),
      options.onNote ?? options.onProgress,
      repository?.taskText,
    );
    if (text) await writeDurably(layout.sheetFile, text);
    await moveContents(draft.stateDir, layout.stateDir, basename(draft.databaseFile));
    await remove(draft.stateDir);
    return result;
  } catch (error) {
    if (!existsSync(layout.benchmarkDir)) await remove(firstMade ? layout.stateDir : draft.stateDir);
    throw error;
  } finally {
    lock.release();
  }
}

const draftOf = ({ dir, stateDir }: Layout): Layout => layoutOf(dir, join(stateDir, "draft"));

/** A benchmark with no database beside it is someone's only copy, unless a crash cut the move short. */
export function requireNew(layout: Layout): void {
  const isHalfMoved = existsSync(draftOf(layout).databaseFile);
  if (!existsSync(layout.databaseFile) && (isHalfMoved || !existsSync(layout.benchmarkDir))) return;
  throw new Refusal(
    "already_exists",
    `${layout.dir} is already set up, and its terms are frozen.`,
    "Run `holdout serve`. For a new token, run `holdout admin workers --help`; for other terms, use a new folder.",
  );
}

async function build(
  draft: Layout,
  sheet: SheetFile,
  { env = {}, clock = Date.now, collection, install, onProgress, onNote = onProgress }: InitOptions,
  freezeRepository?: FreezeRepository,
  verifier?: FrozenVerifier,
): Promise<Initialized> {
  const warnings: string[] = [];
  const onWarning = (message: string): void => {
    warnings.push(message);
    onProgress?.(`Warning: ${message}`);
  };
  verifier?.warnings.forEach(onWarning);
  onProgress?.(`Reading the tests in ${resolve(draft.dir, sheet.benchmark.tests)}`);
  const suite = await freezeRepository?.({
    layout: draft,
    sheet,
    env,
    install,
    onWarning,
    onProgress: onProgress ?? (() => {}),
  });
  const { terms, commit } = await freeze(
    draft,
    sheet,
    isoTime(clock()),
    env,
    { onWarning, onNote, onProgress },
    suite ?? verifier,
  );
  await writeBranch(draft.benchmarkDir, commit);

  const db = openDatabase(draft.databaseFile, "holdout");
  try {
    const audit = createAudit({ db, clock });
    db.transaction(() => {
      db.prepare("INSERT INTO terms (json) VALUES (?)").run(termsText(terms));
      db.prepare("INSERT INTO benchmark (head) VALUES (?)").run(commit);
      audit.append({ type: "project.frozen", actor: "owner", details: { commit } });
    })();
    const tests = await tryOut({
      project: projectOf(draft, db, sheet),
      audit,
      clock,
      env,
      onProgress,
      onWarning,
    });
    makePrivateFolder(draft.stateDir);
    const workers = createWorkers({ db, audit, clock });
    return {
      owner_token: collection ? "" : await workers.rotateOwnerToken(draft.ownerTokenFile),
      worker_token: collection ? "" : workers.add({ name: FIRST_WORKER }).token,
      tests,
      private_tests: terms.private_tests || undefined,
      warnings,
      ...suite?.summary,
    };
  } finally {
    db.close();
  }
}
