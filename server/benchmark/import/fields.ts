/** Makes a test of a row, as the sheet's `benchmark.fields` say. */
import { existsSync } from "node:fs";
import { dirname, extname, resolve } from "node:path";
import { compactJson, jsonObject } from "../../../benchmark-store/json.js";
import { type JsonText, type Test, textValue, valueText } from "../../../benchmark-store/test.js";
import { sha256 } from "../../support/digest.js";
import { truncate } from "../../support/text.js";
import type { BenchmarkTerms } from "../../task/sheet.js";
import { needsExpected } from "../fitness.js";
import { readBounded } from "./folder.js";
import { badTest, type Listeners, looseName, type Row } from "./rows.js";

type Fields = BenchmarkTerms["fields"];

export interface Source extends Listeners {
  file: string;
  terms: BenchmarkTerms;
  /** The sheet's folder. */
  dir: string;
  /** Hears of each file that a test names. */
  onFile?: (path: string) => void;
  onTest?: (test: Test) => void;
  /** The public examples and `limits.output_mb`, against which the tests are checked. */
  examples?: readonly Test[];
  outputMb?: number;
}

const inputNames = ({ input, files }: Fields): string[] => [...new Set([input, files].flat())];

export const fieldNames = (fields: Fields): string[] => [
  fields.id,
  ...inputNames(fields),
  fields.expected,
  fields.topic,
];

export function createFieldReader({ file, terms, dir, onFile }: Source) {
  const { fields } = terms;
  const inputs = inputNames(fields);
  const joinsInputs = inputs.length > 1 || Array.isArray(fields.input);
  const used = new Set<string>();
  let lastNames: readonly string[] = [];
  let columns = new Map<string, number>();

  const missing = (where: string, key: keyof Fields, name: string, found: readonly string[]) =>
    badTest(
      where,
      `there is no field "${name}". Found: ${truncate(found.map((each) => JSON.stringify(each.trim())).join(", "), 500) || "none"}`,
      `Name the right one in benchmark.fields.${key}, or with \`holdout init --${key}-field NAME\`.${key === "input" ? " Repeat that for an input of several columns." : ""} If a table has no header, give the column's number, from 1.`,
    );

  /** Rows nearly always have the names of the row before. */
  function locateColumns({ names, line }: Row): void {
    if (names === lastNames) return;
    if (names.length === lastNames.length && names.every((name, at) => name === lastNames[at])) return;
    lastNames = names;
    columns = new Map();
    for (const name of fieldNames(fields)) {
      const isIt = names.includes(name)
        ? (each: string) => each === name
        : (each: string) => looseName(each) === looseName(name);
      const at = names.findIndex(isIt);
      if (at !== names.findLastIndex(isIt))
        throw badTest(`${file}:${line}`, `the field "${name}" is there twice`);
      if (at < 0) continue;
      columns.set(name, at);
      used.add(name);
    }
  }

  function value(row: Row, name: string): JsonText | undefined {
    const json = row.values[columns.get(name) ?? -1];
    const isPlainText = json?.startsWith('"') && !json.includes("\\");
    return isPlainText ? json : json && compactJson(json);
  }

  function required(row: Row, key: keyof Fields, name: string): JsonText {
    const json = value(row, name);
    if (json !== undefined) return json;
    const where = `${file}:${row.line}`;
    throw columns.has(name)
      ? badTest(where, `this row ends before the column "${name}"`)
      : missing(where, key, name, row.names);
  }

  function label(row: Row, name: string): string | undefined {
    const json = value(row, name) ?? "null";
    if (json.startsWith("[") || json.startsWith("{"))
      throw badTest(`${file}:${row.line}`, `the field "${name}" must be text or a number`);
    return json === "null" ? undefined : valueText(json).trim() || undefined;
  }

  /** Keeps the file with the test, under a name that tells nothing, and gives that name. */
  function attach(row: Row, name: string, test: Test): JsonText {
    const written = label(row, name)?.replaceAll("\\", "/");
    if (!written) return required(row, "files", name);
    const path = [dirname(file), dir].map((from) => resolve(from, written)).find((each) => existsSync(each));
    if (!path)
      throw badTest(`${file}:${row.line}`, `the field "${name}" names ${written}, which does not exist`);
    onFile?.(path);
    const bytes = readBounded(path);
    const stored = sha256(bytes) + extname(path).replace(/[^\w.]/g, "");
    test.files = { ...test.files, [stored]: bytes };
    return textValue(stored);
  }

  function inputPart(row: Row, name: string, test: Test): JsonText {
    if (fields.files.includes(name)) return attach(row, name, test);
    // To a harness, a test may be no more than its id.
    const mayLack = terms.interface === "runner" && name === "input";
    return mayLack ? (value(row, name) ?? "null") : required(row, "input", name);
  }

  return {
    testOf(row: Row, position: number): Test {
      locateColumns(row);
      const test: Test = {
        id: label(row, fields.id) ?? String(position),
        input: "",
        expected: undefined,
        topic: label(row, fields.topic),
      };
      test.input = joinsInputs
        ? jsonObject(inputs.map((name) => [name, inputPart(row, name, test)]))
        : inputPart(row, inputs[0] as string, test);
      test.expected = needsExpected(terms)
        ? required(row, "expected", fields.expected)
        : value(row, fields.expected);
      return test;
    },
    /** An optional field that the owner named, and no test has, is a slip. */
    requireNamedFields(): void {
      for (const key of ["id", "expected", "topic"] as const) {
        if (fields[key] !== key && !used.has(fields[key])) throw missing(file, key, fields[key], lastNames);
      }
    },
  };
}
