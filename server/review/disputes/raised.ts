/**
 * The disputes of one review, read from its journal. They are filed when it publishes, so a branch
 * files none. The extender and the verdict-writer have read what a deliverable wrote and may have been
 * influenced by it, so they can raise only a few, and only about tests that this review measured.
 */
import { testName } from "../../../benchmark-store/snapshot.js";
import type { NewDispute } from "../../benchmark/disputes.js";
import type { Snapshot } from "../../benchmark/types.js";
import type { Verdict } from "../../submissions/schemas.js";
import { admittedTests, stagedTests } from "../derived/staged.js";
import type { OutputOf } from "../facts.js";
import { topicResults } from "../feedback/topics.js";
import type { Extension, Review } from "../review.js";
import { answerBy, expectedAnswer } from "./answers.js";
import { findingsOf } from "./findings.js";
import { sharedFailures } from "./shared-failures.js";

const MAX_PER_ROLE = 10;
const MAX_PER_TOPIC = 3;
const MAX_FAILURES = 1000;

type Claim = NonNullable<OutputOf<"test-extender">["disputes"]>[number];

/** The submission, or the run that is strengthening the benchmark. */
export const raiserOf = ({ submission, run }: Extension): string => submission?.submission_id ?? run.id;

/** The proposed tests on which the confirmer and the reference disagreed. */
export function byConfirmer(review: Extension): NewDispute[] {
  const staged = stagedTests(review.facts);
  return review.facts
    .all("test-admitter")
    .flatMap(({ disputed }) => disputed)
    .flatMap(({ id, answer, reasoning, output }): NewDispute[] => {
      const test = staged.find((candidate) => candidate.id === id);
      if (!test) return [];
      const answers = [
        ...expectedAnswer(review, test, "reference"),
        ...answerBy("test-confirmer", answer),
        ...answerBy(raiserOf(review), output),
      ];
      const reason = `The confirmer's own answer differs from the reference's. ${reasoning}`.trim();
      return [{ test, isProposed: true, raised_by: "test-confirmer", reason, answers }];
    });
}

async function fromClaims(
  review: Extension,
  raised_by: NewDispute["raised_by"],
  claims: Claim[],
): Promise<NewDispute[]> {
  const key = review.facts.last("measurer")?.key;
  if (!key || claims.length === 0) return [];
  const { benchmark, results } = review;
  const known = await (await benchmark.snapshot()).find(claims.map(({ test }) => test));
  const found = claims.flatMap((claim) => {
    const test = known.get(claim.test);
    return test && benchmark.disputes.statusOfTest(test) !== "dismissed" ? [{ ...claim, test }] : [];
  });
  const measured = await results.find(
    key,
    found.map(({ test }) => test),
  );
  return found
    .flatMap(({ test, reason, answer }, at): NewDispute[] => {
      if (!measured[at]) return [];
      const answers = [
        ...expectedAnswer(review, test),
        ...answerBy(raised_by, answer),
        ...answerBy(raiserOf(review), measured[at].output),
      ];
      return [{ test, raised_by, reason, answers }];
    })
    .slice(0, MAX_PER_ROLE);
}

export const byExtender = (review: Extension): Promise<NewDispute[]> =>
  fromClaims(
    review,
    "test-extender",
    review.facts.all("test-extender").flatMap(({ disputes = [] }) => disputes),
  );

/** The names of the first tests that fail in a topic as the verdict-writer was shown it, which may be a pool. */
async function failingIn({ facts, results }: Review, { layers }: Snapshot, topic: string): Promise<string[]> {
  const key = facts.last("measurer")?.key;
  if (!key) return [];
  const summary = await results.summary(key, layers);
  const shown = new Set(topicResults(summary).map((result) => result.topic));
  if (!shown.has(topic)) return [];
  const isPool = !summary.topics.some((tally) => tally.topic === topic);
  const filter = { failing: true, topic: isPool ? undefined : topic, limit: MAX_FAILURES };
  const { items } = await results.list(key, layers, filter);
  return items
    .filter((result) => !isPool || !shown.has(result.topic ?? ""))
    .slice(0, MAX_PER_TOPIC)
    .map(testName);
}

/** The verdict-writer sees no test, so it names a finding or a topic, and code finds the tests behind it. */
async function byVerdictWriter(review: Review): Promise<NewDispute[]> {
  const { facts } = review;
  const raised_by = "verdict-writer";
  const claims: Claim[] = [];
  const proposed: NewDispute[] = [];
  for (const { finding, topic, reason } of facts.all(raised_by)[0]?.disputes?.slice(0, MAX_PER_ROLE) ?? []) {
    const named = findingsOf(facts).find(({ number }) => number === finding);
    const inTopic =
      topic === undefined ? [] : await failingIn(review, await review.benchmark.snapshot(), topic);
    claims.push(...(named?.tests ?? inTopic).map((test) => ({ test, reason })));
    for (const test of admittedTests(facts).filter(({ id }) => named?.proposals.includes(id)))
      proposed.push({ test, isProposed: true, raised_by, reason, answers: expectedAnswer(review, test) });
  }
  return [...(await fromClaims(review, raised_by, claims)), ...proposed];
}

/** Harmless to repeat. Unless the verdict is valid, only the confirmer is heard: it read nothing of the deliverable. */
export async function fileDisputes(review: Review, verdict: Verdict): Promise<void> {
  const raise = (disputes: NewDispute[]): void =>
    review.benchmark.disputes.raise(review.submission.submission_id, disputes);
  raise(byConfirmer(review));
  if (verdict !== "valid") return;
  for (const source of [byExtender, byVerdictWriter, sharedFailures]) raise(await source(review));
}
