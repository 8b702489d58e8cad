/** The source of a repository's tests, for the one role that may read them. */
import { type Test, valueText } from "../../../benchmark-store/test.js";
import { readInside } from "../../deliverable/files.js";
import { MB } from "../../support/bytes.js";
import type { UnpackedRepository } from "./frozen.js";
import { isAdded, pathOfTest } from "./tests.js";

const MAX_SOURCE_BYTES = 4 * MB;

/** The whole file that holds `test`. */
export async function sourceOf({ hidden, start }: UnpackedRepository, test: Test): Promise<string> {
  if (isAdded(test)) return valueText(test.input);
  const path = pathOfTest(test);
  const dir = hidden.paths.includes(path) ? hidden.dir : start.dir;
  return (await readInside(dir, path, { length: MAX_SOURCE_BYTES })).bytes.toString();
}

/** From the line that declares the test, if one has the end of its name. A name may be computed, so it is a guess. */
export function fromDeclaration(source: string, test: Test): string {
  if (isAdded(test)) return source;
  const words = (
    test.id
      .replace(/\[.*\]$/s, "")
      .split(/::| > /)
      .at(-1) as string
  ).split(" ");
  const at = words.map((_, skipped) => source.indexOf(words.slice(skipped).join(" "))).find((at) => at >= 0);
  return at ? source.slice(source.lastIndexOf("\n", at) + 1) : source;
}
