import { existsSync, readFileSync } from "node:fs";
import { basename, relative, resolve } from "node:path";
import { decodeTests } from "../../benchmark-store/lines.js";
import type { Test } from "../../benchmark-store/test.js";
import { type Db, openDatabase } from "../support/database.js";
import { sha256 } from "../support/digest.js";
import { Refusal } from "../support/refusal.js";
import { unreadable } from "../support/text.js";
import type { Collection } from "./collection.js";
import { type Layout, layoutOf, programsIn, revisionDirOf } from "./layout.js";
import { completeSheet, type Sheet, type SheetFile } from "./sheet.js";
import { readSheet } from "./sheet-file.js";
import { differences, frozenSheet, revisionOf, storedTerms, type Terms } from "./terms.js";

export interface Project extends Layout {
  db: Db;
  /**
   * The sheet in force: its frozen part comes from the database, whatever the file says. An
   * amendment changes `sheet.limits` in place, so read a limit when you use it.
   */
  sheet: Sheet;
  terms: Terms;
  /** The public tests. */
  readonly examples: Test[];
  reference: { zip: string; sha256: string } | null;
  /** What no sandbox may see: the project, and the owner's originals. Some may no longer exist. */
  hiddenPaths: string[];
  readTask(): Promise<{ text: string; sha256: string }>;
  /** Refuses, naming the field, if the frozen part of the sheet file was edited. */
  requireSameTerms: () => void;
  close(): void;
}

export const notSetUp = (dir: string): Refusal =>
  new Refusal("wrong_state", `${dir} has not been set up.`, "Run `holdout init` there first.");

export function openProject(dir: string, collection?: Collection): Project {
  const layout = layoutOf(dir);
  const written = readSheet(layout.sheetFile, collection);
  if (!existsSync(layout.databaseFile)) throw notSetUp(layout.dir);
  return projectOf(layout, openDatabase(layout.databaseFile, "holdout"), written);
}

export const projectOf = (layout: Layout, db: Db, written: SheetFile): Project =>
  projectUnder({ ...layout, db }, storedTerms(db), written);

/** Puts amended terms in force for everyone who holds `project`. */
export function adoptTerms(project: Project, terms: Terms, written: SheetFile): void {
  const revised = projectUnder(project, terms, written);
  Object.assign(project.sheet.benchmark, revised.sheet.benchmark);
  const { graderDir, harnessDir, referenceZip, reference, hiddenPaths, requireSameTerms } = revised;
  Object.assign(project, {
    terms,
    graderDir,
    harnessDir,
    referenceZip,
    reference,
    hiddenPaths,
    requireSameTerms,
  });
}

/** The project as it is, or would be, under these terms. */
export function projectUnder(stored: Layout & { db: Db }, terms: Terms, written: SheetFile): Project {
  const { db, dir, stateDir, frozenDir } = stored;
  const layout = { ...layoutOf(dir, stateDir), ...programsIn(revisionDirOf(frozenDir, revisionOf(terms))) };
  const amendments = db
    .prepare<[], [name: string, value: number]>("SELECT name, value FROM limit_amendments ORDER BY seq")
    .raw()
    .all();
  const frozen = frozenSheet(terms, written);
  const { benchmark } = frozen;
  const limits = { ...frozen.limits, ...Object.fromEntries(amendments) };
  const { image = null, image_digest = null, image_hidden = [] } = terms.runtime ?? {};
  const runtime = { ...written.runtime, image, image_digest };
  const hidden = [...new Set([...image_hidden, ...runtime.image_hidden])];
  const sheet = completeSheet(
    { ...written, ...frozen, limits, runtime: { ...runtime, image_hidden: hidden } },
    basename(layout.dir),
  );
  const referenceFile = sheet.benchmark.repository ? layout.repository.fix : layout.referenceZip;
  const referenceDigest = terms.files[relative(layout.frozenDir, referenceFile)];
  let examples: Test[] | undefined;
  let task: { bytes: Buffer; text: string; sha256: string } | undefined;

  function requireSameTerms(): void {
    // A limit may be written as any value that it has had on the record.
    const changes = differences({ ...written, ...frozen, runtime }, written).filter(
      (change) =>
        !amendments.some(([name, value]) => change.field === `limits.${name}` && change.written === value),
    );
    if (changes.length === 0) return;
    const lines = changes.map(
      ({ field, frozen, written }) =>
        `${layout.sheetFile}: ${field} is ${JSON.stringify(written ?? null)}, but was frozen as ${JSON.stringify(frozen ?? null)}.`,
    );
    throw new Refusal(
      "terms_changed",
      lines.join("\n"),
      "Put it back, or change it on the record: `holdout admin limits amend` for a limit, `holdout admin terms amend` for the grading. Other terms need a new project.",
    );
  }

  return {
    ...layout,
    db,
    sheet,
    terms,
    get examples() {
      return (examples ??=
        benchmark.examples || benchmark.repository
          ? decodeTests(readFileSync(layout.examplesFile, "utf8"), "examples")
          : []);
    },
    reference: referenceDigest ? { zip: referenceFile, sha256: referenceDigest } : null,
    hiddenPaths: [layout.dir, ...terms.originals.map((path) => resolve(layout.dir, path))],
    async readTask() {
      const file = resolve(layout.dir, sheet.task);
      try {
        // Every `query` comes here, and an asynchronous read would cost more than all the rest.
        const bytes = readFileSync(file);
        if (!task?.bytes.equals(bytes)) task = { bytes, text: bytes.toString(), sha256: sha256(bytes) };
      } catch (error) {
        if (!task) throw unreadable(file, error); // an editor may take the file away while it saves
      }
      return { text: task.text, sha256: task.sha256 };
    },
    requireSameTerms,
    close: () => void db.close(),
  };
}
