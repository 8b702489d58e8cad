/** A folder of NAME.in with NAME.out or NAME.ans. A test's id is its path without the ending. */
import { isUtf8 } from "node:buffer";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { type Test, textValue, type Value } from "../../../benchmark-store/test.js";
import { isLitter } from "../../support/paths.js";
import { unreadable } from "../../support/text.js";
import { badTest, MOST_TEST_BYTES, tooLarge } from "./rows.js";

const isPassedOver = (path: string): boolean =>
  path.split(sep).some((name) => name.startsWith(".") || isLitter(name));

export function readBounded(path: string): Buffer {
  try {
    if (statSync(path).size > MOST_TEST_BYTES) throw tooLarge(path);
    return readFileSync(path);
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** With `exact`, a byte order mark is part of the text. */
export function* folderTests(dir: string, exact: boolean): Generator<{ test: Test; where: string }> {
  function valueOf(path: string): Value {
    const bytes = readBounded(path);
    return isUtf8(bytes) ? textValue(new TextDecoder("utf-8", { ignoreBOM: exact }).decode(bytes)) : bytes;
  }

  for (const [id, { input, expected }] of pairsIn(dir)) {
    if (!input) throw badTest(expected as string, `there is no ${id}.in beside it`);
    yield { test: { id, input: valueOf(input), expected: expected && valueOf(expected) }, where: input };
  }
}

function pairsIn(dir: string): Map<string, { input?: string; expected?: string }> {
  const paths = readdirSync(dir, { recursive: true, encoding: "utf8" }).filter((path) => !isPassedOver(path));
  const pairs = new Map<string, { input?: string; expected?: string }>();
  for (const path of paths.sort(new Intl.Collator("en", { numeric: true }).compare)) {
    const [, id, ending] = /^(.+)\.(in|out|ans)$/is.exec(path) ?? [];
    if (!id) continue;
    const side = ending?.toLowerCase() === "in" ? "input" : "expected";
    const pair = pairs.get(id) ?? {};
    if (pair[side])
      throw badTest(join(dir, path), `${pair[side]} is also the ${side} of test ${id}`, "Keep one.");
    pairs.set(id, { ...pair, [side]: join(dir, path) });
  }
  return pairs;
}
