/** What a worker is told of a repository task: two counts, and never a hidden test's name. */
import type { Changes } from "../../deliverable/changes.js";
import type { Summary } from "../../measure/results/schemas.js";
import type { Counts, Published } from "../../submissions/schemas.js";
import { NO_COUNTS } from "../../submissions/schemas.js";
import { plural, quoted } from "../../support/text.js";
import { MUST_FIX, MUST_KEEP } from "../../task/settings/repository.js";

const MAX_NAMED = 20;

type Resolution = Pick<Published, "resolved" | "must_fix" | "must_keep">;

/** There is no summary unless the verdict is `valid`. */
export function resolutionOf(summary: Summary | null): Resolution {
  if (!summary) return { resolved: false };
  const countsOf = (kind: string): Counts => summary.topics.find(({ topic }) => topic === kind) ?? NO_COUNTS;
  const { total, failed } = summary.tests;
  return {
    resolved: total > 0 && failed === 0,
    must_fix: countsOf(MUST_FIX),
    must_keep: countsOf(MUST_KEEP),
  };
}

export function describeResolution({ resolved, must_fix, must_keep }: Resolution): string {
  if (!must_fix || !must_keep) return "";
  const passing = ({ passed, total }: Counts, must: string): string =>
    `- Must ${must}: ${passed} of ${plural(total, "test")} passed.`;
  return [
    resolved ? "Resolved." : "Not resolved.",
    "",
    passing(must_fix, "turn green"),
    passing(must_keep, "stay green"),
  ].join("\n");
}

/** This depends on the upload alone, since no code of the deliverable's has run yet. */
export function describeChanges({ taken, setAside }: Changes): string {
  const named = setAside.slice(0, MAX_NAMED).map((path) => `- ${quoted(path)}`);
  if (setAside.length > MAX_NAMED) named.push(`- and ${setAside.length - MAX_NAMED} more`);
  return [
    taken.length === 0 && "It changes no editable file, so the start itself was tested.",
    named.length > 0 &&
      `These changes were set aside, because the files are not editable:\n\n${named.join("\n")}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}
