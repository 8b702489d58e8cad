/** The hidden tests and this deliverable's results. No role that has these tools writes for the worker. */
import { z } from "zod";
import { isActive } from "../../../benchmark-store/layer.js";
import { type Snapshot, testName } from "../../../benchmark-store/snapshot.js";
import { type LayerTest, type Test, type Value, valueText } from "../../../benchmark-store/test.js";
import { secretsHolding } from "../../benchmark/leaks/scan.js";
import { secretsOf } from "../../benchmark/leaks/secrets.js";
import { fromDeclaration, sourceOf } from "../../measure/repository/source.js";
import { operationsOn } from "../../protocol/operation.js";
import { nextCursor, pageFields, pageText } from "../../support/paging.js";
import { Refusal } from "../../support/refusal.js";
import { truncate } from "../../support/text.js";
import { screenProposals } from "../derived/proposals.js";
import { Dropped, type Facts, Proposal } from "../facts.js";
import { hiddenTests } from "../leaks/gate.js";
import type { Extension } from "../review.js";
import { installed, resultsKey } from "../steps/measure.js";
import { pageStream } from "./tool.js";

const tool = operationsOn<Extension>();

const PAGE_TESTS = 12;
const EXCERPT_CHARACTERS = 500;

const clip = (text: string | undefined): string | undefined => text && truncate(text, EXCERPT_CHARACTERS);
const excerpt = (value: Value | undefined): string | undefined => clip(value && valueText(value));

/** A repository's test is shown as its source. Its `expected` is a recording, which would tell a reader nothing. */
async function excerptsOf(
  { measurer: { repository } }: Extension,
  test?: Test,
): Promise<{ input?: string; expected?: string }> {
  if (!(repository && test)) return { input: excerpt(test?.input), expected: excerpt(test?.expected) };
  return { input: clip(fromDeclaration(await sourceOf(await repository.setting(), test), test)) };
}

const text = z.string().optional();
const Shown = z.object({
  name: z.string(),
  input: text,
  expected: text,
  outcome: text,
  output: text,
  stderr: text,
});
const ShownPage = z.object({
  items: z.array(Shown.extend({ disputed: z.boolean().optional() })),
  next_cursor: nextCursor,
});

const TestState = z
  .enum(["active", "retired", "proposed", "dropped"])
  .describe("`retired` no longer counts. `proposed` may be added by this review, and `dropped` will not be.");

function stateOf(test: LayerTest, { layers }: Snapshot, facts: Facts): z.infer<typeof TestState> {
  const layer = layers.find(({ id }) => id === test.layer);
  if (layer) return isActive(layer, test.id) ? "active" : "retired";
  const dropped = facts.all("test-admitter").flatMap((admission) => admission.dropped);
  return dropped.some(({ id }) => id === test.id) ? "dropped" : "proposed";
}

export const searchTests = operationsOn<Pick<Extension, "project" | "facts" | "benchmark">>()({
  name: "search_tests",
  summary:
    "Find the hidden tests whose input, answer, id or files hold a text, whatever its case, spacing and quotes. A suite's source is searched too.",
  input: z.object({ text: z.string().min(1).max(2000), cursor: pageFields.cursor }),
  output: z.object({
    items: z.array(
      Shown.extend({
        file: text.describe("Part of the file that holds the text."),
        state: TestState.optional(),
      }),
    ),
    next_cursor: nextCursor,
  }),
  async run({ project, facts, benchmark }, { text, cursor }) {
    const snapshot = await benchmark.snapshot();
    const secrets = secretsOf(project, hiddenTests(facts, snapshot));
    async function* matches() {
      for await (const { secret, inFile } of secretsHolding(text, secrets)) {
        const { name, test } = secret;
        yield {
          name,
          input: excerpt(test?.input),
          expected: excerpt(test?.expected),
          file: clip(inFile),
          state: test && stateOf(test, snapshot, facts),
        };
      }
    }
    return pageStream(matches(), cursor);
  },
});

const listResults = tool({
  name: "list_results",
  summary:
    "The deliverable's result on each test, with the start of the input, the expected answer and its own.",
  input: z.object({
    failing: z.boolean().default(true).describe("Whether to leave out the tests that passed."),
    topic: z.string().optional(),
    layer: z.string().optional(),
    cursor: pageFields.cursor,
  }),
  output: ShownPage,
  async run(review, request) {
    const snapshot = await review.benchmark.snapshot();
    const page = await review.results.list(resultsKey(review), snapshot.layers, {
      ...request,
      limit: PAGE_TESTS,
    });
    const tests = await snapshot.find(page.items.map(testName));
    const items = page.items.map(async (result) => ({
      name: testName(result),
      ...(await excerptsOf(review, tests.get(testName(result)))),
      disputed: review.benchmark.disputes.statusOfTest(result) === "open" || undefined,
      outcome: result.outcome,
      output: clip(result.output),
      stderr: clip(result.stderr?.slice(-EXCERPT_CHARACTERS)),
    }));
    return { ...page, items: await Promise.all(items) };
  },
});

const readTest = tool({
  name: "read_test",
  summary:
    "One test's input or expected answer, whole. In a repository task, its input is the source of its file.",
  input: z.object({
    name: z.string().describe("Such as `base:7`."),
    part: z.enum(["input", "expected"]),
    cursor: pageFields.cursor,
  }),
  output: z.object({ text: z.string(), next_cursor: nextCursor }),
  async run({ benchmark, measurer: { repository } }, { name, part, cursor }) {
    const test = (await (await benchmark.snapshot()).find([name])).get(name);
    if (!test) throw new Refusal("not_found", "There is no such test.", "Take a name from list_results.");
    if (repository) return pageText(await sourceOf(await repository.setting(), test), cursor);
    return pageText(valueText(test[part] ?? "null"), cursor);
  },
});

const tryTests = tool({
  name: "try_tests",
  summary: "Run the deliverable, and the reference if there is one, on inputs of your own. Nothing is added.",
  description:
    "Without a reference, `outcome` is graded against the `expected` that you give. " +
    "An input that the benchmark already has is refused: `list_results` has its result.",
  input: z.object({ tests: z.array(Proposal).min(1).max(PAGE_TESTS) }),
  output: z
    .object({ tried: z.array(Shown), refused: z.array(Dropped) })
    .describe("Named by position, from 1."),
  async run(review, input) {
    const { measurer, signal } = review;
    const proposals = input.tests.map((test, index) => ({ ...test, id: String(index + 1) }));
    const { tests, dropped } = await screenProposals(review, proposals);
    const results = tests.length > 0 ? await measurer.measureFew(await installed(review), tests, signal) : [];
    const tried = results.map(({ id, outcome, output, stderr }, index) => ({
      name: id,
      expected: measurer.repository ? tests[index]?.topic : excerpt(tests[index]?.expected),
      outcome,
      output: excerpt(output),
      stderr: clip(stderr?.slice(-EXCERPT_CHARACTERS)),
    }));
    return { tried, refused: dropped };
  },
});

export const extendingTools = [listResults, readTest, searchTests, tryTests];
