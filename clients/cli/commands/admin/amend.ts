import type { Amendment, ChangedResult } from "../../../../server/setup/amend-schemas.js";
import { shortDigest } from "../../../../server/support/digest.js";
import { plural } from "../../../../server/support/text.js";
import { confirm } from "../../confirm.js";
import { progress, table } from "../../output.js";
import type { Owner } from "../../owner.js";

const figureOf = ({ base, score }: ChangedResult["published"]) =>
  score ?? (base && `${base.passed}/${base.total}`);

export function describeAmendment({
  frozen,
  revision,
  sha256,
  changed,
  warnings,
  compared,
  changes,
}: Amendment): string {
  const rows = changes?.map(({ submission_id, worker, published, amended, tests_changed, reason }) => ({
    submission: submission_id,
    worker,
    published: figureOf(published),
    amended: figureOf(amended) ?? reason,
    tests_changed,
  }));
  return [
    `Corrected: ${changed.join(", ")}.`,
    ...warnings.map((warning) => `Warning: ${warning}`),
    rows && `${rows.length} of ${plural(compared ?? 0, "result")} would change.`,
    rows && table(rows, ""),
    frozen
      ? `Revision ${revision} is frozen. Published results stand; \`holdout admin submissions rejudge-all\` measures them under it.`
      : `Nothing is frozen yet. \`--approve ${shortDigest(sha256)}\` freezes this as revision ${revision}.`,
  ]
    .filter(Boolean)
    .join("\n");
}

/** Someone at a terminal sees what would change, and is asked. */
export async function amendTerms(
  owner: Owner,
  input: { reason: string; dry_run?: boolean; approve?: string },
) {
  if (!process.stdin.isTTY || input.dry_run || input.approve) return owner.call("amend_terms", input);
  const preview = await owner.call("amend_terms", { ...input, dry_run: true });
  progress(describeAmendment(preview));
  if (!(await confirm("Freeze it?"))) return preview;
  return owner.call("amend_terms", { ...input, approve: preview.sha256 });
}
