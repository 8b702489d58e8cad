/** A file of predictions in place of a program, where the inputs are public. No code of the worker's runs. */
import { randomUUID } from "node:crypto";
import { mkdir, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { BASE_LAYER } from "../../../benchmark-store/test.js";
import { publicIds } from "../../benchmark/public-ids.js";
import { findPredictions } from "../../deliverable/predictions.js";
import { Refusal } from "../../support/refusal.js";
import type { Project } from "../../task/project.js";
import type { Executor } from "../executor.js";
import { inReader } from "../reader/reader.js";
import type { Deliverable, Installed, InstallFailure } from "../types.js";
import { outputFor, type PredictionsTable } from "./table.js";

export type PredictionsProject = Pick<Project, "sheet" | "incomingDir" | "publicInputs">;

const BATCH_TESTS = 4096;
const TOO_LARGE = "The file of predictions takes too much memory to read. Save it as CSV or JSON Lines.";

export const holdsPredictions = async ({ sheet }: Pick<Project, "sheet">, zip: string): Promise<boolean> =>
  sheet.benchmark.inputs === "public" && (await findPredictions(zip, sheet.limits)) !== undefined;

/** The predictions in `zip`, or what is wrong with them. */
async function read(
  project: PredictionsProject,
  zip: string,
  keep: boolean,
): Promise<PredictionsTable | string> {
  const { sheet, incomingDir, publicInputs } = project;
  const stem = randomUUID();
  await mkdir(incomingDir, { recursive: true });
  try {
    const { name = "", path = "" } =
      (await findPredictions(zip, sheet.limits, join(incomingDir, stem))) ?? {};
    const found = await inReader("readPredictions", {
      path,
      idsFile: publicInputs.ids,
      terms: sheet.benchmark,
      keep,
    });
    return typeof found === "string" ? found.replaceAll(path, () => name) : (found ?? TOO_LARGE);
  } finally {
    for (const name of await readdir(incomingDir))
      if (name.startsWith(stem)) await rm(join(incomingDir, name));
  }
}

/** Says what is wrong with the predictions in `zip`, if anything. */
export async function predictionsFault(
  project: PredictionsProject,
  zip: string,
): Promise<Refusal | undefined> {
  const found = await read(project, zip, false);
  return typeof found === "string" ? new Refusal("invalid", found, "Nothing was charged.") : undefined;
}

export async function installPredictions(
  project: PredictionsProject,
  deliverable: Deliverable,
): Promise<Installed | InstallFailure> {
  const table = await read(project, deliverable.zip, true);
  if (typeof table === "string") return { ok: false, reason: table, log: "" };
  const publicId = publicIds(project);
  const predictions: Installed["predictions"] = ({ layer, id = "" }) => {
    // Only the base layer's inputs are public, and an id is unique only within its layer.
    const output = layer === BASE_LAYER ? outputFor(table, publicId(id)) : undefined;
    return output === undefined ? { failure: "silent" } : { output };
  };
  return {
    ok: true,
    deliverable,
    dir: "",
    run: "",
    log: "",
    predictions,
    dispose: async () => {},
  };
}

export const predictionsExecutor = (predictions: NonNullable<Installed["predictions"]>): Executor => ({
  slots: () => 1,
  maxTests: BATCH_TESTS,
  execute: async (tests) => tests.map(predictions),
});
