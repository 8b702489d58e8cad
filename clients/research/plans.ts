/** The steps before an experiment: PLANNING, PLAN_READY and PLAN_APPROVED. */
import { join } from "node:path";
import { z } from "zod";
import { isoTime } from "../../server/support/clock.js";
import { requireApproved } from "../../server/support/digest.js";
import { Refusal } from "../../server/support/refusal.js";
import { hashOf, readDocument } from "./files.js";
import { blankManifest } from "./manifest.js";
import type { Author } from "./rules.js";
import { HISTORY_DIR, listRuns, pickRun, type ResearchRun, readRun, runFrom, subfolders } from "./runs.js";
import { isFinished, outOfOrder } from "./states.js";
import { withCurrentCheckout } from "./store.js";
import { planTemplate } from "./texts.js";
import { advance, type ResearchContext, type Saved, savedAs, withValidRun } from "./transition.js";

export interface NewRun extends Author {
  name: string;
  /** Without one, the run is PLANNING and holds the template. */
  plan?: string;
  run_date?: string;
  /** Repeating a key gives the run that it made. */
  key?: string;
}

export const RunDate = z.iso.date("must be a date, as YYYY-MM-DD.");

export const asDocument = (text: string): string => (text.endsWith("\n") ? text : `${text}\n`);

const slugOf = (name: string): string =>
  (
    name
      .normalize("NFKD")
      .replace(/\p{M}/gu, "")
      .toLowerCase()
      .slice(0, 60)
      .match(/[a-z0-9]+/g) ?? ["run"]
  ).join("-");

function blankRun(root: string, day: string, name: string): ResearchRun {
  const taken = subfolders(join(root, HISTORY_DIR, day), /^exp\d/).map((folder) =>
    Number.parseInt(folder.slice(3), 10),
  );
  const label = `exp${String(Math.max(0, ...taken) + 1).padStart(2, "0")}`;
  return runFrom(root, `${HISTORY_DIR}/${day}/${label}_${slugOf(name)}`, blankManifest(`${day}_${label}`));
}

export function create(
  context: ResearchContext,
  { name, plan, author, identity, run_date, key }: NewRun,
): Promise<Saved> {
  const { checkout, clock } = context;
  return withCurrentCheckout(checkout, async () => {
    const runs = listRuns(checkout.dir);
    const newest = key && runs[0] && readRun(checkout.dir, runs[0].path);
    if (newest && newest.manifest.idempotency_key === key) return lastSaved(context, newest);

    const open = runs.find(({ status }) => !isFinished(status));
    if (open) throw outOfOrder("A new run needs every other to be completed or abandoned", open);
    const completed = runs.find(({ status }) => status === "COMPLETED");
    const parent = completed && readRun(checkout.dir, completed.path);

    const now = isoTime(clock());
    const run = blankRun(checkout.dir, run_date ?? now.slice(0, 10), name);
    return advance(context, run, {
      status: plan === undefined ? "PLANNING" : "PLAN_READY",
      documents: { [run.manifest.files.plan]: asDocument(plan ?? planTemplate(checkout.dir)) },
      manifest: {
        name,
        created_at: now,
        parent_run: parent && { run_id: parent.manifest.run_id, path: parent.path },
        provenance: { plan_author: author, plan_identity: identity },
        idempotency_key: key,
      },
    });
  });
}

/** The answer to a repeated call. */
export async function lastSaved({ checkout }: ResearchContext, run: ResearchRun): Promise<Saved> {
  return savedAs(run, await checkout.run(["rev-list", "-1", "HEAD", "--", run.path]));
}

function writtenPlan({ checkout }: ResearchContext, run: ResearchRun): string {
  const plan = readDocument(run.dir, run.manifest.files.plan);
  const words = (text: string): string => text.replace(/\s/g, "");
  if (words(plan) && words(plan) !== words(planTemplate(checkout.dir))) return plan;
  const file = `${run.path}/${run.manifest.files.plan}`;
  throw new Refusal("wrong_state", "The plan is still blank.", `Fill in ${file}, then try again.`);
}

/** Saves the plan that was written in a PLANNING run's folder. */
export const ready = (context: ResearchContext, { run }: { run?: string }): Promise<Saved> =>
  withValidRun(context, { action: "Saving a plan", from: ["PLANNING"], run }, (draft) => {
    writtenPlan(context, draft);
    return advance(context, draft, { status: "PLAN_READY" });
  });

const APPROVAL = { action: "An approval", from: ["PLAN_READY" as const, "PLANNING" as const] };

const planDigest = async ({ dir, manifest }: ResearchRun): Promise<string> =>
  (await hashOf(dir, manifest.files.plan)) ?? "";

/** What a human is shown before approving. */
export async function planToApprove(context: ResearchContext, name?: string) {
  const run = pickRun(context.checkout.dir, APPROVAL.action, APPROVAL.from, name);
  return { path: run.path, digest: await planDigest(run), plan: writtenPlan(context, run) };
}

export interface Approval {
  run?: string;
  /** The digest of the plan that was read. */
  digest: string;
  author: string;
}

export const approve = (context: ResearchContext, { run: name, digest, author }: Approval): Promise<Saved> =>
  withValidRun(context, { ...APPROVAL, run: name }, async (run) => {
    writtenPlan(context, run);
    const current = await planDigest(run);
    requireApproved("the plan", current, digest);
    if (run.manifest.status === "PLANNING") await advance(context, run, { status: "PLAN_READY" });
    const approval = {
      plan_approved: true,
      approved_at: isoTime(context.clock()),
      approved_by: author,
      plan_sha256: current,
    };
    return advance(context, readRun(context.checkout.dir, run.path), {
      status: "PLAN_APPROVED",
      manifest: { approval },
    });
  });
