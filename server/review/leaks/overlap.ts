/** How much of the hidden tests a deliverable's files contain: the one figure that the inspector gets. */
import { searchForCopies } from "../../benchmark/leaks/copies.js";
import { secretsOf } from "../../benchmark/leaks/secrets.js";
import type { Frequency } from "../../submissions/schemas.js";
import { CHUNK_BYTES } from "../../support/bytes.js";
import { frequency } from "../feedback/topics.js";
import type { Review } from "../review.js";
import { fileChunks } from "../tools/files.js";

const SAMPLE_TESTS = 2000;

export async function overlap(
  review: Pick<Review, "task" | "project" | "benchmark" | "workbench" | "signal">,
): Promise<Frequency | "unknown"> {
  const { task, project, benchmark } = review;
  const sample = await (await benchmark.snapshot()).sample(SAMPLE_TESTS);
  const search = await searchForCopies(secretsOf(project, [sample], [task]), {
    minLetters: 12,
    anyValue: true,
    areAllTests: true,
  });
  if (search.findable === 0) return "unknown";

  for await (const { path, chunks } of filesOf(review)) await search.read(path, chunks);
  return frequency(search.finish().size, search.findable);
}

async function* filesOf(review: Pick<Review, "workbench" | "signal">) {
  let file: { path: string; chunks: Buffer[] } | undefined;
  // The rest of a repository is the start, which is public.
  const changes = await review.workbench.changes();
  const changed = changes && new Set(changes.taken);
  for await (const { path, start, bytes } of fileChunks(review, (path) => changed?.has(path) ?? true)) {
    if (file && start === 0) yield file;
    if (!file || start === 0) file = { path, chunks: [] };
    file.chunks.push(bytes.subarray(0, CHUNK_BYTES));
  }
  if (file) yield file;
}
