/**
 * Public files for workers. What is served is never the owner's file, but a copy that has been
 * searched for hidden tests. An edit is noticed at the next use, and is copied and searched in turn.
 * Workers may have the copy already, so a later test that it holds is kept out of the benchmark instead.
 */

import { constants, existsSync, realpathSync } from "node:fs";
import { copyFile, mkdir, readdir, rename, rm, stat } from "node:fs/promises";
import { basename, join, relative, resolve } from "node:path";
import pLimit from "p-limit";
import { type Snapshot, testName } from "../../../benchmark-store/snapshot.js";
import type { Test } from "../../../benchmark-store/test.js";
import type { Audit } from "../../audit/audit.js";
import { sha256OfFile, stampOf } from "../../support/digest.js";
import { isWithin, remove } from "../../support/paths.js";
import { Refusal } from "../../support/refusal.js";
import { quoted } from "../../support/text.js";
import { testPaths } from "../../task/originals.js";
import type { Project } from "../../task/project.js";
import { type CopySearch, searchForCopies } from "../leaks/copies.js";
import { secretsOf } from "../leaks/secrets.js";
import { andPrivate } from "../private.js";
import type { FindPublic } from "../types.js";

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
  findPublic: FindPublic;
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

/** Part of each stamp, so that what an earlier search let through or withheld is searched again. */
const SEARCH_VERSION = 2;
const RULES = { minLetters: 32, anyValue: false };

const isServed = (row: Row): boolean => row.withheld_reason === null;

export function createAssets({ project, audit, benchmark }: Dependencies): Assets {
  const { db, assetsDir } = project;
  const select = db.prepare<[string], Row>("SELECT * FROM assets WHERE path = ?");
  const replace = db.prepare(
    "REPLACE INTO assets VALUES (@path, @stamp, @name, @size, @sha256, @withheld_reason)",
  );
  const inTurn = pLimit(1);
  const copyOf = (row: Row): string => join(assetsDir, row.sha256);

  const searchFile = async (file: string, search: CopySearch): Promise<string | undefined> =>
    (await import("./search.js")).searchFile(file, search, assetsDir);

  async function whyNotPublic(copy: string): Promise<string | undefined> {
    const secrets = secretsOf(project, andPrivate(project, (await benchmark.snapshot()).tests()));
    const search = await searchForCopies(secrets, { ...RULES, areAllTests: true });
    const obstacle = await searchFile(copy, search);
    const [[secret, member] = []] = search.finish();
    if (secret)
      return `${member ? `its member ${quoted(member)}` : "it"} holds hidden tests, such as ${secret}`;
    return obstacle && `it cannot be searched for hidden tests (${obstacle})`;
  }

  async function findPublic(tests: Test[]): Promise<Set<string>> {
    const served = (await refresh()).filter(isServed);
    if (served.length === 0) return new Set();
    const proposed = tests.map((test, position) => ({ ...test, layer: "proposed", position }));
    const secrets = { ...secretsOf(project, [proposed]), sourceDir: undefined };
    const search = await searchForCopies(secrets, { ...RULES, areAllTests: false });
    for (const row of served) await searchFile(copyOf(row), search);
    const found = search.finish();
    return new Set(proposed.filter((test) => found.has(testName(test))).map(({ id }) => id));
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
    const reason = await whyNotPublic(draft);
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
    return !isServed(row) || (await stat(copyOf(row)).catch(() => null))?.size === row.size;
  }

  async function refresh(): Promise<Row[]> {
    const rows: Row[] = [];
    for (const path of new Set(project.sheet.assets)) {
      const stamp = `${SEARCH_VERSION}:${await stampOf(resolve(project.dir, path))}`;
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
      await remove(join(assetsDir, name));
    }
    return rows;
  }

  const list = async (): Promise<Asset[]> => [
    ...(await frozenAssets(project)),
    ...(await inTurn(refresh))
      .filter(isServed)
      .map((row) => ({ name: row.name, size: row.size, sha256: row.sha256, file: copyOf(row) })),
  ];

  return {
    list,
    findPublic: (tests) => inTurn(findPublic, tests),
    async get(name) {
      const asset = (await list()).find((asset) => asset.name === name);
      if (asset) return asset;
      throw new Refusal("not_found", "There is no such asset.", "Fetch the task again: it lists the assets.");
    },
    faults: async () =>
      (await inTurn(refresh))
        .filter((row) => !isServed(row))
        .map((row) => `The asset ${row.path} cannot be public: ${row.withheld_reason}.`),
  };
}

/** A repository task's start, or the public inputs. `init` made them, so they are served as they were frozen. */
async function frozenAssets({ terms, frozenDir, repository, publicInputs }: Project): Promise<Asset[]> {
  const assets: Asset[] = [];
  for (const file of [repository.served, publicInputs.inputs, publicInputs.files]) {
    const sha256 = terms.files[relative(frozenDir, file)];
    if (sha256) assets.push({ name: basename(file), size: (await stat(file)).size, sha256, file });
  }
  return assets;
}

/** The state, the sheet, or an original that the asset at `path` is, holds or lies in. */
function hiddenPartOf({ dir, stateDir, sheetFile, sheet }: Project, path: string): string | undefined {
  const { reference, runner } = sheet.benchmark;
  const originals = [testPaths(sheet.benchmark), reference ?? [], runner?.files ?? []].flat(); // a harness holds the answers
  return [stateDir, sheetFile, ...originals.map((original) => resolve(dir, original))]
    .filter((hidden) => existsSync(hidden))
    .find((hidden) => isWithin(path, realpathSync(hidden)) || isWithin(realpathSync(hidden), path));
}
