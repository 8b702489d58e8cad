/**
 * The four kinds of task, and how they differ. Code that treats them differently asks this table for the
 * trait that it cares about. `measure/methods.ts` has how each kind is installed and given its tests.
 */
import { join } from "node:path";
import type { BenchmarkTerms } from "./sheet.js";

interface TaskKind {
  name: keyof typeof KINDS;
  /** Tests are inputs, and a grader judges each answer. The other kinds report their own results. */
  hasGrader: boolean;
  /** A deliverable is a change to the start, and needs no USAGE.md. Its result is `resolved` or not. */
  takesChange: boolean;
  /** A test is source code. Its `expected` is a recording of the fix's run, which tells a reader nothing. */
  testsAreSource: boolean;
  /** Which runners can measure it. Only trusted ones may be sent the owner's secret files. */
  runners: "ordinary" | "trusted" | "none";
  /** Whether a dry run needs no secret file, and so can go to a public runner. */
  publicRunners: boolean;
}

const NOT_A_REPOSITORY = { takesChange: false, testsAreSource: false };

const KINDS = {
  table: { ...NOT_A_REPOSITORY, hasGrader: true, runners: "ordinary", publicRunners: true },
  harness: { ...NOT_A_REPOSITORY, hasGrader: false, runners: "trusted", publicRunners: false },
  script: { ...NOT_A_REPOSITORY, hasGrader: false, runners: "none", publicRunners: false },
  repository: {
    takesChange: true,
    testsAreSource: true,
    hasGrader: false,
    runners: "trusted",
    publicRunners: true,
  },
} as const;

export function kindOf({ repository, verifier, runner }: BenchmarkTerms): TaskKind {
  const name = repository ? "repository" : verifier ? "script" : runner ? "harness" : "table";
  return { name, ...KINDS[name] };
}

/** Whether the tests are those of an existing suite, which runs them all whatever it is handed. */
export function isSuite(terms: BenchmarkTerms): boolean {
  const { name } = kindOf(terms);
  if (name !== "harness") return name !== "table";
  return terms.reference !== null && join(terms.tests, ".") === join(terms.reference, ".");
}

/** A verifier, or a harness whose tests are its own suite's, takes no further test and no private one. */
export const hasFixedTests = (terms: BenchmarkTerms): boolean => isSuite(terms) && !terms.repository;

/** Whether the deliverable runs beside the hidden tests, where it could read them or forge their results. */
export const isolationOf = ({ runner, repository, verifier }: BenchmarkTerms): "shared" | undefined =>
  runner?.shared || repository?.shared || verifier?.shared ? "shared" : undefined;
