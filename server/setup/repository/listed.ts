/** A published task lists the tests that count. This holds the sorted tests to that list. */
import { z } from "zod";
import { jsonIn } from "../../support/json.js";
import { parseInput } from "../../support/parse.js";
import { Refusal } from "../../support/refusal.js";
import { plural, readText, truncate } from "../../support/text.js";
import { MUST_FIX } from "../../task/settings/repository.js";
import type { SortedTests } from "./sort.js";

/** A data set may hold a list as JSON text. */
const names = z.preprocess((list) => (typeof list === "string" ? jsonIn(list) : list), z.array(z.string()));

export const ListedTests = z.object({ FAIL_TO_PASS: names, PASS_TO_PASS: names.default([]) });

const WHY = {
  fails_on_fix: "fails on the fix",
  flaky: "differs between repeats",
  not_isolated: "cannot run apart from the code, which --shared allows",
};

const plain = (name: string): string => name.replace(/::| > |\s+/g, " ").trim();

/** How each framework's own log would name the test. */
function spellingsOf(id: string): string[] {
  const [file = "", ...parts] = id.split(/::| > /);
  const leaf = parts.at(-1) ?? "";
  const group = [file.replace(/\.py$/, "").replaceAll("/", "."), ...parts.slice(0, -1)].join(".");
  const groups = [group, group.replace(/^tests?\./, "")].flatMap((each) => [each, `${each}.${leaf}`]);
  return [id, parts.join(" "), leaf, ...groups.map((each) => `${leaf} (${each})`)].map(plain);
}

/** Some lists cut a name off in the middle of a parameter. */
function finderIn(ids: readonly string[]): (name: string) => string[] {
  const index = new Map<string, string[]>();
  for (const id of ids)
    for (const key of new Set(spellingsOf(id))) index.set(key, [...(index.get(key) ?? []), id]);
  return (name) =>
    index.get(plain(name)) ?? (/\[[^\]]*$/.test(name) ? ids.filter((id) => id.startsWith(name)) : []);
}

/** Where the list has no test that must stay green, all that do on the fix count. */
export function keepListed(
  sorted: SortedTests,
  file: string,
  onWarning: (message: string) => void,
): SortedTests {
  const { FAIL_TO_PASS, PASS_TO_PASS } = parseInput(ListedTests, jsonIn(readText(file)));
  const kept = new Map(sorted.tests.map((test) => [test.id, test]));
  const leftOut = new Map(sorted.leftOut.map((test) => [test.test, test]));
  const find = finderIn([...kept.keys(), ...leftOut.keys()]);
  function refuse(name: string, why: string, said = ""): never {
    throw new Refusal(
      "invalid",
      `The listed test ${name} ${why}.\n\n${truncate(said, 2000)}`.trim(),
      `Correct the setup, or the list in ${file}.`,
    );
  }

  for (const name of FAIL_TO_PASS) {
    const ids = find(name);
    if (ids.length === 0) refuse(name, "is not among those that the suite reports", sorted.log.slice(-2000));
    if (ids.some((id) => kept.has(id))) continue;
    const { why, message } = leftOut.get(ids[0] as string) as SortedTests["leftOut"][number];
    refuse(name, WHY[why], message);
  }
  for (const name of PASS_TO_PASS) {
    const found = find(name).map((id) => leftOut.get(id));
    if (found.length > 0 && found.every((test) => test?.why === "fails_on_fix"))
      refuse(name, WHY.fails_on_fix, found[0]?.message);
  }
  const missing = PASS_TO_PASS.filter((name) => !find(name).some((id) => kept.has(id)));
  if (missing.length > 0)
    onWarning(
      `Of those listed to stay green, ${plural(missing.length, "test")} cannot be counted here, such as ${missing[0]}.`,
    );

  const listed = new Set([...FAIL_TO_PASS, ...PASS_TO_PASS].flatMap(find));
  return {
    ...sorted,
    tests: sorted.tests.filter(
      ({ id, topic }) => listed.has(id) || (PASS_TO_PASS.length === 0 && topic !== MUST_FIX),
    ),
    leftOut: sorted.leftOut.filter(({ test }) => listed.has(test)),
  };
}
