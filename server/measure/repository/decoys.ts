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
type Writer = (source: string, words: string[], left: number, right: number) => Decoy | undefined;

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
  // A file may declare its tests through a helper, and must still load.
  const declare =
    /^\s*(it|test)[.(]/m.exec(source)?.[1] ?? '(typeof it === "function" ? it : globalThis.test)?.';
  return { name, source: `${source}\n;${declare}("${name}", () => {\n  ${check};\n});\n` };
};

/** A file that does not compile would take others with it, so these write only beside a test of the same kind. */
const go: Writer = (source, words, left, right) => {
  if (!/^func Test\w*\(\w+ \*testing\.T\)/m.test(source)) return undefined;
  const name = `Test${capitalized(words)}`;
  const check = `if got, want := ${left}, ${right}; got != want {\n\t\tt.Errorf("got %v, want %v", got, want)\n\t}`;
  return { name, source: `${source}\n\nfunc ${name}(t *testing.T) {\n\t${check}\n}\n` };
};

const rust: Writer = (source, words, left, right) => {
  const name = words.join("_");
  return { name, source: `${source}\n\n#[test]\nfn ${name}() {\n    assert_eq!(${left}, ${right});\n}\n` };
};

/** Not in a class that others inherit their tests from. */
const java: Writer = (source, words, left, right) => {
  if (!/^\s*@Test\b/m.test(source) || /^(public )?(abstract|interface) /m.test(source)) return undefined;
  const name = `test${capitalized(words)}`;
  const test = `@Test\n    public void ${name}() {\n        if (${left} != ${right}) throw new AssertionError();\n    }`;
  return { name, source: source.replace(/^\}/m, `\n    ${test}\n}`) };
};

/** For GoogleTest, or for Catch2 and doctest. */
const cpp: Writer = (source, words, left, right) => {
  const name = capitalized(words);
  const [, suite] = /^TEST\((\w+),/m.exec(source) ?? [];
  if (suite)
    return { name, source: `${source}\n\nTEST(${suite}, ${name}) { EXPECT_EQ(${left}, ${right}); }\n` };
  if (!/^TEST_CASE\(/m.test(source)) return undefined;
  return { name, source: `${source}\n\nTEST_CASE("${name}") { REQUIRE(${left} == ${right}); }\n` };
};

const WRITERS: Record<string, Writer> = {
  ".go": go,
  ".rs": rust,
  ".java": java,
  ".cpp": cpp,
  ".cc": cpp,
  ".py": python,
  ...Object.fromEntries(
    ["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx"].map((ending) => [`.${ending}`, javascript]),
  ),
};

/** Undefined for a file that no writer knows. */
export function withDecoy(file: string, source: string): Decoy | undefined {
  const left = randomInt(100);
  return WRITERS[extname(file)]?.(source, shuffle([...WORDS]).slice(0, 4), left, left + 1 + randomInt(9));
}
