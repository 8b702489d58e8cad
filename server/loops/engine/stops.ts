/** Stops for the owner. An answer is bound to the digest of what was shown, and fits nothing else. */
import { isoTime } from "../../support/clock.js";
import { digestOf, requireApproved, shortDigest } from "../../support/digest.js";
import { Refusal } from "../../support/refusal.js";
import { builtIn } from "../hooks.js";
import type { Journal } from "../journal.js";
import { isFinal, type OwnerAnswer, Question, type Run, type Stop } from "../records.js";

/** Unwinds a step that must wait for the owner. */
export class Waiting extends Error {}

export const OWNER_ROLE = "owner-review";

export const ownerReview = builtIn({
  input: Question,
  effects: false,
  run: (question, { askOwner }) => askOwner(question),
});

export function askOwner(
  journal: Journal,
  run: Run,
  step: string,
  asked: Question,
  now: number,
): OwnerAnswer {
  const question = Question.parse(asked);
  const digest = digestOf(question);
  // A branch need not ask again what the owner told its parent.
  const [stop] = [run.parent?.id, run.id]
    .flatMap((id) => (id ? journal.stops(id) : []))
    .filter((each) => each.step === step && each.digest === digest && (each.answer || each.run === run.id));
  if (stop?.answer) return stop.answer;

  const open = { ...question, run: run.id, step, digest, asked_at: isoTime(now), answer: null };
  if (!stop) journal.durably(() => journal.saveStop(open));
  throw new Waiting();
}

export const openStops = (journal: Journal, run: Run): Stop[] =>
  isFinal(run) || run.origin === "imported" ? [] : journal.stops(run.id).filter((stop) => !stop.answer);

/** Every question that the owner can answer now, oldest first. */
export const waitingStops = (journal: Journal): Stop[] =>
  journal.db
    .prepare<[], string>("SELECT run FROM stops WHERE answer IS NULL GROUP BY run ORDER BY min(rowid)")
    .pluck()
    .all()
    .flatMap((id) => openStops(journal, journal.get(id)));

export function answerStop(journal: Journal, run: Run, digest: string, answer: OwnerAnswer): Stop {
  const open = openStops(journal, run);
  const stop = open.find((each) => each.digest.startsWith(digest)) ?? open[0];
  if (!stop) {
    const message = `Run ${run.id} has no open question with digest ${shortDigest(digest)}.`;
    throw new Refusal("wrong_state", message, "See what waits with `holdout loop answer`.");
  }
  requireApproved(`the question of run ${run.id}`, stop.digest, digest);
  const answered = { ...stop, answer };
  journal.durably(() => journal.saveStop(answered));
  return answered;
}

export const answerCommand = ({ run, digest }: Stop): string =>
  `holdout loop answer ${run} approve|revise|cancel --digest ${shortDigest(digest)}`;
