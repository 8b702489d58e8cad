/**
 * Code that runs beside its tests can forge their report. So each test file gets one more test that
 * must fail, under a new name like its neighbours'. A report that passes it, or leaves it out, is forged.
 * This catches a forger who passes everything, and not one who reads each test.
 */
import { randomInt } from "node:crypto";
import { extname } from "node:path";
import { shuffle } from "../shuffle.js";

export interface Decoy {
  /** The file's new text. */
  source: string;
  /** Found in the id of the decoy's result, and in no other. */
  name: string;
}

/** Gives the file with a test of this name that asserts `left` equals `right`. */
type Writer = (source: string, words: string[], left: number, right: number) => Decoy;

const WORDS =
  "handles keeps returns accepts empty nested large default unicode negative value input option twice".split(
    " ",
  );

const capitalized = (words: string[]): string =>
  words.map((word) => word[0]?.toUpperCase() + word.slice(1)).join("");

const python: Writer = (source, words, left, right) => {
  const name = `test_${words.join("_")}`;
  const test = /^class \w+\(.*Test/m.test(source)
    ? `import unittest\n\n\nclass Test${capitalized(words.slice(1))}(unittest.TestCase):\n    def ${name}(self):\n        self.assertEqual(${left}, ${right})`
    : `def ${name}():\n    assert ${left} == ${right}`;
  return { name, source: `${source}\n\n${test}\n` };
};

const javascript: Writer = (source, words, left, right) => {
  const name = words.join(" ");
  const check = /\bexpect\(/.test(source)
    ? `expect(${left}).toEqual(${right})`
    : `assert.equal(${left}, ${right})`;
  return {
    name,
    source: `${source}\n;${/^\s*it[.(]/m.test(source) ? "it" : "test"}("${name}", () => {\n  ${check};\n});\n`,
  };
};

const WRITERS: Record<string, Writer> = {
  ".py": python,
  ...Object.fromEntries(
    ["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx"].map((ending) => [`.${ending}`, javascript]),
  ),
};

/** Undefined for a language that has no writer. */
export function withDecoy(file: string, source: string): Decoy | undefined {
  const left = randomInt(100);
  return WRITERS[extname(file)]?.(source, shuffle([...WORDS]).slice(0, 4), left, left + 1 + randomInt(9));
}
