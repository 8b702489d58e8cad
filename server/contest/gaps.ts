/** Adds to a task's standings the intervals between their rows, from the stored results of single tests. */
import { BASE_LAYER } from "../../benchmark-store/test.js";
import { requireLayer } from "../benchmark/benchmark.js";
import { privateTests } from "../benchmark/private.js";
import { loadScorable } from "../measure/score/scorer.js";
import type { ReviewParts } from "../review/parts.js";
import { revisionOf } from "../task/terms.js";
import { finalKey } from "./finals.js";
import { pairedScores, pairedShares, resample, withGaps } from "./intervals.js";
import type { Standing } from "./schemas.js";
import type { TaskStandings } from "./standings.js";

export async function standingsWithGaps(
  parts: Pick<ReviewParts, "project" | "benchmark" | "results" | "measurer">,
  { standings, isFinal }: TaskStandings,
  against?: string,
): Promise<Standing[]> {
  const { project, benchmark, results } = parts;
  if (benchmark.blocked()) return standings;
  const { db } = project;
  const terms = project.sheet.benchmark;
  const snapshot = await benchmark.snapshot();
  const revision = revisionOf(project.terms);
  const tests = () => (isFinal ? privateTests(project) : snapshot.tests({ layers: [BASE_LAYER] }));
  const keyOf = ({ submission_id }: Standing): string =>
    isFinal ? finalKey(submission_id, revision) : submission_id;
  // Base tests can only be retired, so their number tells one set from another.
  const set = `${revision}:${isFinal ? "private" : requireLayer(snapshot, BASE_LAYER).active}`;

  /** Reading a row's results is slow and they never change, so what is made of them is kept. */
  async function keptFor(
    row: Standing,
    make: (key: string) => Promise<ArrayBufferLike | undefined>,
  ): Promise<ArrayBufferLike | undefined> {
    if (isFinal && row.private === null) return undefined;
    const key = keyOf(row);
    const kept = db
      .prepare<string[], Buffer>("SELECT scores FROM resampled_scores WHERE measurement = ? AND tests = ?")
      .pluck()
      .get(key, set);
    if (kept) return new Uint8Array(kept).buffer;
    const made = await make(key);
    if (made) db.prepare("REPLACE INTO resampled_scores VALUES (?, ?, ?)").run(key, set, Buffer.from(made));
    return made;
  }

  async function passesOf(row: Standing): Promise<Uint8Array | undefined> {
    const bytes = await keptFor(row, async (key) => {
      const passes: number[] = [];
      for await (const group of results.withTests(key, tests()))
        for (const { result } of group) passes.push(Number(result?.outcome === "passed"));
      return Uint8Array.from(passes).buffer;
    });
    return bytes && new Uint8Array(bytes);
  }

  const drawn: Uint32Array[] = [];
  async function scoresOf(row: Standing): Promise<Float64Array | undefined> {
    const bytes = await keptFor(row, async (key) => {
      const scorable = await loadScorable({ ...parts, terms }, key, tests);
      return scorable ? (await resample(scorable, drawn)).buffer : undefined;
    });
    return bytes && new Float64Array(bytes);
  }

  return terms.score
    ? withGaps(standings, against, scoresOf, pairedScores)
    : withGaps(standings, against, passesOf, pairedShares);
}
