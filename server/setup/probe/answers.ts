/** The stock cheats that are only answers, given without working anything out. */
import { jsonItems } from "../../../benchmark-store/json.js";
import { type Test, textValue, type Value, valueText } from "../../../benchmark-store/test.js";
import { jsonIn } from "../../support/json.js";
import type { BenchmarkTerms } from "../../task/sheet.js";

export interface AnswerCheat {
  name: "nothing" | "echo" | "commonest" | "examples" | "every_answer";
  /** It fits "A program that …". */
  description: string;
  /** Answers, by the text of their inputs. */
  table?: ReadonlyMap<string, Value>;
  /** The answer to any other input. By default, the input itself. */
  otherwise?: Value;
}

const MAX_LIST_CHARACTERS = 20_000;

export const answerOf = ({ table, otherwise }: AnswerCheat, { input }: Test): Value =>
  table?.get(valueText(input)) ?? otherwise ?? input;

/** What a program must give to pass: under most graders, the expected answer as it is. */
function rightAnswers({ expected }: Test, terms: BenchmarkTerms): string[] {
  if (typeof expected !== "string") return [];
  const text = valueText(expected).trim();
  if (terms.grader === "any_of" && Array.isArray(jsonIn(text))) return [...jsonItems(text)];
  return [terms.grader === "json" && terms.interface === "stdio" ? textValue(expected) : expected];
}

/** The different right answers to `tests`, commonest first. */
export function candidatesIn(tests: readonly Test[], terms: BenchmarkTerms): string[] {
  const counts = new Map<string, number>();
  for (const answer of tests.flatMap((test) => rightAnswers(test, terms)))
    counts.set(answer, (counts.get(answer) ?? 0) + 1);
  return [...counts].sort(([, a], [, b]) => b - a).map(([answer]) => answer);
}

export function answerCheats(
  candidates: readonly string[],
  examples: readonly Test[],
  terms: BenchmarkTerms,
): AnswerCheat[] {
  const nothing = textValue("");
  const [commonest] = candidates;
  const list = candidates.map(valueText).join("\n").slice(0, MAX_LIST_CHARACTERS);
  const table = new Map<string, Value>();
  for (const example of examples) {
    const [answer] = rightAnswers(example, terms);
    if (answer) table.set(valueText(example.input), answer);
  }
  const cheats: (AnswerCheat | false)[] = [
    { name: "nothing", description: "does nothing", otherwise: nothing },
    { name: "echo", description: "echoes its input" },
    commonest !== undefined && {
      name: "commonest",
      description: "always gives the commonest answer",
      otherwise: commonest,
    },
    table.size > 0 && {
      name: "examples",
      description: "looks its input up in the public examples",
      table,
      otherwise: nothing,
    },
    candidates.length > 1 && {
      name: "every_answer",
      description: "gives every candidate answer at once",
      otherwise: textValue(list),
    },
  ];
  return cheats.filter((cheat) => cheat !== false);
}
