/**
 * The leak gate. A model's text may reach a worker only as a draft that has passed it: a clean scan,
 * and a leak-reviewer's pass for exactly that text, with no leak found in it by any other call.
 */
import { z } from "zod";
import type { LayerTest } from "../../../benchmark-store/test.js";
import { Leak, linesOf, scanForLeaks } from "../../benchmark/leaks/scan.js";
import { secretsOf } from "../../benchmark/leaks/secrets.js";
import { andPrivate, PRIVATE_LAYER } from "../../benchmark/private.js";
import type { Snapshot } from "../../benchmark/types.js";
import { sha256 } from "../../support/digest.js";
import { truncate } from "../../support/text.js";
import { kindOf } from "../../task/kind.js";
import { stagedTests } from "../derived/staged.js";
import { type Facts, OUTPUTS, type OutputOf, outOfTurn } from "../facts.js";
import { fixedFeedback } from "../feedback/fixed.js";
import { topicResults } from "../feedback/topics.js";
import type { Review } from "../review.js";
import { earlierResults } from "../tools/history.js";

const MAX_FEEDBACK_CHARACTERS = 20_000;
/** Characters that the leak-reviewer would not see, or that a terminal would act on. */
const UNSEEN = /[^\P{C}\n\t]|\p{Variation_Selector}/gu;

export const Draft = z.object({
  text: z.string(),
  sha256: z.string(),
  is_fixed: z.boolean().describe("Nothing failed, so fixed sentences stand in for the writer's text."),
  leaks: z.array(Leak).nullable().describe("What the scan found. Null if the script did not ask for one."),
  leak_reviews: z.array(OUTPUTS["leak-reviewer"]),
});
export type Draft = z.infer<typeof Draft>;

export function draftsOf(facts: Facts): Draft[] {
  const calls = facts.calls("verdict-writer");
  const is_fixed =
    calls[0]?.output.verdict === "valid" &&
    (calls[0].given as { nothing_fails?: boolean }).nothing_fails === true;
  return calls.map(({ output: { feedback } }) => {
    const text = is_fixed ? "" : truncate(feedback, MAX_FEEDBACK_CHARACTERS).replace(UNSEEN, "").trim();
    const digest = sha256(text);
    return {
      text,
      sha256: digest,
      is_fixed,
      leaks: facts.all("leak-scanner").findLast((scan) => scan.sha256 === digest)?.leaks ?? null,
      leak_reviews: facts
        .calls("leak-reviewer")
        .filter(({ given }) => (given as { sha256: string }).sha256 === digest)
        .map(({ output }) => output),
    };
  });
}

export const isStop = ({ leaks, lines }: OutputOf<"leak-reviewer">): boolean => leaks || lines.length > 0;

function lastDraft(facts: Facts): Draft {
  const draft = draftsOf(facts).at(-1);
  if (!draft) throw outOfTurn("There is no feedback to check until the verdict-writer has been called.");
  return draft;
}

/** All that the writer learns from the gate: positions in its own text. */
export function flaggedLines({ text, leaks, leak_reviews }: Draft): number[] {
  const flagged = new Set([
    ...(leaks ?? []).map(({ line }) => line),
    ...leak_reviews.flatMap(({ lines }) => lines),
  ]);
  return linesOf(text).flatMap((_, index) => (flagged.has(index + 1) ? [index + 1] : []));
}

/** Every test of every layer, retired ones too, and those that this review has staged. */
export async function* hiddenTests(facts: Facts, snapshot: Snapshot): AsyncGenerator<LayerTest[]> {
  yield* snapshot.tests({ retired: true });
  yield stagedTests(facts);
}

/** For text that leaves the validator outside a review, such as an edited role. */
export async function scanOutsideReview(
  { project, benchmark }: Pick<Review, "project" | "benchmark">,
  text: string,
  publicTexts: string[],
): Promise<Leak[]> {
  const task = await project.readTask();
  const tests = andPrivate(project, (await benchmark.snapshot()).tests({ retired: true }));
  return scanForLeaks(text, secretsOf(project, tests, [...publicTexts, task.text]));
}

async function scan(review: Review, text: string, snapshot: Snapshot): Promise<Leak[]> {
  const { facts, results, task, project } = review;
  const key = facts.last("measurer")?.key;
  const topics = key ? topicResults(await results.summary(key, snapshot.layers)) : [];
  const publicTexts = [task, ...topics.map(({ topic }) => topic)];
  const tests = andPrivate(project, hiddenTests(facts, snapshot));
  const leaks = await scanForLeaks(text, secretsOf(project, tests, publicTexts));
  // The loop's script reads these, and may not learn even the id of a private test.
  return leaks.map((leak) =>
    leak.test.startsWith(`${PRIVATE_LAYER}:`) ? { ...leak, test: PRIVATE_LAYER } : leak,
  );
}

export async function scanDraft(review: Review): Promise<OutputOf<"leak-scanner">> {
  const { text, sha256 } = lastDraft(review.facts);
  const leaks = text ? await scan(review, text, await review.benchmark.snapshot()) : [];
  return { clean: leaks.length === 0, sha256, leaks };
}

/** `text` without the lines that quote a test. */
export async function scanned(review: Review, text: string): Promise<string> {
  const leaks = text ? await scan(review, text, await review.benchmark.snapshot()) : [];
  const flagged = new Set(leaks.map(({ line }) => line));
  return linesOf(text)
    .map((line, index) => (flagged.has(index + 1) ? "[withheld: this line quoted a hidden test]" : line))
    .join("\n");
}

/** A leak review that needs no model: of no text, of a draft that has had one, or of what the worker already holds. */
export async function knownLeakReview(
  review: Review,
  draft: Draft,
): Promise<OutputOf<"leak-reviewer"> | undefined> {
  const passes = (reasons: string) => ({ leaks: false, lines: [], reasons });
  if (draft.text === "") return passes("No model's text goes out.");
  if (draft.leak_reviews.length > 0) return draft.leak_reviews.find(isStop) ?? draft.leak_reviews[0];
  const last = (await earlierResults(review).next()).value;
  if (last?.feedback === draft.text)
    return passes(`This worker was given the same text for ${last.submission_id}.`);
  return undefined;
}

/** From the results as they are now, since the benchmark may have grown. A repository's result speaks for itself. */
async function fixedSentences(review: Review, { layers, commit }: Snapshot): Promise<string> {
  const { project, results, submissions, submission } = review;
  if (kindOf(project.sheet.benchmark).takesChange) return "";
  const topics = topicResults(await results.summary(submission.submission_id, layers));
  return fixedFeedback(topics, commit, submissions.lastTested(submission.worker));
}

/** The last draft, if it may leave. It is scanned here again, because the benchmark may have grown. */
export async function clearedFeedback(review: Review, snapshot: Snapshot): Promise<string | null> {
  const { text, is_fixed, leak_reviews } = lastDraft(review.facts);
  if (is_fixed) return fixedSentences(review, snapshot);
  const passed = leak_reviews.length > 0 && !leak_reviews.some(isStop);
  return passed && (await scan(review, text, snapshot)).length === 0 ? text : null;
}
