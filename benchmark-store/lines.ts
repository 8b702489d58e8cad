/**
 * Tests as JSON Lines that any tool can read. A tab follows the comma between fields and can occur
 * nowhere else in JSON text on one line, so Holdout splits a line without parsing its values.
 */
import type { LayerTest, Test, Value } from "./test.js";

const SEPARATOR = ",\t";

export function encodeTest({ id, input, expected, topic, files, derived_from, variation }: Test): string {
  let line = `{"id":${JSON.stringify(id)}${valueField("input", input)}`;
  if (expected !== undefined) line += valueField("expected", expected);
  line += field("topic", topic) + field("derived_from", derived_from) + field("variation", variation);
  return `${line}${field("files_base64", files && mapValues(files, (bytes) => bytes.toString("base64")))}}\n`;
}

const field = (name: string, value: unknown): string =>
  value === undefined ? "" : `${SEPARATOR}"${name}":${JSON.stringify(value)}`;

/** Tabs and line ends in JSON text are only ever space between its tokens. */
const valueField = (name: string, value: Value): string =>
  typeof value === "string"
    ? `${SEPARATOR}"${name}":${value.replace(/[\t\r\n]/g, "")}`
    : field(`${name}_base64`, value.toString("base64"));

export function decodeTests(lines: string, layer: string, firstPosition = 0): LayerTest[] {
  const tests: LayerTest[] = [];
  for (let start = 0, end = lines.indexOf("\n"); end > 0; start = end + 1, end = lines.indexOf("\n", start)) {
    const position = firstPosition + tests.length;
    const test: LayerTest = { layer, position, id: "", input: "null", expected: undefined, topic: undefined };
    for (const text of lines.slice(start + 1, end - 1).split(SEPARATOR)) decodeField(test, text);
    tests.push(test);
  }
  return tests;
}

function decodeField(test: LayerTest, text: string): void {
  const colon = text.indexOf(":");
  const name = text.slice(1, colon - 1);
  const json = text.slice(colon + 1);
  if (name === "id") test.id = json.includes("\\") ? JSON.parse(json) : json.slice(1, -1);
  else if (name === "input") test.input = json;
  else if (name === "expected") test.expected = json;
  else if (name === "topic") test.topic = JSON.parse(json);
  else if (name === "input_base64") test.input = fromBase64(JSON.parse(json));
  else if (name === "expected_base64") test.expected = fromBase64(JSON.parse(json));
  else if (name === "files_base64") test.files = mapValues(JSON.parse(json), fromBase64);
  else if (name === "derived_from") test.derived_from = JSON.parse(json);
  else if (name === "variation") test.variation = JSON.parse(json);
}

const fromBase64 = (text: string): Buffer => Buffer.from(text, "base64");

const mapValues = <From, To>(record: Record<string, From>, change: (value: From) => To): Record<string, To> =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value)]));
