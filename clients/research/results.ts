/** The experiment itself: RUNNING and RESULTS_READY. What is written here is observed, never interpreted. */
import { statSync } from "node:fs";
import { extname, join } from "node:path";
import { writeDurably } from "../../benchmark-store/durable-file.js";
import { splitZ } from "../../server/support/git.js";
import { leadsOut } from "../../server/support/paths.js";
import { Refusal } from "../../server/support/refusal.js";
import { filesUnder } from "./files.js";
import { type ManifestChange, RAW_DIR } from "./manifest.js";
import { asDocument, lastSaved } from "./plans.js";
import { pathOfRun, type ResearchRun, readRun } from "./runs.js";
import { hasReached } from "./states.js";
import { advance, type Guard, type ResearchContext, type Saved, withValidRun } from "./transition.js";

/** A RUNNING run whose experiment was cut short may be recorded again. */
export const RECORDING: Guard = { action: "Recording", from: ["PLAN_APPROVED", "RUNNING"] };

export interface RawResults {
  author: string;
  /** Markdown for `02_RESULTS_RAW.md`. The list of raw files is added to it. */
  summary: string;
  experiment?: ManifestChange;
}

/** Pins and commits whatever is in `raw/`. */
export async function saveResults(
  context: ResearchContext,
  run: ResearchRun,
  { author, summary, experiment }: RawResults,
): Promise<Saved> {
  const { files } = run.manifest;
  const paths = filesUnder(run.dir, RAW_DIR);
  const planned = new Map(files.raw_results.artifacts.map((artifact) => [artifact.path, artifact]));
  const artifacts = paths.map(
    (path) => planned.get(path) ?? { path, type: extname(path).slice(1) || "file", description: null },
  );
  const sizeOf = (path: string): number =>
    statSync(join(run.dir, path), { throwIfNoEntry: false })?.size ?? 0;
  const absent = [...planned.keys()].filter((path) => filesUnder(run.dir, path).length === 0);
  const inventory = [
    ...paths.map((path) => `- \`${path}\`, ${sizeOf(path)} bytes\n`),
    ...absent.map((path) => `- \`${path}\` was planned, and is not there\n`),
  ].join("");
  return advance(context, run, {
    status: "RESULTS_READY",
    documents: { [files.raw_results.summary]: `${asDocument(summary)}\n## Raw files\n\n${inventory}` },
    manifest: {
      schema_version: 2,
      files: { raw_results: { artifacts } },
      experiment,
      provenance: { raw_author: author },
    },
    alsoCommit: await removedRawFiles(context, run),
    keepIfRejected: true,
  });
}

/** Committed raw files that are gone from disk, such as an earlier try's. They have no pin, so they must leave git too. */
async function removedRawFiles({ checkout }: ResearchContext, { path }: ResearchRun): Promise<string[]> {
  const removed = ["diff", "--name-only", "-z", "--no-renames", "--diff-filter=D", `--relative=${path}/`];
  return splitZ(await checkout.run([...removed, "HEAD", "--", `${path}/${RAW_DIR}`]));
}

export interface GivenResults extends RawResults {
  run: string;
  /** Contents by their path under `raw/`. */
  files: Record<string, string>;
}

/** Records results that were measured elsewhere. A repeat changes nothing. */
export async function recordResults(context: ResearchContext, results: GivenResults): Promise<Saved> {
  const root = context.checkout.dir;
  const names = Object.keys(results.files);
  if (names.length === 0 || names.some(leadsOut)) {
    throw new Refusal(
      "bad_input",
      "Results need at least one file, inside raw/.",
      "Name each by a relative path.",
    );
  }
  const present = readRun(root, pathOfRun(root, results.run));
  if (hasReached(present.manifest.status, "RESULTS_READY")) return lastSaved(context, present);

  return withValidRun(context, { ...RECORDING, run: results.run }, async (run) => {
    if (run.manifest.status === "PLAN_APPROVED") await advance(context, run, { status: "RUNNING" });
    for (const [name, text] of Object.entries(results.files))
      await writeDurably(join(run.dir, RAW_DIR, name), text);
    return saveResults(context, readRun(root, run.path), results);
  });
}
