/** Feedback that no model wrote: fixed sentences, the owner's topics and coarse frequencies. */
import type { Submission } from "../../submissions/schemas.js";
import { type TopicResult, worstFirst } from "./topics.js";

const MAX_TOPICS = 100;

export const NOTHING_ANSWERED =
  "The deliverable gave no answer, right or wrong, to any test. If a fixed sample of them all runs out of time, the rest are not run. " +
  "Read `interface` and `limits` in the requirements, and run `holdout check PATH --local`, which shows what it prints.";

export const NOT_LOADED =
  "The suite gave no result for any test: it could not load your code, or your code ended or hung it. " +
  "Check that every file and name is as the task asks, and import it yourself, which a dry run cannot do.";

export const NO_ADAPTER =
  "No way to run the deliverable could be worked out from its USAGE.md. " +
  "Give that file front matter with a `run` line, as the requirements show, and make a dry run.";

function section(title: string, items: string[]): string[] {
  if (items.length === 0) return [];
  const shown = items.length > MAX_TOPICS ? [...items.slice(0, MAX_TOPICS), "and more: see `topics`"] : items;
  return [`## ${title}\n\n${shown.map((item) => `- ${item}`).join("\n")}`];
}

function changes(topics: TopicResult[], earlier: Submission): string[] {
  const before = new Map(earlier.topics?.map(({ topic, failing }) => [topic, failing]));
  const groups = { Solved: [] as string[], Persists: [] as string[], Regressed: [] as string[] };
  for (const { topic, failing } of topics) {
    const was = before.get(topic);
    if (was === undefined || (was === "none" && failing === "none")) continue;
    if (failing === "none") groups.Solved.push(topic);
    else if (was === "none") groups.Regressed.push(topic);
    else groups.Persists.push(was === failing ? topic : `${topic} (from ${was} to ${failing})`);
  }
  const items = Object.entries(groups).flatMap(([fate, names]) => names.map((name) => `${fate}: ${name}`));
  return section(`Since ${earlier.submission_id}`, items);
}

/** `earlier` is the worker's last tested submission. */
export function fixedFeedback(topics: TopicResult[], commit: string, earlier?: Submission): string {
  if (topics.length === 0) return "Nothing was measured: the owner has retired every hidden test.";
  const failing = worstFirst(topics)
    .filter(({ failing }) => failing !== "none")
    .map(({ topic, failing, how }) => `${topic}: ${failing} tests fail (${how.join("; ")}).`);
  const since = earlier ? changes(topics, earlier) : [];
  const moved = since.length > 0 && earlier?.benchmark_commit !== commit;
  return [
    ...(failing.length > 0 ? section("Failing topics", failing) : ["Every hidden test passes."]),
    ...since,
    ...(moved ? ["The benchmark has changed since then. `base` is the count to compare."] : []),
  ].join("\n\n");
}
