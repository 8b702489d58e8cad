/** Finding runs in `research_runs_history/YYYY-MM-DD/expNN_slug/`. Links are never taken for runs. */
import { constants, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { Refusal } from "../../server/support/refusal.js";
import { decodeText, truncate, unreadable } from "../../server/support/text.js";
import { MANIFEST_FILE, type Manifest, parseManifest } from "./manifest.js";
import { isFinished, nextAction, outOfOrder, type ResearchState, STATUSES } from "./states.js";

export const HISTORY_DIR = "research_runs_history";

export interface ResearchRun {
  /** From the repository's top. */
  path: string;
  dir: string;
  yaml: string;
  manifest: Manifest;
}

/** Enough of a run to order it and pick it. */
export interface Listed {
  path: string;
  status: ResearchState;
  created: number;
  updated: number;
  yaml: string;
}

export function subfolders(dir: string, pattern: RegExp): string[] {
  if (!existsSync(dir)) return [];
  const entries = readdirSync(dir, { withFileTypes: true });
  return entries.filter((entry) => entry.isDirectory() && pattern.test(entry.name)).map(({ name }) => name);
}

export const runPaths = (root: string): string[] =>
  subfolders(join(root, HISTORY_DIR), /^\d{4}-\d\d-\d\d$/)
    .flatMap((day) =>
      subfolders(join(root, HISTORY_DIR, day), /^exp/).map((run) => `${HISTORY_DIR}/${day}/${run}`),
    )
    .filter((path) => existsSync(`${root}/${path}/${MANIFEST_FILE}`));

function readManifestText(root: string, path: string): string {
  const file = `${path}/${MANIFEST_FILE}`;
  try {
    // Node takes the flags as a number too, which its types leave out.
    const flag = (constants.O_RDONLY | constants.O_NOFOLLOW) as unknown as string;
    return decodeText(readFileSync(`${root}/${file}`, { flag }), file);
  } catch (error) {
    throw unreadable(file, error);
  }
}

export const runFrom = (root: string, path: string, yaml: string): ResearchRun => ({
  path,
  dir: join(root, path),
  yaml,
  manifest: parseManifest(yaml, `${path}/${MANIFEST_FILE}`),
});

export const readRun = (root: string, path: string): ResearchRun =>
  runFrom(root, path, readManifestText(root, path));

const plainField = (key: string): RegExp => new RegExp(`^${key}: +(["']?)([\\w:.+ -]+?)\\1\\r?$`, "m");
const LISTED_FIELDS = ["status", "created_at", "updated_at"].map(plainField);

/** Parsing a thousand manifests takes seconds, so three plainly written lines are read without it. */
function listRun(root: string, path: string): Listed {
  const yaml = readManifestText(root, path);
  const day = Date.parse(path.split("/")[1] ?? "") || 0; // for a manifest that gives no time
  const listed = (status: ResearchState, ...times: (string | null | undefined)[]): Listed => {
    const [created = 0, updated = 0] = times.map((time) => Date.parse(time ?? "") || day);
    return { path, yaml, status, created, updated };
  };
  const [word, created, updated] = LISTED_FIELDS.map((field) => field.exec(yaml)?.[2]);
  const status = STATUSES.find((known) => known === word);
  if (status && created && updated) return listed(status, created, updated);
  const { manifest } = runFrom(root, path, yaml);
  return listed(manifest.status, manifest.created_at, manifest.updated_at);
}

/** Newest first. */
export const listRuns = (root: string): Listed[] =>
  runPaths(root)
    .map((path) => listRun(root, path))
    .sort((a, b) => b.updated - a.updated || b.created - a.created || (a.path < b.path ? 1 : -1));

/** The run that the protocol is waiting on, or else the newest. */
export const currentRun = (runs: Listed[]): Listed | undefined =>
  runs.find(({ status }) => !isFinished(status)) ?? runs[0];

/** The path of the run that `name` stands for: its path, its folder's name or its id. */
export function pathOfRun(root: string, name: string): string {
  const wanted = name.replaceAll("\\", "/").replace(/^\.\/|\/$/g, "");
  const paths = runPaths(root);
  const byPlace = paths.filter((path) => {
    const [, day, folder = ""] = path.split("/");
    return [path, join(root, path), `${day}/${folder}`, folder].includes(wanted);
  });
  const hasId = (path: string): boolean => {
    const yaml = readManifestText(root, path);
    return yaml.includes(name) && runFrom(root, path, yaml).manifest.run_id === name;
  };
  const found = byPlace.length > 0 ? byPlace : paths.filter(hasId);
  if (found[0] && found.length === 1) return found[0];
  throw new Refusal(
    found[0] ? "bad_input" : "not_found",
    `${found[0] ? "Several runs are" : "No run is"} called ${truncate(name, 200)}.`,
    `Give its path, such as ${found[0] ?? `${HISTORY_DIR}/YYYY-MM-DD/expNN_slug`}.`,
  );
}

/** The named run, or else the newest in one of `statuses`. Any other is refused with what comes next. */
export function pickRun(
  root: string,
  action: string,
  statuses: readonly ResearchState[],
  name?: string,
): ResearchRun {
  const runs = name ? [listRun(root, pathOfRun(root, name))] : listRuns(root);
  const found = runs.find(({ status }) => statuses.includes(status));
  if (found) return runFrom(root, found.path, found.yaml);
  const wanted = statuses.length > 2 ? "unfinished" : statuses.join(" or ");
  throw outOfOrder(`${action} needs a run that is ${wanted}`, currentRun(runs));
}

export const ResearchRunSummary = z.object({
  run_id: z.string(),
  name: z.string().nullable(),
  status: z.enum(STATUSES),
  path: z.string().describe("What other tools take as `run_path`."),
  created_at: z.string().nullable(),
  updated_at: z.string().nullable(),
  parent_run: z.looseObject({ run_id: z.string().nullish(), path: z.string().nullish() }),
  provenance: z.record(z.string(), z.unknown()),
  plan_sha256: z.string().nullable().describe("The saved plan's digest, which an approval names."),
  abandoned_reason: z.string().optional(),
});
export type ResearchRunSummary = z.output<typeof ResearchRunSummary>;

export const summaryOf = ({ path, manifest }: ResearchRun): ResearchRunSummary => ({
  run_id: manifest.run_id,
  name: manifest.name ?? null,
  status: manifest.status,
  path,
  created_at: manifest.created_at ?? null,
  updated_at: manifest.updated_at ?? null,
  parent_run: manifest.parent_run,
  provenance: manifest.provenance,
  plan_sha256: manifest.sha256[manifest.files.plan] ?? null,
  abandoned_reason: manifest.abandoned?.reason ?? undefined,
});

export const ResearchStatus = z.object({
  total_runs: z.int(),
  latest: ResearchRunSummary.nullable(),
  active_runs: z.array(ResearchRunSummary),
  latest_by_status: z.partialRecord(z.enum(STATUSES), ResearchRunSummary),
  next_protocol_action: z.string(),
});
export type ResearchStatus = z.output<typeof ResearchStatus>;

export function statusOf(root: string): ResearchStatus {
  const runs = listRuns(root);
  const summarise = ({ path, yaml }: Listed): ResearchRunSummary => summaryOf(runFrom(root, path, yaml));
  const newest = STATUSES.flatMap((status) => runs.find((run) => run.status === status) ?? []);
  return {
    total_runs: runs.length,
    latest: runs[0] ? summarise(runs[0]) : null,
    active_runs: runs.filter(({ status }) => !isFinished(status)).map(summarise),
    latest_by_status: Object.fromEntries(newest.map((run) => [run.status, summarise(run)])),
    next_protocol_action: nextAction(currentRun(runs)),
  };
}
