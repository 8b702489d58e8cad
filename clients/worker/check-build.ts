/**
 * Whether a build installs and runs. It is tried on this machine first, where all its output can be read
 * and nothing is used up. The validator has the last word wherever the two machines may differ.
 */
import type { DryRun } from "../../server/review/dry-run.js";
import type { FaultName } from "../../server/review/feedback/faults.js";
import { isRefusal } from "../../server/support/refusal.js";
import type { LocalCheckTerms } from "../sdk/api.js";
import type { Submission } from "../sdk/index.js";
import type { StartAsset } from "./assets.js";

/** These depend on what is installed, or on how fast the machine is. */
const MAY_BE_THIS_MACHINE: (FaultName | undefined)[] = [
  "missing_program",
  "missing_module",
  "compile_error",
  "no_network",
  "time",
];

interface BuildChecking {
  zip: string;
  signal: AbortSignal;
  terms: () => Promise<LocalCheckTerms>;
  start: () => Promise<StartAsset>;
  image: () => Promise<AsyncIterable<Uint8Array>>;
  dryRun: () => Promise<Submission>;
}

/** Undefined if this machine has no sandbox, or the validator is too old to say how. A model wrote the code. */
async function tryHere({
  zip,
  signal,
  terms,
  start,
  image,
}: BuildChecking): Promise<(DryRun & { certain: boolean }) | undefined> {
  const { checkLocally } = await import("../check/local.js");
  try {
    const given = await terms();
    const found = await checkLocally(zip, { terms: given, start, image, env: process.env, signal });
    // A repository's dependencies were installed anew here.
    const certain =
      !given.suite_plan &&
      given.validator_only.length === 0 &&
      !MAY_BE_THIS_MACHINE.includes(found.report.fault);
    return { ...found, certain };
  } catch (error) {
    if (isRefusal(error, "sandbox_unavailable", "not_found")) return undefined;
    throw error;
  }
}

export async function checkBuild(
  checking: BuildChecking,
): Promise<{ fault: string | null; submission: Submission | null }> {
  const local = await tryHere(checking);
  const localFault =
    local && !local.checked?.runs
      ? `It did not install and run on this machine.\n\n${local.report.full}`
      : null;
  if (localFault && local?.certain) return { fault: localFault, submission: null };

  let submission: Submission;
  try {
    submission = await checking.dryRun();
  } catch (error) {
    if (!isRefusal(error, "dry_runs_spent")) throw error;
    // Only a submission earns more dry runs, so a doubt must not hold the build back for ever.
    return { fault: null, submission: null };
  }
  if (submission.runs) return { fault: null, submission };
  const told = submission.reason ?? submission.feedback ?? submission.status;
  const seenHere = submission.sealed && localFault ? `\n\n${localFault}` : "";
  return { fault: `The dry run did not install and run it.\n\n${told}${seenHere}`, submission };
}
