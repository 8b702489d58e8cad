/** The extender's findings, each with the tests that it rests on. */
import type { Facts } from "../facts.js";

export interface NumberedFinding {
  /** From 1, through all rounds. */
  number: number;
  /** What the verdict-writer may read of it. */
  fields: Record<string, unknown>;
  /** The names of the benchmark's tests that show it. */
  tests: string[];
  /** The ids of the tests proposed for it. One that names no finding stands for every one of its round. */
  proposals: string[];
}

export function findingsOf(facts: Facts): NumberedFinding[] {
  let [findingsSoFar, proposalsSoFar] = [0, 0];
  return facts.all("test-extender").flatMap((round) => {
    const proposals = round.tests.map(({ finding }) => ({ finding, id: String(++proposalsSoFar) }));
    return round.findings.map(({ tests = [], ...fields }, at) => ({
      number: ++findingsSoFar,
      fields,
      tests,
      proposals: proposals.filter(({ finding = at + 1 }) => finding === at + 1).map(({ id }) => id),
    }));
  });
}

/** Leaves out each finding whose only failures are on disputed tests: the fault may be the benchmark's. */
export function undisputedFindings(facts: Facts, disputedNames: ReadonlySet<string>): NumberedFinding[] {
  const admissions = facts.all("test-admitter");
  const failedOf = (list: "admitted" | "disputed"): Set<string> =>
    new Set(
      admissions.flatMap((admission) =>
        admission[list].filter(({ outcome }) => outcome !== "passed").map(({ id }) => id),
      ),
    );
  const [admitted, disputed] = [failedOf("admitted"), failedOf("disputed")];
  return findingsOf(facts).filter(({ tests, proposals }) => {
    const isDoubted =
      tests.some((name) => disputedNames.has(name)) || proposals.some((id) => disputed.has(id));
    return (
      !isDoubted || tests.some((name) => !disputedNames.has(name)) || proposals.some((id) => admitted.has(id))
    );
  });
}
