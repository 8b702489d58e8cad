import { type Test, valueText } from "../../../benchmark-store/test.js";
import { truncate } from "../../support/text.js";

const MAX_EXAMPLE_CHARACTERS = 5000;
const MAX_CHARACTERS = 15_000;

interface ShownExample {
  input: string;
  expected: string;
}

export const showExample = ({ input, expected = "null" }: Test): ShownExample => ({
  input: truncate(valueText(input), MAX_EXAMPLE_CHARACTERS),
  expected: truncate(valueText(expected), MAX_EXAMPLE_CHARACTERS),
});

/** The public examples for a role's brief: all, or the first of many. */
export function briefExamples(examples: readonly Test[]): ShownExample[] {
  const shown: ShownExample[] = [];
  let room = MAX_CHARACTERS;
  for (const example of examples) {
    const next = showExample(example);
    room -= JSON.stringify(next).length;
    if (room < 0) break;
    shown.push(next);
  }
  return shown;
}
