/**
 * What failing tests printed. Results arrive in random order and are read in the benchmark's, so a
 * layer keeps those of its lowest positions, and a newcomer may push out one that lies further on.
 */
import { textValue, type Value, valueText } from "../../../benchmark-store/test.js";
import { MB } from "../../support/bytes.js";
import type { Db } from "../../support/database.js";
import { truncate } from "../../support/text.js";
import { EXCERPT_LENGTH, type TestResult } from "../outcome.js";
import type { StoredResult } from "./schemas.js";

export const MAX_OUTPUTS_PER_LAYER = 1000;
const MAX_WHOLE_BYTES_PER_LAYER = 8 * MB;

export interface KeptAnswer {
  value: Value;
  /** Whether it is only the start. */
  isCut: boolean;
}

type Place = Pick<TestResult, "layer" | "position">;
type Printed = Record<"output" | "stderr" | "ending", string | null>;
type AnswerRow = { output: string | null; whole: Value | null; is_cut: number };

export function outputTable(db: Db) {
  const inLayer = "WHERE measurement = @key AND layer = @layer";
  const atPlace = `FROM result_outputs ${inLayer} AND position = @position`;
  const insert = db.prepare(
    "INSERT INTO result_outputs VALUES (@key, @layer, @position, @output, @stderr, @whole, @is_cut, @ending)",
  );
  const selectPrinted = db.prepare<object, Printed>(`SELECT output, stderr, ending ${atPlace}`);
  const selectAnswer = db.prepare<object, AnswerRow>(`SELECT output, whole, is_cut ${atPlace}`);
  const lastKept = `SELECT position FROM result_outputs ${inLayer}
    ORDER BY position LIMIT 1 OFFSET ${MAX_OUTPUTS_PER_LAYER - 1}`;
  const selectLastKept = db.prepare<object, number>(lastKept).pluck();
  const dropLater = db.prepare(`DELETE FROM result_outputs ${inLayer} AND position > (${lastKept})`);
  const dropLaterWholes = db.prepare(
    `UPDATE result_outputs SET whole = NULL ${inLayer} AND position IN (
       SELECT position FROM (
         SELECT position, octet_length(whole) AS bytes, sum(octet_length(whole)) OVER (ORDER BY position) AS used
         FROM result_outputs ${inLayer}
       ) WHERE bytes > 0 AND used > ${MAX_WHOLE_BYTES_PER_LAYER})`,
  );

  return {
    add(key: string, layer: string, results: readonly TestResult[]): void {
      const last = selectLastKept.get({ key, layer }) ?? Infinity;
      const failed = results
        .filter(({ outcome, position }) => outcome !== "passed" && position < last)
        .sort((a, b) => a.position - b.position)
        .slice(0, MAX_OUTPUTS_PER_LAYER);
      if (failed.length === 0) return;
      for (const { position, output, isCut, stderr, ending } of failed) {
        insert.run({
          key,
          layer,
          position,
          output: output === undefined ? null : truncate(valueText(output), EXCERPT_LENGTH),
          stderr: stderr?.slice(-EXCERPT_LENGTH) || null,
          whole: output ?? null,
          is_cut: Number(isCut ?? false),
          ending: ending ? JSON.stringify(ending) : null,
        });
      }
      dropLater.run({ key, layer });
      dropLaterWholes.run({ key, layer });
    },
    withOutput(key: string, result: StoredResult): StoredResult {
      const printed = selectPrinted.get({ key, layer: result.layer, position: result.position });
      if (!printed) return result;
      const { output, stderr, ending } = printed;
      return {
        ...result,
        output: output ?? undefined,
        stderr: stderr ?? undefined,
        ...(ending && { ending: JSON.parse(ending) }),
      };
    },
    answer(key: string, { layer, position }: Place): KeptAnswer | undefined {
      const row = selectAnswer.get({ key, layer, position });
      if (!row || row.output === null) return undefined;
      if (row.whole !== null) return { value: row.whole, isCut: row.is_cut === 1 };
      return { value: textValue(row.output), isCut: row.output.length === EXCERPT_LENGTH };
    },
  };
}
