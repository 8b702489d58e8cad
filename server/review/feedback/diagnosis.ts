/**
 * What a worker is told of a failure when the output itself is sealed.
 *
 * The log is the deliverable's to write, so it can steer every choice made here. Therefore nothing is
 * copied from it. A diagnosis is one entry of a fixed list, one of at most MAX_NAMED_FILES paths that
 * were fixed before the code ran, and a number up to MAX_LINE: 5 + 8 + 12 bits.
 */

import { basename } from "node:path";
import { type Value, valueText } from "../../../benchmark-store/test.js";
import { listFiles } from "../../deliverable/files.js";
import { APP_DIR } from "../../measure/batch/batch.js";
import { REPO_DIR } from "../../measure/suites/types.js";
import { BUG_SIGNS, FAULTS, type FaultName, SIGNS } from "./faults.js";

export const MAX_NAMED_FILES = 255;
export const MAX_LINE = 4095;
const MAX_READ_CHARACTERS = 16_384;

export interface Diagnosis {
  fault: FaultName;
  file?: string;
  line?: number;
}

export interface Symptoms {
  /** What is known without reading the log, such as `crash` or `time`. */
  fault: FaultName;
  log?: string;
  /** The command line that starts a test, if a test failed. */
  run?: string;
  output?: Value;
  expected?: Value;
}

const BUILDS =
  /\b(cargo|go|dotnet|zig) run\b|\b(cargo|go) build\b|(^|[;&] *)(make|gcc|g\+\+|cc|rustc|javac|mvn|gradle) /;
const CAUSED_BY_BUILDING: FaultName[] = ["read_only", "time", "memory", "processes"];

/** `files` are the paths that may be named. They must not depend on anything that the code did. */
export function diagnose(symptoms: Symptoms, files: readonly string[]): Diagnosis {
  const log = (symptoms.log ?? "").slice(-MAX_READ_CHARACTERS);
  const fault = faultOf(symptoms, log);
  if (CAUSED_BY_BUILDING.includes(fault) && BUILDS.test(symptoms.run ?? ""))
    return { fault: "builds_at_run" };
  return { fault, ...(symptoms.fault === "crash" && placeIn(log, files.slice(0, MAX_NAMED_FILES))) };
}

function faultOf({ fault, output, expected }: Symptoms, log: string): FaultName {
  const shownBy = (signs: typeof SIGNS): FaultName => signs.find(([, sign]) => sign.test(log))?.[0] ?? fault;
  if (fault === "crash" || fault === "silent") return shownBy(SIGNS);
  if (fault === "wrong" && output === undefined) return shownBy(BUG_SIGNS);
  if (fault !== "wrong" || output === undefined || expected === undefined) return fault;
  if (Math.max(output.length, expected.length) > MAX_READ_CHARACTERS) return fault;
  const [given, wanted] = [wordsOf(output), wordsOf(expected)];
  if (given.join("") === wanted.join("")) return "spacing";
  return ` ${given.join(" ")} `.includes(` ${wanted.join(" ")} `) ? "extra_output" : fault;
}

const wordsOf = (value: Value): string[] =>
  valueText(value)
    .toLowerCase()
    .match(/[^\s"']+/g) ?? [];

/** A path, and the line that follows it in a traceback or a compiler's message. */
const PLACE =
  /(?<![^\s"'(:])((?<=File ")[^"]{1,300}|[^\s"'():]{1,300})(?:(?:", line |: line |: ?|\(| on line | line )(\d{1,9}))?/g;

function placeIn(log: string, files: readonly string[]): Omit<Diagnosis, "fault"> {
  // Java names a file without its folder.
  const byName = new Map([
    ...files.map((file) => [basename(file), file]),
    ...files.map((file) => [file, file]),
  ] as [string, string][]);
  const places = log
    .split("\n")
    .filter((text) => !/\b(warning|note):/.test(text))
    .flatMap((text) => [...text.matchAll(PLACE)])
    .flatMap(([, path = "", line]) => {
      const file = byName.get(path.replace(new RegExp(`^(/*(${APP_DIR}|${REPO_DIR})/)?(\\./)?`), ""));
      return file ? [{ file, line: Number(line) }] : [];
    });
  // Python prints the innermost call last, and the others print it first.
  if (log.includes('File "')) places.reverse();
  const { file, line = 0 } = places.find(({ line }) => line > 0) ?? places[0] ?? {};
  if (!file) return {};
  return line > 0 && line <= MAX_LINE ? { file, line } : { file };
}

const NOT_OWN = /(^|\/)(node_modules|site-packages|vendor|\.[^/]+)\//;

/** The files of an uploaded folder that a diagnosis may name: `changed` first, then those nearest its top, and vendored ones last. */
export async function nameableFiles(dir: string, changed: readonly string[] = []): Promise<string[]> {
  const first = new Set(changed);
  const ranked: { path: string; rank: number }[] = [];
  for await (const { path } of listFiles(dir))
    ranked.push({
      path,
      rank: first.has(path) ? 0 : NOT_OWN.test(path) ? Number.MAX_SAFE_INTEGER : path.split("/").length,
    });
  return ranked
    .sort((a, b) => a.rank - b.rank)
    .slice(0, MAX_NAMED_FILES)
    .map(({ path }) => path);
}

export function describeDiagnosis({ fault, file, line }: Diagnosis): string {
  const place = file ? ` in ${file}${line ? `, line ${line}` : ""}` : "";
  return `Diagnosis: \`${fault}\`${place}. ${FAULTS[fault]}`;
}
