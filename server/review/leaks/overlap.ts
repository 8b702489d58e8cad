/** How much of the hidden tests a deliverable's files contain, coarsely, and which files hold the most. */
import { searchForCopies } from "../../benchmark/leaks/copies.js";
import { secretsOf } from "../../benchmark/leaks/secrets.js";
import type { Frequency } from "../../submissions/schemas.js";
import { CHUNK_BYTES } from "../../support/bytes.js";
import { frequency } from "../feedback/topics.js";
import type { Review } from "../review.js";
import { fileChunks } from "../tools/files.js";

const SAMPLE_TESTS = 2000;
/** Few, because each name confirms that a guess at a test was right. */
const MAX_FILES = 5;

export async function overlap(
  review: Pick<Review, "task" | "project" | "benchmark" | "workbench" | "signal">,
): Promise<{ hidden_tests_contained: Frequency | "unknown"; files_with_test_text: string[] }> {
  const { task, project, benchmark } = review;
  const sample = await (await benchmark.snapshot()).sample(SAMPLE_TESTS);
  const search = await searchForCopies(secretsOf(project, [sample], [task]), {
    minLetters: 12,
    anyValue: true,
    areAllTests: true,
  });
  if (search.findable === 0) return { hidden_tests_contained: "unknown", files_with_test_text: [] };

  for await (const { path, chunks } of filesOf(review)) await search.read(path, chunks);
  const copies = search.finish();
  const counts = new Map<string, number>();
  for (const path of copies.values()) counts.set(path, (counts.get(path) ?? 0) + 1);
  const fullest = [...counts].sort(([, a], [, b]) => b - a).slice(0, MAX_FILES);
  return {
    hidden_tests_contained: frequency(copies.size, search.findable),
    files_with_test_text: fullest.map(([path]) => path).sort(),
  };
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
