/** From one run of the harness to an answer for each test. */
import { BASE_LAYER, textValue } from "../../../benchmark-store/test.js";
import { noAnswerAfter } from "../batch/batch.js";
import type { Answer, NoAnswer } from "../outcome.js";
import type { TestInput } from "../types.js";
import { EXAMPLES_LAYER, isExample } from "../types.js";
import { BARRED_MESSAGE } from "./aids/aids.js";
import type { Report } from "./report.js";
import type { HarnessResult } from "./session.js";

export type Asked = TestInput & { layer?: string };

const NOTHING_REPORTED =
  '\n$HOLDOUT_RESULTS held no {"id","status","metrics"} line, and no whole JUnit report.';

/** An added test goes by `layer:id`. So does an example whose id a base test beside it has. */
export function withUniqueIds(tests: Asked[]): (Asked & { id: string })[] {
  const taken = new Set<string>();
  return tests.map((test, at) => {
    const { layer = BASE_LAYER, id = `${at + 1}` } = test;
    const plain = layer === BASE_LAYER || isExample(test) ? id : `${layer}:${id}`;
    const unique = taken.has(plain) ? `${layer}:${id}:${at}` : plain;
    taken.add(unique);
    return { ...test, id: unique };
  });
}

export function answersIn(
  result: HarnessResult & { barredAs?: NoAnswer },
  tests: (Asked & { id: string })[],
  entryOf: Report["find"],
): Answer[] {
  // A test may well expect the deliverable to exit with an error.
  const anyRight = result.report.entries.some(
    ({ status, metrics }) => status === "passed" && metrics.correct !== 0,
  );
  const failure = anyRight ? undefined : failureOfAll(result);
  const [publicLog, ownersLog] = [logFor({ layer: EXAMPLES_LAYER }, result), logFor({}, result)];
  return tests.map((test) => {
    const entry = entryOf(test.id);
    const stderr = isExample(test) ? publicLog : ownersLog;
    if (!entry) return { ...(failure ? { failure } : unreported(result)), stderr };
    if (result.barredAs && entry.trace?.includes(BARRED_MESSAGE)) return { failure: result.barredAs, stderr };
    const said = [!isExample(test) && entry.trace, entry.output].filter(Boolean).join("\n\n");
    const output = said ? textValue(said) : undefined;
    return { failure, metrics: entry.metrics, rejected: entry.status !== "passed", output, stderr };
  });
}

/** A deliverable whose answer broke the harness did answer, so it is wrong rather than unusable. */
function unreported({ harness, starts }: HarnessResult): Answer {
  const failure = harness ? noAnswerAfter(harness) : "crash";
  const brokeHarness = failure === "crash" && starts.endings.at(-1)?.exitCode === 0;
  return brokeHarness ? { metrics: {}, rejected: true } : { failure };
}

/** Why the deliverable gave no answer, if it was started and never once ended well. */
export function failureOfAll({ starts }: HarnessResult): NoAnswer | undefined {
  const [first] = starts.endings;
  if (!first || starts.endings.some(({ exitCode }) => exitCode === 0)) return undefined;
  return first.outcome === "stopped" ? "time" : noAnswerAfter(first); // the harness gave up on it
}

/** A worker reads the log of an example, and the harness's own could quote the harness. */
export function logFor(
  test: Pick<Asked, "layer">,
  { harness, starts: { log }, report }: HarnessResult,
): string {
  if (isExample(test) || !harness) return log;
  return log + harness.log + (report.entries.length === 0 ? NOTHING_REPORTED : "");
}
