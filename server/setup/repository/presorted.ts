/**
 * An import that must know whether a task is sound freezes and sorts it. That work is kept beside the
 * task, and `init` takes it over, unless something that it rests on has been edited since.
 */
import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { renameDurably } from "../../../benchmark-store/durable-file.js";
import { digestOf } from "../../support/digest.js";
import { VERSION } from "../../support/package.js";
import { makePrivateFolder, remove } from "../../support/paths.js";
import { type Layout, layoutOf, stateDirOf } from "../../task/layout.js";
import { type FrozenRepository, freezeRepository, type RepositoryDraft } from "./freeze.js";

interface Presorted extends FrozenRepository {
  key: string;
  warnings: string[];
}

const layoutIn = (dir: string): Layout => layoutOf(dir, join(stateDirOf(dir), "presorted"));
const recordOf = ({ stateDir }: Layout): string => join(stateDir, "tests.json");

const keyOf = ({ terms, sheet: { limits, runtime, services, benchmark } }: RepositoryDraft): string =>
  digestOf([VERSION, terms, limits, runtime, services, benchmark.private]);

export async function presort(draft: RepositoryDraft): Promise<FrozenRepository> {
  const layout = layoutIn(draft.layout.dir);
  const warnings: string[] = [];
  makePrivateFolder(stateDirOf(layout.dir));
  const frozen = await freezeRepository({ ...draft, layout, onWarning: (message) => warnings.push(message) });
  await writeFile(recordOf(layout), JSON.stringify({ ...frozen, warnings, key: keyOf(draft) }));
  for (const warning of warnings) draft.onWarning(warning);
  return frozen;
}

/** Takes over what an import has done, or else does it. */
export async function freezeOnce(draft: RepositoryDraft): Promise<FrozenRepository> {
  const layout = layoutIn(draft.layout.dir);
  const isThere = existsSync(recordOf(layout)) && existsSync(layout.frozenDir);
  const found = isThere ? (JSON.parse(await readFile(recordOf(layout), "utf8")) as Presorted) : undefined;
  const fits = found?.key === keyOf(draft);
  if (fits) await renameDurably(layout.frozenDir, draft.layout.frozenDir);
  await remove(layout.stateDir);
  if (!fits) return freezeRepository(draft);
  for (const warning of found.warnings) draft.onWarning(warning);
  return found;
}
