/** Results by topic, made coarse enough to leave the validator. */
import type { Outcome } from "../../measure/outcome.js";
import type { Summary, Tally } from "../../measure/results/schemas.js";
import { Frequency } from "../../submissions/schemas.js";

/** A smaller topic is never named: its frequency would be the result of a single test or two. */
const SMALLEST_TOPIC = 5;

const FAILURES: Record<string, Outcome[]> = {
  "wrong answer": ["wrong", "ungraded"],
  "crash or no answer": ["crash", "silent"],
  "over the time limit": ["time", "slow"],
  "over the memory limit": ["memory"],
  "over the output limit": ["output"],
  "too many calls to a service": ["calls"],
};

export interface CoarseResult {
  failing: Frequency;
  /** In a fixed order, which says nothing of how often each occurs. */
  how: string[];
}

export interface TopicResult extends CoarseResult {
  topic: string;
}

export function frequency(count: number, total: number): Frequency {
  if (count === 0) return "none";
  if (count > total / 2) return "most";
  return count <= Math.max(2, total / 10) ? "a few" : "many";
}

export function coarsen(tallies: readonly Tally[]): CoarseResult {
  const sum = (field: "failed" | "total"): number => tallies.reduce((sum, tally) => sum + tally[field], 0);
  const occurs = (outcome: Outcome): boolean => tallies.some(({ outcomes }) => outcomes[outcome]);
  return {
    failing: frequency(sum("failed"), sum("total")),
    how: Object.entries(FAILURES).flatMap(([words, outcomes]) => (outcomes.some(occurs) ? [words] : [])),
  };
}

const rank = ({ failing }: CoarseResult): number => Frequency.options.indexOf(failing);

export const worstFirst = (topics: TopicResult[]): TopicResult[] =>
  topics.toSorted((a, b) => rank(b) - rank(a));

const byName = (a: Summary["topics"][number], b: Summary["topics"][number]): number =>
  String(a.topic).localeCompare(String(b.topic), "en");

export function topicResults({ topics }: Summary): TopicResult[] {
  const isNamed = ({ topic, total }: (typeof topics)[number]) => Boolean(topic) && total >= SMALLEST_TOPIC;
  const large = topics.filter(isNamed).sort((a, b) => a.total - b.total || byName(a, b));
  const pooled = topics.filter((tally) => !isNamed(tally));
  // A small pool would give its tests away as a small topic does, so the smallest named topic joins it.
  const pooledTests = pooled.reduce((sum, { total }) => sum + total, 0);
  if (pooledTests > 0 && pooledTests < SMALLEST_TOPIC) pooled.push(...large.splice(0, 1));

  // By name, because the benchmark's own order would tell where its tests stand.
  const named = large.sort(byName).map((tally) => ({ topic: tally.topic as string, ...coarsen([tally]) }));
  if (pooled.length === 0) return named;
  return [...named, { topic: named.length > 0 ? "(other topics)" : "(all topics)", ...coarsen(pooled) }];
}
