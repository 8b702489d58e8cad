/** The research protocol over one git checkout. The CLI, the MCP tools and the worker all go through it. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Clock, SECOND_MS } from "../../server/support/clock.js";
import { openCheckout } from "../../server/support/git.js";
import {
  type Abandonment,
  abandon,
  complete,
  type Interpretation,
  saveAnalysis,
  saveCritique,
} from "./conclusions.js";
import { readDocument } from "./files.js";
import { type Approval, approve, create, type NewRun, planToApprove, ready } from "./plans.js";
import { type GivenResults, recordResults } from "./results.js";
import {
  currentRun,
  listRuns,
  pathOfRun,
  type ResearchRunSummary,
  readRun,
  runFrom,
  statusOf,
  summaryOf,
} from "./runs.js";
import { hasReached, nextAction, type ResearchState } from "./states.js";
import { save, whyOutOfDate, withCheckoutLock, withCurrentCheckout } from "./store.js";
import { STARTING_FILES } from "./texts.js";
import type { ResearchContext } from "./transition.js";
import { requireValid } from "./validate.js";

const POLL_MS = SECOND_MS / 4;

export type Research = Awaited<ReturnType<typeof openResearch>>;

export async function openResearch(dir: string, { clock = Date.now }: { clock?: Clock } = {}) {
  const checkout = await openCheckout(dir);
  const root = checkout.dir;
  const context: ResearchContext = { checkout, clock };
  const get = (run: string): ResearchRunSummary => summaryOf(readRun(root, pathOfRun(root, run)));

  /** Commits whichever starting files are missing. */
  const init = () =>
    withCurrentCheckout(checkout, async () => {
      const missing = Object.entries(STARTING_FILES).filter(([path]) => !existsSync(join(root, path)));
      const contents = Object.fromEntries(missing);
      if (missing.length > 0) await save(checkout, { message: "research: start the protocol", contents });
      return { written: Object.keys(contents), next_protocol_action: nextAction(currentRun(listRuns(root))) };
    });

  async function status({ fetch }: { fetch: boolean }) {
    const stale = await whyOutOfDate(checkout, { fetch });
    return { ...statusOf(root), ...(stale && { next_protocol_action: `${stale.message} ${stale.hint}` }) };
  }

  /** Resolves once the run has reached `milestone` in this checkout, or has been abandoned. */
  async function waitFor(
    run: string,
    milestone: ResearchState,
    signal?: AbortSignal,
  ): Promise<ResearchRunSummary> {
    for (;;) {
      const summary = await withCheckoutLock(checkout, async () => get(run));
      if (summary.status === "ABANDONED" || hasReached(summary.status, milestone)) return summary;
      await sleep(POLL_MS, undefined, { signal });
    }
  }

  /** What the newest completed run concluded, which is where the next plan starts. */
  async function conclusions() {
    const newest = listRuns(root).find((run) => run.status === "COMPLETED");
    if (!newest) return null;
    const run = readRun(root, newest.path);
    await requireValid(checkout, run);
    const read = (kind: "analysis" | "critique"): string => readDocument(run.dir, run.manifest.files[kind]);
    return { run: summaryOf(run), analysis: read("analysis"), critique: read("critique") };
  }

  /** The newest `limit` runs, oldest first. Each names its parent. */
  const chain = (limit = Infinity): ResearchRunSummary[] =>
    listRuns(root)
      .slice(0, limit)
      .reverse()
      .map(({ path, yaml }) => summaryOf(runFrom(root, path, yaml)));

  return {
    ...context,
    init,
    status,
    get,
    waitFor,
    conclusions,
    chain,
    create: (run: NewRun) => create(context, run),
    ready: (which: { run?: string }) => ready(context, which),
    planToApprove: (run?: string) => planToApprove(context, run),
    approve: (approval: Approval) => approve(context, approval),
    recordResults: (results: GivenResults) => recordResults(context, results),
    saveAnalysis: (analysis: Interpretation) => saveAnalysis(context, analysis),
    saveCritique: (critique: Interpretation) => saveCritique(context, critique),
    complete: (which: { run?: string }) => complete(context, which),
    abandon: (abandonment: Abandonment) => abandon(context, abandonment),
  };
}
