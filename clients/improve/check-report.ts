/**
 * An exit code of 0 is easy to get without passing: tests can be skipped, and the code under test can
 * end the process. So what a check prints is compared with what it printed at the baseline.
 */
import { stripVTControlCharacters } from "node:util";
import { lastLine, plural, quoted } from "../../server/support/text.js";

export interface CheckReport {
  /** How many tests it says passed. */
  passed: number;
  /** How many failures it mentions. */
  failures: number;
  /** Its last line, less any numbers, if that announces success. */
  success: string | null;
}

/** Each match counts for the number that it captures, or else for one. */
const PASSED = [
  /\b(\d+) pass(?:ed|ing)\b/g, // pytest, Jest, Vitest, Mocha, Cargo
  /^(?:[#ℹ] pass|Ran) (\d+)\b/gm, // node:test, unittest
  /^(?:ok[ \t]+(?!.*\[no tests to run\])(?!.*# SKIP)|--- PASS)/gm, // Go, TAP
];
const SKIPPED = [/^OK \(skipped=(\d+)/gm]; // unittest counts these among those that ran
const FAILURES = [
  /\b(\d+) fail(?:ed|ing)\b/g,
  /^[#ℹ] fail (\d+)\b/gm,
  /^(?:not ok|FAIL|--- FAIL|Traceback \(most recent call last\)|AssertionError)/gm,
];
const SUCCESS = /\b(ok|pass(ed|es)?|success(ful)?|good)\b/i;

const countIn = (output: string, patterns: RegExp[]): number =>
  patterns
    .flatMap((pattern) => [...output.matchAll(pattern)])
    .reduce((total, [, count = 1]) => total + Number(count), 0);

export function reportOf({ stdout, stderr }: { stdout: string; stderr: string }): CheckReport {
  const output = stripVTControlCharacters(`${stderr}\n${stdout}`);
  const last = lastLine(output);
  return {
    passed: countIn(output, PASSED) - countIn(output, SKIPPED),
    failures: countIn(output, FAILURES),
    success: SUCCESS.test(last) ? last.replace(/[\d.]*\d/g, "N") : null,
  };
}

/** How a check that exited with 0 did worse than at the baseline, if it did. */
export function whyWorse(report: CheckReport, baseline: CheckReport): string | undefined {
  if (report.failures > baseline.failures) return "exited with 0, but printed a failure";
  if (report.passed < baseline.passed)
    return `passed ${plural(report.passed, "test")}, and ${baseline.passed} at the baseline`;
  if (baseline.passed === 0 && baseline.success && !report.success)
    return `did not end with ${quoted(baseline.success)}, as it did at the baseline`;
  return undefined;
}
