import { encodeTest } from "../../../benchmark-store/lines.js";
import { type Test, valueText } from "../../../benchmark-store/test.js";
import { MB } from "../../support/bytes.js";
import { hasFixedTests } from "../../task/kind.js";
import { repositoryOf, takesTestFiles } from "../../task/settings/repository.js";
import type { OutputOf } from "../facts.js";
import type { Extension } from "../review.js";
import { screenProposals } from "./proposals.js";
import { stagedTests } from "./staged.js";

const MAX_NEW_TESTS = 200;
/** Each costs every later measurement a process of its own. */
const MAX_NEW_FILES = 5;
/** Staged tests pass through the journal and the script, with their parents' files. */
const MAX_STAGED_BYTES = 16 * MB;
/** What one call of the test-confirmer is asked to work out. */
const BATCH = { tests: 20, characters: 60_000 };

export function roomForTests({ run, facts, project }: Extension): number {
  const terms = project.sheet.benchmark;
  const repository = repositoryOf(terms);
  // A harness needs a reference, to show that a new test can be passed.
  const takesTests = repository
    ? takesTestFiles(repository)
    : !hasFixedTests(terms) && !(terms.runner && !project.reference);
  if (!takesTests) return 0;
  const allowed = Number(run.params.max_new_tests ?? MAX_NEW_TESTS);
  return Math.min(allowed, repository ? MAX_NEW_FILES : Infinity) - stagedTests(facts).length;
}

function batchesOf(tests: Test[]): string[][] {
  const batches: { ids: string[]; characters: number }[] = [];
  for (const { id, input } of tests) {
    const last = batches.at(-1);
    if (last && last.ids.length < BATCH.tests && last.characters + input.length <= BATCH.characters) {
      last.ids.push(id);
      last.characters += input.length;
    } else batches.push({ ids: [id], characters: input.length });
  }
  return batches.map(({ ids }) => ids);
}

/** Stages the tests that the test-extender has proposed since the last call. Code gives them their ids. */
export async function stage(review: Extension): Promise<OutputOf<"test-stager">> {
  const { facts } = review;
  const all = facts.all("test-extender").flatMap(({ tests }) => tests);
  const proposals = all
    .map(({ finding: _finding, ...proposal }, index) => ({ ...proposal, id: String(index + 1) }))
    .slice(facts.last("test-stager")?.proposals ?? 0);
  const { tests, dropped } = await screenProposals(review, proposals);

  const earlier = new Set(stagedTests(facts).map(({ input }) => valueText(input)));
  const room = roomForTests(review);
  const staged: Test[] = [];
  let bytes = 0;
  for (const test of tests) {
    const { id, input } = test;
    bytes += encodeTest(test).length;
    const isFull = staged.length >= room || bytes > MAX_STAGED_BYTES;
    if (earlier.has(valueText(input))) dropped.push({ id, reason: "It was proposed before." });
    else if (isFull) dropped.push({ id, reason: "There is no room for it." });
    else staged.push(test);
  }
  return {
    proposals: all.length,
    staged: staged.map(encodeTest).join(""),
    batches: batchesOf(staged),
    dropped,
  };
}
