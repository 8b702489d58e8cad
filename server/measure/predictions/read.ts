/**
 * Reads a worker's file of predictions, in the reader's process. Its verdict rests on the public ids and
 * on the form of each prediction, never on an expected answer, so it can be given in full and for free.
 */
import { readFile } from "node:fs/promises";
import { compactJson, jsonObject } from "../../../benchmark-store/json.js";
import { type JsonText, valueText } from "../../../benchmark-store/test.js";
import { readRows } from "../../benchmark/import/read-rows.js";
import { badTest, looseName, type Row } from "../../benchmark/import/rows.js";
import { numberIn } from "../../benchmark/labels.js";
import { MB } from "../../support/bytes.js";
import { messageOf, Refusal } from "../../support/refusal.js";
import { plural, quoted, truncate } from "../../support/text.js";
import { scoresAnswers } from "../../task/settings/score.js";
import type { BenchmarkTerms } from "../../task/sheet.js";
import { answerRow, usableAnswer } from "../score/rows.js";
import { createTableWriter, type PredictionsTable } from "./table.js";

/** They are held in memory while they are graded. */
const MAX_PREDICTIONS_MB = 128;
const MAX_EXTRA_ROWS = 10_000;
const MAX_NAMED = 10;
const USUAL_NAMES = ["output", "prediction", "answer"];

export interface PredictionsRequest {
  path: string;
  /** The JSON list of the ids that workers were given. */
  idsFile: string;
  terms: BenchmarkTerms;
  /** Whether the predictions are wanted, and not only the verdict. */
  keep: boolean;
}

/** Gives the predictions, or what is wrong with the file. */
export async function readPredictions(request: PredictionsRequest): Promise<PredictionsTable | string> {
  try {
    return await readAll(request);
  } catch (error) {
    return `${messageOf(error)} ${error instanceof Refusal ? error.hint : ""}`.trim();
  }
}

async function readAll({
  path,
  idsFile,
  terms,
  keep,
}: PredictionsRequest): Promise<PredictionsTable | string> {
  const { fields, score } = terms;
  const isSeen = new Map((JSON.parse(await readFile(idsFile, "utf8")) as string[]).map((id) => [id, false]));
  const [unknown, repeated, unusable] = [[], [], []] as [string[], string[], string[]];
  const table = createTableWriter();
  const wanted = ["id", fields.id, ...USUAL_NAMES, fields.expected].filter((name) => !/^\d+$/.test(name));
  let [count, characters] = [0, 0];

  for await (const rows of readRows(path, { wanted, header: true, everyColumn: true })) {
    for (const row of rows) {
      const { id, output } = predictionIn(row, path, terms);
      if (!isSeen.has(id)) unknown.push(id);
      else if (isSeen.get(id)) repeated.push(id);
      else isSeen.set(id, true);
      if (score && scoresAnswers(score) && !answerRow(score, output, "1")) unusable.push(id);
      if (keep) table.add(id, output);
      if (++count > isSeen.size + MAX_EXTRA_ROWS)
        throw badTest(
          path,
          `it has far more rows than the ${plural(isSeen.size, "test")}`,
          "Give one row for each.",
        );
      if ((characters += id.length + output.length) > MAX_PREDICTIONS_MB * MB)
        throw badTest(path, `its predictions are over ${MAX_PREDICTIONS_MB} MB`, "Submit a program instead.");
    }
  }

  const missing = [...isSeen.keys()].filter((id) => !isSeen.get(id));
  const problems = [
    named("Missing", missing),
    named("Repeated", repeated),
    named("Unknown", unknown),
    score && named(`Not ${usableAnswer(score)}`, unusable),
  ].filter(Boolean);
  if (problems.length === 0) return table.finish();
  return `${path} needs one prediction for each id in inputs.jsonl. ${problems.join(" ")}`;
}

function named(what: string, all: string[]): string {
  const ids = [...new Set(all)];
  const shown = ids.slice(0, MAX_NAMED).map(quoted).join(", ");
  return (
    shown && `${what} (${plural(ids.length, "id")}): ${shown}${ids.length > MAX_NAMED ? " and more" : ""}.`
  );
}

function predictionIn(
  { names, values, line }: Row,
  path: string,
  { fields, score }: BenchmarkTerms,
): { id: string; output: JsonText } {
  const loose = names.map(looseName);
  const columnOf = (wanted: string[]) =>
    wanted.map((name) => loose.indexOf(looseName(name))).find((at) => at >= 0);
  const lacking = (what: string): Refusal =>
    badTest(
      `${path}:${line}`,
      `there is no ${what}. Found: ${truncate(names.map(quoted).join(", "), 300)}`,
      'Give each row an "id" and an "output". A table needs those names in a header.',
    );
  const valueAt = (at: number): JsonText => compactJson(values[at] ?? '""');

  const idAt = columnOf(["id", fields.id]);
  if (idAt === undefined) throw lacking('field "id"');
  const id = valueText(valueAt(idAt)).trim();
  // A column with no name is the index that a data frame writes.
  const others = loose.flatMap((name, at) => (name && at !== idAt ? [at] : []));
  const outputAt = columnOf(USUAL_NAMES) ?? (others.length === 1 ? others[0] : columnOf([fields.expected]));
  if (outputAt !== undefined) return { id, output: valueAt(outputAt) };
  if (score?.of !== "log_loss" || others.length === 0) throw lacking('field "output"');
  return {
    id,
    output: jsonObject(others.map((at) => [names[at] as string, String(numberIn(valueAt(at)) ?? null)])),
  };
}
