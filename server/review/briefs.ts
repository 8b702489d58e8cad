/**
 * What each of the seven Claude roles is told, and which tools it holds. A script's input is never
 * passed on, and a role file can only take tools away, so this one table decides who can see a test.
 */
import { z } from "zod";
import { valueText } from "../../benchmark-store/test.js";
import { linesOf } from "../benchmark/leaks/scan.js";
import { readUsage } from "../deliverable/usage.js";
import type { Workplace } from "../loops/index.js";
import type { Operation } from "../protocol/operation.js";
import { Submission } from "../submissions/schemas.js";
import { truncate } from "../support/text.js";
import { isolationOf, kindOf } from "../task/kind.js";
import { queryPack } from "../wiki/pack.js";
import { type WikiContext, wikiMemoryTools, wikiReadTools } from "../wiki/tools.js";
import { briefExamples } from "./briefing/examples.js";
import { fileList, filesWithText } from "./briefing/files.js";
import { evidenceOf, MAX_TOPICS } from "./briefing/verdict.js";
import { describeChange } from "./change.js";
import { computesAnswers, isStructured } from "./derived/proposals.js";
import { roomForTests } from "./derived/stage.js";
import { stagedTests } from "./derived/staged.js";
import { outOfTurn } from "./facts.js";
import { type Draft, draftsOf, flaggedLines, knownLeakReview } from "./leaks/gate.js";
import { overlap } from "./leaks/overlap.js";
import { recordResult } from "./memory.js";
import type { Extension, Review } from "./review.js";
import { resultsKey } from "./steps/measure.js";
import { adaptingTools } from "./tools/adapting.js";
import { fileTools } from "./tools/files.js";
import { earlierFeedback, earlierResults } from "./tools/history.js";
import { extendingTools, searchTests } from "./tools/tests.js";

export type RoleContext = Review & WikiContext;

interface Brief<Context = RoleContext> {
  tools: readonly Operation<Context>[];
  input(review: Context, fromScript: unknown): object | Promise<object>;
  /** Answers in the role's place, where no judgement is needed. `given` is what `input` made. */
  answer?(review: Context, given: object): Workplace["answered"] | Promise<Workplace["answered"]>;
}

const MAX_USAGE_CHARACTERS = 20_000;

const usageOf = async ({ workbench }: Review): Promise<string> =>
  truncate((await readUsage(await workbench.files())).text, MAX_USAGE_CHARACTERS);

const numbered = (text: string): object[] =>
  linesOf(text).map((line, index) => ({ line: index + 1, text: line }));

/** A script may only name what a role is to look at. A wrong input is a `script_error`: see `charges.ts`. */
function parseScriptInput<Value>(schema: z.ZodType<Value>, fromScript: unknown): Value {
  const parsed = schema.safeParse(fromScript);
  if (!parsed.success) throw outOfTurn(`The role's input is wrong:\n${z.prettifyError(parsed.error)}`);
  return parsed.data;
}

const inspector: Brief = {
  tools: fileTools,
  async input(review) {
    const { task, project, measurer } = review;
    const isolation = isolationOf(project.sheet.benchmark) ?? "isolated";
    if (measurer.repository) {
      const change = await describeChange(review, measurer.repository);
      return { task, isolation, change, ...(change.applies && (await overlap(review))) };
    }
    return {
      task,
      interface: project.sheet.benchmark.interface,
      isolation,
      examples: briefExamples(project.examples),
      usage_md: await usageOf(review),
      ...(await filesWithText(review)),
      ...(await overlap(review)),
    };
  },
  answer(_review, given) {
    if ((given as { change?: { applies: boolean } }).change?.applies !== false) return undefined;
    return { output: { summary: "The change does not apply, so there is nothing to read.", suspicions: [] } };
  },
};

const adapterWriter: Brief = {
  tools: [...fileTools, ...adaptingTools],
  async input(review) {
    const { task, project, facts, sandbox } = review;
    const installer = facts.last("installer");
    if (!installer?.needs_adapter || facts.last("measurer")) throw outOfTurn("No adapter is needed.");
    return {
      task,
      interface: project.sheet.benchmark.interface,
      runtimes: await sandbox.probe(),
      usage_md: await usageOf(review),
      repair: installer.adapter ? { adapter: installer.adapter, report: installer.report } : null,
    };
  },
};

