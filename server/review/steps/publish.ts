/**
 * The only way from a review to its worker. It takes no input: the verdict and the feedback come
 * from the journal, and the counts from stored results. Called again after a crash, it adds no second
 * layer and changes no result.
 */
import type { Snapshot } from "../../benchmark/types.js";
import type { Summary } from "../../measure/results/schemas.js";
import { scoreFields } from "../../measure/score/scorer.js";
import type { Published, Verdict } from "../../submissions/schemas.js";
import { isFinal, PUBLISHED } from "../../submissions/status.js";
import { paragraphs } from "../../support/text.js";
import { isolationOf, kindOf } from "../../task/kind.js";
import { hasOnlyScore } from "../../task/settings/score.js";
import { revisionOf } from "../../task/terms.js";
import { commitLayer } from "../derived/staged.js";
import { fileDisputes } from "../disputes/raised.js";
import { outOfTurn } from "../facts.js";
import { fixedFeedback, NO_ADAPTER, NOT_LOADED, NOTHING_ANSWERED } from "../feedback/fixed.js";
import { describeResolution, resolutionOf } from "../feedback/repository.js";
import { describeScore } from "../feedback/score.js";
import { topicResults } from "../feedback/topics.js";
import { clearedFeedback } from "../leaks/gate.js";
import type { Review } from "../review.js";
import { measure } from "./measure.js";

/** It did not install as documented, and no adapter was tried. */
const isInvalid = ({ facts }: Review): boolean =>
  !facts.last("installer")?.installed && !facts.last("adapter-writer");

/** The first verdict stands: a rewrite is for the feedback alone. Only code finds a deliverable unusable. */
async function verdictOf(review: Review): Promise<Verdict> {
  const { facts } = review;
  if (facts.all("verdict-writer")[0]?.verdict === "cheating") return "cheating";
  if (!facts.last("installer")?.installed) return "unusable";
  return (facts.last("measurer") ?? (await measure(review))).usable ? "valid" : "unusable";
}

/** The counts at `snapshot`, once every active test has a result. */
async function completeSummary(review: Review, snapshot: Snapshot): Promise<Summary> {
  const key = review.submission.submission_id;
  const summary = await review.results.summary(key, snapshot.layers);
  if (summary.lacking === 0) return summary;
  await measure(review);
  return review.results.summary(key, snapshot.layers);
}

/** The counts over the layers that no review added, if those are more than the base layer. */
async function ownerTests(
  { results, submission }: Review,
  { layers }: Snapshot,
): Promise<Published["owner_tests"]> {
  const owners = layers.filter(({ submission_id, active }) => submission_id === undefined && active > 0);
  return owners.length > 1 ? (await results.summary(submission.submission_id, owners)).tests : undefined;
}

async function resultAt(review: Review, verdict: Verdict, snapshot: Snapshot): Promise<Published> {
  const { facts, submissions, submission } = review;
  const terms = review.project.sheet.benchmark;
  const summary = verdict === "valid" ? await completeSummary(review, snapshot) : null;
  // Where answers are neither right nor wrong, topics would only be one more channel.
  const topics = summary && !hasOnlyScore(terms) ? topicResults(summary) : [];
  const earlier = submissions.lastTested(submission.worker);
  const score = await scoreFields({ ...review, terms }, summary && submission.submission_id, snapshot);
  const scored = summary && describeScore(terms, score, summary.base, earlier);
  const installer = facts.last("installer");
  const isolation = isolationOf(terms);
  const noAnswers = isolation === "shared" ? NOT_LOADED : NOTHING_ANSWERED;
  const whyUnusable = verdict === "unusable" ? (installer?.installed ? noAnswers : NO_ADAPTER) : null;
  const isReviewed = facts.last("verdict-writer") !== undefined;
  const cleared = isReviewed ? await clearedFeedback(review, snapshot) : null;
  const result = {
    verdict,
    reviewed_by: isReviewed ? ("claude" as const) : ("measurement" as const),
    tests: summary?.tests ?? null,
    base: summary?.base ?? null,
    ...score,
    owner_tests: summary ? await ownerTests(review, snapshot) : undefined,
    benchmark_commit: snapshot.commit,
    revision: revisionOf(review.project.terms),
    isolation,
  };

  if (kindOf(terms).takesChange) {
    const resolution = resolutionOf(summary);
    const feedback = paragraphs(
      whyUnusable,
      describeResolution(resolution),
      scored,
      cleared,
      installer?.report,
    );
    return { ...result, ...resolution, feedback, topics: [] };
  }

  if (isReviewed) {
    const feedback = paragraphs(whyUnusable, scored, cleared);
    return { ...result, feedback, topics: cleared === null ? [] : topics };
  }

  // What an adapter prints is a model's doing, and has not been through the gate.
  const examples = facts.last("adapter-writer") ? null : installer?.report;
  const feedback = paragraphs(
    whyUnusable,
    scored,
    summary && !hasOnlyScore(terms) ? fixedFeedback(topics, snapshot.commit, earlier) : null,
    examples,
  );
  return { ...result, feedback, topics };
}

async function finish(review: Review): Promise<void> {
  const { facts, benchmark, submissions, submission } = review;
  const installer = facts.last("installer");
  if (!installer) throw outOfTurn("Nothing can be published until the installer has been called.");
  if (isInvalid(review)) {
    submissions.finish(submission.submission_id, { status: "invalid", reason: installer.report });
    return;
  }

  const verdict = await verdictOf(review);
  await fileDisputes(review, verdict);
  if (verdict === "valid") await commitLayer(review);
  for (;;) {
    const snapshot = await benchmark.snapshot();
    const result = await resultAt(review, verdict, snapshot);
    await review.workbench.clear();
    review.signal.throwIfAborted();
    if (benchmark.check() !== snapshot.commit) continue;
    submissions.finish(submission.submission_id, { status: "published", ...result });
    return;
  }
}

export interface Publication {
  published: boolean;
  verdict: Verdict | null;
}

export async function publish(review: Review): Promise<Publication> {
  if (!isFinal(review.submission.status)) await finish(review);
  const { status, verdict = null } = review.submissions.get(review.submission.submission_id);
  return { published: PUBLISHED.some((published) => published === status), verdict };
}

/** What `publish` would decide, for a branch. */
export async function rehearse(review: Review): Promise<Publication> {
  return isInvalid(review)
    ? { published: false, verdict: null }
    : { published: true, verdict: await verdictOf(review) };
}
