/** JSON source text on one line. It is passed along unparsed, so numbers keep every digit. */
export type JsonText = string;

/** An input or an answer: JSON (text is a JSON string), or bytes that are not UTF-8. */
export type Value = JsonText | Buffer;

export interface Test {
  id: string;
  input: Value;
  /** Absent where the grader or the owner's harness needs none. */
  expected?: Value;
  /** The requirement that the test checks: the only part of it that feedback may name. */
  topic?: string;
  /**
   * The files that the input names, by that name: `<sha256><extension>`, which says nothing of the
   * original's. Whoever mounts one replaces its name in the input with the path.
   */
  files?: Record<string, Buffer>;
  /** The tests that an added test varies, such as `base:7`. */
  derived_from?: string[];
  /** How it varies them. */
  variation?: string;
}

/** A test as the benchmark holds it. Its id is unique within its layer. */
export interface LayerTest extends Test {
  layer: string;
  /** Its place in its layer, from 0. Retired tests keep theirs. */
  position: number;
}

export const BASE_LAYER = "base";

export const textValue = (text: string): JsonText => JSON.stringify(text);

/** Text as it is, and any other value as its JSON. */
export function valueText(value: Value): string {
  if (typeof value !== "string") return value.toString();
  if (!value.startsWith('"')) return value;
  return value.includes("\\") ? (JSON.parse(value) as string) : value.slice(1, -1);
}

/** Text or bytes as they are, and any other value as its JSON. */
export const valueBytes = (value: Value): Buffer =>
  typeof value === "string" ? Buffer.from(valueText(value)) : value;
