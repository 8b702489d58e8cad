/** What the trajectory-optimizer is told, and the tools with which it reads the journal. None of them writes. */
import { z } from "zod";
import {
  type Journal,
  type Library,
  type Run,
  requireStep,
  Step,
  sectionsOf,
  transcriptText,
  type Workplace,
} from "../loops/index.js";
import { operationsOn, toolbox } from "../protocol/operation.js";
import { nextCursor, pageFields, pageList, pageText } from "../support/paging.js";
import { reviewIdOf } from "./adopt.js";
import { followsInstructions } from "./faults.js";
import { Occurrence, occurrencesIn, optimizerRuns, problemsOf, recentRuns } from "./problems.js";
import type { OptimizerProject } from "./project.js";
import { testedIn } from "./trial.js";

const MAX_EARLIER = 10;
const FAULTS_A_PAGE = 15;
const STEPS_A_PAGE = 50;

const tool = operationsOn<{ project: OptimizerProject; journal: Journal; library: Library; runs: Run[] }>();
const { cursor } = pageFields;
const Text = z.object({ text: z.string(), next_cursor: nextCursor });

const listFaults = tool({
  name: "list_faults",
  summary: "Every fault that code has found in the recent runs, later outcomes included. Newest run first.",
  input: z.object({ cursor }),
  output: z.object({ items: z.array(Occurrence), next_cursor: nextCursor }),
  run: async ({ project, runs }, page) =>
    pageList(await occurrencesIn(project, runs), { ...page, limit: FAULTS_A_PAGE }),
});

const listSteps = tool({
  name: "list_steps",
  summary: "The steps of a run, in order.",
  input: z.object({ run: z.string(), cursor }),
  output: z.object({
    items: z.array(Step.pick({ key: true, role: true, label: true, status: true, usage: true })),
    next_cursor: nextCursor,
  }),
  run: ({ journal }, input) =>
    pageList(journal.steps(journal.get(input.run).id), { cursor: input.cursor, limit: STEPS_A_PAGE }),
});

const readStep = tool({
  name: "read_step",
  summary: "What a step was given, what it said and did, or what it answered.",
  input: z.object({
    run: z.string(),
    step: z.string(),
    part: z.enum(["input", "transcript", "output"]),
    cursor,
  }),
  output: Text,
  run({ journal }, { run, step, part, cursor }) {
    const { key, given, input, output, failure } = requireStep(journal, run, step);
    if (part !== "transcript")
      return pageText(JSON.stringify(part === "input" ? (given ?? input) : (output ?? failure)), cursor);
    return pageText(transcriptText(journal.transcript(run, key)), cursor);
  },
});

const readRole = tool({
  name: "read_role",
  summary: "A role's file, as it is today.",
  input: z.object({ role: z.string(), cursor }),
  output: Text,
  run: ({ library }, input) => pageText(library.text("role", input.role), input.cursor),
});

/** Earlier edits and what became of them, newest first. */
const earlierEdits = (journal: Journal): object[] =>
  optimizerRuns(journal)
    .flatMap((id) => {
      const tested = testedIn(journal, id);
      if (!tested) return [];
      const review = journal.find(reviewIdOf(id));
      const why = tested.result === "refused" ? tested.why : undefined;
      return {
        ...tested.edit,
        result: tested.result,
        why,
        owner: review && (review.output ?? review.status),
      };
    })
    .slice(0, MAX_EARLIER);

export function briefFor(project: OptimizerProject, run: Run): Workplace {
  const { journal } = project.engine();
  const library = journal.library(run);
  const runs = recentRuns(journal, Number(run.params.recent_runs));
  const called = new Set(
    runs.flatMap(({ id }) =>
      journal
        .steps(id)
        .filter(followsInstructions)
        .map(({ role }) => role),
    ),
  );
  const instructionsOf = (role: string): string => library.role(role).instructions;
  return {
    input: {
      problems: problemsOf(journal, run.id).map((each) => ({
        ...each,
        instructions: instructionsOf(each.role),
      })),
      roles: library
        .names("role")
        .filter((role) => called.has(role))
        .map((role) => ({ role, evaluation: sectionsOf(instructionsOf(role)).get("Evaluation") })),
      runs: runs.map(({ id, loop, status }) => ({ id, loop, status })),
      earlier: earlierEdits(journal),
    },
    toolbox: toolbox([listFaults, listSteps, readStep, readRole], { project, journal, library, runs }),
  };
}
