/** What the agent and the judge are told. A command reads it on stdin; Claude Code gets it as its input. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { truncate } from "../../server/support/text.js";
import { DIFF_FILE } from "./attempt.js";
import { artifactsDir, type ImproveJob } from "./job.js";
import type { ImproveProgress } from "./progress.js";
import type { AttemptRow } from "./results.js";
import { shortList } from "./text.js";

const MAX_ROWS = 30;
const MAX_DIFF_CHARACTERS = 100_000;
const MAX_LOG_CHARACTERS = 10_000;

const bullets = (lines: readonly string[]): string => lines.map((line) => `- ${line}`).join("\n");

const sections = (bodies: Record<string, string>): string =>
  Object.entries(bodies)
    .filter(([, body]) => body)
    .map(([title, body]) => `## ${title}\n\n${body}\n`)
    .join("\n");

function decisionRule({ settings: { metric, done_when } }: ImproveJob, best: AttemptRow): string {
  if (!metric) return "A judge reads your change, and keeps it if it serves the goal.";
  return bullets([
    `\`${metric.command}\` prints the metric${metric.path ? ` at ${metric.path}` : ""}; ${metric.direction} is better.`,
    `The best so far is ${best.metric_value}. Beat it${metric.improve_by ? ` by ${metric.improve_by} or more` : ""}.`,
    ...(metric.repeat === false ? [] : ["A gain is measured again, and must be larger than the noise."]),
    ...(done_when ? [`The work is done once it is ${done_when.operator} ${done_when.value}.`] : []),
  ]);
}

export function agentBrief(job: ImproveJob, { attempt, rows, best }: ImproveProgress): string {
  const { goal, editable, companion_editable: companions, run } = job.settings;
  const { protectedFiles } = job.scope;
  return sections({
    Goal: goal,
    [`Attempt ${attempt}`]:
      "This folder holds the best version so far. Make one change towards the goal, and end with one line that says what it is. You need not commit.",
    "What you may change": `${bullets([...editable, ...companions])}\n\nTouch anything else, even a file that git ignores, and the attempt is discarded.`,
    "What you may not change, although it matches": shortList(protectedFiles),
    "Checks that must pass": bullets(job.checks),
    "Run after the checks": bullets(run),
    "What is kept": decisionRule(job, best),
    "So far": bullets(rows.slice(-MAX_ROWS).map((row) => `${row.attempt} (${row.status}): ${row.rationale}`)),
  });
}

/** The judge sees the change and its effect, and not what the agent claims for it. */
export function judgeBrief(job: ImproveJob, { attempt, rows, best }: ImproveProgress): string {
  const read = (from: number, name: string): string => {
    const file = join(artifactsDir(job, from), name);
    return existsSync(file) ? readFileSync(file, "utf8") : "";
  };
  return sections({
    Goal: job.settings.goal,
    "The change, which passed the checks": truncate(read(attempt, DIFF_FILE), MAX_DIFF_CHARACTERS),
    "Output before it": read(rows.indexOf(best), "run.log").slice(-MAX_LOG_CHARACTERS),
    "Output after it": read(attempt, "run.log").slice(-MAX_LOG_CHARACTERS),
  });
}
