/**
 * Public files for workers. What is served is never the owner's file, but a copy that has been
 * searched for hidden tests. An edit is noticed at the next use, and is copied and searched in turn.
 */
import { constants, existsSync, realpathSync } from "node:fs";
import { copyFile, mkdir, readdir, rename, rm, stat } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import pLimit from "p-limit";
import type { Snapshot } from "../../../benchmark-store/snapshot.js";
import type { Audit } from "../../audit/audit.js";
import { digestOf, sha256OfFile } from "../../support/digest.js";
import { isWithin } from "../../support/paths.js";
import { codeOf, Refusal } from "../../support/refusal.js";
import { fieldNames } from "../import/fields.js";
import type { Project } from "../project.js";

export interface Asset {
  name: string;
  size: number;
  sha256: string;
  /** The copy to serve. */
  file: string;
}

export interface Assets {
  /** Those that may be served now. */
  list(): Promise<Asset[]>;
  get(name: string): Promise<Asset>;
  /** Why each of the others may not, for the owner. */
  faults(): Promise<string[]>;
}

interface Row {
  path: string;
  stamp: string;
  name: string;
  size: number;
  sha256: string;
  withheld_reason: string | null;
}

interface Dependencies {
  project: Project;
  audit: Audit;
  benchmark: { snapshot(): Promise<Snapshot> };
}

export function createAssets({ project, audit, benchmark }: Dependencies): Assets {
  const { db, assetsDir } = project;
  const select = db.prepare<[string], Row>("SELECT * FROM assets WHERE path = ?");
  const replace = db.prepare(
    "REPLACE INTO assets VALUES (@path, @stamp, @name, @size, @sha256, @withheld_reason)",
  );
  const inTurn = pLimit(1);
  const copyOf = (row: Row): string => join(assetsDir, row.sha256);

  async function search(copy: string): Promise<string | undefined> {
    const [{ createFingerprints }, { searchFile }] = await Promise.all([
      import("./fingerprints.js"),
      import("./search.js"),
    ]);
    const examples = new Set(project.examples.map(({ input }) => String(input)));
    const prints = createFingerprints(fieldNames(project.sheet.benchmark.fields), ({ input }) =>
      examples.has(String(input)),
    );
    for await (const tests of (await benchmark.snapshot()).tests())
      for (const test of tests) prints.add(test);
    return searchFile(copy, prints, assetsDir);
  }

  async function examine(path: string, stamp: string): Promise<Row> {
    const source = resolve(project.dir, path);
    const withheld = (reason: string): Row => ({
      path,
      stamp,
      name: "",
      size: 0,
      sha256: "",
      withheld_reason: reason,
    });
    if (!existsSync(source)) return withheld("it does not exist");
    const hidden = hiddenPartOf(project, realpathSync(source));
    if (hidden) return withheld(`it gives away ${hidden}, which is hidden`);

    await mkdir(assetsDir, { recursive: true });
    const draft = join(assetsDir, "draft");
    const isFolder = (await stat(source)).isDirectory();
    await rm(draft, { force: true });
    if (isFolder)
      await (await import("../../deliverable/pack.js")).packFolder(source, draft, { include: ["**"] });
    else await copyFile(source, draft, constants.COPYFILE_FICLONE);
    const reason = await search(draft);
    if (reason) return withheld(reason);

    const name = basename(source) + (isFolder ? ".zip" : "");
    const row = {
      path,
      stamp,
      name,
      size: (await stat(draft)).size,
      sha256: await sha256OfFile(draft),
      withheld_reason: null,
    };
    await rename(draft, copyOf(row));
    return row;
  }

  async function hasCopy(row: Row): Promise<boolean> {
    return row.withheld_reason !== null || (await stat(copyOf(row)).catch(() => null))?.size === row.size;
  }

  async function refresh(): Promise<Row[]> {
    const rows: Row[] = [];
    for (const path of new Set(project.sheet.assets)) {
      const stamp = await stampOf(resolve(project.dir, path));
      let row = select.get(path);
      if (row?.stamp !== stamp || !(await hasCopy(row))) {
        row = await examine(path, stamp);
        replace.run(row);
        if (row.withheld_reason) audit.append({ type: "asset.withheld", subject: path });
      }
      const isTaken = rows.some(({ name }) => name && name === row.name);
      rows.push(isTaken ? { ...row, withheld_reason: `another asset is also named ${row.name}` } : row);
    }
    const stale = existsSync(assetsDir) ? await readdir(assetsDir) : [];
    for (const name of stale.filter((name) => !rows.some((row) => row.sha256 === name))) {
      await rm(join(assetsDir, name), { recursive: true, force: true });
    }
    return rows;
  }

  const list = async (): Promise<Asset[]> =>
    (await inTurn(refresh))
      .filter((row) => row.withheld_reason === null)
      .map((row) => ({ name: row.name, size: row.size, sha256: row.sha256, file: copyOf(row) }));

  return {
    list,
    async get(name) {
      const asset = (await list()).find((asset) => asset.name === name);
      if (asset) return asset;
      throw new Refusal("not_found", "There is no such asset.", "Fetch the task again: it lists the assets.");
    },
    faults: async () =>
      (await inTurn(refresh))
        .filter((row) => row.withheld_reason !== null)
        .map((row) => `The asset ${row.path} cannot be public: ${row.withheld_reason}.`),
  };
}

/** The state, the sheet, or an original that the asset at `path` is, holds or lies in. */
function hiddenPartOf({ dir, stateDir, sheetFile, sheet }: Project, path: string): string | undefined {
  const originals = [sheet.benchmark.tests, sheet.benchmark.reference].flatMap((original) => original ?? []);
  return [stateDir, sheetFile, ...originals.map((original) => resolve(dir, original))]
    .filter((hidden) => existsSync(hidden))
    .find((hidden) => isWithin(path, realpathSync(hidden)) || isWithin(realpathSync(hidden), path));
}

/** Changes whenever the file, or anything in the folder, does. No program can set a change time back. */
async function stampOf(path: string): Promise<string> {
  const marks = async (file: string): Promise<string> => {
    try {
      const { ino, size, ctimeNs } = await stat(file, { bigint: true });
      return `${file} ${ino} ${size} ${ctimeNs}`;
    } catch (error) {
      return `${file} ${codeOf(error)}`;
    }
  };
  const inside = await readdir(path, { recursive: true }).catch(() => []);
  return digestOf(await Promise.all([path, ...inside.map((name) => join(path, name))].map(marks)));
}
