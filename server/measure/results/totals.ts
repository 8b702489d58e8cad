import { BASE_LAYER } from "../../../benchmark-store/test.js";
import type { Metrics, Outcome } from "../outcome.js";
import type { Summary, Tally } from "./schemas.js";

/** How many tests of one topic ended in one way. The topic is "" where they have none. */
export interface Count {
  topic: string;
  outcome: Outcome;
  count: number;
}

export interface Mean {
  name: string;
  mean: number;
  count: number;
}

/** Adds up results, or totals that were added up before. */
export class Totals {
  readonly #topics = new Map<string, Tally>();
  readonly #means = new Map<string, Mean>();

  add({ topic, outcome, metrics }: { topic?: string | null; outcome: Outcome; metrics: Metrics }): void {
    this.addCount({ topic: topic ?? "", outcome, count: 1 });
    for (const name in metrics) this.addMean({ name, mean: metrics[name] as number, count: 1 });
  }

  addCount({ topic, outcome, count }: Count): void {
    let tally = this.#topics.get(topic);
    if (!tally) this.#topics.set(topic, (tally = emptyTally()));
    addToTally(tally, outcome, count);
  }

  /** Means are merged, not sums: an answer could make a sum overflow. */
  addMean({ name, mean, count }: Mean): void {
    const known = this.#means.get(name);
    if (!known) return void this.#means.set(name, { name, mean, count });
    known.count += count;
    const share = count / known.count;
    known.mean += mean * share - known.mean * share;
  }

  get topics(): [topic: string, tally: Tally][] {
    return [...this.#topics];
  }

  get counts(): Count[] {
    return this.topics.flatMap(([topic, { outcomes }]) =>
      Object.entries(outcomes).map(([outcome, count]) => ({ topic, outcome: outcome as Outcome, count })),
    );
  }

  get means(): Mean[] {
    return [...this.#means.values()];
  }

  get tally(): Tally {
    const tally = emptyTally();
    for (const { outcome, count } of this.counts) addToTally(tally, outcome, count);
    return tally;
  }
}

export function totalsOf(counts: readonly Count[], means: readonly Mean[]): Totals {
  const totals = new Totals();
  for (const count of counts) totals.addCount(count);
  for (const mean of means) totals.addMean(mean);
  return totals;
}

export function summarize(byLayer: ReadonlyMap<string, Totals>, activeTests: number): Summary {
  const layers = [...byLayer.values()];
  const all = totalsOf(
    layers.flatMap((layer) => layer.counts),
    layers.flatMap((layer) => layer.means),
  );
  const tests = all.tally;
  return {
    tests,
    base: byLayer.get(BASE_LAYER)?.tally ?? emptyTally(),
    lacking: activeTests - tests.total,
    layers: [...byLayer].map(([layer, totals]) => ({ layer, ...totals.tally })),
    topics: all.topics
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([topic, tally]) => ({ topic: topic || null, ...tally })),
    metrics: all.means,
  };
}

const emptyTally = (): Tally => ({ total: 0, passed: 0, failed: 0, outcomes: {} });

function addToTally(tally: Tally, outcome: Outcome, count: number): void {
  tally.total += count;
  tally[outcome === "passed" ? "passed" : "failed"] += count;
  tally.outcomes[outcome] = (tally.outcomes[outcome] ?? 0) + count;
}
