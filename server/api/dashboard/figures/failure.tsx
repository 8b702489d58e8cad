/** Why one test failed. */
import type { VNode } from "preact";
import type { LayerTest } from "../../../../benchmark-store/test.js";
import { outputBytes } from "../../../measure/batch/batch.js";
import { asGraded } from "../../../measure/graders/as-graded.js";
import { type KeptAnswer, MAX_OUTPUTS_PER_LAYER } from "../../../measure/results/outputs.js";
import type { StoredResult } from "../../../measure/results/schemas.js";
import { MB } from "../../../support/bytes.js";
import { COMPARISONS } from "../../../support/compare.js";
import { plural } from "../../../support/text.js";
import { isSuite } from "../../../task/kind.js";
import { hasOnlyScore } from "../../../task/settings/score.js";
import type { BenchmarkTerms, Sheet } from "../../../task/sheet.js";
import type { App } from "../../context.js";
import { figure } from "../parts.js";
import { markDifference } from "./difference.js";
import { Log, Pane, shortened, textOf } from "./text.js";

const PANE_CHARACTERS = 2000;
const MEASURED_DIGITS = 6;

interface FailureProps {
  app: Pick<App, "project" | "results">;
  measurement: string;
  test: LayerTest;
  /** With what it printed. */
  result: StoredResult;
}

export function Failure({ app: { project, results }, measurement, test, result }: FailureProps): VNode {
  const terms = project.sheet.benchmark;
  const { output, stderr, ending } = result;
  const cause = causeOf(result, project.sheet);
  return (
    <>
      {cause && <p class="bad">{cause}</p>}
      {ending?.memory_mb !== undefined && <p>It was seen to hold {figure(ending.memory_mb)} MB.</p>}
      {isSuite(terms) ? (
        output && <Log text={output} />
      ) : (
        <Answers
          terms={terms}
          test={test}
          answer={results.answer(measurement, test)}
          stdout={ending?.stdout}
        />
      )}
      {stderr && (
        <Log name={terms.repository ? "The suite's message" : "Standard error"} text={stderr} fromEnd />
      )}
      {output === undefined && !stderr && !ending && (
        <p class="soft">
          Nothing that it printed is stored. Output is kept for the first{" "}
          {plural(MAX_OUTPUTS_PER_LAYER, "failure")} of a layer.
        </p>
      )}
    </>
  );
}

/** What was measured, beside the limit or the rule that it broke. */
function causeOf(
  { outcome, ending, metrics }: StoredResult,
  { limits, benchmark }: Sheet,
): string | undefined {
  const { metric } = benchmark.pass;
  const measured = metrics[metric];
  switch (outcome) {
    case "crash":
      return ending ? `It exited with code ${ending.exit_code}.` : "It crashed.";
    case "silent":
      return "It ended without giving an answer.";
    case "time": {
      const after = ending?.seconds === undefined ? "" : ` after ${figure(ending.seconds, 3)} s`;
      return `It was stopped${after}. The limit for a test is ${limits.test_seconds} s.`;
    }
    case "memory":
      return `It was stopped for using more than ${limits.memory_mb} MB of memory, the limit.`;
    case "output": {
      // As the sheet has it, unless that is more than is ever allowed. In whole bytes, 0.1 would read 0.0999994.
      const megabytes = Math.min(limits.output_mb, Math.ceil(outputBytes(limits) / MB));
      return `It was stopped for printing more than ${megabytes} MB, the limit.`;
    }
    case "calls":
      return "It was stopped for calling a service more often than is allowed.";
    case "ungraded":
      return "Its answer crashed or hung the grader.";
    default:
      if (hasOnlyScore(benchmark)) return "Its answer cannot be scored.";
      // A time limit fails only a right answer, and `correct` says no more than the outcome does.
      if (measured === undefined || metric === "correct" || (metric === "seconds" && outcome !== "slow"))
        return undefined;
      return besideRule(measured, benchmark.pass);
  }
}

function besideRule(measured: number, { metric, op, threshold }: BenchmarkTerms["pass"]): string | undefined {
  const meetsRule = (value: number): boolean => COMPARISONS[op](value, threshold);
  // A harness can fail a test whatever it measured.
  if (meetsRule(measured)) return undefined;
  const rounded = Number(measured.toPrecision(MEASURED_DIGITS));
  const shown = meetsRule(rounded) ? measured : figure(measured, MEASURED_DIGITS);
  return `It measured ${metric} ${shown}. To pass it needs ${metric} ${op} ${threshold}.`;
}

function Answers({
  terms,
  test,
  answer,
  stdout,
}: {
  terms: BenchmarkTerms;
  test: LayerTest;
  answer?: KeptAnswer;
  stdout?: string;
}): VNode {
  const compared = answer && test.expected !== undefined ? compare(answer, test.expected, terms) : undefined;
  const plain = (text: string) => shortened(text, PANE_CHARACTERS);
  return (
    <>
      <div class="thirds">
        <Pane name="Input">{plain(textOf(test.input))}</Pane>
        {test.expected !== undefined && (
          <Pane name="Expected">{compared?.marked?.expected ?? plain(textOf(test.expected))}</Pane>
        )}
        {answer && <Pane name="Actual">{compared?.marked?.actual ?? plain(textOf(answer.value))}</Pane>}
        {stdout && <Log name="Standard output" text={stdout} />}
      </div>
      {compared?.caption && <small class="soft">{compared.caption}</small>}
    </>
  );
}

function compare({ value, isCut }: KeptAnswer, wanted: KeptAnswer["value"], terms: BenchmarkTerms) {
  // The start of a JSON text cannot be parsed.
  const grader = isCut && terms.grader === "json" ? "exact" : terms.grader;
  const view = asGraded(value, wanted, { ...terms, grader });
  const actual = isCut ? view.actual.slice(0, -1) : view.actual;
  const agreesSoFar = isCut && view.expected.startsWith(actual);
  const marked =
    view.shouldMatch && !agreesSoFar ? markDifference(view.expected, actual, view.isBytes) : undefined;
  const cut = `Only the first ${plural(actual.length, "character")} of the answer are stored${agreesSoFar ? ", and they are right" : ""}.`;
  return { marked, caption: [marked?.where, view.note, isCut && cut].filter(Boolean).join(" ") };
}
