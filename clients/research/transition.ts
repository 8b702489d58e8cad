import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { z } from "zod";
import { type Clock, isoTime } from "../../server/support/clock.js";
import { sha256 } from "../../server/support/digest.js";
import type { Checkout } from "../../server/support/git.js";
import { leadsOut } from "../../server/support/paths.js";
import { Refusal } from "../../server/support/refusal.js";
import { hashOf } from "./files.js";
import { changeManifest, MANIFEST_FILE, type ManifestChange } from "./manifest.js";
import { savedFiles } from "./rules.js";
import { pickRun, type ResearchRun, runFrom } from "./runs.js";
import { hasReached, nextAction, type ResearchState, STATUSES } from "./states.js";
import { type SaveOptions, save, withCurrentCheckout } from "./store.js";
import { GIT_ATTRIBUTES } from "./texts.js";
import { requireValid } from "./validate.js";

export interface ResearchContext {
  checkout: Checkout;
  clock: Clock;
}

export const Saved = z.object({
  run_id: z.string(),
  run_path: z.string(),
  status: z.enum(STATUSES),
  commit_sha: z.string(),
  next_protocol_action: z.string(),
});
export type Saved = z.output<typeof Saved>;

export const savedAs = ({ path, manifest }: ResearchRun, commit: string): Saved => ({
  run_id: manifest.run_id,
  run_path: path,
  status: manifest.status,
  commit_sha: commit,
  next_protocol_action: nextAction(manifest),
});

export interface Transition extends SaveOptions {
  status: ResearchState;
  manifest?: ManifestChange;
  /** Files to write, by their path in the run. */
  documents?: Record<string, string>;
  /** Files to commit as they are, beyond those that the new state pins. */
  alsoCommit?: string[];
}

export interface Guard {
  /** What a refusal calls the step. */
  action: string;
  from: ResearchState[];
  /** The run's path or id. By default, the newest in one of the states `from`. */
  run?: string;
}

/** Hands `work` a run that is in the right state and untampered, with every other writer kept out. */
export const withValidRun = <Result>(
  { checkout }: ResearchContext,
  { action, from, run: name }: Guard,
  work: (run: ResearchRun) => Promise<Result>,
): Promise<Result> =>
  withCurrentCheckout(checkout, async () => {
    const run = pickRun(checkout.dir, action, from, name);
    await requireValid(checkout, run);
    return work(run);
  });

/** Moves a run to its next state in one commit, pinning each file that the state makes final. */
export async function advance(
  { checkout, clock }: ResearchContext,
  before: ResearchRun,
  transition: Transition,
): Promise<Saved> {
  const { status, documents = {}, alsoCommit = [] } = transition;
  const changed = (run: ResearchRun, change: ManifestChange): ResearchRun =>
    runFrom(checkout.dir, run.path, changeManifest(run.yaml, change));
  for (const path of Object.keys(documents))
    await requireNothingLost(checkout, before, path, documents[path]);

  const moved = changed(before, {
    ...transition.manifest,
    status,
    updated_at: isoTime(clock()),
    enforced_by: "holdout",
  });
  const pins = await newPins(moved, documents);
  const after = changed(
    moved,
    Object.keys(pins).length > 0 ? { sha256: pins, ...adoptApproval(moved, pins) } : {},
  );

  const contents = { ...attributesFor(before), ...documents, [MANIFEST_FILE]: after.yaml };
  const inRun = (path: string): string => posix.join(before.path, path);
  const change = {
    message: `research: ${after.manifest.run_id} is ${status}`,
    paths: [...Object.keys(pins), ...alsoCommit].filter((path) => !(path in contents)).map(inRun),
    contents: Object.fromEntries(Object.entries(contents).map(([path, text]) => [inRun(path), text])),
  };
  return savedAs(after, await save(checkout, change, transition));
}

/** Where `research init` has not written a `.gitattributes`, each run gets its own. */
function attributesFor({ dir }: ResearchRun): Record<string, string> {
  const isSet = [dir, join(dir, "../..")].some((folder) => existsSync(join(folder, GIT_ATTRIBUTES.file)));
  return isSet ? {} : { [GIT_ATTRIBUTES.file]: GIT_ATTRIBUTES.text };
}

async function newPins(run: ResearchRun, documents: Record<string, string>): Promise<Record<string, string>> {
  const pins: Record<string, string> = {};
  for (const path of savedFiles(run).filter((path) => !run.manifest.sha256[path])) {
    const text = documents[path];
    const hash = text === undefined ? await hashOf(run.dir, path) : sha256(text);
    if (hash) pins[path] = hash;
  }
  return pins;
}

/** A plan from before Holdout was approved without a hash. Its approval gets the hash when the plan is first pinned. */
function adoptApproval({ manifest }: ResearchRun, pins: Record<string, string>): ManifestChange {
  const planPin = pins[manifest.files.plan];
  return planPin && hasReached(manifest.status, "PLAN_APPROVED")
    ? { approval: { plan_sha256: planPin } }
    : {};
}

/** A committed placeholder may be replaced, since git keeps it. Somebody's draft may not. */
async function requireNothingLost(
  checkout: Checkout,
  run: ResearchRun,
  path: string,
  text = "",
): Promise<void> {
  if (leadsOut(path)) {
    throw new Refusal(
      "forbidden",
      `The manifest names ${path}, outside the run.`,
      "Correct `files` in the manifest.",
    );
  }
  const present = await hashOf(run.dir, path);
  if (!present || present === sha256(text)) return;
  const file = `${run.path}/${path}`;
  if (!(await checkout.run(["status", "--porcelain", "--ignored", "--untracked-files=all", "--", file])))
    return;
  throw new Refusal(
    "already_exists",
    `${file} holds other text, not committed.`,
    "Move it aside, then try again.",
  );
}
