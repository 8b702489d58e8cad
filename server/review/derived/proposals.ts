/** Turns the tests that a model wrote, as text, into tests that the benchmark accepts. */
import { compactJson } from "../../../benchmark-store/json.js";
import { type Test, textValue, type Value, valueBytes } from "../../../benchmark-store/test.js";
import type { ProposedTest } from "../../benchmark/types.js";
import { jsonIn } from "../../support/json.js";
import { kindOf } from "../../task/kind.js";
import type { Dropped, Proposal } from "../facts.js";
import type { ReviewParts } from "../parts.js";

/** Staged tests pass through the journal and the script, so each is kept small. */
const MAX_VALUE_BYTES = 32_768;

/** Whether it is any JSON value other than text. */
export const isStructured = (value: Value | undefined): boolean =>
  typeof value === "string" && !value.startsWith('"');

/** Reads `text` as the same kind of value as `model`: JSON, or else text. Null if it is not JSON. */
export function valueLike(model: Value | undefined, text: string): Value | null {
  if (!isStructured(model)) return textValue(text);
  return jsonIn(text) === undefined ? null : compactJson(text);
}

export const proposed = ({ id, input, expected, derived_from = [], variation = "" }: Test): ProposedTest => ({
  id,
  input,
  expected,
  derived_from,
  variation,
});

function read(
  { id, ...proposal }: Proposal & { id: string },
  parent: Test | undefined,
  isFile: boolean,
): ProposedTest | Dropped {
  if (!parent) return { id, reason: "Its first parent is not a test of the benchmark." };
  const input = isFile ? textValue(proposal.input) : valueLike(parent.input, proposal.input);
  const expected =
    proposal.expected === undefined ? undefined : valueLike(parent.expected, proposal.expected);
  if (input === null || expected === null) return { id, reason: "It must be JSON wherever its parent is." };
  return { ...proposal, id, input, expected };
}

const isLarge = ({ input, expected = "" }: Test): boolean =>
  [input, expected].some((value) => valueBytes(value).length > MAX_VALUE_BYTES);

/** Under a harness the reference gives no answer: it is only judged by the one proposed. */
export const computesAnswers = ({ reference, sheet }: ReviewParts["project"]): boolean =>
  reference !== null && kindOf(sheet.benchmark).name !== "harness";

/** Where the reference computes the expected answer, that holds, whatever the model wrote. */
export async function screenProposals(
  { benchmark, project }: ReviewParts,
  proposals: (Proposal & { id: string })[],
): Promise<{ tests: Test[]; dropped: Dropped[] }> {
  const firstParent = ({ derived_from }: Proposal): string => derived_from[0] ?? "";
  const parents = await (await benchmark.snapshot()).find(proposals.map(firstParent));
  const outcomes = proposals.map((proposal) =>
    read(
      computesAnswers(project) ? { ...proposal, expected: undefined } : proposal,
      parents.get(firstParent(proposal)),
      kindOf(project.sheet.benchmark).testsAreSource,
    ),
  );
  const readable = outcomes.filter((outcome) => "input" in outcome);
  const { accepted, refused } =
    readable.length > 0 ? await benchmark.screen(readable) : { accepted: [], refused: [] };
  return {
    tests: accepted.filter((test) => !isLarge(test)),
    dropped: [
      ...outcomes.filter((outcome) => "reason" in outcome),
      ...refused,
      ...accepted.filter(isLarge).map(({ id }) => ({ id, reason: "It is too large." })),
    ],
  };
}