export const testExtender: Brief<Extension> = {
  tools: extendingTools,
  async input(review) {
    const { task, project, facts, results } = review;
    const { layers } = await review.benchmark.snapshot();
    const summary = await results.summary(resultsKey(review), layers);
    const admissions = facts.all("test-admitter");
    return {
      task,
      examples: briefExamples(project.examples),
      has_reference: computesAnswers(project),
      framework: project.sheet.benchmark.repository?.framework,
      room_for_tests: roomForTests(review),
      layers: summary.layers.slice(-MAX_TOPICS),
      topics: summary.topics.toSorted((a, b) => b.failed - a.failed).slice(0, MAX_TOPICS),
      earlier_rounds: facts.all("test-extender").map(({ findings, method, tests }) => ({
        findings,
        method,
        variations: tests.map(({ variation }) => variation),
      })),
      admitted: admissions.flatMap(({ admitted }) => admitted),
      dropped: [...facts.all("test-stager"), ...admissions].flatMap(({ dropped }) => dropped),
    };
  },
};

export const testConfirmer: Brief<Extension> = {
  tools: [],
  input({ task, project, facts }, fromScript) {
    const { ids } = parseScriptInput(z.object({ ids: z.array(z.string()) }), fromScript);
    const tests = stagedTests(facts).filter(({ id }) => ids.includes(id));
    if (tests.length < ids.length) throw outOfTurn("Only staged tests can be confirmed.");
    const { testsAreSource } = kindOf(project.sheet.benchmark);
    return {
      task,
      needs_answers: !testsAreSource,
      examples: briefExamples(project.examples),
      framework: project.sheet.benchmark.repository?.framework,
      inputs: tests.map(({ id, input, expected }) => ({
        id,
        input: valueText(input),
        answer_is_json: !testsAreSource && isStructured(expected),
      })),
    };
  },
};

const verdictWriter: Brief = {
  tools: [...fileTools, earlierFeedback, ...wikiReadTools],
  async input(review) {
    const { task, project, facts, wiki, measurer } = review;
    const draft = draftsOf(facts).at(-1);
    return {
      task,
      ...(measurer.repository
        ? { change: await describeChange(review, measurer.repository) }
        : { examples: briefExamples(project.examples), ...(await fileList(review)) }),
      ...(await evidenceOf(review)),
      last_result: (await earlierResults(review).next()).value ?? null,
      wiki: queryPack(wiki.graph()),
      rewrite: draft
        ? {
            verdict: facts.all("verdict-writer")[0]?.verdict,
            draft: numbered(draft.text),
            flagged_lines: flaggedLines(draft),
          }
        : null,
    };
  },
};

/** A draft is named by its digest, so that a call which is resumed cannot come to stand for a later one. */
function draftNamed({ facts }: Review, input: unknown): Draft {
  const { sha256 } = parseScriptInput(z.object({ sha256: z.string() }), input);
  const draft = draftsOf(facts).find((candidate) => candidate.sha256 === sha256);
  if (!draft) throw outOfTurn("The verdict-writer has written no draft with that digest.");
  return draft;
}

const leakReviewer: Brief = {
  tools: [searchTests],
  input(review, fromScript) {
    const { sha256, text } = draftNamed(review, fromScript);
    return { task: review.task, sha256, lines: numbered(text) };
  },
  async answer(review, given) {
    const output = await knownLeakReview(review, draftNamed(review, given));
    return output && { output };
  },
};

const validatorMemory: Brief = {
  tools: wikiMemoryTools("validator-memory"),
  input({ submission, wiki }) {
    if (!submission.verdict) throw outOfTurn("Only a published result can be recorded.");
    return { published: Submission.omit({ note: true }).parse(submission), wiki: queryPack(wiki.graph()) };
  },
  answer(review) {
    const output = recordResult(review, review.wiki);
    return output && { output, effects: true };
  },
};

const BRIEFS = new Map(
  Object.entries({
    inspector,
    "adapter-writer": adapterWriter,
    "test-extender": testExtender,
    "test-confirmer": testConfirmer,
    "verdict-writer": verdictWriter,
    "leak-reviewer": leakReviewer,
    "validator-memory": validatorMemory,
  }),
);

/** A project's own role gets the script's input, and may read. Nothing that it writes reaches a worker. */
const OWN_ROLE: Brief = {
  tools: [...fileTools, earlierFeedback, ...wikiReadTools],
  input: (_review, fromScript) => fromScript as object,
};

export const briefOf = (role: string): Brief => BRIEFS.get(role) ?? OWN_ROLE;
