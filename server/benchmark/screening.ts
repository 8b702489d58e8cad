/** What a test must be to join the benchmark, whoever proposes it. */
import { compactJson, sortJsonKeys } from "../../benchmark-store/json.js";
import { createIndex, type Snapshot, testName } from "../../benchmark-store/snapshot.js";
import { type LayerTest, type Test, type Value, valueText } from "../../benchmark-store/test.js";
import { Refusal } from "../support/refusal.js";
import { plural } from "../support/text.js";
import type { BenchmarkTerms } from "../task/sheet.js";
import { whyInvalid } from "./fitness.js";
import type { AskReference, FindPublic, NewLayer, ProposedTest, Screening } from "./types.js";

type Verdict = Test | Screening["refused"][number];

const MAX_REASONS = 10;

const isAccepted = (verdict: Verdict): verdict is Test => "input" in verdict;

const screeningOf = (verdicts: Verdict[]): Screening => ({
  accepted: verdicts.filter(isAccepted),
  refused: verdicts.filter((verdict) => "reason" in verdict),
});

export function createScreening(terms: BenchmarkTerms, askReference: AskReference, findPublic: FindPublic) {
  /** Equal for inputs that a deliverable should take to be the same. */
  function inputKey({ input }: Pick<Test, "input">): string {
    if (typeof input !== "string") return `\0${input.toString("base64")}`;
    return terms.interface === "stdio" ? valueText(sortJsonKeys(input)) : sortJsonKeys(input);
  }
  const inputs = createIndex(inputKey);

  /** Refuses a repeated id, and an input that an active test or an earlier one of these has. */
  async function withoutRepeats(snapshot: Snapshot, verdicts: Verdict[]): Promise<Verdict[]> {
    const active = await snapshot.lookUp(inputs, verdicts.filter(isAccepted).map(inputKey));
    const holders = new Map([...active].map(([key, test]) => [key, testName(test)]));
    const ids = new Set<string>();
    return verdicts.map((test) => {
      if (!isAccepted(test)) return test;
      const { id } = test;
      const key = inputKey(test);
      if (ids.has(id)) return { id, reason: "its id is used twice" };
      if (holders.has(key)) return { id, reason: `it repeats the input of ${holders.get(key)}` };
      ids.add(id);
      holders.set(key, id);
      return test;
    });
  }

  async function withReference(verdicts: Verdict[], parents: Map<string, LayerTest>): Promise<Verdict[]> {
    const tests = verdicts.filter(isAccepted);
    if (!(terms.reference || terms.repository) || tests.length === 0) return verdicts;
    const answers = (await askReference(tests, parents)).values();
    return verdicts.map((test) => {
      if (!isAccepted(test)) return test;
      const answer = answers.next().value as Awaited<ReturnType<AskReference>>[number];
      return "fault" in answer ? { id: test.id, reason: answer.fault } : { ...test, ...answer };
    });
  }

  async function withoutPublic(verdicts: Verdict[]): Promise<Verdict[]> {
    const known = await findPublic(verdicts.filter(isAccepted));
    return verdicts.map((test) =>
      isAccepted(test) && known.has(test.id) ? { id: test.id, reason: "a public asset holds it" } : test,
    );
  }

  function ifValid(test: Verdict): Verdict {
    const reason = isAccepted(test) && whyInvalid(test, terms);
    return reason ? { id: test.id, reason } : test;
  }

  return {
    async screen(snapshot: Snapshot, proposed: NewLayer["tests"]): Promise<Screening> {
      const parents = await snapshot.find(proposed.flatMap((test) => test.derived_from ?? []));
      const derived = proposed.map((test) => (test.derived_from ? derive(test, parents) : test));
      const answered = await withReference(await withoutRepeats(snapshot, derived), parents);
      return screeningOf(await withoutPublic(answered.map(ifValid)));
    },
    /** The one check that a change to the benchmark can overturn. */
    rescreen: async (snapshot: Snapshot, tests: Test[]): Promise<Screening> =>
      screeningOf(await withoutRepeats(snapshot, tests)),
  };
}

const compact = (value: Value): Value => (typeof value === "string" ? compactJson(value) : value);

/** A test takes its first parent's topic, and those of its parents' files that its input names. */
function derive(proposed: ProposedTest, known: Map<string, LayerTest>): Verdict {
  const { id, expected, derived_from, variation } = proposed;
  const unknown = derived_from.find((name) => !known.has(name));
  if (unknown !== undefined) return { id, reason: `its parent ${unknown} is not a test of the benchmark` };
  const parents = derived_from.map((name) => known.get(name) as LayerTest);
  if (!parents[0]) return { id, reason: "it names no parent in derived_from, such as base:7" };

  const input = compact(proposed.input);
  const files = parents
    .flatMap(({ files = {} }) => Object.entries(files))
    .filter(([name]) => input.includes(name));
  return {
    id,
    input,
    expected: expected && compact(expected),
    topic: parents[0].topic,
    files: files.length > 0 ? Object.fromEntries(files) : undefined,
    derived_from,
    variation,
  };
}

export function requireAccepted({ accepted, refused }: Screening): Test[] {
  if (accepted.length > 0 && refused.length === 0) return accepted;
  const reasons = refused.slice(0, MAX_REASONS).map(({ id, reason }) => `\nTest ${id}: ${reason}.`);
  throw new Refusal(
    "invalid",
    `The layer was not added: ${refused.length ? `${plural(refused.length, "test")} refused` : "it has no tests"}.${reasons.join("")}`,
    "Correct or drop those tests, and send the layer again.",
  );
}
