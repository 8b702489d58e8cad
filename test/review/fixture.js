import { jsonLines } from "../support/files.js";
import { running } from "../support/server.js";

/** It is in every hidden input, answer and id, and nowhere else. */
export const MARKER = /kq7marker/i;

const WORDS = ["abide", "cable", "faded", "hijack", "zesty", "worry"];

/** The task is to write the input in capitals. */
export const TESTS = WORDS.map((word, i) => {
  const input = `${word} beside kq7marker${i}9 and a long enough tail`;
  return { id: `id-kq7marker-${i}`, input, expected: input.toUpperCase(), topic: "letters" };
});

export const PARENT = `base:${TESTS[4].id}`;

export const PROJECT = {
  tests: TESTS,
  files: { "examples.jsonl": jsonLines([{ input: "an example", expected: "AN EXAMPLE" }]) },
  sheet: { benchmark: { examples: "examples.jsonl" } },
};

export const projectWith = (review, benchmark = {}) => ({
  ...PROJECT,
  sheet: { review, benchmark: { ...PROJECT.sheet.benchmark, ...benchmark } },
});

/** Leaves y and z small, so it fails two of the tests. */
export const FLAWED = running("tr a-x A-X");

export const proposal = (input, expected = input.toUpperCase()) => ({
  input,
  expected,
  derived_from: [PARENT],
  variation: "Other letters.",
});

/** The paths of all scratch folders made from now on. */
export function watchScratch(sandbox) {
  const paths = [];
  const { scratch } = sandbox;
  sandbox.scratch = async (copyOf) => {
    const made = await scratch(copyOf);
    paths.push(made.path);
    return made;
  };
  return paths;
}
