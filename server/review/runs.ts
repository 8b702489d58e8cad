/** A review's runs: the loop that they follow, and what the journal says of them. */
import {
  BUILT_IN_ROLES,
  costCapOf,
  failure,
  type Journal,
  type Library,
  pathOf,
  type Run,
  type RunSummary,
  shippedLibrary,
} from "../loops/index.js";
import { checkLoop, describeDefects, readScript } from "../loops/runtime.js";
import type { ReviewResult } from "../submissions/schemas.js";
import { allPages } from "../support/paging.js";
import { Refusal } from "../support/refusal.js";
import type { Sheet } from "../task/sheet.js";
import { failed } from "./charges.js";

type Choice = Pick<Sheet["review"], "loop" | "params">;

/** For a project's own loop that declares no `max_cost_usd`. */
const DEFAULT_COST_CAP_USD = 25;

export const costCap = (library: Library, { loop, params }: Choice): number =>
  costCapOf(library.params(loop, params)) ?? DEFAULT_COST_CAP_USD;

/** The roles that its script, or a child loop's, names. */
export function rolesOf(library: Library, loop: string): string[] {
  const { roles, children } = readScript(library, loop);
  return [...roles, ...children.flatMap((child) => readScript(library, child).roles)];
}

/** A check takes seconds, so it is not repeated on a loop that passed it before it was shipped. */
export function isAsShipped(library: Library, loop: string): boolean {
  const shipped = shippedLibrary();
  if (!shipped.names("script").includes(loop)) return false;
  const roles = rolesOf(shipped, loop).flatMap((role) =>
    role in BUILT_IN_ROLES ? [] : pathOf("role", role),
  );
  const loops = [loop, ...readScript(shipped, loop).children];
  const paths = [...loops.flatMap((name) => [pathOf("loop", name), pathOf("script", name)]), ...roles];
  return paths.every((path) => library.files[path] === shipped.files[path]);
}

export async function requireSoundLoop(library: Library, { loop, params }: Choice): Promise<void> {
  if (isAsShipped(library, loop)) {
    library.params(loop, params);
    return;
  }
  const checked = await checkLoop(library, loop, { params, side: "validator" });
  if (checked.ok) return;
  throw new Refusal(
    "bad_input",
    `The review loop ${loop} fails its check:\n${describeDefects(checked)}`,
    `Correct it until \`holdout loop check ${loop}\` passes.`,
  );
}

export const reviewRunId = (submissionId: string): string => `review-${submissionId}`;

/** The submission's id, if this is the run that the queue started for it. */
export const reviewedBy = ({ id, subject, origin }: RunSummary): string | null =>
  subject !== null && origin === "live" && id === reviewRunId(subject) ? subject : null;

export const waitsForOwner = (journal: Journal, submissionId: string): boolean =>
  journal.stops(reviewRunId(submissionId)).some(({ answer }) => !answer);

/** The ids of the submissions whose runs have not ended. */
export async function openReviews(journal: Journal): Promise<string[]> {
  const open: RunSummary[] = [];
  for (const status of ["running", "waiting"] as const) {
    for await (const run of allPages((cursor) => journal.list({ status, cursor, limit: 100 })))
      open.push(run);
  }
  return open.flatMap((run) => reviewedBy(run) ?? []);
}

/** What becomes of a submission whose run has ended without publishing. */
export function unpublished(journal: Journal, run: Run): ReviewResult {
  const pastInstall = journal
    .steps(run.id)
    .some(({ role, status }) => status === "done" && role !== "installer");
  const { kind, role, message } =
    run.failure ?? failure("script_error", "The loop ended without publishing.");
  return failed(kind, role ? `${role}: ${message}` : message, { pastInstall });
}
