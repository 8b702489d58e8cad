/** The figures that say how good a result is. Which ones do depends on the kind of task. */
import type { VNode } from "preact";
import type { Published } from "../../../submissions/schemas.js";
import { hasOnlyScore } from "../../../task/settings/score.js";
import type { BenchmarkTerms } from "../../../task/sheet.js";
import { Badge, type Cells, figure, Passed } from "../parts.js";

export const Resolved = ({ is }: { is: boolean }): VNode => (
  <Badge state={is ? "yes" : "no"} tone={is ? "good" : "bad"} />
);

/** With a score and no grader, a test passes if its answer can be scored, however far off that is. */
export const showsPasses = (terms: BenchmarkTerms): boolean => !hasOnlyScore(terms);

/** A table's cells, by heading. */
export const resultCells = (
  terms: BenchmarkTerms,
  { score, resolved, base }: Partial<Pick<Published, "score" | "resolved" | "base">>,
): Cells => ({
  ...(terms.score && { Score: score === null ? <span class="soft">none</span> : figure(score) }),
  ...(terms.repository && { Resolved: resolved !== undefined && <Resolved is={resolved} /> }),
  ...(showsPasses(terms) && { "Base layer": <Passed counts={base} /> }),
});
